"""The real pictures that translations start from, and are held against."""

import functools

import numpy as np

from g2gan_jax.data.inspection import read_square
from g2gan_jax.data.inventory import Inventory, evenly
from g2gan_jax.data.pairs import are_alike, find_namesakes
from g2gan_jax.data.source import DataSource
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError

_RECENT = 32  # Pictures kept in memory. Each is wanted several times in a row.


class RealPictures:
    """A dataset, as centre squares of one size. A picture is its index in the listing.

    Attributes:
        targets: For each target, true for the pictures that already are what it asks.
        train: The training pictures in use: up to `limit` of each target.
        test: The same of the held-out ones.
        paired: Whether pictures with one name show one scene. Unless it is given, the pictures decide.
    """

    def __init__(self, source: DataSource, inventory: Inventory, size: int, limit: int, paired: bool | None) -> None:
        self.source, self.inventory, self.size, self.limit = source, inventory, size, limit
        inventory.check(skip_unreadable=source.skip_unreadable)
        self.listing, self.targets = inventory.listing, inventory.targets
        self._read = functools.lru_cache(_RECENT)(functools.partial(read_square, inventory))
        self.train = inventory.sample(inventory.readable["train"], limit)
        self.test = inventory.sample(inventory.held_out(), limit)
        if not len(self.test):
            raise UserError(
                f"{source.data} has no held-out pictures that are new to the models. "
                "Add some, in test/<domain> beside train/<domain>."
            )
        self._namesakes = find_namesakes(inventory, inventory.held_out())
        if paired and not self._namesakes:
            raise UserError(f"No test picture of {source.data} has a namesake in another domain. Leave out --paired.")
        self.paired = are_alike(inventory, self._namesakes, self.pixels) if paired is None else paired

    def pixels(self, index: int, size: int | None = None) -> np.ndarray:
        return self._read(index, size or self.size)

    def target(self, typed: str) -> str:
        """The proper spelling of a target in any letter case."""
        name = typed if typed in self.targets else {fold(name): name for name in self.targets}.get(fold(typed))
        if name is None:
            raise UserError(f"The data has no target '{typed}'. It has: {', '.join(self.targets)}.")
        return name

    def reference(self, target: str) -> list[int]:
        """The training pictures that translations into the target are held against."""
        return evenly(self.members(self.train, target), self.limit)

    def members(self, indices: np.ndarray, target: str) -> list[int]:
        return indices[self.targets[target][indices]].tolist()

    def domain(self, index: int) -> str | None:
        """None where pictures have attributes instead."""
        return None if self.listing.domains.attributes else self.listing.examples[index].labels[0]

    def answers(self, index: int | None) -> dict[str, int]:
        """The same scene in the other domains, as far as that is known."""
        return self._namesakes.get(index, {}) if self.paired and index is not None else {}
