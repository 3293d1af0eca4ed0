"""Everything that a step changes, and its form in a checkpoint."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import serialization, struct
from ml_collections import ConfigDict

from g2gan_jax.io.storage import Location
from g2gan_jax.model.networks import Networks, Params
from g2gan_jax.runtime import checkpoints, cluster
from g2gan_jax.training.image_buffer import ImageBuffer, deal, empty_buffers


@struct.dataclass
class State:
    """The part that is equal on all devices. The learning rate, randomness and data position follow from `step`."""

    step: jax.Array
    generators: Params
    discriminator: Params
    generators_adam: optax.ScaleByAdamState
    discriminator_adam: optax.ScaleByAdamState
    averaged: Params  # The translator's running mean. It is empty unless the config has `average_steps`.


def learning_rate(config: ConfigDict) -> optax.Schedule:
    """Constant, then falling linearly to zero over the last `decay_fraction` of the run."""
    decay_steps = round(config.num_steps * config.decay_fraction)
    return optax.linear_schedule(config.learning_rate, 0.0, decay_steps, config.num_steps - decay_steps)


def adam(config: ConfigDict) -> optax.GradientTransformation:
    return optax.scale_by_adam(config.beta1, config.beta2)


def running_mean(config: ConfigDict, state: State, translator: Params) -> Params:
    """The next `averaged`. Early on it looks back over only a tenth of the run, so it soon forgets the random start."""
    if not config.average_steps:
        return {}
    weight = jnp.maximum(1 / config.average_steps, 10 / (state.step + 10))
    return jax.tree.map(lambda mean, new: mean + weight * (new - mean), state.averaged, translator)


def initial_state(config: ConfigDict, networks: Networks, devices: int) -> tuple[State, ImageBuffer]:
    """Fresh weights, and an empty buffer for each device."""
    generators, discriminator = networks.init(jax.random.key(config.seed))
    moments = adam(config).init(generators), adam(config).init(discriminator)
    averaged = jax.tree.map(jnp.copy, generators["translator"]) if config.average_steps else {}
    state = State(jnp.zeros((), jnp.int32), generators, discriminator, *moments, averaged)
    shape = (devices, config.buffer_size, config.image_size, config.image_size, 3)
    return state, empty_buffers(shape)


def as_checkpoint(state: State, buffers: ImageBuffer) -> checkpoints.Tree:
    """Plain nested dicts. Orbax cannot store an empty array, so buffers of no capacity are left out."""
    return serialization.to_state_dict(state) | (
        {"buffers": serialization.to_state_dict(buffers)} if buffers.images.size else {}
    )


def state_shapes(config: ConfigDict, networks: Networks) -> tuple[State, ImageBuffer]:
    """What `starting_state` returns, as shapes and placements only."""
    state, buffers = jax.eval_shape(functools.partial(initial_state, config, networks, jax.device_count()))

    def placed(tree: Any, *, split: bool) -> Any:
        sharding = cluster.placement(split=split)
        return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), tree)

    return placed(state, split=False), placed(buffers, split=True)


def starting_state(
    config: ConfigDict, networks: Networks, workdir: Location, step: int, shapes: tuple[State, ImageBuffer]
) -> tuple[State, ImageBuffer]:
    """On the devices: a fresh start at step 0, or else the checkpoint, whose buffered images are dealt out anew if the
    number of devices has changed.
    """
    if step:
        tree = checkpoints.restore(workdir, step, as_checkpoint(*shapes))
        empty = empty_buffers(shapes[1].images.shape)
        buffers = deal(ImageBuffer(**tree.pop("buffers")) if config.buffer_size else empty, jax.device_count())
        state = serialization.from_state_dict(shapes[0], tree)
    else:
        state, buffers = initial_state(config, networks, jax.device_count())
    return cluster.place(state, split=False), cluster.place(buffers, split=True)
