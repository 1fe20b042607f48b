"""Runs the same patterns on Shoal and on other MPIs, in turn, and prints the ratios."""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import jobs, sandbox

import applications
import imb
import mpis
import operations
import plot
import protection
import report
import scale
from mpis import Mpi
from report import FLOOR, Results
from rows import (FOOTPRINT, HOSTS, LAUNCH, OPERATION, PROTECTION, ROWS, SIZES, SPAWN, THREADS,
                  Row, select)

SOURCE = Path(__file__).with_name("patterns.c")
FLOOR_SOURCE = SOURCE.with_name("floor.c")
CORES = 2
# Some MPIs ignore a request for TCP within a host. Starting a job takes fewer packets than this.
LEAST_TCP_PACKETS = 200


def loopback_packets() -> int:
    return sandbox.traffic_sent("lo").packets


def printed_results(output: str) -> dict[str, float]:
    return {name: float(value)
            for name, value in re.findall(r"^result (\S+) (\S+)$", output, re.MULTILINE)}


class Benchmark:
    def __init__(self, contenders: list[Mpi], rows: list[Row], folder: Path, limit: float):
        self.contenders = contenders
        self.programs = {mpi: folder / f"patterns{i}" for i, mpi in enumerate(contenders)}
        self.folder = folder
        self.limit = limit
        self.results = Results(rows, [mpi.name for mpi in contenders])
        for mpi, program in self.programs.items():
            mpi.build(SOURCE, program)
        jobs.run(["cc", *mpis.COMPILE_FLAGS, "-D_GNU_SOURCE", FLOOR_SOURCE, "-o", folder / "floor"])

    def run(self, rounds: int | None) -> None:
        for group, members in itertools.groupby(self.results.rows, lambda row: row.group):
            rows = list(members)
            for number in range(rounds or group.rounds):
                print(f"{group.name}: round {number + 1}", file=sys.stderr)
                for job_rows in [rows] if group.one_job else [[row] for row in rows]:
                    for mpi in self.contenders:
                        self.measure(mpi, job_rows)
                self.measure_floor([row for row in rows if row.oneway_bytes])

    def measure_floor(self, rows: list[Row]) -> None:
        if not rows or len(os.sched_getaffinity(0)) < CORES:
            return
        sizes = [str(row.oneway_bytes) for row in rows]
        output, _, failure = self.run_job(
            [self.folder / "floor", "tcp" if rows[0].group.tcp else "shm", *sizes], {})
        for row, size in zip(rows, sizes):
            self.record(row, FLOOR, printed_results(output).get(size), failure)

    def record(self, row: Row, name: str, value: float | None, failure: str | None = None) -> None:
        if value is None:
            self.results.failures[row, name] = failure or "failed"
        else:
            self.results.values.setdefault((row, name), []).append(value)

    def measure(self, mpi: Mpi, rows: list[Row]) -> None:
        """One job. A row that has failed on this MPI is not tried again."""
        rows = [row for row in rows if (row, mpi.name) not in self.results.failures]
        if not rows:
            return
        if rows[0].group in (OPERATION, HOSTS, FOOTPRINT, PROTECTION):
            return self.measure_shoal_alone(mpi, rows[0])
        if rows[0].group.name in applications.BY_GROUP:
            return self.measure_application(mpi, rows[0])
        group, ranks = rows[0].group, rows[0].ranks
        settings = (mpi.settings(mpi.spawns_only_by_tcp, crowded=True) if group is SPAWN
                    else mpi.settings(group.tcp, crowded=ranks > CORES or group is THREADS))
        patterns = [] if group is LAUNCH else [row.pattern for row in rows]
        command: list[jobs.Word] = [
            mpi.mpiexec, *settings.flags, "-n", ranks, self.programs[mpi], *patterns]
        packets_before = loopback_packets()
        output, seconds, failure = self.run_job(command, settings.environment)
        if group.tcp and not failure and loopback_packets() - packets_before < LEAST_TCP_PACKETS:
            output, failure = "", "not by TCP"

        values = printed_results(output)
        if group is LAUNCH and not failure:
            values = {rows[0].pattern: 1000 * seconds}
        if library := re.search(r"^library (.*)", output, re.MULTILINE):
            self.results.libraries[mpi.name] = " ".join(library[1].split())
        if failure:
            print(f"{mpi.name}, {group.name}: {failure}\n{output[-1000:]}", file=sys.stderr)
        for row in rows:
            self.record(row, mpi.name, values.get(row.pattern), failure)

    def measure_application(self, mpi: Mpi, row: Row) -> None:
        application = applications.BY_GROUP[row.group.name]
        words = application.words(mpi, row.ranks, self.folder)
        if words is None:
            return
        settings = mpi.settings(tcp=False, crowded=row.ranks > CORES)
        output, _, failure = self.run_job([mpi.mpiexec, *settings.flags, *words],
                                          settings.environment | {"OMP_NUM_THREADS": "1"})
        value = None if failure else application.milliseconds(output, row.ranks)
        if value is None:
            print(f"{mpi.name}, {row.name}: {failure}\n{output[-1000:]}", file=sys.stderr)
        self.record(row, mpi.name, value, failure)

    def measure_shoal_alone(self, mpi: Mpi, row: Row) -> None:
        if not isinstance(mpi, mpis.Shoal):
            return
        sources = {OPERATION: operations.SOURCE, PROTECTION: protection.SOURCE}
        source = sources.get(row.group, scale.SOURCE)
        program = self.programs[mpi].with_suffix(f".{source.stem}")
        if not program.exists():
            mpi.build(source, program)
        try:
            with sandbox.killing_leftovers():
                if row.group is HOSTS:
                    value = scale.seconds_on_hosts(mpi, program, row.ranks, self.limit)
                elif row.group is FOOTPRINT:
                    value = scale.kibibytes_of_a_rank(mpi, program, row.ranks, self.limit)
                elif row.group is PROTECTION:
                    value = protection.percent_of_plain_time(mpi, program, row.pattern)
                else:
                    job = operations.Bystander(mpi, program, self.limit)
                    value = operations.MEASURES[row.pattern](job)
        except (AssertionError, jobs.DeadlineMissed) as error:
            print(f"{mpi.name}, {row.name}: {error}", file=sys.stderr)
            self.record(row, mpi.name, None)
        else:
            self.record(row, mpi.name, value)

    def run_job(
        self, command: list[jobs.Word], environment: dict[str, str]
    ) -> tuple[str, float, str | None]:
        """Returns the output, the seconds that it took, and why it failed if it did."""
        with sandbox.killing_leftovers():
            start = time.monotonic()
            try:
                result = jobs.run(command, self.limit, check=False, env=environment,
                                  stderr=subprocess.STDOUT, cwd=self.folder)
            except jobs.DeadlineMissed as missed:
                return str(missed), self.limit, f"over {self.limit:g} s"
            seconds = time.monotonic() - start
        return result.stdout, seconds, "failed" if result.returncode else None


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="such as shm, barrier, tcp/window or 'oneway-*'")
    add("--list", action="store_true", help="show the rows")
    add("-b", "--build", type=Path, default=jobs.default_build(),
        help="Shoal's build folder or prefix; default: build/release")
    add("-p", "--peers", type=Path, nargs="*", action="extend", metavar="PREFIX",
        help="other MPIs or builds of Shoal, by prefix or by mpiexec's path; default: on PATH")
    add("--abi", choices=["standard", "mpich", "openmpi"], default="standard",
        help="the ABI to build for on Shoal; a peer that is Shoal keeps the standard one")
    add("-r", "--rounds", type=int, help="default: 9 for the timed patterns, else 5, 3 or 1")
    add("--limit", type=float, default=20, metavar="SECONDS", help="for one job; default: 20")
    add("--imb", type=Path, metavar="PROGRAM", help="run this IMB-MPI1 in place of the rows")
    add("--json", type=Path, metavar="FILE", help="also write every round's figures there")
    add("--plot", type=Path, metavar="FILE", help="also measure the rows 'sizes', and draw an SVG")
    return parser


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    if options.list:
        print("\n".join(f"{row.name:26}{row.title}" for row in ROWS))
        return 0
    try:
        rows = select(options.rows)
        if options.plot:
            rows = [row for row in ROWS if row in rows or row.group is SIZES]
        shoal = mpis.identify(options.build, "Shoal")
        peers = mpis.installed() if options.peers is None else [*map(mpis.identify, options.peers)]
    except ValueError as error:
        parser.error(str(error))
    shoal.mpicc_flags = [f"-mpi-abi={options.abi}"]
    contenders = [shoal, *peers]
    for number, mpi in enumerate(contenders):
        if mpi.name in (earlier.name for earlier in contenders[:number]):
            mpi.name += f"-{number}"

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    if options.imb:
        sweeps = imb.run(contenders, options.imb.absolute(), options.rounds, options.limit)
        print("\n\n".join(sweep.as_table() for sweep in sweeps))
        if options.json:
            options.json.write_text(imb.as_json(sweeps))
        return 0
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(contenders, rows, Path(folder), options.limit)
        benchmark.run(options.rounds)
    print(report.as_table(benchmark.results))
    if options.json:
        options.json.write_text(report.as_json(benchmark.results))
    if options.plot:
        plot.draw(benchmark.results, options.plot)
    return int(any(name == shoal.name for _, name in benchmark.results.failures))


if __name__ == "__main__":
    sys.exit(main())
