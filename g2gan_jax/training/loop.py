"""The loop around the step."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterable
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from ml_collections import ConfigDict

from g2gan_jax import checkpoints
from g2gan_jax.config import shorter_side
from g2gan_jax.errors import DivergedError
from g2gan_jax.inference.model import Model
from g2gan_jax.model.networks import Networks
from g2gan_jax.training.image_buffer import ImageBuffer
from g2gan_jax.training.interrupts import deferred_interrupts
from g2gan_jax.training.memory import release_freed_memory
from g2gan_jax.training.objectives import Losses
from g2gan_jax.training.state import State, as_checkpoint, initial_state, learning_rate, restore_state
from g2gan_jax.training.step import AXIS, parallel_step
from g2gan_jax.training.summaries import Summaries

# Without it, XLA copies the weights on every step instead of updating them in place.
_COMPILER_OPTIONS = {"xla_cpu_copy_insertion_use_region_analysis": True}


def run_steps(
    config: ConfigDict,
    networks: Networks,
    workdir: Path,
    first_step: int,
    batches: Iterable[tuple[np.ndarray, np.ndarray]],
    sample_inputs: np.ndarray,
    held_out_score: Callable[[Model], dict[str, float]],
) -> None:
    """Trains from the checkpoint at `first_step`, or from the start at 0, until the batches end or a signal comes."""
    state, buffers = _starting_state(config, networks, workdir, first_step)
    split = (jax.device_count(), config.batch_size // jax.device_count())
    pixels = np.zeros((*split, config.image_size, config.image_size, 3), np.uint8)
    labels = np.zeros((*split, len(networks.domains.names)), np.float32)
    print("Compiling the step...", flush=True)
    train_step = parallel_step(networks, config).lower(state, buffers, pixels, labels).compile(_COMPILER_OPTIONS)
    release_freed_memory()

    with (
        deferred_interrupts() as interrupts,
        contextlib.closing(Summaries(workdir, first_step, config.num_steps)) as summaries,
    ):
        running: list[tuple[int, Losses]] = []
        for step, batch in enumerate(batches, first_step + 1):
            state, buffers, losses = train_step(state, buffers, *(x.reshape(*split, *x.shape[1:]) for x in batch))
            running.append((step, losses))
            stopping, last = bool(interrupts), step == config.num_steps
            save = last or stopping or step % config.checkpoint_every_steps == 0
            sample = last or (not stopping and step % config.sample_every_steps == 0)
            log = sample or stopping or step % config.log_every_steps == 0

            # Normally the host waits only for the step before this one, so the device is never idle.
            while len(running) > (0 if log or save else 1):
                summaries.count(_finite(workdir, *running.pop(0)))
            scores = {}
            if sample:
                params = state.averaged or state.generators["translator"]
                model = Model(networks.translator, params, networks.domains, shorter_side(config))
                summaries.sample(step, model, sample_inputs)
                scores = held_out_score(model)
            if log:
                summaries.log(step, float(learning_rate(config)(step - 1)), scores)
            if save:
                _save(workdir, step, as_checkpoint(state, buffers), config.keep_checkpoints)
            if stopping:
                print(f"\nStopped and saved at step {step:,}. Run the same command again to resume.", flush=True)
                break


def _starting_state(config: ConfigDict, networks: Networks, workdir: Path, step: int) -> tuple[State, ImageBuffer]:
    mesh = Mesh(jax.devices(), AXIS)
    placement = (NamedSharding(mesh, PartitionSpec()), NamedSharding(mesh, PartitionSpec(AXIS)))
    start = functools.partial(restore_state, workdir, step) if step else initial_state
    return jax.device_put(start(config, networks, mesh.size), placement)


def _save(workdir: Path, step: int, tree: checkpoints.Tree, keep: int) -> None:
    release_freed_memory()
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)):
        raise _diverged(workdir, step, "the weights")
    checkpoints.save(workdir, step, tree, keep=keep)
    release_freed_memory()


def _finite(workdir: Path, step: int, losses: Losses) -> dict[str, float]:
    values = {name: float(value) for name, value in jax.device_get(losses).items()}
    if broken := [name for name, value in values.items() if not math.isfinite(value)]:
        raise _diverged(workdir, step, f"the losses ({', '.join(broken)})")
    return values


def _diverged(workdir: Path, step: int, what: str) -> DivergedError:
    saved = checkpoints.latest_step(workdir)
    kept = f"The last good checkpoint, of step {saved:,}, is kept." if saved else "No checkpoint was written."
    return DivergedError(
        f"Training stopped: {what} are not finite at step {step:,}. {kept} "
        "Try a lower --config.learning_rate in a new --workdir."
    )
