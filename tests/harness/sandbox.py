"""The private machine that tools/sandbox makes, and the processes in it."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parents[2]
T = TypeVar("T")


def inside() -> bool:
    """Whether this program is a sandbox's own command. One that shared it would kill others'."""
    return "TEST_SANDBOX" in os.environ and os.getppid() == 1


def enter() -> None:
    """Starts this program again in a sandbox of its own, unless it has one."""
    if not inside():
        script = str(ROOT / "tools/sandbox")
        os.execv(script, [script, sys.executable, *sys.orig_argv[1:]])


def process_state(pid: int) -> str | None:
    """The letter that ps shows, such as R, S or T; None if the process has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state in "ZX" else state


def name_of(pid: int) -> str | None:
    """The name that ps shows; None if the process is gone."""
    try:
        return Path(f"/proc/{pid}/comm").read_text().rstrip("\n")
    except (FileNotFoundError, ProcessLookupError):
        return None


def processes() -> set[int]:
    """The live processes of the sandbox, on all of its test hosts."""
    assert inside(), "outside a sandbox, these would be other people's processes"
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return {pid for pid in pids if process_state(pid)}


def send_signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Traffic(NamedTuple):
    bytes: int
    packets: int


def traffic_sent(interface: str, pid: int | str = "self") -> Traffic:
    """What has left by an interface of this process's network namespace."""
    lines = Path(f"/proc/{pid}/net/dev").read_text().splitlines()[2:]
    counters = dict(line.strip().split(":") for line in lines)[interface].split()
    return Traffic(int(counters[8]), int(counters[9]))


def wait_until(condition: Callable[[], T], deadline: float = 20, period: float = 0.02) -> T:
    """Returns the first true value of `condition`, or raises TimeoutError."""
    end = time.monotonic() + deadline
    while not (value := condition()):
        if time.monotonic() > end:
            raise TimeoutError(f"the condition was still false after {deadline} s")
        time.sleep(period)
    return value


@contextlib.contextmanager
def killing_leftovers() -> Iterator[set[int]]:
    """Kills, at the end, every process started in the block. Yields those that came before."""
    before = processes()
    try:
        yield before
    finally:
        while leftovers := processes() - before:
            send_signal(leftovers, signal.SIGKILL)
            time.sleep(0.01)
