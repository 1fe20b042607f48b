"""Which runs an MPI test gets: its opening comment, crossed with the configurations."""

import itertools
import shlex
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from .sandbox import ROOT

TESTS = ROOT / "tests/mpi"


class PlanError(Exception):
    pass


@dataclass(frozen=True)
class Configuration:
    transport: str | None = None  # the only one allowed
    libfabric_2: bool = False
    across_hosts: bool = False
    detaching: bool = False
    moving: bool = False
    abi: str | None = None  # another than the standard one


CONFIGURATIONS = {
    "shm": Configuration(),
    "tcp": Configuration("tcp"),
    "hosts": Configuration(across_hosts=True),
    "detach": Configuration(detaching=True),
    "tcp-detach": Configuration("tcp", detaching=True),
    "hosts-detach": Configuration(across_hosts=True, detaching=True),
    "mpich": Configuration(abi="mpich"),
    "openmpi": Configuration(abi="openmpi"),
    "move": Configuration(across_hosts=True, moving=True),
}
for name, newer in (("ofi", False), ("ofi2", True)):
    CONFIGURATIONS |= {
        name: Configuration("ofi", newer),
        f"{name}-detach": Configuration("ofi", newer, detaching=True),
        f"{name}-move": Configuration("ofi", newer, across_hosts=True, moving=True),
    }


@dataclass
class Test:
    name: str
    ranks: list[int] = field(default_factory=lambda: [2, 3])
    environments: list[dict[str, str]] = field(default_factory=list)
    deadline: float = 60
    heavy: bool = False
    abis: list[str] = field(default_factory=lambda: ["mpich", "openmpi"])  # and the standard one


@dataclass(frozen=True)
class Run:
    test: Test
    configuration: str
    ranks: int
    environment: dict[str, str]
    seed: int

    def arguments(self) -> list[str]:
        """The runner's arguments for this run alone."""
        words = [self.test.name, "-c", self.configuration, "-n", str(self.ranks)]
        for name, value in self.environment.items():
            words += ["-e", f"{name}={value}"]
        return [*words, "--seed", str(self.seed)]


def parse_environment(words: list[str]) -> dict[str, str]:
    pairs = [word.partition("=") for word in words]
    if not all(name and sign for name, sign, _ in pairs):
        raise ValueError(f"expected NAME=VALUE, not {shlex.join(words)}")
    return {name: value for name, _, value in pairs}


def read_test(source: Path) -> Test:
    test = Test(f"{source.parent.name}/{source.stem}")
    lines = source.read_text().splitlines()
    for number, line in enumerate(itertools.takewhile(lambda s: s.startswith("//"), lines), 1):
        try:
            match line[2:].split():
                case ["ranks:", *counts] if counts:
                    test.ranks = [int(count) for count in counts]
                case ["env:", *words]:
                    test.environments.append(parse_environment(words))
                case ["deadline:", *seconds]:
                    test.deadline = float(" ".join(seconds))
                case ["abi:", "standard", *others]:
                    test.abis = others
                case ["heavy"]:
                    test.heavy = True
        except ValueError as error:
            raise PlanError(f"{source}:{number}: {error}") from None
    return test


def find_tests(word: str) -> list[Test]:
    """The tests that AREA, AREA/NAME, a pattern or a source's path stands for."""
    pattern = word.removeprefix("tests/mpi/").removesuffix(".c").strip("/")
    sources = sorted(TESTS.glob(f"{pattern}.c" if "/" in pattern else f"{pattern}/*.c"))
    if not sources:
        raise PlanError(f"no test in {TESTS} matches {word}")
    return [read_test(source) for source in sources]


def default_configurations(test: Test) -> list[str]:
    """Not those that move ranks or use libfabric, which ctest runs for the whole suite at once."""
    if test.heavy:
        return ["shm", "tcp-detach"]
    return [name for name, configuration in CONFIGURATIONS.items()
            if not (configuration.moving or configuration.transport == "ofi")]


def default_ranks(test: Test, configuration: str) -> list[int]:
    """Every count on the main paths; elsewhere, few."""
    if configuration in ("shm", "hosts", "detach") and not test.heavy:
        return [ranks for ranks in test.ranks if ranks > 1 or configuration == "shm"]
    if configuration == "shm":
        return test.ranks
    several = [ranks for ranks in test.ranks if ranks > 1]
    if test.heavy or configuration == "tcp":
        return several[:1]
    return [max(test.ranks)] if several or configuration in ("mpich", "openmpi", "move") else []


def plan(
    test: Test,
    configurations: list[str] | None = None,
    ranks: list[int] | None = None,
    environment: dict[str, str] | None = None,
    seed: int | None = None,
    round_number: int = 0,
) -> list[Run]:
    """The runs of a test. Each argument that is given narrows them to that choice."""
    runs = []

    def add(configuration: str, count: int, variables: dict[str, str]) -> None:
        words = f"{test.name} {configuration} {count} {variables} {round_number}"
        run_seed = zlib.crc32(words.encode()) + 1 if seed is None else seed + round_number
        runs.append(Run(test, configuration, count, variables, run_seed))

    for configuration in configurations or default_configurations(test):
        if CONFIGURATIONS[configuration].abi not in (None, *test.abis):
            continue
        counts = ranks or default_ranks(test, configuration)
        for count in counts:
            add(configuration, count, environment or {})
        # A seed asks for one run again, and that run's command names its own variables.
        if environment or seed is not None or not counts:
            continue
        if configuration == "shm" or (configuration == "tcp-detach" and not test.heavy):
            for variables in test.environments:
                add(configuration, max(counts), variables)
    return runs
