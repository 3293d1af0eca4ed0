"""The history of generated images that the discriminator trains on (Shrivastava et al., 2017)."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct


class Fakes(NamedTuple):
    """Generated images, each with the label vector that it was made for."""

    images: Any
    labels: Any


@struct.dataclass
class ImageBuffer:
    """One device's buffer. The first `count` of its `stored` fakes are in use."""

    stored: Fakes
    count: Any

    def exchange(self, fakes: Fakes, keys: jax.Array) -> tuple["ImageBuffer", Fakes]:
        """Passes a batch through, each image with its own key, and returns the new buffer and what came out.

        Until the buffer is full, an image is stored and returned. After that it is, with probability one half,
        swapped for a random stored one.
        """
        capacity = len(self.stored.images)
        if not capacity:
            return self, fakes

        def one(buffer: ImageBuffer, inputs: tuple[Fakes, jax.Array]) -> tuple[ImageBuffer, Fakes]:
            new, key = inputs
            draw = jax.random.randint(key, (), 0, 2 * capacity)
            filling, swap = buffer.count < capacity, draw < capacity
            slot = jnp.where(filling, buffer.count, draw % capacity)
            old = jax.tree.map(lambda rows: rows[slot], buffer.stored)
            kept, returned = _either(filling | swap, new, old), _either(~filling & swap, old, new)
            stored = jax.tree.map(lambda rows, row: rows.at[slot].set(row), buffer.stored, kept)
            return ImageBuffer(stored, buffer.count + filling), returned

        return jax.lax.scan(one, self, (fakes, keys))


def _either(condition: jax.Array, first: Fakes, second: Fakes) -> Fakes:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), first, second)


def empty_buffers(devices: int, capacity: int, side: int, labels: int) -> ImageBuffer:
    """One for each device. Like those that are dealt, they are on the host, since all together could fill a device."""
    stored = Fakes(*(np.zeros((devices, capacity, *shape), np.float32) for shape in ((side, side, 3), (labels,))))
    return ImageBuffer(stored, np.zeros(devices, np.int32))


def deal(buffers: ImageBuffer, devices: int) -> ImageBuffer:
    """Stacked buffers for another number of devices: the stored images go round like cards, as far as they fit."""
    if len(buffers.count) == devices:
        return buffers
    capacity = buffers.stored.images.shape[1]
    in_use = np.arange(capacity) < buffers.count[:, None]
    cards = np.arange(min(in_use.sum(), devices * capacity))

    def dealt(rows: np.ndarray) -> np.ndarray:
        hands = np.zeros((devices, *rows.shape[1:]), rows.dtype)
        hands[cards % devices, cards // devices] = rows[in_use][cards]
        return hands

    return ImageBuffer(
        jax.tree.map(dealt, buffers.stored), np.bincount(cards % devices, None, devices).astype(np.int32)
    )
