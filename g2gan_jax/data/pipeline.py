"""The stream of training batches. Each follows from the seed and its step, so a resume needs no saved position."""

import dataclasses
from collections.abc import Callable
from typing import Any

import grain
import numpy as np

from g2gan_jax.data.inventory import Inventory
from g2gan_jax.io.cores import available_cores
from g2gan_jax.io.images import eight_bit, resize

_PREFETCH_PIXELS = 2**24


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
) -> grain.IterDataset[Any]:
    """From `first_step` to the run's end: crops (B, S, S, 3) of what `read` gives, and their label vectors (B, m).

    The pixels are uint8, or float32 if any domain is deep.
    With a `share` of (i, n), it reads only the i-th of each batch's n parts.
    """
    train, labels = inventory.trained, inventory.labels
    balanced = sampling.balanced and not inventory.listing.domains.attributes
    pools = inventory.by_domain(train) if balanced else [train]
    seeds = np.random.SeedSequence(sampling.seed).generate_state(len(pools) + 1).tolist()
    streams = [grain.MapDataset.source(pool).shuffle(seed).repeat() for pool, seed in zip(pools, seeds, strict=False)]
    size, flip, random_crop = sampling.image_size, sampling.flip, sampling.crop == "random"
    deep = any(levels.deep for levels in inventory.levels)

    def load(index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        place = (lambda spare: int(rng.integers(spare + 1))) if random_crop else _middle
        side = int(rng.integers(size, sampling.largest_crop + 1)) if sampling.zoom_jitter > 1 else size
        pixels = square(inventory.as_seen(index, crop(read(index), side, place)), size)
        pixels = pixels.astype(np.float32) if deep else eight_bit(pixels)
        return pixels[:, ::-1] if flip and rng.random() < 0.5 else pixels, labels[index].astype(np.float32)

    examples = grain.MapDataset.mix(streams).random_map(load, seed=seeds[-1])
    (part, parts), batch = share, sampling.batch_size // share[1]
    places = grain.MapDataset.range(first_step * batch, sampling.num_steps * batch)
    ours = places.map(lambda i: examples[(i // batch * parts + part) * batch + i % batch])
    ahead = max(2 * batch, min(32, _PREFETCH_PIXELS // size**2))
    options = grain.ReadOptions(num_threads=min(available_cores(), 16, ahead), prefetch_buffer_size=ahead)
    return ours.to_iter_dataset(options).batch(batch)


def square(pixels: np.ndarray, size: int) -> np.ndarray:
    return pixels if len(pixels) == size else resize(pixels, (size, size))


def _middle(spare: int) -> int:
    return spare // 2


def crop(pixels: np.ndarray, size: int, place: Callable[[int], int] = _middle) -> np.ndarray:
    """A square. Along each side, `place` turns the number of spare pixels into where the square starts."""
    top, left = (place(side - size) for side in pixels.shape[:2])
    return pixels[top : top + size, left : left + size]
