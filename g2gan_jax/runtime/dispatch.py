"""Many steps on many devices as one compiled call, and the batches that such calls take."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.model.networks import Networks
from g2gan_jax.runtime import cluster
from g2gan_jax.training.image_buffer import ImageBuffer
from g2gan_jax.training.objectives import Losses
from g2gan_jax.training.optimizers import Length
from g2gan_jax.training.state import State
from g2gan_jax.training.step import AXIS, mean_over_devices, train_step

_MOST_STEPS = 10
_CPU_WORK = 3 * 10**12  # Parameters times pixels, over a dispatch: a few seconds of two cores.
# Without it, XLA copies the weights on every step instead of updating them in place.
_COMPILER_OPTIONS = {"xla_cpu_copy_insertion_use_region_analysis": True}


class Work(NamedTuple):
    """One dispatch's input. Each array has a leading axis of devices."""

    pixels: jax.Array  # (devices, steps, batch, S, S, 3)
    labels: jax.Array  # (devices, steps, batch, m)
    taken: jax.Array  # How many of the steps to take.


class Orders(NamedTuple):
    """What may change from one dispatch to the next. Each array has a leading axis of devices."""

    stop: Any
    length: Length


@functools.lru_cache(maxsize=4)
def orders(stop: bool, length: Length) -> Orders:
    devices = jax.local_device_count()
    return cluster.place_shares(
        Orders(np.full(devices, stop, "f"), Length(*(np.full(devices, n, "i") for n in length)))
    )


def steps_per_dispatch(config: ConfigDict, parameters: int) -> int:
    """On a CPU, each call's scratch memory is faulted in anew. It takes as many steps as leave Ctrl-C prompt."""
    brief = _CPU_WORK // (parameters * config.batch_size * config.image_size**2)
    most = max(brief, 1) if jax.default_backend() == "cpu" else _MOST_STEPS
    return config.steps_per_dispatch or min(most, _MOST_STEPS, config.log_every_steps)


def runs_ahead(config: ConfigDict) -> bool:
    """Whether a dispatch is queued before the last is awaited. Unless it is asked to, a CPU has no cause to."""
    return config.steps_per_dispatch > 1 if config.steps_per_dispatch else jax.default_backend() != "cpu"


def parallel_steps(networks: Networks, config: ConfigDict) -> Any:
    """`_steps` on every device. All but the state have a leading axis of devices. State and buffers are donated."""

    def steps(*inputs: Any) -> Any:
        with networks.translator.compute.precision():
            return _steps(networks, config, *inputs)

    axes: dict[str, Any] = {"in_axes": (None, 0, 0, 0), "out_axes": (None, 0, None, None)}
    return jax.pmap(steps, AXIS, **axes, devices=cluster.devices(), donate_argnums=(0, 1))


def compiled_steps(networks: Networks, config: ConfigDict, *inputs: Any) -> Any:
    """`parallel_steps` for arrays that span the processes. Called directly, pmap would convert each on every call."""
    return parallel_steps(networks, config).lower(*inputs).compile(_COMPILER_OPTIONS)


def _steps(
    networks: Networks, config: ConfigDict, state: State, buffer: ImageBuffer, work: Work, orders: Orders
) -> tuple[State, ImageBuffer, Losses, jax.Array]:
    """Also returns each step's mean losses, and whether any device was told to `stop`."""
    traced_once = jax.jit(functools.partial(train_step, networks, config), inline=True)
    step = functools.partial(traced_once, orders.length)

    def advance(i: Any, carried: tuple[State, ImageBuffer, Losses]) -> tuple[State, ImageBuffer, Losses]:
        state, buffer, losses = step(*carried[:2], work.pixels[i], work.labels[i])
        return state, buffer, jax.tree.map(lambda each, new: each.at[i].set(new), carried[2], losses)

    names = jax.eval_shape(step, state, buffer, work.pixels[0], work.labels[0])[2]
    start = state, buffer, {name: jnp.zeros(len(work.pixels)) for name in names}
    state, buffer, losses = (
        advance(0, start) if len(work.pixels) == 1 else jax.lax.fori_loop(0, work.taken, advance, start)
    )
    losses, stop = mean_over_devices((losses, orders.stop))
    return state, buffer, losses, stop > 0


def dispatches(
    batches: Iterator[tuple[np.ndarray, np.ndarray]], config: ConfigDict, step: int, most: int
) -> Iterator[tuple[int, Work]]:
    """This process's batches from `step` on, gathered on the devices, each time with the step that they lead to.

    A dispatch has the `most` steps, or ends early where the run logs, samples, saves or ends. The config's `num_steps`
    may change meanwhile.
    """
    devices = jax.local_device_count()
    intervals = config.log_every_steps, config.sample_every_steps, config.checkpoint_every_steps
    while step < config.num_steps:
        count = min(most, config.num_steps - step, *(every - step % every for every in intervals))
        taken = list(itertools.islice(batches, count))
        step += len(taken)
        padded = zip(*taken, *[taken[-1]] * (most - len(taken)), strict=True)
        pixels, labels = (np.stack([x.reshape(devices, -1, *x.shape[1:]) for x in each], 1) for each in padded)
        yield step, Work(*cluster.place_shares((pixels, labels, np.full(devices, len(taken), np.int32))))
