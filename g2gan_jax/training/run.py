"""A training run from start to end: the checks, the data, and then the loop."""

import contextlib
import functools
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from g2gan_jax import checkpoints
from g2gan_jax.config import check, complete
from g2gan_jax.data.cache import prepared_pictures, refuse_inside
from g2gan_jax.data.inventory import Inventory
from g2gan_jax.data.layouts import data_folder, list_pictures
from g2gan_jax.data.pipeline import Records, batches, crop
from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.held_out import HeldOutScore
from g2gan_jax.inference.model import Model, load
from g2gan_jax.model.networks import Networks
from g2gan_jax.run_folder import METRICS_FILE, Record, read_record
from g2gan_jax.storage import PathLike, local_path, lock
from g2gan_jax.training.loop import run_steps
from g2gan_jax.training.plan import compare_pictures, refuse_contradictions, settle
from g2gan_jax.training.summaries import SAMPLES_FOLDER

_SAMPLE_ROWS = 8


def train(config: ConfigDict, workdir: PathLike, *, extend: bool = False) -> Model:
    """Trains on `config.data`, resuming if `workdir` holds a checkpoint, and returns the model.

    Args:
        config: From `load_config`. It is not changed.
        workdir: The run folder.
        extend: Allow a `num_steps` or `num_epochs` greater than the run was started with.
    """
    config, workdir = complete(config.to_dict()), local_path(workdir)
    check(config)
    data = data_folder(config)
    config.data = str(data)
    refuse_inside(data, workdir, "--workdir")
    listing = list_pictures(config)

    with _claimed(workdir), contextlib.ExitStack() as stack:
        # Before its first checkpoint a run has nothing to lose, so it starts afresh with any config.
        first_step = checkpoints.latest_step(workdir) or 0
        previous = read_record(workdir) if first_step else None
        config = settle(config, listing, jax.device_count(), previous)
        if previous:
            refuse_contradictions(config, listing, previous, workdir, extend)
        if previous and first_step >= config.num_steps:
            print(
                f"{workdir} has already finished its {first_step:,} steps on {previous.config.data}.\n"
                "For a new run, choose another --workdir. To train this one further:\n"
                f"  g2gan train --workdir={shlex.quote(str(workdir))} --extend --config.num_steps={2 * first_step}"
            )
            return load(workdir)

        pictures = stack.enter_context(prepared_pictures(listing, config))
        inventory, networks = Inventory(listing, pictures.findings()), Networks.from_config(config, listing.domains)
        inventory.check(config)
        record = Record(config, listing.domains, inventory.digest())
        if previous:
            compare_pictures(record, previous, workdir)
        _announce(config, inventory, networks, workdir, first_step)
        record.write(workdir)

        records = pictures.records()
        stream = stack.enter_context(contextlib.closing(iter(batches(records, inventory, config, first_step))))
        picture = functools.partial(_centre, records, config.image_size)
        watch = _sample_inputs(inventory, picture), HeldOutScore(inventory, picture)
        run_steps(config, networks, workdir, first_step, stream, *watch)
        return load(workdir)


@contextlib.contextmanager
def _claimed(workdir: Path) -> Iterator[None]:
    """Holds the run folder, unless it is another program's or another trainer's."""
    taken = [name for name in (checkpoints.FOLDER_NAME, METRICS_FILE, SAMPLES_FOLDER) if (workdir / name).exists()]
    if not read_record(workdir) and taken:
        raise UserError(f"{workdir} has {', '.join(taken)} but no config.json of ours. Choose another --workdir.")
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(lock(workdir / ".lock"))
        except BlockingIOError:
            raise UserError(f"Another trainer is running in {workdir}. Stop it, or choose another --workdir.") from None
        yield


def _announce(config: ConfigDict, inventory: Inventory, networks: Networks, workdir: Path, first_step: int) -> None:
    convolutions = "tuned" if networks.translator.tuned else "stock"
    print(f"Data: {config.data}\n{inventory.describe()}")
    print(f"Devices: {jax.device_count()} x {jax.devices()[0].device_kind}, with {convolutions} convolutions")
    print(f"Parameters: {networks.count_parameters():,}")
    print(f"Run: {config.num_steps:,} steps of batch {config.batch_size} at {config.image_size} px, in {workdir}")
    if first_step:
        print(f"Resuming from step {first_step:,}.")


def _centre(records: Records, size: int, index: int) -> np.ndarray:
    return crop(records[index]["image"], size)


def _sample_inputs(inventory: Inventory, picture: Callable[[int], np.ndarray]) -> np.ndarray:
    """A fixed batch that takes from each domain in turn, held-out pictures first."""
    candidates = np.concatenate([inventory.held_out(), inventory.readable["train"]])
    by_domain = inventory.by_domain(candidates)
    in_turn = dict.fromkeys(int(pool[i]) for i in range(_SAMPLE_ROWS) for pool in by_domain if i < len(pool))
    return np.stack([picture(index) for index in [*in_turn][:_SAMPLE_ROWS]])
