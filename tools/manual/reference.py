"""The reference in Markdown, from the output of `shoal help --json` and from shoal.h."""

import re
import textwrap
from collections.abc import Iterable
from typing import Any

Tables = dict[str, Any]


def code(words: str) -> str:
    return f"`{words.strip()}`"


def sentence(words: str) -> str:
    marked = re.sub(r"\S*[<\[]\S*", lambda match: code(match[0]), words)
    return marked + "." if marked[0].isupper() else marked


def paragraph(words: str) -> str:
    return textwrap.fill(words, 100, break_on_hyphens=False, break_long_words=False) + "\n"


def table(heading: str, rows: Iterable[tuple[str, str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows]
    return f"| {heading} | meaning |\n|---|---|\n{''.join(lines)}"


def command_entry(command: dict[str, Any], tables: Tables) -> list[str]:
    name = command["synopsis"].split()[0]
    parts = [f"### shoal {name}\n", f"`shoal {command['synopsis']}`\n",
             sentence(command["effect"]) + "\n"]
    if command["arguments"]:
        parts.append(table("argument", [(code(each["usage"]), sentence(each["meaning"]))
                                        for each in command["arguments"]]))
    if name == "restart":
        flags = ", ".join(map(code, tables["restart_flags"]))
        parts.append(paragraph(f"It takes these flags of `mpiexec`: {flags}."))
    return parts


def commands(tables: Tables) -> str:
    opening = paragraph("JOB is a job's name or its id, as `shoal ps` shows them. Each command "
                        "takes `--json`, `--progress` and `--help`. The exit status is 0 if its "
                        "work was done, 2 for bad usage, and else 1.")
    entries = [part for each in tables["commands"] for part in command_entry(each, tables)]
    return "\n".join([opening, *entries])


def mpiexec_flags(tables: Tables) -> str:
    def usage(flag: dict[str, Any]) -> str:
        first, *others = flag["names"]
        return ", ".join(map(code, [f"{first} {flag['values']}", *others]))

    flags = tables["mpiexec_flags"]
    rows = [(usage(flag), sentence(flag["meaning"])) for flag in flags if flag["meaning"]]
    others = [name for flag in flags if not flag["meaning"] for name in flag["names"]]
    habits = ", ".join(map(code, others))
    return "\n".join([
        "`mpiexec [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...`\n",
        "A flag takes one dash or two, and its value after a space or `=`.\n",
        table("flag", rows),
        paragraph(f"It also takes these, which job scripts carry for other MPIs: {habits}."),
    ])


def declarations(header: str) -> str:
    opening = header[:header.index("#ifndef")]
    inside = header[header.index("#endif\n") + len("#endif\n"):header.rindex("#ifdef __cplusplus")]
    return f"```c\n{opening}#include <shoal.h>\n{inside.rstrip()}\n```\n"


def page(tables: Tables, header: str) -> str:
    return "\n".join([
        "# Reference\n",
        "<!-- Made from the tables in the source: see contributing.md. -->\n",
        "[Settings](settings.md) and [compiler wrappers](compiling.md) have their own pages.\n",
        "## mpiexec\n", mpiexec_flags(tables),
        "## shoal\n", commands(tables),
        "## shoal.h\n", declarations(header),
    ])
