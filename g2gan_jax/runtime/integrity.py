"""Finding a run's last whole checkpoint, and putting damaged ones out of the way."""

import itertools

import jax
import numpy as np

from g2gan_jax.errors import UserError
from g2gan_jax.inference.saved import WEIGHTS_FILE
from g2gan_jax.io import run_folder
from g2gan_jax.io.storage import Location, in_bucket
from g2gan_jax.io.tensors import read_weights
from g2gan_jax.runtime import checkpoints


def last_whole(workdir: Location) -> tuple[int, dict[int, str]]:
    """Its step, or 0 before the first; and what is wrong with each later one. It changes nothing."""
    damaged: dict[int, str] = {}
    for step in run_folder.saved_steps(workdir):
        if in_bucket(workdir) and not run_folder.is_committed(workdir, step):
            continue  # There, it is what a kill leaves, and Orbax clears it away.
        if not (damage := _damage(workdir, step)):
            return step, damaged
        damaged[step] = damage
    if damaged:
        lines = "".join(f"\n  {run_folder.checkpoint_folder(workdir, step)}: {why}" for step, why in damaged.items())
        raise UserError(
            f"Every checkpoint of the run is damaged:{lines}\nCopy them again, or choose another --workdir."
        )
    return 0, {}


def set_aside(workdir: Location, damaged: dict[int, str]) -> None:
    """Among the others, they would count as checkpoints to keep, and a whole one would go instead."""
    for step, damage in damaged.items():
        places = (workdir / run_folder.DAMAGED_FOLDER / (f"{step}-{n}" if n else str(step)) for n in itertools.count())
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(exist_ok=True)
        run_folder.checkpoint_folder(workdir, step).rename(place)
        print(f"The checkpoint of step {step:,} is damaged: {damage}. It is now {place}.")


def _damage(workdir: Location, step: int) -> str | None:
    folder = run_folder.checkpoint_folder(workdir, step)
    if not run_folder.is_committed(workdir, step):
        return "it lacks the mark of a finished save"
    if (folder / checkpoints.CHECKSUMS_FILE).exists():
        return checkpoints.changed_file(folder)
    # Format 1 and buckets have no checksums. All of it must be readable, and in format 1, the model's weights,
    # which have none either, must be those in the state.
    try:
        tree = checkpoints.restore(workdir, step)
        model = read_weights(folder / run_folder.MODEL_FOLDER / WEIGHTS_FILE)
        translator = model if "ema" in tree else tree["averaged"] or tree["generators"]["translator"]
        agree = all(jax.tree.leaves(jax.tree.map(np.array_equal, model, translator)))
    except (ValueError, KeyError):
        return "a file is missing or cut short"
    return None if agree else "its two copies of the translator differ"
