"""Writes mpif.h, and the source of the modules mpi and mpi_f08."""

import re
from collections.abc import Iterator
from pathlib import Path

from .constants import Constants
from .fortran_signatures import HANDLES, INTEGERS, Dummy, Routine

FOR_EACH = re.compile(r"^@FOR_EACH (.*?)\n(.*?)^@END\n", re.MULTILINE | re.DOTALL)
VALUE_TYPES = {"double": "double precision", **INTEGERS}
# Their large forms differ only in a callback, by which Fortran cannot choose.
NOT_GENERIC = {"MPI_Op_create_c", "MPI_Register_datarep_c"}
STATUS_FIELDS = ("SOURCE", "TAG", "ERROR")


def values(constants: Constants) -> Iterator[tuple[str, str, int]]:
    """Each constant that has a value in Fortran, with its C type."""
    for section in constants.sections:
        if section.c_type.removeprefix("MPI_") not in (*HANDLES, "int", "Offset"):
            continue
        for constant in section.constants:
            name, value = constant.name, int(constant.value, 0)
            if name.startswith(("MPI_T_", "MPIR_")):
                continue
            if section.title == "fortran_status":
                value += name != "MPI_F_STATUS_SIZE"
                name = name.replace("_F_", "_")
            # A Fortran string has no closing null.
            value -= name.startswith("MPI_MAX_")
            yield name, section.c_type, value - (value >> 31 << 32 if value > 0 else 0)


def mpif_h(constants: Constants, routines: list[Routine], fragments: Path) -> str:
    """In fixed and in free form alike: between columns 7 and 72, and with no line continued."""
    lines = []

    def define(type_name: str, name: str, value: object) -> None:
        lines.extend([f"{type_name} {name}", f"PARAMETER ({name}={value})"])

    for name, kind in (("INTEGER", 4), ("ADDRESS", 8), ("OFFSET", 8), ("COUNT", 8)):
        define("INTEGER", f"MPI_{name}_KIND", kind)
    define("LOGICAL", "MPI_SUBARRAYS_SUPPORTED", ".FALSE.")
    define("LOGICAL", "MPI_ASYNC_PROTECTS_NONBLOCKING", ".FALSE.")
    for name, c_type, value in values(constants):
        define(INTEGERS.get(c_type, "integer").upper(), name, value)
    for routine in routines:
        if routine.value_type:
            names = f"{routine.name}, P{routine.name}".upper()
            lines += [f"{VALUE_TYPES[routine.value_type].upper()} {names}", f"EXTERNAL {names}"]
    return ("! Shoal's MPI interface for Fortran. The module mpi checks calls too.\n"
            + "".join(f"      {line}\n" for line in lines) + "\n"
            + (fragments / "externals.inc").read_text())


def expand(path: Path, constants: Constants) -> str:
    """Repeats the lines from `@FOR_EACH NAME:TYPE ...` to `@END`."""
    places = {name: value for name, _, value in values(constants)}
    fields = {places[f"MPI_{name}"]: f"MPI_{name}" for name in STATUS_FIELDS}
    status = "\n".join(f"    integer :: {fields[place]}" if place in fields
                       else f"    integer, private :: internal{place}"
                       for place in range(1, places["MPI_STATUS_SIZE"] + 1))
    text = path.read_text().replace("@STATUS_FIELDS@", status)
    text = text.replace("@HANDLES@", " ".join(f"{name}:{name}" for name in HANDLES))
    return FOR_EACH.sub(lambda block: "".join(
        block[2].replace("@NAME@", pair.split(":")[0]).replace("@TYPE@", pair.split(":")[1])
        for pair in block[1].split()), text)


def declare(dummy: Dummy, routine: Routine, is_f08: bool) -> str:
    declared = dummy.f08_type if is_f08 else dummy.old_type
    if declared == "any":
        return (f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {dummy.keyword}\n"
                f"      type(*), dimension(*) :: {dummy.keyword}")
    if dummy.is_input and dummy.sort != "procedure":
        declared += ", intent(in)"
    if is_f08 and dummy.is_choice and (routine.keeps_buffers or dummy.sort == "location"):
        declared += ", asynchronous"
    return f"{declared} :: {dummy.keyword}"


