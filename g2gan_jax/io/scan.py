"""Listing a folder tree once, without the litter that file managers and archives leave in it."""

import collections
import dataclasses
import os
import re
from collections.abc import Iterator

from g2gan_jax.io.images import SUFFIXES
from g2gan_jax.io.storage import PathLike

_LITTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
_LITTER |= {"thumbs.db", "desktop.ini"}


@dataclasses.dataclass(frozen=True)
class Folder:
    """A folder with the paths of its own image files, those of its other files, and its subfolders, all in order."""

    path: str
    images: list[str]
    others: list[str]
    folders: list["Folder"]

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

    def describe_others(self) -> list[str]:
        """A line that counts the other files by suffix, if there are any."""
        others = collections.Counter(os.path.splitext(p)[1].lower() for folder in self.walk() for p in folder.others)
        counts = ", ".join(f"{count:,} {suffix or 'without a suffix'}" for suffix, count in others.most_common(5))
        return [f"Files not read as images: {counts}."] if others else []


def scan(path: PathLike, _above: frozenset[str] = frozenset()) -> Folder:
    """Links are followed, unless they lead back up the tree."""
    folder = Folder(os.path.abspath(path), [], [], [])
    above = _above | {os.path.realpath(path)}
    with os.scandir(folder.path) as entries:
        for entry in entries:
            name = entry.name.lower()
            if name.startswith(".") or name in _LITTER:
                continue
            if not entry.is_dir():
                (folder.images if name.endswith(SUFFIXES) else folder.others).append(entry.path)
            elif os.path.realpath(entry) not in above:
                folder.folders.append(scan(entry.path, above))
    folder.images.sort()
    folder.others.sort()
    folder.folders.sort(key=lambda child: natural_order(child.name))
    return folder


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A sort key that puts `train2` before `train10`, whatever the letter case."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name.casefold()))], name
