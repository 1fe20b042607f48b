#!/usr/bin/python3
"""check_layers.py SRC: includes between the folders of SRC point down, never up or across."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each layer stands on directly. It may also include whatever those stand on.
STANDS_ON: dict[str, list[str]] = {
    "base": [],
    "control": ["base"],
    "shim": ["base"],
    "image": ["shim"],
    "datatype": ["base"],
    "transport": ["control", "image"],
    "engine": ["transport", "datatype"],
    "mpi": ["engine"],
    "rank": ["mpi"],
    "binding": ["rank"],
    "fortran": [],  # on the C interface alone
    "cxx": [],  # likewise
    "runtime": ["control", "image"],
    "cli": ["runtime", "transport"],
    # These two have no C++ runtime.
    "loader": [],
    "restorer": ["loader", "image"],  # only headers that hold no code to link
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def reachable(layer: str) -> set[str]:
    return {layer}.union(*(reachable(below) for below in STANDS_ON[layer]))


def included_layer(root: Path, file: Path, name: str) -> str | None:
    """Looks where the compiler does: beside the file, then from the root."""
    for folder in (file.parent, root):
        if (folder / name).is_file():
            return Path(os.path.relpath(folder / name, root)).parts[0]
    # A generated header is not in the tree, but its name still begins with its layer.
    first = name.partition("/")[0]
    return first if first in STANDS_ON else None


def violations(root: Path) -> Iterator[str]:
    for folder in sorted(path for path in root.iterdir() if path.is_dir()):
        if folder.name not in STANDS_ON:
            yield f"{folder}: not a known layer; give it a place in {Path(__file__).name}"
            continue
        allowed = reachable(folder.name)
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
                include = INCLUDE.match(line)
                layer = included_layer(root, file, include[1]) if include else None
                if include and layer and layer not in allowed:
                    yield f"{file}:{number}: {folder.name} may not include {include[1]}"


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {__doc__}")
    found = list(violations(Path(sys.argv[1])))
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
