"""What a run has trained on: keeping its record, and telling whether the pictures at hand are the same dataset."""

from pathlib import Path

import numpy as np

from g2gan_jax.data.copies import find_copies
from g2gan_jax.data.inventory import Inventory, evenly
from g2gan_jax.errors import UserError
from g2gan_jax.io.run_folder import FILE_NAME, Record
from g2gan_jax.io.storage import Location
from g2gan_jax.runtime.plan import anew

_TRIED = 2000


def pictures_changed(inventory: Inventory, data: str, previous: Record, workdir: Location) -> bool:
    """A data folder may be moved, or edited. Other pictures in another place, or only others, are another dataset."""
    if inventory.digest() == previous.data_digest:
        return False
    if Path(data).resolve() != Path(previous.config.data).resolve():
        raise UserError(
            f"{workdir} was trained on {previous.config.data}, and {data} holds other pictures. {anew(workdir)} "
            f'To resume on these instead, change "data" in {workdir / FILE_NAME}.'
        )
    some = np.array(evenly(inventory.readable["train"].tolist(), _TRIED))
    if inventory.seen is not None and not find_copies(inventory.sketches(some), inventory.seen):
        raise UserError(f"{workdir} was trained on other pictures than any that {data} holds now. {anew(workdir)}")
    return True


def all_trained_on(inventory: Inventory) -> np.ndarray:
    """The sketches of the training pictures, and of any that the run, or the one that it started from, had before."""
    now = inventory.sketches(inventory.readable["train"])
    if inventory.seen is None:
        return now
    distinct = dict.fromkeys(row.tobytes() for rows in (inventory.seen, now) for row in rows)
    return np.frombuffer(b"".join(distinct), np.uint8).reshape(-1, now.shape[1])
