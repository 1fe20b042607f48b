"""newer_than.py OUTPUT SHOALS_HEADER COMPILER FLAG...

Writes a header that includes Open MPI's mpi.h, and adds those declarations of Shoal's that it
lacks. Whatever Open MPI's has is left to it."""

import re
import subprocess
import sys
from pathlib import Path

OPENING = """\
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#define OMPI_WANT_MPI_INTERFACE_WARNING 0
#include <mpi.h>
"""
DEFINITION = re.compile(r"^#define (MPIX?_\w+) .*", re.MULTILINE)
DECLARATION = re.compile(r"^(?:typedef|extern|int|double|MPI_\w+) (?:[^;{\"]|\{[^}]*\})*;",
                         re.MULTILINE)


def declared_name(declaration: str) -> str:
    found = re.search(r"\((\w+)\)\(", declaration) or re.search(r"(\w+)(?:\(|;$)", declaration)
    assert found, declaration
    return found[1]


def main() -> None:
    output, header, *compiler = sys.argv[1:]
    theirs = subprocess.run([*compiler, "-E", "-dD", "-xc", "-"], input=OPENING, text=True,
                            stdout=subprocess.PIPE, check=True).stdout
    known = set(re.findall(r"\w+", re.sub(r'^(#define \w+).*|".*"', r"\1", theirs, flags=re.M)))
    ours = Path(header).read_text()
    lines = [each for each in DECLARATION.findall(ours) if declared_name(each) not in known]
    lines += [each[0] for each in DEFINITION.finditer(ours) if each[1] not in known]
    Path(output).write_text(OPENING + "\n".join(lines) + "\n")


main()
