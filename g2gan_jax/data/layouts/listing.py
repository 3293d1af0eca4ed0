"""What a layout is given, and what it returns."""

import dataclasses
from collections.abc import Callable
from typing import Literal, NamedTuple

from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.raster import Source
from g2gan_jax.io.scan import Folder


@dataclasses.dataclass(frozen=True)
class LayoutOptions:
    """The config's keys that say how to read a folder."""

    layout: str = "auto"
    domain_names: str = ""
    attributes: str = ""
    exclusive: str = ""
    class_column: str = ""


class Example(NamedTuple):
    """One picture: a part of a file, or a record of a prepared dataset. `labels` names its domain or attributes."""

    path: str
    labels: tuple[str, ...]
    split: str = "train"
    part: Literal["whole", "square", "left", "right"] = "whole"
    record: int | None = None

    def __str__(self) -> str:
        return self.path if self.record is None else f"{self.path} record {self.record}"


@dataclasses.dataclass(frozen=True)
class Listing:
    """The labelled pictures of a folder.

    Attributes:
        bucket: Sorts the examples into about ten groups, of which one is held out if the data has no test split.
        notes: For the user.
        source: Gets at a picture's bytes.
    """

    domains: Domains
    examples: list[Example]
    bucket: Callable[[Example], int] = lambda _: 0
    notes: tuple[str, ...] = ()
    source: Callable[[Example], Source] = lambda example: example.path
    layout: str = ""

    def count_training(self) -> int:
        return sum(example.split == "train" for example in self.examples)


def unwrap(folder: Folder) -> Folder:
    """Descends through folders that only wrap another one, as unpacked archives do."""
    while len(folder.folders) == 1 and folder.folders[0].has_images():
        folder = folder.folders[0]
    return folder


def renamed(listing: Listing, options: LayoutOptions) -> Listing:
    """The listing with the options' `domain_names`, if it has any, in place of its own."""
    if not options.domain_names:
        return listing
    old, new = listing.domains.names, tuple(name.strip() for name in options.domain_names.split(","))
    if len(new) != len(old) or len({fold(name) for name in new if name}) != len(old):
        raise UserError(
            f"The domain names '{options.domain_names}' must be {len(old)} different ones, separated by commas, "
            f"for {', '.join(old)} in that order."
        )
    labels = {name: (other,) for name, other in zip(old, new, strict=True)}
    examples = [example._replace(labels=labels[example.labels[0]]) for example in listing.examples]
    before: dict[tuple[str, ...], tuple[str]] = {labels[name]: (name,) for name in old}
    return Listing(Domains(new), examples, lambda e: listing.bucket(e._replace(labels=before[e.labels])), listing.notes)
