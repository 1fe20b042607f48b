"""Reads constants.txt."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from .table import TableError, read_table

SECTION = re.compile(r"\[(\w+): (.+?)(?: -> (\S+))?\]")
ABSENT = "-"


@dataclass
class Constant:
    name: str
    value: str
    meaning: Optional[str]
    # The exported object whose address it is, if any. The value is then Fortran's.
    symbol: str


@dataclass
class Section:
    title: str
    c_type: str
    core_type: Optional[str]
    constants: list[Constant] = field(default_factory=list)

    @property
    def objects(self) -> dict[str, int]:
        """The exported objects, with their integers."""
        return {each.symbol: int(each.value) for each in self.constants if each.symbol}

    @property
    def object_type(self) -> str:
        return "struct MPII_" + self.c_type.removeprefix("MPI_")


@dataclass
class Constants:
    """One ABI's column."""

    abis: list[str]
    includes: list[str]
    sections: list[Section]


def read_constants(path: Path, abi: str) -> Constants:
    table = read_table(path)
    abis = table.entries[0].head.split()[1:]
    if abi not in abis:
        raise TableError(f"{path}: there is no column for the ABI '{abi}'")
    sections: list[Section] = []
    for entry in table.entries[1:]:
        if match := SECTION.fullmatch(entry.head):
            sections.append(Section(match[1], match[2], match[3]))
            continue
        name, *cells = entry.head.split()
        if not sections or len(cells) - len(abis) not in (0, 1):
            raise entry.error(f"expected a section, or a name and {len(abis)} values")
        symbol, _, value = cells[abis.index(abi)].rpartition(":")
        meaning = cells[-1] if len(cells) > len(abis) else None
        if value != ABSENT:
            sections[-1].constants.append(Constant(name, value, meaning, symbol))
    return Constants(abis, table.includes, [section for section in sections if section.constants])
