"""The rows that show how Shoal alone grows with the job: many hosts, and a rank's memory."""

import contextlib
import re
import time
from pathlib import Path

from harness import jobs

from many_hosts import ManyHosts
from mpis import Mpi

SOURCE = Path(__file__).with_name("neighbours.c")
RANKS_OF_A_DAEMON = 16


def seconds_on_hosts(mpi: Mpi, program: Path, count: int, limit: float) -> float:
    """mpiexec from its start to its exit, with one rank on each host."""
    with contextlib.closing(ManyHosts(count, program.parent)) as cluster:
        command: list[jobs.Word] = [
            *cluster.login.enter, mpi.mpiexec, "-launcher-exec", cluster.launcher,
            "-hosts", ",".join(host.name for host in cluster.hosts), program]
        start = time.monotonic()
        output = jobs.run(command, limit).stdout
        seconds = time.monotonic() - start
    assert output == f"{count} ranks\n", output
    return seconds


def kibibytes_of_a_rank(mpi: Mpi, program: Path, ranks: int, limit: float) -> float:
    hosts = ",".join(f"h{number}:{RANKS_OF_A_DAEMON}"
                     for number in range(ranks // RANKS_OF_A_DAEMON))
    output = jobs.run([mpi.mpiexec, "-launcher", "local", "-hosts", hosts, program, "memory"],
                      limit).stdout
    figure = re.search(r"^(\d+) KiB$", output, re.MULTILINE)
    assert figure and f"{ranks} ranks\n" in output, output
    return float(figure[1])
