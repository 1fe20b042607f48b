"""Reads a table of functions, and expands each entry into all its names and forms."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .kinds import Kind, Parameter, choose_width, make_parameter
from .table import Entry, read_table, split_list

HEAD = re.compile(r"([^(]+)\((.*)\)([\w ]*?)(?: -> (.+))?")
NAME = re.compile(r"(?:([\w+]+):)?(\w+)(?:=(\S+))?")
FLAGS = {"large", "anytime", "ungated", "collective", "unopened", "tool", "hot"}


@dataclass
class Function:
    name: str
    parameters: list[Parameter]
    body: str
    flags: frozenset[str]
    # Empty for a function that returns an error code.
    value_type: str

    def prototype(self, prefix: str = "", defining: bool = False) -> str:
        def declare(parameter: Parameter) -> str:
            raw = "c_" if defining and parameter.conversion else ""
            return parameter.declaration.replace("$", raw + parameter.name)

        parameters = ", ".join(map(declare, self.parameters)) or "void"
        return f"{self.value_type or 'int'} {prefix}{self.name}({parameters})"


@dataclass
class Area:
    name: str
    includes: list[str]
    functions: list[Function]


@dataclass
class Form:
    name: str
    parameters: list[str]
    body: str
    value_type: str = ""
    is_classic_only: bool = False


def collective_forms(form: Form) -> list[Form]:
    """The body is one call, in which `form` stands for the way to carry it out."""
    def body(way: str) -> str:
        return re.sub(r"\bform\b", f"mpi::coll::Form::{way}", form.body)

    name, parameters, request = form.name, form.parameters, "request: new(Request)"
    return [
        Form(name, parameters, body("blocking")),
        Form(f"I{name.lower()}", [*parameters, request], "request = " + body("nonblocking")),
        Form(f"{name}_init", [*parameters, "info", request], "request = " + body("persistent")),
    ]


def named_forms(entry: Entry, head: re.Match[str], abi: str, abis: list[str]) -> Iterator[Form]:
    for text in split_list(head[1]):
        match = NAME.fullmatch(text)
        owners = match[1].split("+") if match and match[1] else abis
        if not match or not set(owners) <= set(abis):
            raise entry.error(f"expected [ABI:]NAME[=VARIANT], not '{text}'")
        if abi in owners:
            parameters, body, value_type = (
                part.replace("@", match[3] or "")
                for part in (head[2], "\n".join(entry.body), head[4] or ""))
            yield Form(match[2], split_list(parameters), body, value_type)


def expand(entry: Entry, kinds: dict[str, Kind], abi: str, abis: list[str]) -> Iterator[Function]:
    match = HEAD.fullmatch(entry.head)
    if not match or not entry.body:
        raise entry.error("expected NAMES(PARAMETERS) FLAGS, and an indented body")
    flags = frozenset(match[3].split())
    if unknown := flags - FLAGS:
        raise entry.error(f"there is no flag '{min(unknown)}'")
    forms = list(named_forms(entry, match, abi, abis))
    if "collective" in flags:
        forms = [each for form in forms for each in collective_forms(form)]
        # Open MPI 4.1 has the persistent ones as an extension.
        if abi == "openmpi":
            forms += [replace(each, name=f"X_{each.name}", is_classic_only=True)
                      for each in forms if each.name.endswith("_init")]
    for form in forms:
        prefix = "MPI" if form.name.startswith("X_") else "MPI_"
        for large in (False, True) if "large" in flags and not form.is_classic_only else (False,):
            yield Function(
                name=f"{prefix}{form.name}{'_c' if large else ''}",
                parameters=[make_parameter(choose_width(text, large), kinds, large, entry)
                            for text in form.parameters],
                body=choose_width(form.body, large),
                flags=flags,
                value_type=form.value_type,
            )


def read_area(path: Path, kinds: dict[str, Kind], abi: str, abis: list[str]) -> Area:
    table = read_table(path)
    functions = [each for entry in table.entries for each in expand(entry, kinds, abi, abis)]
    return Area(path.stem, table.includes, functions)
