"""Looking a dataset over without preparing it."""

from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.data.cache import refuse_inside
from g2gan_jax.data.inventory import Inventory, evenly
from g2gan_jax.data.layouts import list_pictures
from g2gan_jax.data.layouts.listing import Example, Listing
from g2gan_jax.data.pipeline import crop
from g2gan_jax.data.survey import read_example, survey
from g2gan_jax.errors import UserError
from g2gan_jax.io.grid import save_grid
from g2gan_jax.io.storage import local_path

_SHEET_ROWS, _SHEET_SIDE = 8, 128


def inspect(config: ConfigDict, side: int) -> Inventory:
    """Reads every picture as training at that shorter side would, and writes nothing."""
    listing = list_pictures(config)
    return Inventory(listing, [finding for finding, _ in survey(listing, side)])


def read_square(listing: Listing, example: Example, side: int) -> np.ndarray:
    """The picture's centre square."""
    return crop(np.asarray(read_example(listing, example, side)[0]), side)


def sheet_path(name: str, config: ConfigDict) -> Path:
    path = local_path(name)
    if path.suffix.lower() != ".png":
        raise UserError(f"The contact sheet is a PNG, so its name must end in .png, unlike {path}.")
    refuse_inside(config, path, "--sheet")
    return path


def contact_sheet(inventory: Inventory, path: Path) -> None:
    """One column for each domain, with training pictures from all through it."""
    listing, train = inventory.listing, inventory.readable["train"]
    columns = []
    for name, pool in zip(listing.domains.names, inventory.by_domain(train), strict=True):
        chosen = (listing.examples[index] for index in evenly(pool.tolist(), _SHEET_ROWS))
        columns.append((name, [read_square(listing, example, _SHEET_SIDE) for example in chosen]))
    save_grid(path, columns)
