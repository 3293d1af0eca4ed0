"""Reading a table with one row for each picture: CelebA's text files, or the same as a spreadsheet saves them."""

import csv
import functools
import itertools
import re
from collections.abc import Iterator, Sequence

import charset_normalizer

from g2gan_jax.errors import UserError
from g2gan_jax.io.images import SUFFIXES

_END_OF_FILE_NAME = re.compile(rf"(?:{'|'.join(map(re.escape, SUFFIXES))})(?![^\s,;|\"])", re.IGNORECASE)
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class LabelFile:
    """Rows that each name an image file. The line above the first is the header; any lines before that are skipped."""

    def __init__(self, path: str) -> None:
        self.path = path
        lines = enumerate(str(charset_normalizer.from_path(path).best()).splitlines(), 1)
        filled = [(number, line) for number, line in lines if line.strip(',;|" \t')]
        first = next((i for i, (_, line) in enumerate(filled) if _END_OF_FILE_NAME.search(line)), None)
        if first is None:
            raise UserError(f"{path} has no rows such as '000001.jpg -1 1': an image's file name, and its values.")
        self._header, self._rows = filled[first - 1][1] if first else "", filled[first:]

        row = self._rows[0][1]
        marks = [mark for mark in ";|," if mark in row and mark in (self._header or row)]
        self._delimiter = marks[0] if marks else "\t" if row.count("\t") == self._header.count("\t") > 0 else ""
        cells = self._cells(row) if self._delimiter else [row]
        self._file_column = next(i for i, cell in enumerate(cells) if _END_OF_FILE_NAME.search(cell))

    def rows(self) -> Iterator[tuple[int, str, list[str]]]:
        """Each row's line number, file name and other cells."""
        for number, line in self._rows:
            end = _END_OF_FILE_NAME.search(line)
            cells = self._cells(line) if self._delimiter or not end else [line[: end.end()], *line[end.end() :].split()]
            if not end or len(cells) <= self._file_column:
                raise UserError(f"{self.path}, line {number}: expected an image's file name, and its values.")
            yield number, cells.pop(self._file_column).strip(), cells

    def attributes(self) -> list[str]:
        """The named columns that hold yes and no, leaving out those of remarks."""
        sample = [cells for _, _, cells in itertools.islice(self.rows(), 100)]
        columns = zip(self._columns(), itertools.zip_longest(*sample, fillvalue=""), strict=False)
        names = [name for name, cells in columns if name and any(_flag(cell) is not None for cell in cells)]
        if not names:
            raise UserError(f"{self.path} has no column of yes (1) and no (-1 or 0). Give each attribute its own.")
        return names

    def flags(self, chosen: Sequence[str]) -> Iterator[tuple[int, str, tuple[str, ...]]]:
        """Each row's line number and file name, and which of the chosen attributes it has."""
        columns = self._columns()
        if missing := [name for name in chosen if name not in columns]:
            raise UserError(f"{self.path} has no column {', '.join(missing)}. Give every table the same attributes.")
        places = [columns.index(name) for name in chosen]
        for number, file, cells in self.rows():
            if len(cells) < len(columns) or any(cells[len(columns) :]):
                raise UserError(f"{self.path}, line {number}: {len(cells)} values for {len(columns)} columns.")
            flags = [_flag(cells[place]) for place in places]
            if None in flags:
                place = places[flags.index(None)]
                raise UserError(
                    f"{self.path}, line {number}: {columns[place]} is '{cells[place]}', neither yes (1) nor no "
                    "(-1 or 0). Mend it, or choose other columns with --attributes."
                )
            yield number, file, tuple(itertools.compress(chosen, flags))

    def _columns(self) -> list[str]:
        """The header's names for the cells beside the file name, which need not have a heading itself."""
        number, _, cells = next(self.rows())
        names = [name.strip() for name in self._cells(self._header)]
        if len(names) == len(cells) + 1:
            del names[self._file_column]
        if len(names) != len(cells):
            raise UserError(
                f"{self.path}, line {number}: it has {len(cells)} values, so the line above must name each."
            )
        return names

    def _cells(self, line: str) -> list[str]:
        if not self._delimiter:
            return line.split()
        return next(csv.reader([line], delimiter=self._delimiter, skipinitialspace=True), [])


@functools.lru_cache(maxsize=256)
def _flag(cell: str) -> bool | None:
    text = cell.strip().lower().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(float(_WORDS.get(text, text)))
    except ValueError:
        return None
