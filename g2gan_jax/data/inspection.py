"""Looking a dataset over without preparing it."""

from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.data.cache import refuse_inside
from g2gan_jax.data.inventory import Inventory
from g2gan_jax.data.layouts import data_folder, list_pictures
from g2gan_jax.data.pipeline import crop
from g2gan_jax.data.survey import read_example, survey
from g2gan_jax.errors import UserError
from g2gan_jax.grid import save_grid
from g2gan_jax.storage import local_path

_SHEET_ROWS, _SHEET_SIDE = 8, 128


def inspect(config: ConfigDict, side: int) -> Inventory:
    """Reads every picture as training at that shorter side would, and writes nothing."""
    listing = list_pictures(config)
    return Inventory(listing, [finding for finding, _ in survey(listing, side)])


def sheet_path(name: str, config: ConfigDict) -> Path:
    path = local_path(name)
    if path.suffix.lower() != ".png":
        raise UserError(f"The contact sheet is a PNG, so its name must end in .png, unlike {path}.")
    refuse_inside(data_folder(config), path, "--sheet")
    return path


def contact_sheet(inventory: Inventory, path: Path) -> None:
    """One column for each domain, with training pictures from all through it."""
    listing, train = inventory.listing, inventory.readable["train"]
    columns = []
    for name, pool in zip(listing.domains.names, inventory.by_domain(train), strict=True):
        chosen = pool[np.linspace(0, len(pool) - 1, min(len(pool), _SHEET_ROWS), dtype=int)]
        pictures = (read_example(listing, listing.examples[index], _SHEET_SIDE)[0] for index in chosen)
        columns.append((name, [crop(np.asarray(picture), _SHEET_SIDE) for picture in pictures]))
    save_grid(path, columns)
