"""Programs as Debian built them: how to start each on an MPI, and where it prints its time."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from harness import jobs, sandbox

from mpis import Mpi

LIQUID = sandbox.ROOT / "tests/system/programs/liquid.lammps"
SCALAPACK = Path("/usr/lib/x86_64-linux-gnu/scalapack")
LU_ORDER = 900  # about the most that the driver has memory for on two ranks
LU_BLOCK = 32


@dataclass
class Application:
    # The flags for mpiexec, the program and its arguments. None if this MPI cannot run it.
    words: Callable[[Mpi, int, Path], list[jobs.Word] | None]
    # From its output. None if it did not finish well.
    milliseconds: Callable[[str, int], float | None]


def lammps_words(mpi: Mpi, ranks: int, folder: Path) -> list[jobs.Word] | None:
    flags = mpi.flags_for_open_mpi_programs()
    if flags is None:
        return None
    return [*flags, "-n", ranks, "lmp", "-log", "none", "-in", LIQUID,
            "-var", "cells", 10, "-var", "steps", 500]


def lammps_milliseconds(output: str, ranks: int) -> float | None:
    loop = re.search(rf"^Loop time of (\S+) on {ranks} procs", output, re.MULTILINE)
    return 1000 * float(loop[1]) if loop else None


def lu_words(mpi: Mpi, ranks: int, folder: Path) -> list[jobs.Word] | None:
    # One problem with one right-hand side, on a grid of two columns. The last line leaves out the
    # condition estimate, which reads a variable that it has not set and can deadlock on any MPI.
    lines = ["'LU'", "'MPI'", "'LU.out'", 6, 1, LU_ORDER, LU_ORDER, 1, LU_BLOCK, 1, 1, 1, 1,
             1, ranks // 2, 2, 1.0, "F"]
    (folder / "LU.dat").write_text("".join(f"{line}\n" for line in lines))
    for abi, flags in (("mpich", mpi.flags_for_mpich_programs()),
                       ("openmpi", mpi.flags_for_open_mpi_programs())):
        if flags is not None:
            return [*flags, "-n", ranks, SCALAPACK / f"{abi}-tests/xdlu"]
    return None


def lu_milliseconds(output: str, ranks: int) -> float | None:
    """It prints hundredths of a second, so the time comes from its rate."""
    rate = re.search(r"^WALL .* (\S+) PASSED", output, re.MULTILINE)
    operations = 2 / 3 * LU_ORDER**3 + 3 / 2 * LU_ORDER**2
    return operations / float(rate[1]) / 1000 if rate else None


BY_GROUP = {
    "lammps": Application(lammps_words, lammps_milliseconds),
    "lu": Application(lu_words, lu_milliseconds),
}
