"""Writes mpi.h, in C89."""

import textwrap
from pathlib import Path

from .constants import Constants, Section
from .functions import Area

OPENING = """\
/* Shoal's MPI interface, for the {abi} ABI. It declares the functions that the library has. */
#ifndef SHOAL_MPI_H
#define SHOAL_MPI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif
"""

CLOSING = """\
#ifdef __cplusplus
}
#endif

#endif
"""


def heading(title: str) -> str:
    return f"/* {title.replace('_', ' ').capitalize()} */"


def define(section: Section) -> str:
    lines = [heading(section.title)]
    if section.c_type.startswith("enum "):
        members = ",\n".join(f"  {each.name} = {each.value}" for each in section.constants)
        lines.append(f"typedef {section.c_type} {{\n{members}\n}} {section.c_type.split()[1]};")
    else:
        lines += [f"extern {section.object_type} {symbol};" for symbol in section.objects]
        for constant in section.constants:
            if constant.symbol:
                value = f"(({section.c_type})(void*)&{constant.symbol})"
            elif section.c_type != "int":
                value = f"(({section.c_type}){constant.value})"
            else:
                value = f"({constant.value})" if constant.value[0] == "-" else constant.value
            lines.append(f"#define {constant.name} {value}")
    return "\n".join(lines) + "\n"


def declare(area: Area, prefix: str) -> str:
    lines = [heading(area.name + (", for profiling tools" if prefix else ""))]
    for function in area.functions:
        lines += textwrap.wrap(function.prototype(prefix) + ";", 100, subsequent_indent="    ")
    return "\n".join(lines) + "\n"


def c_header(abi: str, fragments: Path, constants: Constants, areas: list[Area]) -> str:
    return "\n".join([
        OPENING.format(abi=abi),
        (fragments / f"{abi}.h").read_text(),
        *map(define, constants.sections),
        (fragments / "callbacks.h").read_text(),
        *(declare(area, prefix) for prefix in ("", "P") for area in areas),
        CLOSING,
    ])
