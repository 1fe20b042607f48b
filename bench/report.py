"""The benchmark's results, as a table and as JSON."""

import itertools
import json
import re
import statistics
from dataclasses import dataclass, field

from rows import CROWDED, LAUNCH, PROTECTION, ROWS, SHM, TCP, Row

FLOOR = "no MPI"
MEANS = {"shm": [SHM], "tcp": [TCP], "crowded and launch": [CROWDED, LAUNCH]}
# So that one row which is far ahead does not make a mean.
RATIO_IN_MEAN_LEAST = 0.25


@dataclass
class Results:
    rows: list[Row]
    names: list[str]  # Shoal's first
    libraries: dict[str, str] = field(default_factory=dict)
    # By row and MPI: each round's value, and why a round gave none.
    values: dict[tuple[Row, str], list[float]] = field(default_factory=dict)
    failures: dict[tuple[Row, str], str] = field(default_factory=dict)

    def best(self, row: Row, name: str) -> float | None:
        values = self.values.get((row, name), [])
        # Each of these is a ratio of two runs, so noise lowers it as often as it raises it.
        if values and row.group is PROTECTION:
            return statistics.median(values)
        return min(values, default=None)

    def ratio(self, row: Row) -> float | None:
        """Shoal's best over the best peer's."""
        ours, *theirs = (self.best(row, name) for name in self.names)
        peers_best = min((value for value in theirs if value), default=None)
        return ours / peers_best if ours is not None and peers_best else None

    def means(self) -> dict[str, float]:
        """The geometric means of the groups of which every row has a ratio."""
        means = {}
        for name, groups in MEANS.items():
            ratios = [self.ratio(row) for row in ROWS if row.group in groups]
            if None not in ratios:
                means[name] = statistics.geometric_mean(
                    max(ratio, RATIO_IN_MEAN_LEAST) for ratio in ratios if ratio is not None)
        return means

    def title(self, name: str) -> str:
        """Such as "Open MPI 5.0.11"."""
        words = self.libraries.get(name, name)
        found = re.match(r"(.*?)(?: Version:)? v?(\d[\d.]*)", words.replace("(R)", ""))
        return f"{found[1].removesuffix(' Library')} {found[2]}" if found else words


def three_digits(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def markdown(table: list[list[str]]) -> str:
    """Padded, so that it reads on a terminal too. The first line is the heading."""
    first, *others = (max(len(cell) for cell in column) for column in zip(*table))
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in others)]
    return "\n".join("| " + " | ".join([label.ljust(first), *map(str.rjust, cells, others)]) + " |"
                     for label, *cells in [table[0], rule, *table[1:]])


def as_table(results: Results) -> str:
    names = [FLOOR, *results.names]
    table = [["", *names, "ratio"]]
    for group, rows in itertools.groupby(results.rows, lambda row: row.group):
        table.append([f"**{group.title}, {group.unit}**"] + [""] * (len(names) + 1))
        for row in rows:
            cells = [results.failures.get((row, name)) or three_digits(results.best(row, name))
                     for name in names]
            table.append([row.name, *cells, three_digits(results.ratio(row))])
    means = [f"mean of {name}: {mean:.2f}" for name, mean in results.means().items()]
    legend = [f"{name}: {library}" for name, library in results.libraries.items()]
    return "\n".join([markdown(table), "", "ratio: Shoal's figure over the best peer's",
                      *means, *legend])


def as_json(results: Results) -> str:
    def describe(row: Row, name: str) -> dict[str, object]:
        return {"best": results.best(row, name), "rounds": results.values.get((row, name), []),
                "failure": results.failures.get((row, name))}

    rows = [{"name": row.name, "title": row.title, "unit": row.group.unit, "ranks": row.ranks,
             "ratio": results.ratio(row), "floor": results.best(row, FLOOR),
             "results": {name: describe(row, name) for name in results.names}}
            for row in results.rows]
    return json.dumps({"libraries": results.libraries, "rows": rows, "means": results.means()},
                      indent=2) + "\n"
