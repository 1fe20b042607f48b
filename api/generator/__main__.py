import argparse
import sys
from pathlib import Path

from .c_header import c_header
from .constants import read_constants
from .entry_points import entry_points, meanings
from .functions import read_area
from .kinds import read_kinds
from .table import TableError


def write_if_changed(path: Path, text: str) -> None:
    """An untouched file is not compiled again."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def generate(abi: str, header: Path, sources: Path) -> None:
    tables = Path(__file__).parent.parent
    constants = read_constants(tables / "constants.txt", abi)
    kinds = read_kinds(tables / "kinds.txt")
    areas = [read_area(path, kinds, abi, constants.abis)
             for path in sorted(tables.glob("functions/*.txt"))]
    write_if_changed(header, c_header(abi, tables / "header", constants, areas))
    write_if_changed(sources / "binding/meanings.hpp", meanings(constants))
    for area in areas:
        write_if_changed(sources / f"{area.name}.cpp", entry_points(area))


def main() -> None:
    parser = argparse.ArgumentParser(prog="generator", description="Generates one ABI's sources.")
    parser.add_argument("abi", help="a column of constants.txt")
    parser.add_argument("header", type=Path, help="where mpi.h goes")
    parser.add_argument("sources", type=Path, help="the folder for the C++")
    arguments = parser.parse_args()
    try:
        generate(arguments.abi, arguments.header, arguments.sources)
    except TableError as error:
        sys.exit(str(error))


main()
