"""The rows for what it costs the example solver to be ready for a failure."""

import os
import time
from pathlib import Path

from harness import jobs, sandbox

from mpis import Mpi

SOURCE = sandbox.ROOT / "examples/poisson.c"
# The points on a side of the grid, and the time between checkpoints. A run must outlast that.
CASES = {"minute": (2400, "1m"), "second": (1200, "1s")}
DEADLINE_SECONDS = 900


def percent_of_plain_time(mpi: Mpi, program: Path, case: str) -> float:
    points, period = CASES[case]
    folder = program.with_name(f"checkpoint-{os.urandom(4).hex()}")

    def seconds(*flags: jobs.Word) -> float:
        start = time.monotonic()
        result = jobs.run([mpi.mpiexec, *flags, "-n", 2, program, points], DEADLINE_SECONDS)
        assert result.stderr == "", result.stderr
        return time.monotonic() - start

    plain = seconds("-genv", "SHOAL_HOST_TIMEOUT", 0)
    protected = seconds("--on-failure", "restart", "--checkpoint-every", period,
                        "--checkpoint-dir", folder)
    assert folder.exists(), "the solver ended before its first checkpoint"
    return 100 * protected / plain
