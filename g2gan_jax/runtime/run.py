"""A training run from start to end: the checks, the data, and then the loop."""

import contextlib
import functools
import shlex
from collections.abc import Callable

import jax
import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.config import check, complete, flatten
from g2gan_jax.data.cache import prepared_pictures, refuse_inside
from g2gan_jax.data.inventory import Inventory
from g2gan_jax.data.layouts import data_name, list_pictures
from g2gan_jax.data.pipeline import Records, batches, crop
from g2gan_jax.evaluation.held_out import HeldOutScore
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import load
from g2gan_jax.io.run_folder import Record, latest_step, read_record
from g2gan_jax.io.storage import Location, PathLike, location
from g2gan_jax.model.networks import Networks
from g2gan_jax.runtime import cluster
from g2gan_jax.runtime.claim import Signature, locked
from g2gan_jax.runtime.loop import run_steps
from g2gan_jax.runtime.plan import compare_pictures, refuse_contradictions, settle

_SAMPLE_ROWS = 8


def train(config: ConfigDict, workdir: PathLike, *, extend: bool = False) -> Model:
    """Trains on `config.data`, resuming if `workdir` holds a checkpoint, and returns the model.

    For a cluster, call `jax.distributed.initialize` first, and then this in every process.

    Args:
        config: From `load_config`. It is not changed.
        workdir: The run folder, which may be on `gs://`.
        extend: Allow a `num_steps` or `num_epochs` greater than the run was started with.
    """
    config, folder = complete(config.to_dict()), location(workdir)
    with cluster.only_leader_prints(), contextlib.ExitStack() as stack:
        with cluster.together():
            check(config)
            refuse_inside(config, folder, "--workdir")
            config.data, listing = data_name(config), list_pictures(config)
            stack.enter_context(locked(folder))
            # Before its first checkpoint a run has nothing to lose, so it starts afresh with any config.
            first_step = latest_step(folder) or 0
            previous = read_record(folder) if first_step else None
            config = settle(config, listing, jax.device_count(), previous)
            if previous:
                refuse_contradictions(config, listing, previous, folder, extend)
        given = {key: value for key, value in flatten(config.to_dict()).items() if key not in ("data", "cache_dir")}
        cluster.refuse_differences({"the saved step": first_step, "the device count": jax.local_device_count()} | given)
        if previous and first_step >= config.num_steps:
            print(
                f"{folder} has already finished its {first_step:,} steps on {previous.config.data}.\n"
                "For a new run, choose another --workdir. To train this one further:\n"
                f"  g2gan train --workdir={shlex.quote(str(folder))} --extend --config.num_steps={2 * first_step}"
            )
            return load(folder)

        with cluster.together():
            pictures = stack.enter_context(prepared_pictures(listing, config))
            inventory = Inventory(listing, pictures.findings())
            inventory.check(config)
            record = Record(config, listing.domains, inventory.digest())
            if previous:
                compare_pictures(record, previous, folder)
        cluster.refuse_differences({"the pictures' digest": record.data_digest})
        networks = Networks.from_config(config, listing.domains)
        _announce(config, inventory, networks, folder, first_step)
        signature = Signature(folder, first_step)
        with cluster.together():
            if cluster.is_leader():
                record.write(folder)

        records, share = pictures.records(), (jax.process_index(), jax.process_count())
        stream = stack.enter_context(contextlib.closing(iter(batches(records, inventory, config, first_step, share))))
        picture = functools.partial(_centre, records, config.image_size)
        watch = _sample_inputs(inventory, picture), HeldOutScore(inventory, picture)
        run_steps(config, networks, folder, signature, first_step, stream, *watch)
        return load(folder)


def _announce(config: ConfigDict, inventory: Inventory, networks: Networks, workdir: Location, first_step: int) -> None:
    devices = f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    processes = f" in {jax.process_count()} processes" * (jax.process_count() > 1)
    print(f"Data: {config.data}\n{inventory.describe()}")
    print(f"Devices: {devices}{processes}, with {networks.translator.compute}")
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
