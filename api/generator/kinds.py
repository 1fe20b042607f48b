"""Reads kinds.txt, and applies a kind to a parameter."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from .table import Entry, read_table, split_list

KIND = re.compile(r"(\w+)(?:\((.*?)\))?\s*:\s*(.+)")
PARAMETER = re.compile(r"(\w+)(?:\s*:\s*(\w+)(?:\((.*)\))?)?")
WIDTHS = re.compile(r"\{([^{}|]*)\|([^{}|]*)\}")


@dataclass
class Kind:
    defaults: dict[str, str]
    declaration: str
    conversion: Optional[str]


@dataclass
class Parameter:
    name: str
    # In C, with `$` for the name.
    declaration: str
    # The C++ expression whose value the body knows by `name`. Without one, it gets the argument.
    conversion: Optional[str]
    kind: str
    # The parameter that gives an array's length, if there is one.
    length: Optional[str]


def read_kinds(path: Path) -> dict[str, Kind]:
    kinds = {}
    for entry in read_table(path).entries:
        match = KIND.fullmatch(entry.head)
        if not match:
            raise entry.error("expected KIND(ARGUMENTS): C DECLARATION")
        pairs = (argument.partition("=") for argument in split_list(match[2] or ""))
        defaults = {name: default for name, _, default in pairs}
        kinds[match[1]] = Kind(defaults, match[3], " ".join(entry.body) or None)
    return kinds


def choose_width(text: str, large: bool) -> str:
    """Resolves each {CLASSIC|LARGE}."""
    return WIDTHS.sub(r"\2" if large else r"\1", text)


def make_parameter(text: str, kinds: dict[str, Kind], large: bool, entry: Entry) -> Parameter:
    match = PARAMETER.fullmatch(text)
    if not match:
        raise entry.error(f"expected NAME: KIND(ARGUMENTS), not '{text}'")
    name, kind_name = match[1], match[2] or match[1]
    if kind_name not in kinds:
        raise entry.error(f"there is no kind '{kind_name}'")
    kind = kinds[kind_name]
    given = split_list(match[3] or "")
    arguments = kind.defaults | dict(zip(kind.defaults, given))
    if len(given) > len(arguments) or not all(arguments.values()):
        raise entry.error(f"the kind '{kind_name}' takes ({', '.join(kind.defaults)})")

    def fill(template: str) -> str:
        return choose_width(re.sub(r"\$(\w+)", lambda word: arguments[word[1]], template), large)

    conversion = kind.conversion and fill(kind.conversion)
    conversion = conversion and conversion.replace('"$"', f'"{name}"').replace("$", f"c_{name}")
    return Parameter(name, fill(kind.declaration), conversion, kind_name, arguments.get("length"))
