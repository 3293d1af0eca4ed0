"""Looking a dataset over without preparing it."""

import functools
from collections.abc import Sequence

import numpy as np

from g2gan_jax.data.inventory import Inventory, evenly
from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.data.pairs import are_alike, find_namesakes
from g2gan_jax.data.pipeline import crop
from g2gan_jax.data.survey import read_example, survey
from g2gan_jax.io.grid import draw_grid
from g2gan_jax.io.images import eight_bit
from g2gan_jax.io.levels import Levels

_SHEET_ROWS, _SHEET_SIDE = 8, 128


def inspect(
    listing: Listing, side: int, seen: np.ndarray | None = None, levels: Sequence[Levels] | None = None
) -> Inventory:
    """Reads every picture as training at that shorter side would, and writes nothing."""
    return Inventory(listing, [finding for finding, _ in survey(listing, side)], seen, levels)


def read_square(inventory: Inventory, index: int, side: int) -> np.ndarray:
    """The picture's centre square, in 8 bits."""
    _, pixels = read_example(inventory.listing, inventory.listing.examples[index], side)
    return eight_bit(inventory.as_seen(index, crop(pixels, side)))


def advice_on_pairs(inventory: Inventory) -> list[str]:
    namesakes = find_namesakes(inventory, inventory.readable["train"])
    if not are_alike(inventory, namesakes, functools.partial(read_square, inventory)):
        return []
    return [f"{len(namesakes):,} training pictures seem to show the scene of a namesake. If so, train with --paired."]


def contact_sheet(inventory: Inventory) -> bytes:
    """A PNG with one column for each domain, of training pictures from all through it."""
    pools = zip(inventory.listing.domains.names, inventory.by_domain(inventory.readable["train"]), strict=True)
    return draw_grid(
        [
            (name, [read_square(inventory, i, _SHEET_SIDE) for i in evenly(pool.tolist(), _SHEET_ROWS)])
            for name, pool in pools
        ]
    )
