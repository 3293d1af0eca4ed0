"""The loop around the step."""

import collections
import contextlib
import functools
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.inference.saved import Saved
from g2gan_jax.io.run_folder import Record
from g2gan_jax.io.storage import Location
from g2gan_jax.model.networks import Networks
from g2gan_jax.runtime import cluster
from g2gan_jax.runtime.claim import Signature
from g2gan_jax.runtime.dispatch import compiled_steps, dispatches, orders, runs_ahead, steps_per_dispatch
from g2gan_jax.runtime.interrupts import deferred_interrupts
from g2gan_jax.runtime.memory import release_freed_memory
from g2gan_jax.runtime.pace import Pace
from g2gan_jax.runtime.recorder import Outcome, Recorder
from g2gan_jax.runtime.saved_state import starting_state, state_shapes
from g2gan_jax.runtime.watch import Watch
from g2gan_jax.training.optimizers import Length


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
    queue = dispatches(batches, config, first_step, steps_per_dispatch(config, record.parameters or 1))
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

    ahead = runs_ahead(config)
    in_flight: collections.deque[tuple[int, jax.Array]] = collections.deque(maxlen=1 + ahead)
    with deferred_interrupts() as interrupts, contextlib.ExitStack() as stack:
        recorder = Recorder(record, networks, workdir, signature, watch, first_step, paced=bool(pace))
        stack.callback(recorder.close)
        hand_over = stack.enter_context(_in_background(recorder)) if ahead and jax.process_count() == 1 else recorder
        step, stopping = first_step, False
        while upcoming and not stopping:
            before, (step, work) = step, upcoming
            # A signal reaches the other processes inside the step, so that all stop at the same one.
            state, buffers, losses, stop = train_steps(
                state, buffers, work, orders(bool(interrupts), Length.from_config(config))
            )
            upcoming = next(queue, None)  # While the devices are busy.
            in_flight.append((step, stop))
            finished, stopping = in_flight[0][0], bool(jax.device_get(in_flight[0][1]))
            if pace and upcoming:
                pace.update(finished, upcoming[0], final=stopping)
            last = step == config.num_steps
            save = last or stopping or step % config.checkpoint_every_steps == 0
            sample = last or (not stopping and step % config.sample_every_steps == 0)
            kept = (state, buffers) if save or sample else None
            hand_over(Outcome(range(before + 1, step + 1), losses, save, sample, stopping, kept))
        stack.close()
        if stopping and not last:
            print(f"\nStopped and saved at step {step:,}. Run the same command again to resume.", flush=True)
            interrupts.append(signal.SIGTERM)  # Also where none came: a scheduler must not take it for finished.


@contextlib.contextmanager
def _in_background(recorder: Recorder) -> Iterator[Callable[[Outcome], None]]:
    """Records in a thread, from a copy of the state, so that the devices go on. It holds one such copy at a time."""
    pending: collections.deque[Future[None]] = collections.deque()
    holding: Future[None] | None = None
    copy = jax.jit(functools.partial(jax.tree.map, jnp.copy))

    def hand_over(outcome: Outcome) -> None:
        nonlocal holding
        if outcome.state and holding:
            holding.result()
        while pending and pending[0].done():
            pending.popleft().result()
        pending.append(thread.submit(recorder, outcome._replace(state=outcome.state and copy(outcome.state))))
        holding = pending[-1] if outcome.state else holding

    with ThreadPoolExecutor(1) as thread:
        yield hand_over
        for future in pending:
            future.result()
