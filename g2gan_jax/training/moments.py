"""Moment matching: over many pictures, a domain's translations should have its real pictures' features and colours.

A discriminator scores each patch alone, so the commonest patch can win everywhere. These running means notice what
the translations as a whole have too much or too little of.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from g2gan_jax.model.networks import Seen
from g2gan_jax.ops.histogram import histogram

_REAL_PICTURES, _FAKE_PICTURES = 500, 20  # About how many of a group's pictures each mean remembers.
_SMALL_GAP = 0.05  # Below this, a gap is mostly chance, and its pull fades.
_COLOURS, _RARE_SHARE = 0.5, 0.004  # The histogram's weight, and the share below which a colour's pull fades.
_USUAL_DISTANCE, _MOST_NEARNESS = 0.24, 8  # The nearest kinds of flower, or of painting, are about that far apart.


class Sums(NamedTuple):
    """For each group of pictures: the sum of each statistic (groups, D), and their count (groups, 1)."""

    statistics: list[jax.Array]
    pictures: jax.Array

    def means(self) -> list[jax.Array]:
        return [each / jnp.maximum(self.pictures, 1e-6) for each in self.statistics]


class Moments(NamedTuple):
    real: Sums
    fake: Sums


def statistics(seen: Seen) -> list[jax.Array]:
    """Each picture's mean features, the Gram matrix of each of its finer maps, and its colours, as vectors (N, D)."""
    *fine, _, pooled = seen.features
    means = jnp.concatenate([pooled[:, 0, 0], *(2 * x.mean((1, 2)) for x in fine)], -1)
    places = [jnp.pad(x.reshape(len(x), -1, x.shape[-1]), ((0, 0), (0, 0), (0, 1)), constant_values=1) for x in fine]
    return [means, *((x.mT @ x).reshape(len(x), -1) / x.shape[1] for x in places), histogram(seen.images)]


def sums(seen: Seen, groups: jax.Array) -> Sums:
    """`groups` is (N, groups): 1 where a picture counts towards a group."""
    return Sums([groups.T @ each for each in statistics(seen)], groups.sum(0)[:, None])


def no_moments(seen: Seen, groups: int) -> Moments:
    """`seen` need only be shapes."""
    shapes = jax.eval_shape(sums, seen, jnp.zeros((seen.images.shape[0], groups)))
    return jax.tree.map(lambda x: jnp.zeros(x.shape), Moments(shapes, shapes))


def updated(moments: Moments, batch: Moments) -> Moments:
    def add(old: Sums, new: Sums, memory: int) -> Sums:
        return jax.tree.map(lambda a, b: a * (1 - 1 / memory) ** new.pictures + b, old, new)

    return Moments(add(moments.real, batch.real, _REAL_PICTURES), add(moments.fake, batch.fake, _FAKE_PICTURES))


def moment_loss(moments: Moments, fake: Seen, groups: jax.Array) -> jax.Array:
    """How far the fakes lie along the gap between the two running means. Its gradient closes that gap."""
    reals, fakes = moments.real.means(), moments.fake.means()
    *gaps, colour_gap = (jnp.where(moments.real.pictures > 0, a - b, 0) for a, b in zip(fakes, reals, strict=True))
    directions = [
        gap / gap.shape[-1] / (jnp.sqrt(jnp.square(gap).mean(-1, keepdims=True)) + _SMALL_GAP) for gap in gaps
    ]
    directions.append(_COLOURS * colour_gap / (fakes[-1] + reals[-1] + _RARE_SHARE))
    total = jnp.zeros(())
    for each, real, direction in zip(statistics(fake), reals, directions, strict=True):
        along = each @ direction.T - (real * direction).sum(-1)
        total += ((along * groups).sum(-1) / jnp.maximum(groups.sum(-1), 1)).mean()
    return total


def nearness(moments: Moments, source: jax.Array, target: jax.Array) -> jax.Array:
    """For each picture, how alike its two groups' real pictures are: 1 unless they are nearer than is usual."""
    distance = jnp.sqrt(jnp.square((source - target) @ moments.real.means()[0]).mean(-1))
    return jnp.clip((_USUAL_DISTANCE / (distance + 1e-6)) ** 3, 1, _MOST_NEARNESS)
