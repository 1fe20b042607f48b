"""What all the tables share: comments, indented bodies, and errors that name their line."""

from dataclasses import dataclass, field
from pathlib import Path


class TableError(Exception):
    pass


@dataclass
class Entry:
    """A line that starts in the first column, and the indented lines under it."""

    place: str
    head: str
    body: list[str] = field(default_factory=list)

    def error(self, cause: str) -> TableError:
        return TableError(f"{self.place}: {cause}")


@dataclass
class Table:
    includes: list[str]
    entries: list[Entry]


def read_table(path: Path) -> Table:
    table = Table([], [])
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        words = line.strip()
        if not words or words.startswith("#"):
            continue
        if words.startswith("include ") and not table.entries:
            table.includes += words.split()[1:]
        elif not line[0].isspace():
            table.entries.append(Entry(f"{path}:{number}", words))
        elif not table.entries:
            raise TableError(f"{path}:{number}: an indented line belongs to no entry")
        elif is_unfinished(table.entries[-1].head):
            table.entries[-1].head += " " + words
        else:
            table.entries[-1].body.append(words)
    return table


def is_unfinished(head: str) -> bool:
    return head.count("(") > head.count(")") or head.endswith(",")


def split_list(text: str) -> list[str]:
    """Splits at the commas that are outside parentheses."""
    items = [""]
    depth = 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]
