"""The one-way time against the message's size, drawn by gnuplot."""

from pathlib import Path

from harness import jobs

from report import FLOOR, Results
from rows import SIZES

SETUP = """
set terminal svg size 760,460 font "sans,13" background "white"
set logscale x 2
set logscale y
set xtics 16 format "%.0b %BB"
set grid lc "#dddddd" lt 1
set key top left Left reverse
set xlabel "message size"
set ylabel "one-way time on shared memory, µs"
"""
COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]


def draw(results: Results, path: Path) -> None:
    rows = [row for row in results.rows if row.group is SIZES]
    curves, points = [], ""
    for number, name in enumerate([*results.names, FLOOR]):
        style = (f"linespoints lc '{COLOURS[number % len(COLOURS)]}' lw {1.5 if number else 3}"
                 if name != FLOOR else "lines lc 'gray40' dt 2")
        title = results.title(name).replace("'", "''")
        curves.append(f"'-' with {style} title '{title}' noenhanced")
        points += "".join(f"{row.pattern} {results.best(row, name) or 'NaN'}\n" for row in rows)
        points += "e\n"
    script = f"{SETUP}plot {', '.join(curves)}\n{points}"
    path.write_text(jobs.run(["gnuplot"], input=script).stdout)
