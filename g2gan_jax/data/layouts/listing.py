"""What a layout returns."""

import dataclasses
from collections.abc import Callable
from typing import Literal, NamedTuple

from ml_collections import ConfigDict

from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.images import Source
from g2gan_jax.io.scan import Folder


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
    """The labelled pictures of a folder, notes for the user, and how to get at a picture's bytes."""

    domains: Domains
    examples: list[Example]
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


def renamed(listing: Listing, config: ConfigDict) -> Listing:
    """The listing with the config's `domain_names`, if it has any, in place of its own."""
    if not config.domain_names:
        return listing
    old, new = listing.domains.names, tuple(name.strip() for name in config.domain_names.split(","))
    if len(new) != len(old) or len({fold(name) for name in new if name}) != len(old):
        raise UserError(
            f"The domain names '{config.domain_names}' must be {len(old)} different ones, separated by commas, "
            f"for {', '.join(old)} in that order."
        )
    labels = {name: (other,) for name, other in zip(old, new, strict=True)}
    return Listing(Domains(new), [example._replace(labels=labels[example.labels[0]]) for example in listing.examples])
