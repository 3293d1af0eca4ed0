"""What a listing really holds, once every picture has been read: the checks before training or scoring."""

import collections
import dataclasses
import functools
import hashlib
from collections.abc import Sequence

import numpy as np

from g2gan_jax.data.copies import SKETCH_BYTES, find_copies
from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.data.survey import Finding, in_levels
from g2gan_jax.errors import UserError
from g2gan_jax.io.levels import Levels

SPLITS = ("train", "test")
_MOST_STRETCH = 100


@dataclasses.dataclass(frozen=True)
class Inventory:
    """A listing, with one finding for each of its examples.

    Attributes:
        seen: The sketches of whatever a model has trained on, wherever those pictures are now.
        fixed_levels: Each domain's, if a model has them already.
        most_tested: No more test pictures than about this are looked at, and held out.
        most_validating: Of each target's training pictures, a tenth up to so many are kept out of the batches.
    """

    listing: Listing
    findings: list[Finding]
    seen: np.ndarray | None = None
    fixed_levels: Sequence[Levels] | None = None
    most_tested: int | None = None
    most_validating: int = 0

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
    def levels(self) -> tuple[Levels, ...]:
        """Each domain's, from its training pictures. Attributes all have the same."""
        train, domains = self.readable["train"], self.listing.domains
        pools = [train] if domains.attributes else self.by_domain(train)
        measured = [Levels.spanning([self.findings[i].levels for i in pool.tolist()]) for pool in pools]
        return tuple(self.fixed_levels or (measured * len(domains.names) if domains.attributes else measured))

    @functools.cached_property
    def validation(self) -> np.ndarray:
        """They go by their pixels, so they stay the same, or nearly, when other pictures come or go."""
        train = self.readable["train"]
        if not self.most_validating:
            return train[:0]
        ordered = train[np.argsort([self.findings[i].digest for i in train.tolist()], stable=True)]
        pools = [ordered[has[ordered]] for has in self.targets.values()]
        return np.unique([i for pool in pools for i in pool[: min(self.most_validating, len(pool) // 10)]]).astype(int)

    @functools.cached_property
    def trained(self) -> np.ndarray:
        """The training examples that batches are drawn from."""
        return np.setdiff1d(self.readable["train"], self.validation)

    @functools.cached_property
    def tested(self) -> np.ndarray:
        test = self.readable["test"]
        if self.most_tested is None or len(test) <= self.most_tested:
            return test
        return self.sample(test, self.most_tested // max(1, len(self.targets)))

    @functools.cached_property
    def repeats(self) -> dict[int, int | None]:
        """For each test example that copies a training picture, that training example. None where it is only `seen`."""
        train, test = self.readable["train"].tolist(), self.tested.tolist()
        sketches = self.sketches(self.tested)
        known = {} if self.seen is None else find_copies(sketches, self.seen)
        near = find_copies(sketches, self.sketches(self.readable["train"]))
        digests = {self.findings[i].digest: i for i in train}
        repeats: dict[int, int | None] = {test[i]: None for i in known}
        repeats |= {test[i]: train[original] for i, original in near.items()}
        repeats |= {i: digests[digest] for i in test if (digest := self.findings[i].digest) in digests}
        return dict(sorted(repeats.items()))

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
        return np.setdiff1d(self.tested, np.array([*self.repeats], int))

    def sketches(self, indices: np.ndarray) -> np.ndarray:
        joined = b"".join(self.findings[index].sketch for index in indices.tolist())
        return np.frombuffer(joined, np.uint8).reshape(-1, SKETCH_BYTES)

    def as_seen(self, index: int, pixels: np.ndarray) -> np.ndarray:
        """An example's pixels, as they were read or prepared, in the levels of its domain."""
        return in_levels(pixels, self.findings[index].levels, self.levels[self.labels[index].argmax()])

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

    def mixed_units(self) -> list[str]:
        """One range cannot serve whole numbers and fractions, nor 0 to 1 and 0 to 255. It names a picture of each."""
        problems, domains, train = [], self.listing.domains, self.readable["train"]
        for pool in [train] if domains.attributes else self.by_domain(train):
            deep = {i: levels for i in pool.tolist() if (levels := self.findings[i].levels).deep and levels.span}
            by_span = sorted(deep, key=lambda i: self.findings[i].levels.span)
            odd = [*{"float" in levels.dtype: i for i, levels in deep.items()}.values()]
            if deep and deep[by_span[-1]].span > _MOST_STRETCH * deep[usual := by_span[len(deep) // 2]].span:
                odd = [usual, by_span[-1]]
            if len(odd) > 1:
                problems.append(", but ".join(f"{self.listing.examples[i]} is {deep[i]}" for i in odd))
        return problems

    def in_both_splits(self) -> list[str]:
        examples = self.listing.examples
        return [
            f"{examples[test]} is a test picture that "
            + ("the run has trained on" if train is None else f"repeats {examples[train]}")
            for test, train in self.repeats.items()
        ]

    def problems(self) -> list[str]:
        return [*self.unreadable(), *self.empty_domains(), *self.mixed_units(), *self.in_both_splits()]

    def check(self, *, skip_unreadable: bool) -> None:
        """Refuses what would spoil training or scoring, and says what is left out."""
        if unreadable := self.unreadable():
            files = "".join(f"\n  {line}" for line in unreadable)
            if not skip_unreadable:
                raise UserError(
                    f"These files cannot be read:{files}\nMend or remove them, or add --config.skip_unreadable=true."
                )
            print(f"Skipping files that cannot be read:{files}")
        if empty := self.empty_domains():
            raise UserError(f"{'; '.join(empty)}. Add pictures, or leave it out.")
        if mixed := self.mixed_units():
            raise UserError(f"{mixed[0]}. Save all of a domain's pictures in the same type and units.")
        if repeats := self.in_both_splits():
            print(f"Leaving out {len(repeats):,} test pictures that copy a trained-on one. The first: {repeats[0]}.")

    def describe(self) -> str:
        """The layout, a table of counts and the layout's notes."""
        listing, counts = self.listing, self.counts()
        heading = "attribute" if listing.domains.attributes else "domain"
        rows = [(name, counts["train"][name], counts["test"][name]) for name in listing.domains.names]
        rows.append(("all", len(self.readable["train"]), len(self.readable["test"])))
        width = max(len(heading), *(len(row[0]) for row in rows))
        table = [f"  {name:<{width}} {train:>8} {test:>8}" for name, train, test in [(heading, *SPLITS), *rows]]
        deep = {name: levels for name, levels in zip(listing.domains.names, self.levels, strict=True) if levels.deep}
        ranges = [f"{name} is {levels}, which the networks see as black to white." for name, levels in deep.items()]
        return "\n".join([f"Layout: {listing.layout}", *table, *ranges, *listing.notes])


def evenly[Item](items: Sequence[Item], most: int) -> list[Item]:
    """Up to `most` of the items, from all through them."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]
