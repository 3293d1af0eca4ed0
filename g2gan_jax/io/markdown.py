"""Tables for the terminal, which are Markdown too."""

import re

Table = list[list[str]]  # The first row has the headings.


def format_table(table: Table) -> str:
    """The first column is aligned left, and the others right."""
    cells = [[escape(cell) for cell in row] for row in table]
    widths = [max(2, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escape(text: str) -> str:
    """Keeps a user's name plain text in Markdown, and on one line."""
    return re.sub(r"[\\|<>\[\]*`&~]|\b_|_\b", r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f]", " ", text))
