"""Makes the manual's reference, and the man pages, from a built `shoal` and the headers."""

import argparse
import json
import subprocess
from pathlib import Path

from . import man, reference

ROOT = Path(__file__).resolve().parents[2]
ALIASES = {"mpirun.1": "mpiexec.1", "mpicxx.1": "mpicc.1", "mpifort.1": "mpicc.1"}


def body_of(page: str) -> str:
    """A page of docs/, without its title."""
    return (ROOT / "docs" / page).read_text(encoding="utf-8").partition("\n")[2]


def write_man_pages(folder: Path, tables: reference.Tables, header: str) -> None:
    pages = {
        "shoal.1": ("look at running MPI jobs, and change them", reference.commands(tables)),
        "mpiexec.1": ("start an MPI job", reference.mpiexec_flags(tables)),
        "mpicc.1": ("compile an MPI program", body_of("compiling.md")),
        "shoal.h.3": ("change an MPI job from within", reference.declarations(header)),
        "shoal-settings.7": ("the variables that tune Shoal", body_of("settings.md")),
    }
    for name in [*pages, *ALIASES]:
        page = ALIASES.get(name, name)
        summary, markdown = pages[page]
        others = [other for other in pages if other != page]
        path = folder / f"man{name[-1]}" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(man.page(name, tables["version"], summary, markdown, others),
                        encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m manual", description=__doc__)
    parser.add_argument("shoal", help="the program")
    parser.add_argument("--man", type=Path, metavar="FOLDER",
                        help="write the man pages there, instead of printing docs/reference.md")
    arguments = parser.parse_args()
    tables = json.loads(subprocess.check_output([arguments.shoal, "help", "--json"]))
    header = (ROOT / "api/header/shoal.h").read_text(encoding="utf-8")
    if arguments.man:
        write_man_pages(arguments.man, tables, header)
    else:
        print(reference.page(tables, header), end="")


main()