def interface_body(routine: Routine, name: str, is_f08: bool) -> str:
    keywords = [each.keyword for each in routine.dummies] + ["ierror"] * routine.has_ierror
    # An array's shape may use another dummy, whose type must come first.
    lines = [declare(each, routine, is_f08)
             for each in sorted(routine.dummies, key=lambda each: "dimension" in each.old_type)]
    if routine.has_ierror:
        lines.append(f"integer{', optional' if is_f08 else ''} :: ierror")
    if routine.value_type:
        lines.append(f"{VALUE_TYPES[routine.value_type]} :: {name}")
    what = "function" if routine.value_type else "subroutine"
    body = "".join(f"      {line}\n" for line in ["import", *lines])
    return f"    {what} {name}({', '.join(keywords)})\n{body}    end {what}\n"


def f08_interfaces(routines: list[Routine], prefix: str) -> str:
    def kinds(routine: Routine) -> list[str]:
        return [re.sub(r"MPI_\w+_KIND", "8", each.f08_type) for each in routine.dummies]

    generics: dict[str, list[Routine]] = {}
    for routine in routines:
        name = routine.name if routine.name in NOT_GENERIC else routine.name.removesuffix("_c")
        forms = generics.setdefault(name, [])
        # Where addresses have 64 bits, some large forms are the same as the others.
        if kinds(routine) not in map(kinds, forms):
            forms.append(routine)
    return "".join(
        f"  interface {prefix}{name}\n"
        + "".join(interface_body(each, prefix + each.f08_name, True) for each in forms)
        + "  end interface\n" for name, forms in generics.items())


def f08_constants(constants: Constants) -> str:
    lines = [f"{INTEGERS[c_type]}, parameter :: {name} = {value}" if c_type in INTEGERS
             else f"type({c_type}), parameter :: {name} = {c_type}({value})"
             for name, c_type, value in values(constants)]
    lines += [f"logical, parameter :: MPI_{name} = .true."
              for name in ("SUBARRAYS_SUPPORTED", "ASYNC_PROTECTS_NONBLOCKING")]
    return module("mpi_f08_compile_constants", ["mpi_f08_types"],
                  "".join(f"  {line}\n" for line in lines))


def module(name: str, uses: list[str], body: str) -> str:
    lines = "".join(f"  use {each}\n" for each in uses)
    return f"module {name}\n{lines}  implicit none\n{body}end module\n"


def modules(constants: Constants, routines: list[Routine], fragments: Path) -> str:
    extras = (fragments / "extras.f90").read_text()
    current = [each for each in routines if not each.is_old]
    old_interfaces = "".join(
        interface_body(each, prefix + each.name, False) for prefix in ("", "P")
        for each in routines if not each.is_large and not each.value_type)
    types = ", ".join(f"MPI_{name}" for name in (*HANDLES, "Status"))
    return "\n".join([
        "! Generated from the tables in api/.",
        expand(fragments / "types.f90", constants),
        expand(fragments / "callbacks.f90", constants),
        f08_constants(constants),
        module("mpi_f08",
               [", intrinsic :: iso_c_binding, only: c_ptr", "mpi_f08_compile_constants",
                "mpi_f08_link_constants", "mpi_f08_callbacks"],
               "  private :: c_ptr\n" + extras + f08_interfaces(current, "")
               + f08_interfaces(current, "P")),
        module("mpi", [f"mpi_f08_types, only: {types}, operator(==), operator(/=)"],
               f"  include 'mpif.h'\n{extras}  interface\n{old_interfaces}  end interface\n"),
    ])


def openmpi_modules(constants: Constants, fragments: Path) -> str:
    """Only for their symbols. Before 4.1, Open MPI's predefined handles were variables."""
    handles = [(name, c_type, value) for name, c_type, value in values(constants)
               if c_type not in INTEGERS]
    parameters = "".join(f"  type({c_type}), parameter :: {name} = {c_type}({value})\n"
                         for name, c_type, value in handles)
    variables = "".join(
        f"  type({c_type}), bind(c) :: ompi_f08_{name.removesuffix('_T')} = {c_type}({value})\n"
        for name, c_type, value in handles)
    text = expand(fragments / "openmpi_types.f90", constants)
    return "".join(text.replace("@MODULE@", name).replace("@CONSTANTS@", definitions)
                   for name, definitions in (("mpi_f08_types", parameters + variables),
                                             ("mpi_types", "")))
