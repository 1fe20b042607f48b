"""Finding a line of a test's program, for tests of what Shoal says about it."""

from .sandbox import ROOT


def line_with(source: str, comment: str) -> int:
    """The number of the one line of tests/system/programs/SOURCE that ends in this comment."""
    lines = (ROOT / "tests/system/programs" / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}")]
    return number
