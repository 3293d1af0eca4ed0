"""A training run from start to end: the checks, the data, and then the loop."""

import contextlib
import functools
import shlex
from collections.abc import Callable

import jax
import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.config import check, complete, flatten, part_of, shorter_side
from g2gan_jax.data.cache import prepared_pictures
from g2gan_jax.data.inventory import Inventory
from g2gan_jax.data.pipeline import Sampling, batches, crop
from g2gan_jax.data.source import DataSource
from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.held_out import HeldOutScore
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import load
from g2gan_jax.io.images import eight_bit
from g2gan_jax.io.run_folder import Record, read_record, read_trained_on, write_trained_on
from g2gan_jax.io.storage import Location, PathLike, location
from g2gan_jax.model.networks import Networks
from g2gan_jax.runtime import cluster, integrity
from g2gan_jax.runtime.accelerators import refuse_idle_gpus
from g2gan_jax.runtime.callbacks import chosen_callbacks
from g2gan_jax.runtime.claim import Signature, locked
from g2gan_jax.runtime.loop import run_steps
from g2gan_jax.runtime.plan import refuse_contradictions, settle
from g2gan_jax.runtime.training_set import all_trained_on, pictures_changed

_MOST_TESTED = 1000  # Training watches far fewer, and looking for copies among more would slow every start.
_SAMPLE_ROWS = 8


def train(config: ConfigDict, workdir: PathLike, *, extend: bool = False) -> Model:
    """Trains on `config.data`, resuming if `workdir` holds a checkpoint, and returns the model.

    For a cluster, call `jax.distributed.initialize` first, and then this in every process.

    Args:
        config: From `load_config`. It is not changed.
        workdir: The run folder, which may be on `gs://`.
        extend: Allow a `num_steps` or `num_epochs` greater than the run was started with.
    """
    if not isinstance(config, ConfigDict):
        raise UserError(f"train takes a config from load_config, not {type(config).__name__}.")
    config, folder = complete(config.to_dict()), location(workdir)
    with cluster.only_leader_prints(), contextlib.ExitStack() as stack:
        with cluster.together():
            check(config)
            chosen_callbacks(config.callbacks)
            source = DataSource.from_config(config)
            source.refuse_inside(folder, "--workdir")
            refuse_idle_gpus()
            config.data, listing = source.name, source.list_pictures()
            stack.enter_context(locked(folder))
            # Before its first checkpoint a run has nothing to lose, so it starts afresh with any config.
            first_step, damaged = integrity.last_whole(folder)
            previous = read_record(folder) if first_step else None
            config = settle(config, listing, jax.device_count(), previous)
            if previous:
                refuse_contradictions(config, listing, previous, folder, extend)
            networks = Networks.from_config(config, listing.domains)
        given = {key: value for key, value in flatten(config.to_dict()).items() if key not in ("data", "cache_dir")}
        cluster.refuse_differences({"the saved step": first_step, "the device count": jax.local_device_count()} | given)

        with cluster.together():
            pictures = stack.enter_context(prepared_pictures(source, listing, shorter_side(config)))
            seen, levels = (read_trained_on(folder), previous.levels) if previous else (None, None)
            inventory = Inventory(listing, pictures.findings(), seen, levels, _MOST_TESTED)
            inventory.check(skip_unreadable=config.skip_unreadable)
            if previous and pictures_changed(inventory, config.data, previous, folder):
                print("The training pictures have changed since this run last trained. Further steps use the new ones.")
        if first_step >= config.num_steps:
            print(
                f"{folder} has already finished its {first_step:,} steps.\n"
                "For a new run, choose another --workdir. To train this one further:\n"
                f"  g2gan train --workdir={shlex.quote(str(folder))} --extend --config.num_steps={2 * first_step}"
            )
            return load(folder)

        record = Record(config, listing.domains, inventory.digest(), inventory.levels, networks.count_parameters())
        cluster.refuse_differences({"the pictures' digest": record.data_digest})
        _announce(record, inventory, networks, folder)
        with cluster.together():
            if cluster.is_leader():
                integrity.set_aside(folder, damaged)
        signature = Signature(folder, first_step)
        with cluster.together():
            if cluster.is_leader():
                record.write(folder)
                write_trained_on(folder, all_trained_on(inventory))
        if first_step:
            print(f"Resuming from step {first_step:,}.")

        read, share = pictures.reader(), (jax.process_index(), jax.process_count())
        stream = iter(batches(read, inventory, part_of(config, Sampling), first_step, share))
        stack.enter_context(contextlib.closing(stream))
        picture = functools.partial(_centre, read, inventory, config.image_size)
        watch = _sample_inputs(inventory, picture), HeldOutScore(inventory, picture)
        run_steps(record, networks, folder, signature, first_step, stream, *watch)
        return load(folder)


def _announce(record: Record, inventory: Inventory, networks: Networks, workdir: Location) -> None:
    config, devices = record.config, f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    if jax.process_count() > 1:
        devices += f" in {jax.process_count()} processes"
    print(f"Data: {config.data}\n{inventory.describe()}")
    print(f"Devices: {devices}, with {networks.translator.compute}")
    print(f"Parameters: {record.parameters:,}")
    print(f"Run: {config.num_steps:,} steps of batch {config.batch_size} at {config.image_size} px, in {workdir}")


def _centre(read: Callable[[int], np.ndarray], inventory: Inventory, size: int, index: int) -> np.ndarray:
    return eight_bit(inventory.as_seen(index, crop(read(index), size)))


def _sample_inputs(inventory: Inventory, picture: Callable[[int], np.ndarray]) -> np.ndarray:
    """A fixed batch that takes from each domain in turn, held-out pictures first."""
    candidates = np.concatenate([inventory.held_out(), inventory.readable["train"]])
    by_domain = inventory.by_domain(candidates)
    in_turn = dict.fromkeys(int(pool[i]) for i in range(_SAMPLE_ROWS) for pool in by_domain if i < len(pool))
    return np.stack([picture(index) for index in [*in_turn][:_SAMPLE_ROWS]])
