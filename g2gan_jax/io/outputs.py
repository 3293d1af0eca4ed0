"""Telling the files that we wrote from the user's own, so that a command replaces only its own earlier results.

An output folder has a hidden ledger, with one JSON line for each file that was written in it, at any depth.
"""

import collections
import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from g2gan_jax.errors import UserError
from g2gan_jax.io.storage import PathLike, name_for, whole_file

LEDGER = ".g2gan-outputs"
FORMAT_VERSION = 1


class Entry(NamedTuple):
    """A written file's length and checksum. `made_from` stands for its input's path, and for that input's bytes."""

    size: int
    crc32: int
    made_from: list[str]


def read_ledger(folder: PathLike) -> dict[str, list[Entry]]:
    """Everything that was ever written under each absolute path. A line that was cut short is left out."""
    entries = collections.defaultdict(list)
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        for line in Path(folder, LEDGER).read_bytes().splitlines():
            with contextlib.suppress(ValueError, KeyError, TypeError):
                values = json.loads(line)
                entries[os.path.abspath(os.path.join(folder, values["name"]))].append(
                    Entry(*(values[field] for field in Entry._fields))
                )
    return dict(entries)


class Outputs:
    """One command's writing below the folder that its `flag` chooses. Several threads may use it."""

    def __init__(self, folder: Path, flag: str) -> None:
        self._folder, self._flag, self._ledger = folder, flag, read_ledger(folder)

    def has_written(self, path: str) -> bool:
        return path in self._ledger

    def check(self, path: Path, source: Path | None = None) -> None:
        """Refuses to replace a file, unless it is as we wrote it, and from the same `source` if it had one."""
        if not os.path.lexists(path):
            return
        entries = self._ledger.get(os.path.abspath(path), [])
        stamp = _stamp(path) if entries and path.is_file() else None
        origins = [entry.made_from for entry in entries if entry[:2] == stamp]
        if not origins:
            whose = "has been changed since g2gan wrote it" if entries else "is not a result of g2gan's"
        elif source is None:
            whose = "" if [] in origins else "is the translation of a picture"
        else:
            whose = "" if _is_among(source, origins) else f"was not made from {source}"
        if whose:
            raise UserError(
                f"{path} would be overwritten, and it {whose}. Choose another {self._flag}, or move it away."
            )

    def write(self, path: Path, contents: bytes, source: Path | None = None) -> None:
        with self.writing(path, source) as file:
            file.write(contents)

    @contextlib.contextmanager
    def writing(self, path: Path, source: Path | None = None) -> Iterator[IO[bytes]]:
        """The file is in the ledger before it has its name, so that no kill leaves one of ours unknown."""
        with whole_file(path) as file:
            yield file
            file.flush()
            entry = Entry(*_stamp(Path(file.name)), [_place(source), _contents(source)] if source else [])
            if entry not in self._ledger.get(os.path.abspath(path), []):
                line = {
                    "format_version": FORMAT_VERSION,
                    "name": path.relative_to(self._folder).as_posix(),
                    **entry._asdict(),
                }
                with (self._folder / LEDGER).open("ab", buffering=0) as ledger:
                    ledger.write(f"\n{json.dumps(line)}".encode())


def _is_among(source: Path, origins: list[list[str]]) -> bool:
    """An input is still itself after it was edited, or after it was moved."""
    known = {key for origin in origins for key in origin}
    return _place(source) in known or (source.is_file() and _contents(source) in known)


def _stamp(path: Path) -> tuple[int, int]:
    crc32 = 0
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            crc32 = zlib.crc32(chunk, crc32)
        return file.tell(), crc32


def _place(source: Path) -> str:
    return name_for(os.path.realpath(source))


def _contents(source: Path) -> str:
    return "{}-{:x}".format(*_stamp(source))
