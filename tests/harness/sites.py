"""Jobs in the background with the `shoal` command beside them, run by a user with no privileges.

Where the tests run as root, that user is `nobody`, who may not be able to enter the checkout. So
the product and the programs are copied to the sandbox's /run, which all test hosts share.
"""

import abc
import itertools
import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from . import jobs, sandbox
from .jobs import Mpiexec, Result, Word

T = TypeVar("T")
Document = dict[str, Any]

USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
AS_USER = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
if os.geteuid() == 0:
    AS_USER += [f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"]
PATIENCE_SECONDS = 120


def give_to_user(path: Path) -> Path:
    for entry in (path, *path.rglob("*")):
        os.chown(entry, USER.pw_uid, USER.pw_gid, follow_symlinks=False)
    return path


def new_folder() -> Path:
    return give_to_user(Path(tempfile.mkdtemp(dir="/run")))


def install(build: Path) -> Path:
    """Copies the product to a new prefix that belongs to the user."""
    prefix = new_folder()
    for part in ("bin", "include", "lib", "libexec"):
        shutil.copytree(build / part, prefix / part, symlinks=True)
    return give_to_user(prefix)


class Site:
    """Where a user works: a prefix, a working folder, and a way to reach hosts.

    `enter` goes before every command. `flags` tell mpiexec and `shoal restart` how to launch.
    The working folder is a new one, unless `folder` names that of another site.
    """

    def __init__(self, build: Path, prefix: Path, enter: Sequence[Word] = (),
                 flags: Sequence[Word] = (), folder: Path | None = None):
        self.build = build
        self.prefix = prefix
        self.folder = folder or new_folder()
        self.flags = flags
        self.wrapper: list[Word] = [
            *enter, *AS_USER, "env", "-C", self.folder, "-u", "XDG_RUNTIME_DIR",
            f"HOME={self.folder}", f"PWD={self.folder}"]

    @property
    def mpiexec(self) -> Mpiexec:
        return Mpiexec(self.prefix, self.wrapper, self.flags)

    @property
    def library_path(self) -> dict[str, str]:
        """For a program that is run without mpiexec, to find the user's copy of Shoal."""
        return {"LD_LIBRARY_PATH": str(self.prefix / "lib")}

    def copy(self, path: Path) -> Path:
        """Copies a file to the working folder, where the user can read it."""
        if not (self.folder / path.name).exists():
            give_to_user(Path(shutil.copy(path, self.folder)))
        return self.folder / path.name

    def program(self, name: str) -> Path:
        """The user's copy of the built tests/system/programs/NAME.c."""
        return self.copy(self.build / "tests/system" / name)

    def example(self, name: str) -> Path:
        return self.copy(self.build / "examples" / name)

    def run(self, *command: Word, **options: Any) -> Result:
        return jobs.run([*self.wrapper, *command], **options)

    def shoal(self, *words: Word, deadline: float = PATIENCE_SECONDS, **options: Any) -> Result:
        return self.run(self.prefix / "bin/shoal", *words, deadline=deadline, **options)

    def start_shoal(self, *words: Word, **options: Any) -> subprocess.Popen[Any]:
        return jobs.start([*self.wrapper, self.prefix / "bin/shoal", *words], **options)

    def start(self, *words: Word, **options: Any) -> "Job":
        """Starts mpiexec with these words."""
        return Job(self, [*self.mpiexec.command, *words], **options)

    def restart(self, checkpoint: Word, *words: Word, **options: Any) -> "Job":
        shoal = self.prefix / "bin/shoal"
        return Job(self, [*self.wrapper, shoal, "restart", checkpoint, *self.flags, *words],
                   **options)

    def close(self) -> None:
        shutil.rmtree(self.folder)


class BackgroundJob(abc.ABC):
    """A job whose output goes to files, so that it never waits for the test."""

    def __init__(self, folder: Path):
        self.folder = folder
        logs = give_to_user(Path(tempfile.mkdtemp(dir=folder, prefix="output.")))
        self._stdout, self._stderr = logs / "stdout", logs / "stderr"
        for path in (self._stdout, self._stderr):
            path.touch()
            give_to_user(path)

    @property
    @abc.abstractmethod
    def site(self) -> Site:
        """Where its mpiexec runs."""

    @property
    @abc.abstractmethod
    def pid(self) -> int:
        """Of its mpiexec."""

    @abc.abstractmethod
    def poll(self) -> int | None:
        """The exit status, or None before the end."""

    @abc.abstractmethod
    def wait(self, status: int | None = 0) -> Result:
        """Waits for the job's end, which must have this exit status unless that is None."""

    @property
    def stdout(self) -> str:
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    def describe(self) -> str:
        status = self.poll()
        state = "is running" if status is None else f"exited with {status}"
        return f"the job {state}\n{self.stdout[-3000:]}{self.stderr[-3000:]}"

    def shoal(self, command: str, *words: Word, ok: bool = True) -> Document:
        """The document of `shoal COMMAND JOB WORDS --json`, which must succeed, or must not."""
        result = self.site.shoal(command, self.pid, *words, "--json", check=False)
        assert result.returncode == (0 if ok else 1), (
            f"shoal {command} {words} exited with {result.returncode}\n"
            f"{result.stdout}{result.stderr}{self.describe()}")
        document: Document = json.loads(result.stdout)
        assert document["ok"] == ok
        return document

    def move(self, *ranks: int, to: str) -> Document:
        return self.shoal("move", *ranks, "--to", to)

    def tour(self, moves: int, ranks: Sequence[int], hosts: Sequence[str]) -> None:
        """Moves these ranks in turn, each to the host after its present one. A script does it,
        because entering the site takes longer than a move."""
        before = self.shoal("status")["ranks"]
        places = [rank["host"] for rank in before]
        counts = [rank["moves"] for rank in before]
        lines = []
        for rank in itertools.islice(itertools.cycle(ranks), moves):
            places[rank] = hosts[(hosts.index(places[rank]) + 1) % len(hosts)]
            counts[rank] += 1
            lines.append(f'"$0" move {self.pid} {rank} --to {places[rank]}\n')
        result = self.site.run("sh", "-ec", "".join(lines), self.site.prefix / "bin/shoal",
                               deadline=PATIENCE_SECONDS, check=False)
        assert result.returncode == 0, f"{result.stdout[-300:]}{result.stderr}{self.describe()}"
        after = self.shoal("status")["ranks"]
        assert [(rank["host"], rank["moves"]) for rank in after] == list(zip(places, counts))

    def ranks(self, field: str) -> list[Any]:
        """A field of `shoal status` for each rank, such as host, pid or moves."""
        return [rank[field] for rank in self.shoal("status")["ranks"]]

    def wait_until(self, condition: Callable[[], T]) -> T:
        """Like sandbox.wait_until, but fails with the output as soon as the job ends."""
        def holds() -> T:
            ended = self.poll() is not None
            value = condition()
            assert value or not ended, self.describe()
            return value

        try:
            return sandbox.wait_until(holds, PATIENCE_SECONDS)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; {self.describe()}") from None

    def wait_for(self, pattern: str, count: int = 1) -> list[Any]:
        """Waits until the output has `count` matches of the pattern, and returns them all."""
        def matches() -> list[Any]:
            found = re.findall(pattern, self.stdout, re.MULTILINE)
            return found if len(found) >= count else []

        return self.wait_until(matches)

    # For programs that use tests/system/programs/rounds.h.

    def advance(self) -> None:
        """Returns when all ranks have finished a round that they began after this call."""
        ping = self.folder / "ping"
        for _ in range(2):
            ping.touch()
            self.wait_until(lambda: not ping.exists())

    def stop(self) -> Result:
        """Tells the program to end, and checks that it found its answer right."""
        stop = self.folder / "stop"
        stop.touch()
        result = self.wait()
        stop.unlink()
        assert re.search(r"^right after \d+ rounds$", result.stdout, re.MULTILINE), self.describe()
        return result


class Job(BackgroundJob):
    """A command that the test started: mpiexec, or `shoal restart`."""

    def __init__(self, site: Site, command: Sequence[Word], **options: Any):
        super().__init__(site.folder)
        self._site = site
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            options = {"stdout": stdout, "stderr": stderr, **options}
            self.process = jobs.start(command, **options)

    @property
    def site(self) -> Site:
        return self._site

    @property
    def pid(self) -> int:
        return self.process.pid

    def poll(self) -> int | None:
        return self.process.poll()

    def wait(self, status: int | None = 0) -> Result:
        try:
            stdout, stderr = self.process.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise jobs.DeadlineMissed(self.describe()) from None
        assert status in (None, self.process.returncode), self.describe()
        return subprocess.CompletedProcess(self.process.args, self.process.returncode,
                                           stdout or self.stdout, stderr or self.stderr)
