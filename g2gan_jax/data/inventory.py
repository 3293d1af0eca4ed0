"""What a listing really holds, once every picture has been read: the checks before training or scoring."""

import collections
import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.data.survey import Finding
from g2gan_jax.errors import UserError

SPLITS = ("train", "test")

Item = TypeVar("Item")


@dataclasses.dataclass(frozen=True)
class Inventory:
    """A listing, with one finding for each of its examples."""

    listing: Listing
    findings: list[Finding]

    @functools.cached_property
    def labels(self) -> np.ndarray:
        """(examples, m): true where an example has the domain or the attribute."""
        kinds: dict[tuple[str, ...], int] = {}
        kind_of = [kinds.setdefault(example.labels, len(kinds)) for example in self.listing.examples]
        return np.array([[name in kind for name in self.listing.domains.names] for kind in kinds])[kind_of]

    @functools.cached_property
    def readable(self) -> dict[str, np.ndarray]:
        """The indices of each split's readable examples."""
        splits = np.array(
            [e.split if not f.problem else "" for e, f in zip(self.listing.examples, self.findings, strict=True)]
        )
        return {split: np.flatnonzero(splits == split) for split in SPLITS}

    @functools.cached_property
    def repeats(self) -> dict[int, int]:
        """For each test example that shows a training picture, that training example."""
        trained = {self.findings[i].digest: i for i in self.readable["train"].tolist()}
        return {i: trained[d] for i in self.readable["test"].tolist() if (d := self.findings[i].digest) in trained}

    @functools.cached_property
    def targets(self) -> dict[str, np.ndarray]:
        """For each target that divides the training pictures: true for the examples that already are what it asks."""
        named = {name: self.labels[:, i] == (sign > 0) for name, (i, sign) in self.listing.domains.targets().items()}
        return {name: has for name, has in named.items() if 0 < has[self.readable["train"]].mean() < 1}

    def sample(self, indices: np.ndarray, limit: int) -> np.ndarray:
        """A fixed random choice of the examples that has `limit` of each target's, or all of them. It is sorted."""
        shuffled = np.random.default_rng(0).permutation(indices)
        return np.unique([index for has in self.targets.values() for index in shuffled[has[shuffled]][:limit]]).astype(
            int
        )

    def held_out(self) -> np.ndarray:
        """The test examples that training does not see."""
        return np.setdiff1d(self.readable["test"], np.array([*self.repeats], int))

    def by_domain(self, indices: np.ndarray) -> list[np.ndarray]:
        """For each domain or attribute, those of the examples that have it, in their order."""
        return [indices[member] for member in self.labels[indices].T]

    def counts(self) -> dict[str, dict[str, int]]:
        names = self.listing.domains.names
        return {s: dict(zip(names, self.labels[self.readable[s]].sum(0).tolist(), strict=True)) for s in SPLITS}

    def sizes(self) -> collections.Counter[tuple[int, int]]:
        return collections.Counter((f.width, f.height) for f in self.findings if not f.problem)

    def digest(self) -> str:
        """Stands for the training pictures and their labels, wherever the folder is."""
        train = self.readable["train"]
        pictures = "".join(self.findings[i].digest for i in train).encode()
        return hashlib.sha256(pictures + self.labels[train].tobytes()).hexdigest()[:16]

    def unreadable(self) -> list[str]:
        pairs = zip(self.listing.examples, self.findings, strict=True)
        return list(dict.fromkeys(f"{example}: {finding.problem}" for example, finding in pairs if finding.problem))

    def empty_domains(self) -> list[str]:
        return [
            f"{name} has no readable training picture" for name, count in self.counts()["train"].items() if not count
        ]

    def in_both_splits(self) -> list[str]:
        examples = self.listing.examples
        return [
            f"{examples[test]} is a test picture that repeats {examples[train]}" for test, train in self.repeats.items()
        ]

    def check(self, config: ConfigDict) -> None:
        """Refuses what would spoil training or scoring, and says what is left out."""
        if unreadable := self.unreadable():
            files = "".join(f"\n  {line}" for line in unreadable)
            if not config.skip_unreadable:
                raise UserError(
                    f"These files cannot be read:{files}\nMend or remove them, or add --config.skip_unreadable=true."
                )
            print(f"Skipping files that cannot be read:{files}")
        if empty := self.empty_domains():
            raise UserError(f"In {config.data}, {'; '.join(empty)}. Add pictures, or leave it out.")
        if repeats := self.in_both_splits():
            print(f"Leaving out {len(repeats):,} test pictures that are also in train. The first: {repeats[0]}.")

    def describe(self) -> str:
        """The layout, a table of counts and the layout's notes."""
        listing, counts = self.listing, self.counts()
        heading = "attribute" if listing.domains.attributes else "domain"
        rows = [(name, counts["train"][name], counts["test"][name]) for name in listing.domains.names]
        rows.append(("all", len(self.readable["train"]), len(self.readable["test"])))
        width = max(len(heading), *(len(row[0]) for row in rows))
        table = [f"  {name:<{width}} {train:>8} {test:>8}" for name, train, test in [(heading, *SPLITS), *rows]]
        return "\n".join([f"Layout: {listing.layout}", *table, *listing.notes])


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """Up to `most` of the items, from all through them."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]
