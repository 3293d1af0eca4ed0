"""Reading a table with one row for each picture: CelebA's text files, or the same as a spreadsheet saves them."""

import csv
import re
from collections.abc import Iterator, Sequence

import charset_normalizer

from g2gan_jax.errors import UserError
from g2gan_jax.images import SUFFIXES

_FILE_NAME = re.compile(rf'"?(.+?(?:{"|".join(map(re.escape, SUFFIXES))}))\s*"?(?=[\s,;|])\s*([,;|]?)', re.IGNORECASE)
_YES, _NO = (
    ("1", "+1", "1.0", "1,0", "true", "yes"),
    ("-1", "\N{MINUS SIGN}1", "-1.0", "-1,0", "0", "0.0", "false", "no"),
)
_FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)


class LabelFile:
    """Rows that start with an image's file name. The line above the first is the header; any before it are skipped."""

    def __init__(self, path: str) -> None:
        self.path = path
        text = str(charset_normalizer.from_path(path).best())
        lines = ((number, line.strip()) for number, line in enumerate(text.splitlines(), 1))
        self._lines = [(number, line) for number, line in lines if line.strip(',;|" \t') and line[0] != "#"]
        self._first = next((i for i, (_, line) in enumerate(self._lines) if _FILE_NAME.match(line)), None)
        if self._first is None:
            raise UserError(f"{path} has no rows such as '000001.jpg -1 1': an image's file name, then its values.")

    def rows(self) -> Iterator[tuple[int, str, list[str]]]:
        """Each row's line number, file name and values."""
        for number, line in self._lines[self._first :]:
            if not (match := _FILE_NAME.match(line)):
                raise UserError(f"{self.path}, line {number}: expected an image's file name, then its values.")
            values = line[match.end() :].replace(match[2] or " ", " ").replace('"', " ")
            yield number, match[1].strip(), values.lower().split()

    def columns(self) -> list[str]:
        """The names of the values."""
        number, _, values = next(self.rows())
        names = []
        if self._first:
            header, match = self._lines[self._first - 1][1], _FILE_NAME.match(self._lines[self._first][1])
            delimiter = match[2] if match and match[2] else "\t" if header.count("\t") >= len(values) else " "
            cells = next(csv.reader([header.replace("\t", delimiter)], delimiter=delimiter, skipinitialspace=True))
            names = [cell.strip() for cell in cells if cell.strip()]
        if not values or len(names) - len(values) not in (0, 1):  # The column of file names may have a name too.
            raise UserError(
                f"{self.path}, line {number}: it has {len(values)} values, so the line above must name as many "
                f"attributes; it names {len(names)}."
            )
        return names[-len(values) :]

    def flags(self, chosen: Sequence[str]) -> Iterator[tuple[int, str, tuple[str, ...]]]:
        """Each row's line number and file name, and which of the chosen columns say yes."""
        columns = self.columns()
        places = [(name, columns.index(name)) for name in chosen]
        for number, file, values in self.rows():
            if len(values) != len(columns):
                raise UserError(f"{self.path}, line {number}: {len(values)} values for {len(columns)} attributes.")
            try:
                yield number, file, tuple([name for name, place in places if _FLAGS[values[place]]])
            except KeyError as error:
                raise UserError(f"{self.path}, line {number}: {error} is neither yes (1) nor no (-1 or 0).") from None
