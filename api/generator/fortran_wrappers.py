"""Writes the C++ of the Fortran library: what gfortran's calls arrive at."""

from dataclasses import replace

from .fortran_signatures import Routine

OPENING = """\
// Generated from the tables in api/.
#include "fortran/arguments.hpp"
#include "fortran/callbacks.hpp"
#include "fortran/sections.hpp"
#include "fortran/symbols.hpp"

namespace shoal::fortran {
extern "C" {
"""


def old_symbols(routine: Routine) -> list[str]:
    """The first is the definition's. Other compilers, and gfortran's flags, spell names so."""
    if routine.is_large:
        return []
    names = [routine.name.lower()]
    if any(each.sort == "base_output" for each in routine.dummies):
        names.append(f"{names[0]}_cptr")
    return [spelling for name in names for prefix in ("p", "")
            for spelling in (f"{prefix}{name}_", f"{prefix}{name}__", f"{prefix}{name}",
                             f"{prefix}{name}".upper())]


def f08_symbols(routine: Routine) -> list[str]:
    """MPICH has pmpir_ for pmpi_, and before 4.1 it had _large at the end for _c."""
    if routine.is_old:
        return []
    names = [routine.f08_name.lower()]
    if routine.is_large:
        names.append(names[0].replace("_c_f08", "_f08") + "_large")
    return [f"{prefix}{name.removeprefix('mpi')}_" for name in names
            for prefix in ("pmpi", "mpi", "pmpir")]


def call_with_descriptors(routine: Routine) -> tuple[list[str], list[str]]:
    """Gives the statements before the call, and its arguments."""
    statements = ["Staging staging;"] * routine.can_stage
    arguments = [each.passing for each in routine.arguments]
    for place, dummy in enumerate(routine.arguments):
        if dummy.sort != "buffer":
            continue
        name = dummy.name
        what = f'"{name} of {routine.name}"'
        way = "Copied::in" if dummy.is_input else "Copied::out"
        # Shoal does all of a split collective's work in its first call.
        if not routine.keeps_buffers or routine.begins_split:
            arguments[place] = f"Copied({name}, {way})"
        elif dummy.is_whole:
            count, datatype = arguments[place + 1:place + 3]
            fallback = f", &staging, {way}" * routine.can_stage
            statements.append(
                f"const Described {name}_({name}, {count}, {datatype}, {what}{fallback});")
            arguments[place:place + 3] = [f"{name}_.base", f"{name}_.count({count})",
                                          f"{name}_.type"]
        elif routine.can_stage:
            arguments[place] = f"staging.address_of({name}, {way})"
        else:
            arguments[place] = f"contiguous({name}, {what})"
    return statements, arguments


def wrapper(routine: Routine, symbols: list[str], is_f08: bool) -> str:
    parameters = [("const Descriptor*" if is_f08 and each.is_choice else each.cxx_type)
                  + f" {each.name}" for each in routine.dummies]
    parameters += ["int* ierror"] * routine.has_ierror
    parameters += [f"std::size_t {each.name}_length" for each in routine.dummies if each.is_string]
    statements, arguments = (call_with_descriptors(routine) if is_f08
                             else ([], [each.passing for each in routine.arguments]))
    call = f"{routine.callee}({', '.join(arguments)})".replace("is_f08", str(is_f08).lower())
    if is_f08 and routine.can_stage:
        # The request reaches Fortran only at the end of the statement.
        statements.append(f"const int code = {call};")
        call = "staging.hand_over(code, request)"
    statements.append(f"return {call};" if routine.value_type
                      else f"tell(ierror, {call});" if routine.has_ierror else f"{call};")
    body = "".join(f"  {line}\n" for line in statements)
    aliases = "".join(f"SHOAL_ALIAS({alias}, {symbols[0]});\n" for alias in symbols[1:])
    return (f"SHOAL_EXPORT {routine.value_type or 'void'} {symbols[0]}({', '.join(parameters)}) "
            f"{{\n{body}}}\n{aliases}")


def wrappers(routines: list[Routine]) -> str:
    parts = [OPENING]
    for routine in routines:
        old, new = old_symbols(routine), f08_symbols(routine)
        # A handle of mpi_f08 is one INTEGER, and a missing ierror a null pointer.
        if old and not any(each.is_choice or each.sort == "detached" for each in routine.dummies):
            old, new = old + new, []
        parts += [wrapper(routine, symbols, symbols is new) for symbols in (old, new) if symbols]
    return "\n".join([*parts, "}\n}\n"])


def openmpi_wrappers(routines: list[Routine]) -> str:
    """Its mpi_f08 passes buffers by address and has no large forms. Its routines call the PMPI_
    functions, so tools that are built for it wrap both languages."""
    parts = [OPENING]
    for routine in routines:
        if routine.is_large:
            continue
        if routine.callee == routine.name:
            routine = replace(routine, callee="P" + routine.name)
        old = old_symbols(routine)
        new = [f"{prefix}{routine.name.lower()}_f08_" for prefix in ("p", "")]
        if routine.is_persistent_collective:
            old += [each.replace("mpi_", "mpix_").replace("MPI_", "MPIX_") for each in old]
            new += [each.replace("mpi_", "mpix_") for each in new]
        if any(each.sort == "detached" for each in routine.dummies):
            parts += [wrapper(routine, old, False), wrapper(routine, new, True)]
        else:
            parts.append(wrapper(routine, old + new * (not routine.is_old), False))
    return "\n".join([*parts, "}\n}\n"])
