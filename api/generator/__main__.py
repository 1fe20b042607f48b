import argparse
import sys
from pathlib import Path

from .c_header import c_header
from .constants import read_constants
from .entry_points import entry_points, exported_objects, meanings
from .fortran_modules import modules, mpif_h, openmpi_modules
from .fortran_signatures import Translator
from .fortran_wrappers import openmpi_wrappers, wrappers
from .functions import read_area
from .kinds import read_kinds
from .table import TableError


def write_if_changed(path: Path, text: str) -> None:
    """An untouched file is not compiled again."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def generate(abi: str, header: Path, sources: Path, fortran: bool) -> None:
    tables = Path(__file__).parent.parent
    constants = read_constants(tables / "constants.txt", abi)
    kinds = read_kinds(tables / "kinds.txt")
    areas = [read_area(path, kinds, abi, constants.abis)
             for path in sorted(tables.glob("functions/*.txt"))]
    if fortran:
        folder = tables / "fortran"
        translate = Translator(folder).routine
        routines = [routine for area in areas for function in area.functions
                    if (routine := translate(function))]
        if abi == "openmpi":
            write_if_changed(sources / "modules.f90", openmpi_modules(constants, folder))
            write_if_changed(sources / "wrappers.cpp", openmpi_wrappers(routines))
            return
        write_if_changed(header, mpif_h(constants, routines, folder))
        write_if_changed(sources / "modules.f90", modules(constants, routines, folder))
        write_if_changed(sources / "wrappers.cpp", wrappers(routines))
        return
    write_if_changed(header, c_header(abi, tables / "header", constants, areas))
    write_if_changed(sources / "binding/meanings.hpp", meanings(constants))
    if any(section.objects for section in constants.sections):
        write_if_changed(sources / "exported_objects.cpp", exported_objects(constants))
    for area in areas:
        write_if_changed(sources / f"{area.name}.cpp", entry_points(area))


def main() -> None:
    parser = argparse.ArgumentParser(prog="generator", description="Generates one ABI's sources.")
    parser.add_argument("abi", help="a column of constants.txt")
    parser.add_argument("header", type=Path, help="where mpi.h or mpif.h goes")
    parser.add_argument("sources", type=Path, help="the folder for the sources")
    parser.add_argument("--fortran", action="store_true", help="the Fortran interface, not C's")
    arguments = parser.parse_args()
    try:
        generate(arguments.abi, arguments.header, arguments.sources, arguments.fortran)
    except TableError as error:
        sys.exit(str(error))


main()
