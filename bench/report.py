"""The benchmark's results, as a table and as JSON."""

import itertools
import json
import statistics
from dataclasses import dataclass, field

from rows import PROTECTION, Row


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


def three_digits(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def as_table(results: Results) -> str:
    """Markdown, padded so that it reads on a terminal too."""
    table = [["", *results.names, "ratio"]]
    for group, rows in itertools.groupby(results.rows, lambda row: row.group):
        table.append([f"**{group.title}, {group.unit}**"] + [""] * (len(results.names) + 1))
        for row in rows:
            cells = [results.failures.get((row, name)) or three_digits(results.best(row, name))
                     for name in results.names]
            table.append([row.name, *cells, three_digits(results.ratio(row))])
    first, *others = (max(len(cell) for cell in column) for column in zip(*table))
    table.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    lines = ["| " + " | ".join([label.ljust(first), *map(str.rjust, cells, others)]) + " |"
             for label, *cells in table]
    legend = [f"{name}: {library}" for name, library in results.libraries.items()]
    return "\n".join([*lines, "", "ratio: Shoal's figure over the best peer's", *legend])


def as_json(results: Results) -> str:
    def describe(row: Row, name: str) -> dict[str, object]:
        return {"best": results.best(row, name), "rounds": results.values.get((row, name), []),
                "failure": results.failures.get((row, name))}

    rows = [{"name": row.name, "title": row.title, "unit": row.group.unit, "ranks": row.ranks,
             "ratio": results.ratio(row),
             "results": {name: describe(row, name) for name in results.names}}
            for row in results.rows]
    return json.dumps({"libraries": results.libraries, "rows": rows}, indent=2) + "\n"
