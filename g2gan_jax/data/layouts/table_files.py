"""Reading a table from text: CelebA's lists, whatever a spreadsheet saves, or JSON lines."""

import csv
import io
import itertools
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from g2gan_jax.data.layouts.splits import split_named
from g2gan_jax.data.layouts.table import Table
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.decoding import SUFFIXES

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_UP_TO_A_FILE_NAME = re.compile(rf"(.*?(?:{'|'.join(map(re.escape, SUFFIXES))}))(?:\s|$)", re.IGNORECASE)
_FILE_HEADING = re.compile(r"(file|image|img)?[ _]?(name|path|id)?", re.IGNORECASE)
_HEAD = 50  # The header and the first picture's row are within so many records.

Record = tuple[int, list[str]]  # Its line, and its cells.


def read_table(path: str) -> Table:
    """The line above the first that names an image file is the header. Any lines before that are skipped."""
    if (decoded := charset_normalizer.from_path(path, cp_isolation=_ENCODINGS).best()) is None:
        raise UserError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    text = str(decoded)
    try:
        records = _json_records(text) if path.lower().endswith(".jsonl") else [*_records(text, _delimiter(text))]
    except (ValueError, AttributeError, csv.Error) as error:
        raise UserError(f"{path} is not a table: {error}.") from None
    is_list = bool(records) and split_named(Path(path).stem) and len(records[0][1]) == 1 and path.endswith(".txt")
    if not (start := (0, 0) if is_list else _start(records[:_HEAD])):
        raise UserError(f"{path} has no rows such as '000001.jpg -1 1': an image's file name, and its values.")
    first, file_column = start
    rows = records[first:]
    headings = _headings(path, records[first - 1][1] if first else [], rows, file_column)

    has_suffixes = _is_file_name(rows[0][1][file_column])
    for line, cells in rows:
        if len(cells) <= file_column or (has_suffixes and not _is_file_name(cells[file_column])):
            raise UserError(f"{path}, line {line}: expected an image's file name, and its values.")
        if len(cells) < len(headings) or any(cells[len(headings) :]):
            raise UserError(f"{path}, line {line}: {len(cells) - 1} values for {len(headings) - 1} columns.")
    lines, cells_by_row = zip(*rows, strict=True)
    columns = [*zip(*cells_by_row, strict=False)]
    named = [(name, columns[place]) for place, name in enumerate(headings) if name and place != file_column]
    if len({fold(name) for name, _ in named}) < len(named):
        raise UserError(f"{path} names a column twice: {', '.join(name for name, _ in named)}.")
    return Table(path, lines, columns[file_column], dict(named))


def _headings(path: str, header: list[str], rows: list[Record], file_column: int) -> list[str]:
    """The file's column need not have a heading, nor need a lone column of classes."""
    header, width = _trimmed(header), max(len(_trimmed(cells)) for _, cells in rows)
    if not header and width == 2:
        return ["label", "label"]
    if file_column == 0 and header and len(header) == width - 1 and not _FILE_HEADING.fullmatch(header[0]):
        return ["", *header]
    header += [""] * (file_column + 1 - len(header))
    if len(header) < len(first := _trimmed(rows[0][1])):
        raise UserError(f"{path}, line {rows[0][0]}: it has {len(first) - 1} values, so the line above must name each.")
    return header


def _start(head: list[Record]) -> tuple[int, int] | None:
    """The first picture's record and column. Names without a suffix are known by their column's heading."""
    cells = [(row, place, cell) for row, (_, record) in enumerate(head) for place, cell in enumerate(record)]
    headed = [(row + 1, place) for row, place, cell in cells if cell and _FILE_HEADING.fullmatch(cell)]
    if named := [(row, place) for row, place, cell in cells if _is_file_name(cell)]:  # A mask's may come first.
        return next((found for found in named if found[0] == named[0][0] and found in headed), named[0])
    return next(((row, place) for row, place in headed if row < len(head) and place < len(head[row][1])), None)


def _delimiter(text: str) -> str:
    """The one that cuts the header into the most cells. Empty for spaces."""

    def headings(delimiter: str) -> int:
        head = [*itertools.islice(_records(text, delimiter), _HEAD)]
        start = _start(head)
        return len(head[max(0, start[0] - 1)][1]) if start and len(head[start[0]][1]) > 1 else 0

    best = max(",;\t|", key=headings)
    return best if headings(best) > 1 else ""


def _records(text: str, delimiter: str) -> Iterator[Record]:
    """Those that hold anything."""
    lines = io.StringIO(text, newline="")
    if delimiter:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        records: Iterator[Record] = ((reader.line_num, cells) for cells in reader)
    else:
        records = enumerate(map(_spaced, lines), 1)
    for line, cells in records:
        if any(cells := [sys.intern(cell.strip()) for cell in cells]):
            yield line, cells


def _spaced(line: str) -> list[str]:
    """A file's name may hold spaces itself."""
    match = _UP_TO_A_FILE_NAME.match(line)
    return [match[1], *line[match.end() :].split()] if match else line.split()


def _json_records(text: str) -> list[Record]:
    objects = [(line, json.loads(each)) for line, each in enumerate(text.split("\n"), 1) if each.strip()]
    keys = [*dict.fromkeys(key for _, each in objects for key in each.keys())]  # noqa: SIM118
    rows = [
        (line, [str(each[key]) if isinstance(each.get(key), str | int | float) else "" for key in keys])
        for line, each in objects
    ]
    return [(0, keys), *rows]


def _is_file_name(cell: str) -> bool:
    return cell.lower().endswith(SUFFIXES)


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
