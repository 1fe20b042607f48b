"""The MPIs that the benchmark knows: how to build a program for each, and its best settings."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from harness import jobs

# GCC takes MPICH's MPI_STATUSES_IGNORE for an empty array, hence -w.
COMPILE_FLAGS = ["-O3", "-w", "-pthread"]
SYSTEM_COMPILER = {"MPICH_CC": "cc", "OMPI_CC": "cc"}


@dataclass
class Settings:
    flags: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


class Mpi:
    """An MPI with an mpicc beside its mpiexec, which needs no settings."""

    spawns_only_by_tcp = False

    def __init__(self, mpiexec: Path, name: str):
        self.mpiexec = mpiexec
        self.prefix = mpiexec.parents[1]
        self.name = name
        self.mpicc = mpiexec.with_name(mpiexec.name.replace("mpiexec", "mpicc"))
        self.mpicc_flags: list[str] = []

    def can_build(self) -> bool:
        """A package that only runs programs may bring an mpicc, but no header."""
        return self.mpicc.exists() and jobs.run(
            [self.mpicc, "-E", "-xc", "-"], input="#include <mpi.h>\n", check=False,
            env=SYSTEM_COMPILER).returncode == 0

    def build(self, source: Path, program: Path) -> None:
        jobs.run([self.mpicc, *self.mpicc_flags, *COMPILE_FLAGS, source, "-o", program, "-lm",
                  f"-Wl,-rpath,{self.prefix}/lib"], env=SYSTEM_COMPILER)

    def settings(self, tcp: bool, crowded: bool) -> Settings:
        return Settings()

    def flags_for_open_mpi_programs(self) -> list[str] | None:
        """None if it cannot run them."""
        return None

    def flags_for_mpich_programs(self) -> list[str] | None:
        """The same."""
        return None


class Shoal(Mpi):
    def settings(self, tcp: bool, crowded: bool) -> Settings:
        return Settings(environment={"SHOAL_TRANSPORTS": "tcp"} if tcp else {})

    def flags_for_open_mpi_programs(self) -> list[str] | None:
        return []

    def flags_for_mpich_programs(self) -> list[str] | None:
        return []


class OpenMpi(Mpi):
    spawns_only_by_tcp = True

    def settings(self, tcp: bool, crowded: bool) -> Settings:
        flags = "--allow-run-as-root --oversubscribe --mca pml ob1".split()
        # Open MPI 4 calls its shared-memory transport vader, and 5 still knows that name.
        flags += ["--mca", "btl", "self,tcp" if tcp else "self,vader"]
        if tcp:
            flags += "--mca btl_tcp_if_include lo".split()
        if crowded:
            flags += "--bind-to none --mca mpi_yield_when_idle 1".split()
        return Settings(flags)

    def flags_for_open_mpi_programs(self) -> list[str] | None:
        """They would find the system's library."""
        library = self.prefix / "lib/libmpi.so.40"
        return ["-x", f"LD_PRELOAD={library}"] if library.exists() else []


class Mpich(Mpi):
    """MVAPICH too."""

    def settings(self, tcp: bool, crowded: bool) -> Settings:
        # Its network modules have shared memory of their own.
        tcp_only = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self", "FI_PROVIDER": "tcp"}
        return Settings([] if crowded else ["-bind-to", "core"],
                        tcp_only if tcp else {})

    def flags_for_mpich_programs(self) -> list[str] | None:
        """They would find the system's library, or the one that they were built with."""
        library = self.prefix / "lib/libmpi.so"
        return ["-genv", "LD_PRELOAD", str(library)] if library.exists() else []


class IntelMpi(Mpi):
    spawns_only_by_tcp = True

    def can_build(self) -> bool:
        return True

    def build(self, source: Path, program: Path) -> None:
        """Its run-time package has no header, but its ABI is MPICH's."""
        header_flags = jobs.run(["pkg-config", "--cflags-only-I", "mpich"]).stdout.split()
        jobs.run(["cc", *COMPILE_FLAGS, *header_flags, source, "-o", program, self.library(),
                  f"-Wl,-rpath,{self.library().parent}"])

    def library(self) -> Path:
        return next(self.prefix.glob("lib/**/libmpi.so.12"))

    def flags_for_mpich_programs(self) -> list[str] | None:
        return ["-genv", "LD_PRELOAD", str(self.library())]

    def settings(self, tcp: bool, crowded: bool) -> Settings:
        environment = {"I_MPI_ROOT": str(self.prefix), "I_MPI_FABRICS": "ofi" if tcp else "shm"}
        if tcp:
            environment |= {"FI_PROVIDER": "tcp", "FI_PROVIDER_PATH": str(self.prefix / "lib")}
        if crowded:
            environment |= {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}
        return Settings(environment=environment)


# By what `mpiexec --version` says.
KINDS: list[tuple[str, type[Mpi]]] = [
    ("Shoal", Shoal),
    ("Open ?MPI|OpenRTE", OpenMpi),
    (r"Intel\(R\) MPI", IntelMpi),
    ("HYDRA", Mpich),
]


def identify(path: Path, name: str | None = None) -> Mpi:
    """The MPI at a prefix, or the one whose mpiexec this is."""
    path = path.resolve() if path.is_dir() else path.absolute()
    mpiexec = path / "bin/mpiexec" if path.is_dir() else path
    if not mpiexec.is_file():
        raise ValueError(f"there is no {mpiexec}")
    version = jobs.run([mpiexec, "--version"], check=False).stdout
    kind = next((kind for mark, kind in KINDS if re.search(mark, version)), Mpi)
    return kind(mpiexec, name or path.name.removeprefix("mpiexec."))


def installed() -> list[Mpi]:
    """The other MPIs on PATH that can build a program, under the plain name or Debian's."""
    found: dict[Path, Path] = {}
    for name in ("mpiexec.mpich", "mpiexec.openmpi", "mpiexec"):
        if path := shutil.which(name):
            found.setdefault(Path(path).resolve(), Path(path))
    return [mpi for mpi in map(identify, found.values())
            if not isinstance(mpi, Shoal) and mpi.can_build()]
