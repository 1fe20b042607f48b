"""Intel's prebuilt IMB-MPI1 on two ranks: every benchmark at every size, on each MPI in turn."""

import json
import re
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

from harness import jobs, sandbox

from mpis import Mpi
from report import markdown

MODES: dict[str, list[str]] = {"plain": [], "off_cache": ["-off_cache", "-1"]}
# IMB prints hundredths of a microsecond, so a ratio of two shorter times would be mostly rounding.
MICROSECONDS_LEAST = 0.03
ROUNDS = 9

Point = tuple[str, int]  # a benchmark and a size


def parse(output: str) -> dict[Point, float]:
    """The slowest rank's microseconds."""
    times = {}
    for section in output.split("# Benchmarking ")[1:]:
        name = section.split()[0]
        heading, *lines = re.findall(r"^ +(?:#bytes|#repetitions|\d).*", section, re.MULTILINE)
        for line in lines:
            cells = dict(zip(heading.split(), line.split()))
            time = cells.get("t_max[usec]") or cells["t[usec]"]
            times[name, int(cells.get("#bytes", 0))] = max(float(time), MICROSECONDS_LEAST)
    return times


@dataclass
class Sweep:
    """One mode's times, by MPI and point, for each round. Shoal comes first."""

    mode: str
    times: dict[str, dict[Point, list[float]]] = field(default_factory=dict)

    def measure(self, mpi: Mpi, program: Path, limit: float) -> None:
        flags = mpi.flags_for_mpich_programs()
        if flags is None:
            return
        settings = mpi.settings(tcp=False, crowded=False)
        command: list[jobs.Word] = [
            mpi.mpiexec, *settings.flags, *flags, "-n", 2, program, *MODES[self.mode]]
        with sandbox.killing_leftovers():
            output = jobs.run(command, limit, env=settings.environment).stdout
        for point, time in parse(output).items():
            self.times.setdefault(mpi.name, {}).setdefault(point, []).append(time)

    def ratios(self) -> dict[Point, float]:
        ours, *theirs = self.times.values()
        return {point: min(times) / min(min(peer[point]) for peer in theirs)
                for point, times in ours.items()}

    def as_table(self) -> str:
        ratios = self.ratios()
        table = [[self.mode, "mean", "worst", "at bytes"]]
        for name in [*dict.fromkeys(name for name, _ in ratios), "all"]:
            part = {point: ratio for point, ratio in ratios.items() if name in (point[0], "all")}
            worst = max(part, key=part.__getitem__)
            table.append([name, f"{statistics.geometric_mean(part.values()):.2f}",
                          f"{part[worst]:.2f}", str(worst[1])])
        return markdown(table)


def run(contenders: list[Mpi], program: Path, rounds: int | None, limit: float) -> list[Sweep]:
    sweeps = [Sweep(mode) for mode in MODES]
    for number in range(rounds or ROUNDS):
        print(f"IMB-MPI1: round {number + 1}", file=sys.stderr)
        for sweep in sweeps:
            for mpi in contenders:
                sweep.measure(mpi, program, limit)
    return sweeps


def as_json(sweeps: list[Sweep]) -> str:
    return json.dumps({
        sweep.mode: [{"benchmark": point[0], "bytes": point[1], "ratio": ratio,
                      "rounds": {name: times[point] for name, times in sweep.times.items()}}
                     for point, ratio in sweep.ratios().items()]
        for sweep in sweeps}, indent=2) + "\n"
