"""The stream of training batches. Each follows from the seed and its step, so a resume needs no saved position."""

import dataclasses
from collections.abc import Callable
from typing import Any

import grain
import numpy as np

from g2gan_jax.data.inventory import Inventory
from g2gan_jax.data.pairs import Namesakes
from g2gan_jax.io.cores import available_cores
from g2gan_jax.io.images import eight_bit, resize

_PREFETCH_PIXELS = 2**24
_ANSWERED_SHARE = 0.5  # Of the pictures without a partner, so many give their turn to one that has.


@dataclasses.dataclass(frozen=True)
class Sampling:
    """The config's keys that say how batches are drawn."""

    seed: int
    image_size: int
    batch_size: int
    num_steps: int
    balanced: bool
    zoom_jitter: float
    crop: str
    flip: bool

    @property
    def largest_crop(self) -> int:
        """The side, in a prepared picture, of a crop that is not enlarged."""
        return int(self.image_size * self.zoom_jitter)


def batches(
    read: Callable[[int], np.ndarray],
    inventory: Inventory,
    sampling: Sampling,
    first_step: int = 0,
    share: tuple[int, int] = (0, 1),
    pairs: Namesakes | None = None,
) -> grain.IterDataset[Any]:
    """From `first_step` to the run's end: crops (B, S, S, 3) of what `read` gives, and their label vectors (B, m).

    The pixels are uint8, or float32 if any domain is deep.
    With a `share` of (i, n), it reads only the i-th of each batch's n parts.

    With `pairs`, each picture also comes with another domain. Its crop is followed by three more channels, and its
    label by that domain's and by a 1 if those channels are its true answer there.
    """
    train, labels, names = inventory.trained, inventory.labels.astype(np.float32), inventory.listing.domains.names
    balanced = sampling.balanced and not inventory.listing.domains.attributes
    pools = inventory.by_domain(train) if balanced else [train]
    seeds = np.random.SeedSequence(sampling.seed).generate_state(len(pools) + 1).tolist()
    streams = [grain.MapDataset.source(pool).shuffle(seed).repeat() for pool, seed in zip(pools, seeds, strict=False)]
    size, deep = sampling.image_size, any(levels.deep for levels in inventory.levels)
    answered = inventory.by_domain(np.array([*(pairs or {})], int))

    def cropped(indices: list[int], rng: np.random.Generator) -> np.ndarray:
        """Those pictures, all at one place, with their channels side by side."""
        side = int(rng.integers(size, sampling.largest_crop + 1)) if sampling.zoom_jitter > 1 else size
        pictures = [*map(read, indices)]
        spares = np.min([each.shape[:2] for each in pictures], 0) - side
        top, left = (int(rng.integers(spare + 1)) if sampling.crop == "random" else spare // 2 for spare in spares)
        crops = (each[top : top + side, left : left + side] for each in pictures)
        pixels = np.dstack([square(inventory.as_seen(*each), size) for each in zip(indices, crops, strict=True)])
        pixels = pixels.astype(np.float32) if deep else eight_bit(pixels)
        return pixels[:, ::-1] if sampling.flip and rng.random() < 0.5 else pixels

    def load(index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if pairs is None:
            return cropped([index], rng), labels[index]
        own = labels[index].argmax()
        if index not in pairs and len(answered[own]) and rng.random() < _ANSWERED_SHARE:
            index = int(rng.choice(answered[own]))
        other = (own + rng.integers(1, len(names))) % len(names)
        answer = pairs.get(index, {}).get(names[other])
        extra = np.array([*(np.arange(len(names)) == other), answer is not None], np.float32)
        return cropped([index, index if answer is None else answer], rng), np.concatenate([labels[index], extra])

    examples = grain.MapDataset.mix(streams).random_map(load, seed=seeds[-1])
    (part, parts), batch = share, sampling.batch_size // share[1]
    places = grain.MapDataset.range(first_step * batch, sampling.num_steps * batch)
    ours = places.map(lambda i: examples[(i // batch * parts + part) * batch + i % batch])
    ahead = max(2 * batch, min(32, _PREFETCH_PIXELS // size**2))
    options = grain.ReadOptions(num_threads=min(available_cores(), 16, ahead), prefetch_buffer_size=ahead)
    return ours.to_iter_dataset(options).batch(batch)


def square(pixels: np.ndarray, size: int) -> np.ndarray:
    return pixels if len(pixels) == size else resize(pixels, (size, size))


def crop(pixels: np.ndarray, size: int) -> np.ndarray:
    """The centre square."""
    top, left = ((side - size) // 2 for side in pixels.shape[:2])
    return pixels[top : top + size, left : left + size]
