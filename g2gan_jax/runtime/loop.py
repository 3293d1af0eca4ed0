"""The loop around the step."""

import contextlib
import functools
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from g2gan_jax.config import shorter_side
from g2gan_jax.errors import DivergedError, storage_errors
from g2gan_jax.evaluation.held_out import SCORE
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import Saved, write_checkpoint_model
from g2gan_jax.io.run_folder import Record, latest_step
from g2gan_jax.io.storage import Location
from g2gan_jax.model.networks import Networks
from g2gan_jax.runtime import checkpoints, cluster
from g2gan_jax.runtime.claim import Signature
from g2gan_jax.runtime.dispatch import compiled_steps, dispatches, orders
from g2gan_jax.runtime.interrupts import deferred_interrupts
from g2gan_jax.runtime.memory import release_freed_memory
from g2gan_jax.runtime.pace import Pace
from g2gan_jax.runtime.saved_state import as_checkpoint, starting_state, state_shapes
from g2gan_jax.runtime.selection import Selection
from g2gan_jax.runtime.summaries import Summaries
from g2gan_jax.runtime.watch import Watch
from g2gan_jax.training.objectives import Losses
from g2gan_jax.training.optimizers import Length
from g2gan_jax.training.state import State


def run_steps(
    record: Record,
    networks: Networks,
    workdir: Location,
    signature: Signature,
    first_step: int,
    batches: Iterator[tuple[np.ndarray, np.ndarray]],
    watch: Watch,
    pace: Pace | None,
    init: Saved | None,
) -> None:
    """Trains from the checkpoint at `first_step`, or from the start at 0, until the run ends or a signal comes."""
    config = record.config
    queue = dispatches(batches, config, first_step)
    upcoming = next(queue, None)
    assert upcoming
    print("Compiling the step...", flush=True)
    with cluster.together(), ThreadPoolExecutor(1) as meanwhile:
        shapes = state_shapes(config, networks)
        start = meanwhile.submit(starting_state, config, networks, workdir, first_step, shapes, init)
        inputs = shapes if jax.process_count() == 1 else start.result()  # Across processes, pmap needs real arrays.
        train_steps = compiled_steps(networks, config, *inputs, upcoming[1], orders(False, Length.from_config(config)))
        state, buffers = start.result()
    release_freed_memory()

    with deferred_interrupts() as interrupts, contextlib.ExitStack() as stack:
        summaries = selection = None
        if cluster.is_leader():
            summaries = stack.enter_context(contextlib.closing(Summaries(workdir, first_step, config)))
            selection = Selection(workdir, first_step) if watch.selects else None
        step = first_step
        while upcoming:
            before, (step, work) = step, upcoming
            # A signal reaches the other processes inside the step, so that all stop at the same one.
            state, buffers, losses, stopping = train_steps(
                state, buffers, work, orders(bool(interrupts), Length.from_config(config))
            )
            upcoming = next(queue, None)  # While the devices are busy.
            losses, stopping = jax.device_get((losses, stopping))
            each_step = _finite(workdir, range(before + 1, step + 1), losses)
            if pace and upcoming:
                pace.update(step, upcoming[0], final=bool(stopping))

            last = step == config.num_steps
            save = last or stopping or step % config.checkpoint_every_steps == 0
            sample = last or (not stopping and step % config.sample_every_steps == 0)
            if save or sample:
                signature.confirm()
                model = _model(record, networks, state)
            if summaries:
                summaries.count(step, each_step)
                scores = watch.score(model) if sample else {}
                if sample:
                    with _unless_storage_fails():
                        summaries.sample(step, model, watch.sample_inputs)
                with _unless_storage_fails():
                    if sample or stopping or step % config.log_every_steps == 0:
                        summaries.log(step, scores)
                    if save or sample:
                        summaries.flush()
                if selection and scores:
                    selection.note(step, scores[SCORE], model)
            if save:
                with cluster.together():
                    if pace and cluster.is_leader():
                        record.write(workdir)  # With the number of steps as it now stands.
                _save(
                    workdir,
                    step,
                    as_checkpoint(state, buffers),
                    selection.choose(model) if selection else model,
                    config.keep_checkpoints,
                )
            if stopping and not last:
                print(f"\nStopped and saved at step {step:,}. Run the same command again to resume.", flush=True)
                interrupts.append(signal.SIGTERM)  # Also where none came: a scheduler must not take it for finished.
                break


@contextlib.contextmanager
def _unless_storage_fails() -> Iterator[None]:
    """A sample or a line of metrics that cannot be written is not worth the steps since the last checkpoint."""
    try:
        yield
    except storage_errors() as error:
        print(f"Could not write a sample or the metrics, and going on without: {error}", flush=True)


def _model(record: Record, networks: Networks, state: State) -> Model:
    params = networks.with_frozen(state.frozen).whole("translator", state.ema or state.generators["translator"])
    params = jax.tree.map(lambda leaf: leaf.addressable_data(0), params)
    return Model(networks.translator, params, networks.domains, shorter_side(record.config), record.levels or ())


def _save(workdir: Location, step: int, tree: checkpoints.Tree, model: Model, keep: int) -> None:
    release_freed_memory()
    with cluster.together():
        if not all(np.isfinite(leaf.addressable_data(0)).all() for leaf in jax.tree.leaves(tree)):
            raise _diverged(workdir, step, "the weights")
    checkpoints.save(workdir, step, tree, functools.partial(write_checkpoint_model, model), keep=keep)
    release_freed_memory()


def _finite(workdir: Location, steps: range, losses: Losses) -> list[dict[str, float]]:
    each_step = [{name: float(values[i]) for name, values in losses.items()} for i in range(len(steps))]
    for step, values in zip(steps, each_step, strict=True):
        if broken := [name for name, value in values.items() if not np.isfinite(value)]:
            raise _diverged(workdir, step, f"the losses ({', '.join(broken)})")
    return each_step


def _diverged(workdir: Location, step: int, what: str) -> DivergedError:
    saved = latest_step(workdir)
    kept = f"The last good checkpoint, of step {saved:,}, is kept." if saved else "No checkpoint was written."
    return DivergedError(
        f"Training stopped: {what} are not finite at step {step:,}. {kept} "
        "Try a lower --config.learning_rate in a new --workdir."
    )
