"""Listing a folder tree once, without the litter that file managers and archives leave in it."""

import collections
import dataclasses
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from g2gan_jax.io.decoding import SUFFIXES
from g2gan_jax.io.outputs import LEDGER, Entry, read_ledger
from g2gan_jax.io.storage import PathLike

_LITTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
_LITTER |= {"thumbs.db", "desktop.ini"}


@dataclasses.dataclass(frozen=True)
class Folder:
    """A folder with the paths of its own image files, those of its other files, and its subfolders, all in order.

    `results` are the files at any depth that g2gan wrote. They, and folders that hold nothing else, are left out.
    """

    path: str
    images: list[str]
    others: list[str]
    folders: list["Folder"]
    results: list[str]

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def walk(self) -> Iterator["Folder"]:
        yield self
        for folder in self.folders:
            yield from folder.walk()

    def all_images(self) -> Iterator[str]:
        """The image files at any depth."""
        for folder in self.walk():
            yield from folder.images

    def has_images(self) -> bool:
        return any(self.all_images())

    def all_others(self) -> Iterator[str]:
        for folder in self.walk():
            yield from folder.others

    def count_others(self) -> str:
        """The other files by suffix, such as `3 .npy, 1 .txt`."""
        others = collections.Counter(os.path.splitext(path)[1].lower() for path in self.all_others())
        return ", ".join(f"{count:,} {suffix or 'without a suffix'}" for suffix, count in others.most_common(5))

    def describe_unread(self) -> list[str]:
        """Lines on the files that are not taken for pictures."""
        lines = [f"Files not read as images: {others}."] if (others := self.count_others()) else []
        if self.results:
            lines.append(
                f"Leaving out {len(self.results):,} files that g2gan wrote, such as {self.results[0]}. "
                f"To use them, delete the file {LEDGER} in their output folder."
            )
        return lines


def scan(path: PathLike, *, with_results: bool = False, also: Collection[str] = ()) -> Folder:
    """Links are followed, unless they lead back up the tree.

    `with_results` takes our own outputs for pictures too, and `also` the files with those suffixes.
    """
    root = Path(os.path.abspath(path))
    above = {name: entries for parent in root.parents for name, entries in read_ledger(parent).items()}
    return _scan(str(root), frozenset(), None if with_results else above, (*SUFFIXES, *also))


def _scan(path: str, above: frozenset[str], ledger: dict[str, list[Entry]] | None, suffixes: tuple[str, ...]) -> Folder:
    folder, above = Folder(path, [], [], [], []), above | {os.path.realpath(path)}
    if ledger is not None:
        ledger.update(read_ledger(path))
    with os.scandir(folder.path) as entries:
        for entry in entries:
            name = entry.name.lower()
            if name.startswith(".") or name in _LITTER:
                continue
            if entry.is_dir():
                if os.path.realpath(entry) not in above:
                    child = _scan(entry.path, above, ledger, suffixes)
                    folder.results.extend(child.results)
                    if child.images or child.others or child.folders or not child.results:
                        folder.folders.append(child)
            elif ledger and any(written.size == entry.stat().st_size for written in ledger.get(entry.path, ())):
                folder.results.append(entry.path)
            else:
                (folder.images if name.endswith(suffixes) else folder.others).append(entry.path)
    folder.images.sort()
    folder.others.sort()
    folder.folders.sort(key=lambda child: natural_order(child.name))
    return folder


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A sort key that puts `train2` before `train10`, whatever the letter case."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name.casefold()))], name
