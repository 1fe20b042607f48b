"""Turns the Markdown of the reference pages into roff: headings, paragraphs, code and tables."""

import re
from collections.abc import Iterator


def escaped(words: str) -> str:
    plain = words.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" + plain if plain.startswith(".") else plain


def inline(words: str) -> str:
    unlinked = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", words)
    return re.sub(r"`([^`]+)`", r"\\fB\1\\fR", escaped(unlinked))


def table_entries(lines: list[str]) -> Iterator[str]:
    """The first cell is the tag and the last the text. Those between follow it."""
    headings, _, *rows = [
        [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in lines]
    for tag, *between, meaning in rows:
        extras = [f"{name.capitalize()}: {cell}." for name, cell in zip(headings[1:], between)]
        yield from (".TP", inline(tag), inline(" ".join([meaning, *extras])))


def blocks(markdown: str) -> Iterator[str]:
    after_heading = True
    for block in re.findall(r"^```.*?^```$|(?:^[^\n]+\n)+", markdown, re.MULTILINE | re.DOTALL):
        lines = block.splitlines()
        if block.startswith("#"):
            level, title = lines[0].split(" ", 1)
            yield f".SH {escaped(title.upper())}" if level == "##" else f".SS {escaped(title)}"
        elif block.startswith("|"):
            yield from table_entries(lines)
        else:
            if not after_heading:
                yield ".PP"
            if block.startswith("```"):
                yield from (".EX", *map(escaped, lines[1:-1]), ".EE")
            else:
                yield inline(" ".join(lines))
        after_heading = block.startswith("#")


def page(name: str, version: str, summary: str, markdown: str, others: list[str]) -> str:
    title, section = name.rsplit(".", 1)
    see_also = ", ".join(r"\fB{}\fR({})".format(*escaped(other).rsplit(".", 1)) for other in others)
    return "\n".join([
        f'.TH {title.upper()} {section} "" "Shoal {version}" "Shoal"',
        ".SH NAME", rf"{escaped(title)} \- {summary}",
        ".SH DESCRIPTION", *blocks(markdown),
        ".SH SEE ALSO", see_also,
        ".PP", r"The whole manual is in \fBshare/doc/shoal\fR, under Shoal's prefix.", ""])
