"""Running a command with a deadline."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .sandbox import ROOT

Word = str | int | Path
Result = subprocess.CompletedProcess[Any]

# The link order is not ours to choose; for the other option, see rank_environment.cpp.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "verify_asan_link_order=0:intercept_tls_get_addr=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


class DeadlineMissed(Exception):
    pass


def default_build() -> Path:
    return Path(os.environ.get("TEST_BUILD", ROOT / "build/release")).resolve()


def start(
    command: Sequence[Word], env: Mapping[str, str] | None = None, **options: Any
) -> subprocess.Popen[Any]:
    """Popen, with `env` laid over ours, and by default no input and text output in pipes."""
    defaults: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    if options.get("text", True):
        defaults["errors"] = "replace"
    return subprocess.Popen(
        [str(word) for word in command],
        env={**SANITIZER_OPTIONS, **os.environ, **(env or {})},
        **{**defaults, **options},
    )


def finish(
    process: subprocess.Popen[Any], deadline: float = 60, input: str | bytes | None = None
) -> Result:
    """Waits for a started command. Past the deadline, kills it and raises with its output."""
    try:
        stdout, stderr = process.communicate(input, timeout=deadline)
    except subprocess.TimeoutExpired as expired:
        process.kill()
        process.wait()
        output = ((expired.stdout or b"") + (expired.stderr or b"")).decode(errors="replace")
        raise DeadlineMissed(f"still running after {deadline} s\n{output}") from None
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(
    command: Sequence[Word],
    deadline: float = 60,
    input: str | bytes | None = None,
    check: bool = True,
    **options: Any,
) -> Result:
    """start() and finish(). With `check`, any exit status but 0 raises with the output."""
    if input is not None:
        options.update(stdin=subprocess.PIPE, text=isinstance(input, str))
    result = finish(start(command, **options), deadline, input)
    if check and result.returncode != 0:
        raise AssertionError(
            f"{shlex.join(result.args)} exited with {result.returncode}\n"
            f"{result.stdout or ''}{result.stderr or ''}"
        )
    return result


class Mpiexec:
    """A build's mpiexec. `wrapper` goes before it in the command, and `flags` after it."""

    def __init__(self, prefix: Path, wrapper: Sequence[Word] = (), flags: Sequence[Word] = ()):
        self.command = [*wrapper, prefix / "bin/mpiexec", *flags]

    def __call__(self, *words: Word, **options: Any) -> Result:
        return run([*self.command, *words], **options)

    def start(self, *words: Word, **options: Any) -> subprocess.Popen[Any]:
        return start([*self.command, *words], **options)
