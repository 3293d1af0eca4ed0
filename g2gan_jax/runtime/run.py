"""A training run from start to end: the checks, the data, and then the loop."""

import contextlib
import functools
import os
import shlex
import time
from collections.abc import Callable

import jax
import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.config import check, complete, flatten, part_of, prepared_side, unset_sizes
from g2gan_jax.data.cache import prepared_pictures
from g2gan_jax.data.inventory import Inventory
from g2gan_jax.data.pairs import training_pairs
from g2gan_jax.data.pipeline import Sampling, batches, crop, square
from g2gan_jax.data.source import DataSource
from g2gan_jax.domains import Domains
from g2gan_jax.errors import UserError
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import Saved, load, open_model
from g2gan_jax.io.images import eight_bit
from g2gan_jax.io.run_folder import Record, read_frozen, read_record, read_trained_on, write_trained_on
from g2gan_jax.io.storage import Location, PathLike, is_address, local_path, location
from g2gan_jax.model.networks import Networks
from g2gan_jax.model.weights import BACKBONE
from g2gan_jax.runtime import cluster, integrity
from g2gan_jax.runtime.accelerators import refuse_idle_gpus
from g2gan_jax.runtime.callbacks import chosen_callbacks
from g2gan_jax.runtime.claim import Signature, locked
from g2gan_jax.runtime.frozen import shared_frozen
from g2gan_jax.runtime.loop import run_steps
from g2gan_jax.runtime.notebook import quiet_libraries
from g2gan_jax.runtime.pace import UNSETTLED, Pace
from g2gan_jax.runtime.plan import refuse_contradictions, settle
from g2gan_jax.runtime.sizing import probe_seconds
from g2gan_jax.runtime.training_set import all_trained_on, pictures_changed
from g2gan_jax.runtime.warm_start import backbone_of, describe_start, fit_config, refuse_other_labels
from g2gan_jax.runtime.watch import Watch

_MOST_TESTED = 1000  # Training watches far fewer, and looking for copies among more would slow every start.
_OF_A_MACHINE = ("data", "cache_dir", "backbone_weights", "init")  # Keys in which a cluster's processes may differ.


def train(config: ConfigDict, workdir: PathLike, *, extend: bool = False, started: float | None = None) -> Model:
    """Trains on `config.data`, resuming if `workdir` holds a checkpoint, and returns the model.

    For a cluster, call `jax.distributed.initialize` first, and then this in every process.

    Args:
        config: From `load_config`. It is not changed.
        workdir: The run folder, which may be on `gs://`.
        extend: Allow a `num_steps` or `num_epochs` greater than the run was started with, or `minutes` more.
        started: The `time.monotonic()` from which the config's `minutes` count. Unset: now.
    """
    if not isinstance(config, ConfigDict):
        raise UserError(f"train takes a config from load_config, not {type(config).__name__}.")
    config, folder, started = complete(config.to_dict()), location(workdir), started or time.monotonic()
    with cluster.only_leader_prints(), quiet_libraries(), contextlib.ExitStack() as stack:
        probe = cluster.gather(probe_seconds() if unset_sizes(config) else 0)[0]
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
            init = _model_to_start_from(config, listing.domains, previous)
            config = settle(config, listing, jax.device_count(), previous, probe, extend)
            if previous:
                refuse_contradictions(config, listing, previous, folder, extend)
            networks = Networks.from_config(config, listing.domains)
        given = {key: value for key, value in flatten(config.to_dict()).items() if key not in _OF_A_MACHINE}
        cluster.refuse_differences({"the saved step": first_step, "the device count": jax.local_device_count()} | given)

        with cluster.together():
            pictures = stack.enter_context(prepared_pictures(source, listing, prepared_side(config)))
            seen, levels = (read_trained_on(folder), previous.levels) if previous else (None, None)
            if init and init.workdir:  # What that run has seen must not be scored.
                seen = read_trained_on(init.workdir)
            inventory = Inventory(listing, pictures.findings(), seen, levels, _MOST_TESTED, config.validation_pictures)
            inventory.check(skip_unreadable=config.skip_unreadable)
            pairs = training_pairs(inventory) if config.paired else None
            if previous and pictures_changed(inventory, config.data, previous, folder):
                print("The training pictures have changed since this run last trained. Further steps use the new ones.")
        if first_step >= config.num_steps:
            print(
                f"{folder} has already finished its {first_step:,} steps.\n"
                "For a new run, choose another --workdir. To train this one further:\n"
                f"  g2gan train --workdir={shlex.quote(str(folder))} --extend --config.num_steps={2 * first_step}"
            )
            return load(folder)

        read, sampling = pictures.reader(), part_of(config, Sampling)
        picture = functools.partial(_centre, read, inventory, sampling)
        with cluster.together():
            kept = read_frozen(folder) if previous else {BACKBONE: backbone_of(init)} if init else {}
            networks = networks.with_frozen(shared_frozen(config, networks, inventory, picture, kept))
        record = Record(config, listing.domains, inventory.digest(), inventory.levels, networks.count_parameters())
        cluster.refuse_differences({"the pictures' digest": record.data_digest})
        _announce(record, inventory, networks, folder)
        if init:
            print(describe_start(init, listing.domains, config.init))
        if pairs is not None:
            print(
                f"Paired: {len(pairs):,} of the {len(inventory.trained):,} pictures in the batches have a true answer."
            )
        with cluster.together():
            if cluster.is_leader():
                integrity.set_aside(folder, damaged)
        signature = Signature(folder, first_step)
        pace = Pace(config, started + 60 * config.minutes) if config.num_steps == UNSETTLED else None
        with cluster.together():
            if cluster.is_leader():
                if not (previous and pace):  # Its old length holds until the loop has saved with the new one.
                    record.write(folder)
                write_trained_on(folder, all_trained_on(inventory))
        if first_step:
            print(f"Resuming from step {first_step:,}.")

        stream = iter(batches(read, inventory, sampling, first_step, (jax.process_index(), jax.process_count()), pairs))
        stack.enter_context(contextlib.closing(stream))
        watch = Watch.over(inventory, picture, networks.frozen)
        run_steps(record, networks, folder, signature, first_step, stream, watch, pace, init)
        return load(folder)


def _model_to_start_from(config: ConfigDict, domains: Domains, previous: Record | None) -> Saved | None:
    """It settles the config's sizes. A run that has begun needs it no more."""
    if config.init and not is_address(config.init):
        config.init = os.path.abspath(local_path(config.init))
    if previous or not config.init:
        return None
    init = open_model(config.init)
    refuse_other_labels(init, domains, config.init)
    fit_config(config, init)
    check(config)
    return init


def _announce(record: Record, inventory: Inventory, networks: Networks, workdir: Location) -> None:
    config, devices = record.config, f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    if jax.process_count() > 1:
        devices += f" in {jax.process_count()} processes"
    print(f"Data: {config.data}\n{inventory.describe()}")
    print(f"Devices: {devices}, with {networks.translator.compute}")
    print(f"Parameters: {record.parameters:,}")
    length = f"{config.minutes:g} minutes" if config.num_steps == UNSETTLED else f"{config.num_steps:,} steps"
    print(f"Run: {length} of batch {config.batch_size} at {config.image_size} px, in {workdir}")


def _centre(read: Callable[[int], np.ndarray], inventory: Inventory, sampling: Sampling, index: int) -> np.ndarray:
    return eight_bit(square(inventory.as_seen(index, crop(read(index), sampling.largest_crop)), sampling.image_size))
