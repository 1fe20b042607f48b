"""Works out each function's Fortran parameters, from its C ones and the tables in fortran/."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Optional

from .functions import Function
from .kinds import Parameter
from .table import read_table, split_list

HANDLES = ["Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request",
           "Session", "Win"]
INTEGERS = {"int": "integer", "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
            "MPI_Count": "integer(MPI_COUNT_KIND)", "MPI_Offset": "integer(MPI_OFFSET_KIND)"}
# The kinds whose count and datatype describe all of the buffer.
WHOLE_BUFFERS = {"outgoing", "incoming", "broadcast", "origin_operand"}

C_PARAMETER = re.compile(r"(const )?(\w+)(\**) (\w+)((?:\[\d*\])*)")
RULE = re.compile(r"([^(]+)\((.*)\)(?: (omitted|old|silent))?(?: -> (.+))?")
CHANGE = re.compile(r"(\w+)(?:=(\w+))?(?:: (\w+)(?:\((.*)\))?)?")


@dataclass
class Sort:
    old_type: str
    f08_type: str
    cxx_type: str
    passing: str


@dataclass
class Rules:
    """What the table says of one function."""

    flag: str = ""
    callee: str = ""
    names: dict[str, str] = field(default_factory=dict)
    sorts: dict[str, tuple[str, str]] = field(default_factory=dict)


@dataclass
class Dummy:
    name: str
    keyword: str
    sort: str
    old_type: str
    f08_type: str
    cxx_type: str
    passing: str
    is_input: bool
    # Whether the next two dummies are the count and datatype of all of this buffer.
    is_whole: bool

    @property
    def is_choice(self) -> bool:
        return self.f08_type.startswith("type(*)")

    @property
    def is_string(self) -> bool:
        return self.old_type.startswith("character")


@dataclass
class Routine:
    name: str
    # With those that only C has, whose types are empty.
    arguments: list[Dummy]
    value_type: str
    callee: str
    has_ierror: bool
    is_old: bool
    is_persistent_collective: bool

    @property
    def dummies(self) -> list[Dummy]:
        return [each for each in self.arguments if each.cxx_type]

    @property
    def is_large(self) -> bool:
        return self.name.endswith("_c")

    @property
    def f08_name(self) -> str:
        return self.name + ("_f08ts" if any(each.is_choice for each in self.dummies) else "_f08")

    @property
    def begins_split(self) -> bool:
        return self.name.endswith(("_begin", "_begin_c"))

    @property
    def keeps_buffers(self) -> bool:
        """Whether MPI may use its buffers after it has returned."""
        return (any(each.name in ("request", "win") for each in self.dummies)
                or self.begins_split or "attach" in self.name)

    @property
    def can_stage(self) -> bool:
        """Whether its buffers change hands only at its request's start and end. A flush hands
        over those of a one-sided call too, and partitions go one by one."""
        names = {each.name for each in self.dummies}
        return ("request" in names and not names & {"win", "partitions"}
                and any(each.sort == "buffer" for each in self.dummies))


def read_sorts(path: Path) -> dict[str, Sort]:
    sorts = {}
    for entry in read_table(path).entries:
        name, _, types = entry.head.partition(":")
        columns = [each.strip() for each in types.split("|")]
        if len(columns) != 3:
            raise entry.error("expected SORT: TYPE | TYPE IN mpi_f08 | C++ TYPE")
        sorts[name] = Sort(columns[0], columns[1], columns[2], " ".join(entry.body))
    return sorts


class Translator:
    def __init__(self, folder: Path) -> None:
        self.sorts = read_sorts(folder / "sorts.txt")
        self.entries = read_table(folder / "parameters.txt").entries

    def rules_for(self, function: Function) -> Rules:
        rules = Rules()
        name = function.name.removeprefix("MPI").removeprefix("_").removesuffix("_c")
        for entry in self.entries:
            match = RULE.fullmatch(entry.head)
            if not match:
                raise entry.error("expected PATTERNS(CHANGES) FLAG -> CALLEE")
            if not any(fnmatchcase(name, pattern) for pattern in split_list(match[1])):
                continue
            rules.flag, rules.callee = match[3] or rules.flag, match[4] or rules.callee
            for text in split_list(match[2]):
                change = CHANGE.fullmatch(text)
                if not change or change[3] not in (None, *self.sorts):
                    raise entry.error(f"expected NAME=KEYWORD: SORT(ARGUMENT), not '{text}'")
                if change[2]:
                    rules.names[change[1]] = change[2]
                if change[3]:
                    rules.sorts[change[1]] = change[3], change[4] or ""
        return rules

    def routine(self, function: Function) -> Optional[Routine]:
        rules = self.rules_for(function)
        if rules.flag == "omitted":
            return None
        arguments = [
            self.dummy(declaration, parameter, rules)
            for parameter in function.parameters if parameter.kind != "rest"
            for declaration in split_list(parameter.declaration.replace("$", parameter.name))]
        value_type = "" if rules.flag == "silent" else function.value_type
        return Routine(function.name, arguments, value_type, rules.callee or function.name,
                       has_ierror=not function.value_type, is_old=rules.flag == "old",
                       is_persistent_collective="collective" in function.flags
                       and function.name.endswith("_init"))

    def dummy(self, declaration: str, parameter: Parameter, rules: Rules) -> Dummy:
        match = C_PARAMETER.fullmatch(declaration)
        assert match, declaration
        const, c_type, stars, name, brackets = match.groups(default="")
        by_value = not stars and not brackets
        length = f"*{parameter.length}" if brackets and parameter.length else "1"
        sort_name, argument = rules.sorts.get(
            name, (implied_sort(c_type, by_value, bool(const), parameter.kind), length))
        sort = self.sorts[sort_name]
        shape = {"[]": ", dimension(*)", "[][3]": ", dimension(3, *)"}.get(brackets, "")

        def in_fortran(template: str) -> str:
            text = template.replace("%", INTEGERS.get(c_type, c_type))
            return text if "dimension" in text or not text else text + shape

        passing = sort.passing.replace("$0", argument).replace("$", name).replace("%", c_type)
        if by_value and sort_name == "logical":
            passing = f"*{name}"
        if brackets == "[][3]":
            passing = f"reinterpret_cast<int(*)[3]>({name})"
        is_input = by_value or bool(const) or sort.cxx_type.startswith("const")
        return Dummy(name, rules.names.get(name, name), sort_name, in_fortran(sort.old_type),
                     in_fortran(sort.f08_type), sort.cxx_type.replace("%", c_type), passing,
                     is_input, name == parameter.name and parameter.kind in WHOLE_BUFFERS)


def implied_sort(c_type: str, by_value: bool, is_const: bool, kind: str) -> str:
    if c_type.removeprefix("MPI_") in HANDLES:
        return "handle" if by_value else "handles"
    if c_type == "MPI_Status":
        return "statuses" if kind == "statuses" else "status"
    if c_type == "char":
        return "text" if is_const else "text_output"
    if c_type == "void":
        return "buffer"
    if "_function" in c_type:
        return "procedure"
    return "value" if by_value else "pointer"
