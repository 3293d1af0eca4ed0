"""The stream of training batches. Each follows from the seed and its step, so a resume needs no saved position."""

from collections.abc import Callable, Sequence
from typing import Any

import grain
import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.data.inventory import Inventory
from g2gan_jax.io.cores import available_cores

Records = Sequence[dict[str, np.ndarray]]
_PREFETCH_PIXELS = 2**24


def batches(
    records: Records, inventory: Inventory, config: ConfigDict, first_step: int = 0, share: tuple[int, int] = (0, 1)
) -> grain.IterDataset[Any]:
    """From `first_step` to the run's end: uint8 crops (B, S, S, 3) and their float label vectors (B, m).

    With a `share` of (i, n), it reads only the i-th of each batch's n parts.
    """
    train, labels = inventory.readable["train"], inventory.labels
    balanced = config.balanced and not inventory.listing.domains.attributes
    pools = inventory.by_domain(train) if balanced else [train]
    seeds = np.random.SeedSequence(config.seed).generate_state(len(pools) + 1).tolist()
    streams = [grain.MapDataset.source(pool).shuffle(seed).repeat() for pool, seed in zip(pools, seeds, strict=False)]
    size, flip, random_crop = config.image_size, config.flip, config.crop == "random"

    def load(index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        place = (lambda spare: int(rng.integers(spare + 1))) if random_crop else _middle
        pixels = crop(records[index]["image"], size, place)
        return pixels[:, ::-1] if flip and rng.random() < 0.5 else pixels, labels[index].astype(np.float32)

    examples = grain.MapDataset.mix(streams).random_map(load, seed=seeds[-1])
    (part, parts), batch = share, config.batch_size // share[1]
    places = grain.MapDataset.range(first_step * batch, config.num_steps * batch)
    ours = places.map(lambda i: examples[(i // batch * parts + part) * batch + i % batch])
    ahead = max(2 * batch, min(32, _PREFETCH_PIXELS // size**2))
    options = grain.ReadOptions(num_threads=min(available_cores(), 16, ahead), prefetch_buffer_size=ahead)
    return ours.to_iter_dataset(options).batch(batch)


def _middle(spare: int) -> int:
    return spare // 2


def crop(pixels: np.ndarray, size: int, place: Callable[[int], int] = _middle) -> np.ndarray:
    """A square. Along each side, `place` turns the number of spare pixels into where the square starts."""
    top, left = (place(side - size) for side in pixels.shape[:2])
    return pixels[top : top + size, left : left + size]
