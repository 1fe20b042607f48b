"""The rows that only Shoal has: what a pause and a move cost a running job, in milliseconds."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import jobs

from mpis import Mpi

SOURCE = Path(__file__).with_name("bystander.c")
PAUSES = 9
# For the job to connect again after a pause, and to show any late cost of a move.
SETTLING_SECONDS = 0.3


class Bystander:
    """A running bystander.c. Every name in its hosts gets a daemon on this machine."""

    def __init__(self, mpi: Mpi, program: Path, limit: float):
        self.mpi = mpi
        self.program = program
        self.limit = limit
        self.longest_step = 0.0

    @contextlib.contextmanager
    def running(self, hosts: str, ranks: int, traffic: str, mebibytes: int) -> Iterator[None]:
        self.job = jobs.start(
            [self.mpi.mpiexec, "--timeout", f"{self.limit:.0f}", "-launcher", "local",
             "-hosts", hosts, "-n", ranks, self.program, traffic, mebibytes],
            stdin=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert self.job.stdout
        first_line = self.job.stdout.readline()
        assert first_line == "ready\n", first_line
        yield
        result = jobs.finish(self.job, self.limit)
        assert result.returncode == 0, result.stdout
        self.longest_step = float(result.stdout.removeprefix("longest step"))

    def command(self, name: str, *words: jobs.Word) -> float:
        """Gives the milliseconds from the command's start to its exit."""
        start = time.monotonic()
        jobs.run([self.mpi.prefix / "bin/shoal", name, self.job.pid, *words], self.limit)
        return 1000 * (time.monotonic() - start)

    def stall_of_a_move(self, mebibytes: int) -> float:
        with self.running("a:2,b:1", 2, "ring", mebibytes):
            self.command("move", 1, "--to", "b")
            time.sleep(SETTLING_SECONDS)
        return self.longest_step

    def time_of_a_pause(self, hosts: str, traffic: str) -> float:
        times = []
        with self.running(hosts, 32, traffic, 0):
            for _ in range(PAUSES):
                times.append(self.command("pause"))
                self.command("resume")
                time.sleep(SETTLING_SECONDS)
        return statistics.median(times)


MEASURES: dict[str, Callable[[Bystander], float]] = {
    "move-16m": lambda job: job.stall_of_a_move(16),
    "move-1g": lambda job: job.stall_of_a_move(1024),
    "pause-32": lambda job: job.time_of_a_pause("a:32", "ring"),
    "pause-32-all-pairs": lambda job: job.time_of_a_pause("a:8,b:8,c:8,d:8", "all-pairs"),
}
