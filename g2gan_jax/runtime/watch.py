"""The fixed pictures by which a run is watched: those of its sample grids, and those of its held-out scores."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from g2gan_jax.data.inventory import Inventory, evenly
from g2gan_jax.evaluation.held_out import HeldOutScore, colours_and_edges
from g2gan_jax.features.backbone import describer
from g2gan_jax.model.weights import BACKBONE, Params

_SAMPLE_ROWS = 8


class Watch(NamedTuple):
    """`selects` says that the score is on validation pictures, and so may choose the run's model."""

    sample_inputs: np.ndarray
    score: HeldOutScore
    selects: bool

    @classmethod
    def over(cls, inventory: Inventory, picture: Callable[[int], np.ndarray], frozen: Params) -> "Watch":
        describe = describer(frozen[BACKBONE]) if BACKBONE in frozen else colours_and_edges
        inputs = np.stack([*map(picture, _sample_indices(inventory))])
        return cls(inputs, HeldOutScore(inventory, picture, describe), len(inventory.validation) > 0)


def _sample_indices(inventory: Inventory) -> list[int]:
    """From each domain in turn, and from all through it: held-out pictures first."""
    held_out, trained = (inventory.by_domain(each) for each in (inventory.held_out(), inventory.readable["train"]))
    rows = -(-_SAMPLE_ROWS // len(held_out))
    pools = [
        evenly(a.tolist(), rows) + evenly(b.tolist(), _SAMPLE_ROWS) for a, b in zip(held_out, trained, strict=True)
    ]
    return [*dict.fromkeys(pool[i] for i in range(_SAMPLE_ROWS) for pool in pools if i < len(pool))][:_SAMPLE_ROWS]
