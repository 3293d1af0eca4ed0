"""Pictures of one name in different domains, which may show one scene."""

import os
from collections.abc import Callable

import numpy as np

from g2gan_jax.data.inventory import Inventory, evenly
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.ops.likeness import edges

_TRIED = 64
_ALIKE = 4  # Standard deviations by which namesakes must be more alike than pairs drawn by lot.

Namesakes = dict[int, dict[str, int]]  # For each example that has any, those of its name, by their domain.


def find_namesakes(inventory: Inventory, indices: np.ndarray) -> Namesakes:
    """Among those examples. A name is the path within its domain's folder, without the suffix."""
    listing = inventory.listing
    scenes: dict[str, dict[str, int]] = {}
    pools = [] if listing.domains.attributes else inventory.by_domain(indices)
    for domain, pool in zip(listing.domains.names, pools, strict=False):
        examples = {index: listing.examples[index] for index in pool.tolist()}
        root = os.path.commonpath([os.path.dirname(e.path) for e in examples.values()] or ["/"])
        for index, example in examples.items():
            if example.record is None:
                scenes.setdefault(fold(os.path.splitext(example.path[len(root) :])[0]), {})[domain] = index
    return {
        index: {domain: other for domain, other in scene.items() if other != index}
        for scene in scenes.values()
        for index in scene.values()
        if len(scene) > 1
    }


def are_alike(inventory: Inventory, namesakes: Namesakes, square: Callable[[int, int], np.ndarray]) -> bool:
    """Unpaired folders are often numbered alike too. So namesakes must share more edges than strangers do.

    `square` gives an example's centre at a side.
    """
    pairs = [(index, other) for index, others in namesakes.items() for other in others.values()]
    kinds = [tuple(inventory.listing.examples[index].labels for index in pair) for pair in pairs]
    pairs = evenly([pair for pair, kind in zip(pairs, kinds, strict=True) if kind == kinds[0]], _TRIED)
    if len(pairs) < 3:
        return False
    sides = (np.stack([edges(square(index, 64)) for index in side]) for side in zip(*pairs, strict=True))
    firsts, seconds = (side - side.mean(0) for side in sides)
    alike = firsts @ seconds.T  # Under a random pairing, its trace has mean 0 and this variance (Hoeffding, 1951).
    return bool(np.trace(alike) > _ALIKE * np.sqrt(np.square(alike).sum() / (len(pairs) - 1)))


def training_pairs(inventory: Inventory) -> Namesakes:
    """The true answers for the pictures that are trained on. Partners must have the same shape."""
    train, trained, examples = inventory.readable["train"], set(inventory.trained.tolist()), inventory.listing.examples
    namesakes = find_namesakes(inventory, train)
    if not namesakes:
        raise UserError(
            "No training picture has a namesake in another domain, such as a/1.jpg and b/1.png. Leave out --paired."
        )
    for index, others in namesakes.items():
        for other in others.values():
            a, b = inventory.findings[index], inventory.findings[other]
            if abs(a.width * b.height - b.width * a.height) > max(a.width, a.height, b.width, b.height):
                raise UserError(
                    f"{examples[index]} is {a.width}x{a.height} and {examples[other]} is {b.width}x{b.height}, so they "
                    "cannot be cropped alike. Give them one shape, or rename one."
                )
    kept = {i: {name: j for name, j in others.items() if j in trained} for i, others in namesakes.items()}
    return {index: others for index, others in kept.items() if others and index in trained}
