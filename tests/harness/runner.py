"""Runs MPI tests at several rank counts, on each transport, across hosts and under moves."""

import argparse
import functools
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from . import jobs, sandbox
from .hosts import Cluster
from .plan import CONFIGURATIONS, PlanError, Run, find_tests, parse_environment, plan

# mpiexec ends the job at its deadline and says where it stood; we wait this much longer for that.
GRACE_SECONDS = 15
OUTPUT_LINES_SHOWN = 80
SKIPPED = 77


def libfabric_2() -> Path:
    """The folder of conda-forge's library."""
    return Path(os.environ.get("TEST_LIBFABRIC", sandbox.ROOT / "build/libfabric")) / "lib"


class Runner:
    def __init__(self, build: Path, deadline: float | None):
        self.build = build
        self.deadline = deadline

    @functools.cached_property
    def cluster(self) -> Cluster:
        return Cluster()

    def launch_command(self, run: Run) -> list[jobs.Word]:
        configuration = CONFIGURATIONS[run.configuration]
        program = f"{self.build}/tests/mpi/{run.test.name}"
        if configuration.abi:
            program += f".{configuration.abi}"
        if not configuration.across_hosts:
            return [*jobs.Mpiexec(self.build).command, "-n", run.ranks, program]
        # As even as can be, so that from four ranks on both transports are in use. A host with no
        # rank is there to be moved to.
        hosts = self.cluster.names
        slots = [len(range(first, run.ranks, len(hosts))) for first in range(len(hosts))]
        places = ",".join(f"{host}:{count or 1}" for host, count in zip(hosts, slots))
        return [*self.cluster.mpiexec(self.build).command,
                "-hosts", places, "-n", run.ranks, program]

    def execute(self, run: Run) -> tuple[str | None, str]:
        """Returns why the run failed, if it did, and its output."""
        configuration = CONFIGURATIONS[run.configuration]
        deadline = self.deadline or run.test.deadline
        environment = {"TEST_SEED": str(run.seed), "MPIEXEC_TIMEOUT": str(round(deadline))}
        if configuration.transport:
            environment["SHOAL_TRANSPORTS"] = configuration.transport
        if configuration.libfabric_2:
            environment["LD_LIBRARY_PATH"] = str(libfabric_2())
        if configuration.detaching:
            environment["SHOAL_DETACH_SEED"] = str(run.seed)
        if configuration.moving:
            environment["SHOAL_MOVE_SEED"] = str(run.seed)
        command = self.launch_command(run)
        with sandbox.killing_leftovers() as before:
            try:
                result = jobs.run(command, deadline + GRACE_SECONDS, check=False,
                                  env=environment | run.environment, stderr=subprocess.STDOUT)
            except jobs.DeadlineMissed as missed:
                return "mpiexec did not end", str(missed)
            if result.returncode != 0:
                return f"exit status {result.returncode}", result.stdout
            try:
                sandbox.wait_until(lambda: sandbox.processes() <= before, GRACE_SECONDS)
            except TimeoutError:
                return "processes outlived the job", result.stdout
        return None, result.stdout


def moves_in(output: str) -> int:
    """What mpiexec counts under SHOAL_MOVE_SEED."""
    report = re.search(r"at random: (\d+) moves", output)
    return int(report[1]) if report else 0


def judge_moves(moves_by_run: list[int]) -> bool:
    """A short run may end before its first move, but if most do then little was tested."""
    hit = sum(moves > 0 for moves in moves_by_run)
    enough = 2 * hit >= len(moves_by_run)
    print(f"{'ok  ' if enough else 'FAIL'} {sum(moves_by_run)} moves, "
          f"in {hit} of {len(moves_by_run)} runs; half must have one")
    return enough


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/run", description=__doc__)
    add = parser.add_argument
    add("tests", nargs="*", default=["*"], metavar="TEST", help="AREA or AREA/NAME; default: all")
    add("-b", "--build", type=Path, default=jobs.default_build(), help="default: build/release")
    add("-c", "--configuration", action="append", choices=list(CONFIGURATIONS))
    add("-n", "--ranks", action="append", type=int)
    add("-e", "--env", action="append", default=[], metavar="NAME=VALUE")
    add("--seed", type=int, help="for the test's generator and for detaching and moves")
    add("--rounds", type=int, default=1, help="do it all this many times, with new seeds")
    add("--deadline", type=float, metavar="SECONDS", help="instead of each test's own")
    add("-x", "--stop", action="store_true", help="stop at the first failure")
    add("-v", "--verbose", action="store_true", help="show all output, of passing runs too")
    return parser.parse_args()


def repeat_command(run: Run, build: Path) -> str:
    return shlex.join([str(sandbox.ROOT / "tests/run"), "-b", str(build), *run.arguments()])


def main() -> int:
    options = parse_arguments()
    build = options.build.resolve()
    try:
        environment = parse_environment(options.env)
        tests = [test for word in options.tests for test in find_tests(word)]
    except (PlanError, ValueError) as error:
        sys.exit(f"tests/run: {error}")
    if not os.access(build / "bin/mpiexec", os.X_OK):
        sys.exit(f"tests/run: {build} has no bin/mpiexec; build it first")
    runs = [
        run for number in range(options.rounds) for test in tests
        for run in plan(test, options.configuration, options.ranks, environment, options.seed,
                        number)
    ]
    if not runs:
        sys.exit("tests/run: these tests have no such run; give a rank count with -n")
    newer = any(CONFIGURATIONS[run.configuration].libfabric_2 for run in runs)
    if newer and not (libfabric_2() / "libfabric.so.1").exists():
        print(f"tests/run: {libfabric_2()} has no libfabric", file=sys.stderr)
        return 1 if os.environ.get("CI") else SKIPPED

    sandbox.enter()
    runner = Runner(build, options.deadline)
    passed = failed = 0
    moves_by_run = []
    for run in runs:
        started = time.monotonic()
        failure, output = runner.execute(run)
        figures = f"{time.monotonic() - started:.1f} s"
        if CONFIGURATIONS[run.configuration].moving:
            moves_by_run.append(moves_in(output))
            figures += f", {moves_by_run[-1]} moves"
        label = f"{shlex.join(run.arguments())}  ({figures})"
        print(f"FAIL {label}: {failure}" if failure else f"ok   {label}", flush=True)
        lines = output.splitlines()
        for line in lines if options.verbose else lines[:OUTPUT_LINES_SHOWN] if failure else []:
            print(f"    {line}")
        if not failure:
            passed += 1
            continue
        failed += 1
        print(f"    to repeat: {repeat_command(run, build)}", flush=True)
        if options.stop:
            break
    if moves_by_run and not judge_moves(moves_by_run):
        failed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0
