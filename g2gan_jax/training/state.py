"""Everything that a step changes, and its form in a checkpoint."""

import functools
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import serialization, struct
from ml_collections import ConfigDict

from g2gan_jax import checkpoints
from g2gan_jax.model.networks import Networks, Params
from g2gan_jax.training.image_buffer import ImageBuffer, deal


@struct.dataclass
class State:
    """The part that is equal on all devices. The learning rate, randomness and data position follow from `step`."""

    step: jax.Array
    generators: Params
    discriminator: Params
    generators_adam: optax.ScaleByAdamState
    discriminator_adam: optax.ScaleByAdamState


def learning_rate(config: ConfigDict) -> optax.Schedule:
    """Constant, then falling linearly to zero over the last `decay_fraction` of the run."""
    decay_steps = round(config.num_steps * config.decay_fraction)
    return optax.linear_schedule(config.learning_rate, 0.0, decay_steps, config.num_steps - decay_steps)


def adam(config: ConfigDict) -> optax.GradientTransformation:
    return optax.scale_by_adam(config.beta1, config.beta2)


def initial_state(config: ConfigDict, networks: Networks, devices: int) -> tuple[State, ImageBuffer]:
    """Fresh weights, and an empty buffer for each device."""
    params = networks.init(jax.random.key(config.seed))
    state = State(jnp.zeros((), jnp.int32), *params, *map(adam(config).init, params))
    shape = (devices, config.buffer_size, config.image_size, config.image_size, 3)
    return state, ImageBuffer(jnp.zeros(shape), jnp.zeros(devices, jnp.int32))


def as_checkpoint(state: State, buffers: ImageBuffer) -> checkpoints.Tree:
    """Plain nested dicts. Orbax cannot store an empty array, so buffers of no capacity are left out."""
    return serialization.to_state_dict(state) | (
        {"buffers": serialization.to_state_dict(buffers)} if buffers.images.size else {}
    )


def restore_state(
    workdir: Path, step: int, config: ConfigDict, networks: Networks, devices: int
) -> tuple[State, ImageBuffer]:
    """The checkpoint's state, with the buffered images dealt out anew if the number of devices has changed."""
    state, buffers = jax.eval_shape(functools.partial(initial_state, config, networks, devices))
    tree = checkpoints.restore(workdir, step, as_checkpoint(state, buffers))
    empty = jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), buffers)
    saved = ImageBuffer(**tree.pop("buffers")) if config.buffer_size else empty
    return serialization.from_state_dict(state, tree), deal(saved, devices)
