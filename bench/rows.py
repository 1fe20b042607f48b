"""What the benchmark measures: groups of rows, which share a kind of job."""

import fnmatch
from dataclasses import dataclass


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    unit: str
    rounds: int
    tcp: bool = False
    # The rows are times of patterns, and one job measures them all.
    one_job: bool = True


@dataclass(frozen=True)
class Row:
    group: Group
    pattern: str
    title: str
    ranks: int = 2
    by_default: bool = True
    # If it is a plain ping-pong, which has a floor.
    oneway_bytes: int | None = None

    @property
    def name(self) -> str:
        return f"{self.group.name}/{self.pattern}"


SHM = Group("shm", "2 ranks, shared memory", "µs", rounds=9)
TCP = Group("tcp", "2 ranks, TCP on loopback", "µs", rounds=9, tcp=True)
CROWDED = Group("crowded", "8 ranks on 2 cores", "µs", rounds=9)
RMA = Group("rma", "one-sided, 2 ranks, shared memory", "µs", rounds=9)
FILE = Group("file", "a file in memory, 2 ranks", "µs", rounds=9)
THREADS = Group("threads", "2 ranks of 2 threads on 2 cores", "µs", rounds=5)
LAUNCH = Group("launch", "whole mpiexec run", "ms", rounds=3, one_job=False)
SPAWN = Group("spawn", "spawning", "ms", rounds=3, one_job=False)
MEMORY = Group("memory", "receiver's peak memory", "MiB", rounds=1, one_job=False)
IDLE = Group("idle", "CPU while waiting", "% of a core", rounds=1, one_job=False)
LAMMPS = Group("lammps", "LAMMPS as built for Open MPI", "ms", rounds=5, one_job=False)
LU = Group("lu", "ScaLAPACK's LU driver", "ms", rounds=9, one_job=False)
SIZES = Group("sizes", "one-way by bytes, shared memory", "µs", rounds=9)
OPERATION = Group("operation", "pausing and moving, Shoal alone", "ms", rounds=5, one_job=False)
HOSTS = Group("hosts", "whole run, 0.25 s for a remote start, Shoal alone", "s", rounds=3,
              one_job=False)
FOOTPRINT = Group("footprint", "a rank's memory, Shoal alone", "KiB", rounds=1, one_job=False)
PROTECTION = Group("protection", "the solver, ready for a failure", "% of its plain time", rounds=3,
                   one_job=False)

TIMED = {
    "oneway-8": "one-way, 8 B",
    "oneway-4k": "one-way, 4 KiB",
    "oneway-64k": "one-way, 64 KiB",
    "oneway-4m": "one-way, 4 MiB",
    "strided-1m": "one-way, 1 MiB as every other double",
    "window": "per message, windows of 64 MPI_Isend of 8 B",
    "posted": "per message, 10,000 posted receives matched last first",
    "barrier": "barrier",
    "allreduce-8": "allreduce, one double",
    "allreduce-1m": "allreduce, 1 MiB",
    "reduce-scatter-1m": "reduce_scatter, 1 MiB",
    "alltoall-64k": "alltoall, 64 KiB a pair",
    "solver": "solver step: halo, 32,768-cell sweep, allreduce",
}

ONEWAY_BYTES = {"oneway-8": 8, "oneway-4k": 4 << 10, "oneway-64k": 64 << 10, "oneway-4m": 4 << 20}

ROWS = [
    *(Row(SHM, pattern, title, oneway_bytes=ONEWAY_BYTES.get(pattern))
      for pattern, title in TIMED.items()),
    *(Row(TCP, pattern, TIMED[pattern], oneway_bytes=ONEWAY_BYTES.get(pattern))
      for pattern in ("oneway-8", "oneway-64k", "oneway-4m", "window")),
    *(Row(CROWDED, pattern, TIMED[pattern], ranks=8)
      for pattern in ("barrier", "allreduce-8", "alltoall-64k", "solver")),
    Row(RMA, "put-8", "MPI_Put of 8 B and a flush, in a window from MPI_Win_allocate"),
    Row(RMA, "get-8", "the same with MPI_Get"),
    Row(RMA, "accumulate-8", "the same with MPI_Accumulate, a sum of one double"),
    Row(RMA, "put-8-created", "MPI_Put of 8 B and a flush, in a window from MPI_Win_create"),
    Row(FILE, "write-strided-4m", "collective write of 4 MiB each, in turns of 256 B"),
    Row(THREADS, "two-threads", "per message, windows of 64 MPI_Isend of 8 B from each thread"),
    Row(LAUNCH, "2", "2 ranks"),
    Row(LAUNCH, "32", "32 ranks", ranks=32),
    Row(SPAWN, "cycle", "a rank spawns another, merges and disconnects", ranks=1),
    Row(MEMORY, "flood", "3 senders of a million 1 KiB messages, receiver busy for 5 s", ranks=4),
    Row(MEMORY, "last-first", "the last of a million 1 KiB MPI_Isend is wanted first"),
    Row(MEMORY, "last-first-tagged", "the same, each with a tag of its own", by_default=False),
    Row(IDLE, "recv-3s", "a rank waits 3 s in MPI_Recv"),
    *(Row(LAMMPS, str(ranks), f"500 steps of a liquid of 4,000 atoms, {ranks} ranks", ranks=ranks)
      for ranks in (2, 8)),
    *(Row(LU, str(ranks), f"factoring and solving, order 900, {ranks} ranks", ranks=ranks)
      for ranks in (2, 4)),
    *(Row(SIZES, str(4**power), f"one-way, {4**power:,} B", by_default=False, oneway_bytes=4**power)
      for power in range(12)),
    Row(OPERATION, "move-16m", "the job's stall when a rank that rewrites its 16 MiB is moved"),
    Row(OPERATION, "move-1g", "the same, when those are 16 MiB of 1 GiB"),
    Row(OPERATION, "pause-32", "shoal pause, 32 busy ranks on one host", ranks=32),
    Row(OPERATION, "pause-32-all-pairs", "the same on four hosts, each talking to all", ranks=32),
    *(Row(HOSTS, str(count), f"one rank on each of {count} test hosts", ranks=count)
      for count in (20, 200)),
    *(Row(FOOTPRINT, str(ranks), f"one of {ranks} ranks, which trades with two", ranks=ranks,
          by_default=ranks < 1000) for ranks in (32, 512, 4096)),
    Row(PROTECTION, "minute", "with detection, and a checkpoint a minute", by_default=False),
    Row(PROTECTION, "second", "a smaller grid, with a checkpoint a second", by_default=False),
]


def select(words: list[str]) -> list[Row]:
    """The rows for words such as `shm`, `barrier`, `tcp/window` or `shm/oneway-*`."""
    def matches(row: Row, word: str) -> bool:
        return any(fnmatch.fnmatch(name, word) for name in (row.name, row.group.name, row.pattern))

    for word in words:
        if not any(matches(row, word) for row in ROWS):
            raise ValueError(f"no row matches '{word}'; --list shows them")
    if not words:
        return [row for row in ROWS if row.by_default]
    return [row for row in ROWS if any(matches(row, word) for word in words)]
