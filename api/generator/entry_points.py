"""Writes the C++ of a library: the entry points, and what its constants mean to the core."""

import re
import textwrap

from .constants import Constants, Section
from .functions import Area, Function
from .kinds import Parameter
from .table import TableError

NOTICE = "// Generated from the tables in api/.\n"

EXPORTS_BEGIN = '#pragma GCC visibility push(default)\nextern "C" {\n'
EXPORTS_END = "}\n#pragma GCC visibility pop\n"

CHECKED_ENTRY = """\
{prototype} {{
  int code;
  try {{
{statements}
    return MPI_SUCCESS;
  }} catch (const std::exception& error) {{
    code = note_failure("{name}", error);
  }}
  return {report};
}}
"""

HEARERS = {"comm": "Comm", "win": "Win", "fh": "File", "session": "Session"}

ALIAS = 'decltype(P{name}) {name} __attribute__((weak, alias("P{name}")));\n'


def source_file(includes: list[str], parts: list[str]) -> str:
    lines = "".join(f'#include "{path}"\n' for path in includes)
    return "\n".join([lines, "namespace shoal::binding {\n", *parts, "}\n"])


def in_order_of_need(function: Function) -> list[Parameter]:
    """The parameters that are converted, each after those that its conversion uses."""
    waiting = [parameter for parameter in function.parameters if parameter.conversion]
    # The object that hears of any other mistake is checked first.
    waiting.sort(key=lambda parameter: parameter.name not in HEARERS)
    ordered = []

    def is_ready(parameter: Parameter) -> bool:
        used = re.findall(r'(?<![\w.:"])\w+(?![\w:(])', parameter.conversion or "")
        return not any(other.name in used for other in waiting if other is not parameter)

    while waiting:
        ready = next(filter(is_ready, waiting), None)
        if not ready:
            raise TableError(f"the parameters of {function.name} depend on each other")
        waiting.remove(ready)
        ordered.append(ready)
    return ordered


def convert(function: Function) -> list[str]:
    return [f"[[maybe_unused]] auto&& {parameter.name} = {parameter.conversion};"
            for parameter in in_order_of_need(function)]


def statements(function: Function) -> list[str]:
    anytime = "anytime" in function.flags
    if "ungated" in function.flags:
        lines = [] if anytime else ["require_running();"]
    elif anytime:
        lines = ["refuse_in_callback();", "const engine::Entered entered(library.gate);",
                 "prepare_library();"]
    else:
        lines = ["require_admission();", f'const CallScope scope("{function.name}");']
    return [*lines, *convert(function), function.body + ";"]


def report(function: Function) -> str:
    """The call that hands a failure to the right error handler."""
    if "unopened" in function.flags:
        return "raise_error<File>(MPI_FILE_NULL, code)"
    name = next((each.name for each in function.parameters if each.name in HEARERS), None)
    if not name:
        return "raise_error<Comm>(MPI_COMM_NULL, code)"
    return f"raise_error<{HEARERS[name]}>(c_{name}, code)"


def is_hot(function: Function) -> bool:
    return "hot" in function.flags and not function.name.endswith(("_c", "_init"))


def entry_point(function: Function) -> str:
    prototype = function.prototype("P", defining=True)
    alias = ALIAS.format(name=function.name)
    if function.value_type:
        conversions = "".join(f"  {line}\n" for line in convert(function))
        return f"{prototype} {{\n{conversions}  return {function.body};\n}}\n{alias}"
    if "tool" in function.flags:
        body = textwrap.indent("\n".join([*convert(function), function.body + ";"]), "    ")
        return f"{prototype} {{\n  return tool::code_after([&] {{\n{body}\n  }});\n}}\n{alias}"
    return CHECKED_ENTRY.format(
        prototype=("[[gnu::flatten]] " if is_hot(function) else "") + prototype,
        name=function.name,
        statements=textwrap.indent("\n".join(statements(function)), "    "),
        report=report(function),
    ) + alias


def entry_points(area: Area) -> str:
    parts = [EXPORTS_BEGIN, *map(entry_point, area.functions), EXPORTS_END]
    return NOTICE + source_file(["binding/arguments.hpp", *area.includes], parts)


def meaning_table(section: Section) -> str:
    rows = "".join(f"    {{{constant.value}, {section.core_type}::{constant.meaning}}},\n"
                   for constant in section.constants if constant.meaning)
    return f"inline constexpr Meaning<{section.core_type}> {section.title}[] = {{\n{rows}}};\n"


def meanings(constants: Constants) -> str:
    tables = [meaning_table(section) for section in constants.sections if section.core_type]
    includes = ["binding/meaning.hpp", *constants.includes]
    return NOTICE + "#pragma once\n\n" + source_file(includes, tables)


def objects_of(section: Section) -> str:
    handle = section.c_type
    definitions = "".join(
        f"{section.object_type} {symbol} = {{abi::first_number<{handle}> + {value + 1}, {{}}}};\n"
        for symbol, value in section.objects.items())
    # Of two objects with one integer, the first stands for it.
    names = {int(each.value): each.name for each in reversed(section.constants)}
    handles = "".join(f"    {names.get(value, 'nullptr')},\n" for value in range(max(names) + 1))
    return (f"{EXPORTS_BEGIN}{definitions}{EXPORTS_END}"
            f"static const {handle} {section.title}[] = {{\n{handles}}};\n"
            f"template <>\nstd::span<const {handle}> abi::exported_objects() "
            f"{{ return {section.title}; }}\n")


def exported_objects(constants: Constants) -> str:
    """For an ABI whose predefined handles are addresses."""
    sections = [section for section in constants.sections if section.objects]
    addresses = "".join(f"    &{symbol},\n" for section in sections for symbol in section.objects)
    everything = (f"static const void* const everything[] = {{\n{addresses}}};\n"
                  "abi::AddressRange abi::exported_range = abi::range_of(everything);\n")
    return NOTICE + source_file(["binding/abi.hpp"], [*map(objects_of, sections), everything])
