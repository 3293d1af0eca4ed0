"""Everything that a step reads or changes, apart from its batch."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from ml_collections import ConfigDict

from g2gan_jax.model.losses import groups
from g2gan_jax.model.networks import Networks
from g2gan_jax.model.weights import Params
from g2gan_jax.training.image_buffer import ImageBuffer, empty_buffers
from g2gan_jax.training.moments import Moments, no_moments
from g2gan_jax.training.optimizers import Length, discriminator_optimizer, generator_optimizer


@struct.dataclass
class State:
    """The part that is equal on all devices. The learning rate, randomness and data position follow from `step`."""

    step: jax.Array
    generators: Params
    discriminator: Params
    generator_optimizer: Any
    discriminator_optimizer: Any
    ema: Params  # Of the translator. It is empty unless the config has `average_steps`.
    moments: Moments | None  # For the loss of that name.
    frozen: Params  # Weights that never change, such as a pretrained network's.


def initial_state(config: ConfigDict, networks: Networks, devices: int) -> tuple[State, ImageBuffer]:
    """Fresh weights, and an empty buffer for each device."""
    generators, discriminator, frozen = networks.init(jax.random.key(config.seed))
    length = Length.from_config(config)
    optimizers = (
        generator_optimizer(config, length).init(generators),
        discriminator_optimizer(config, length).init(discriminator),
    )
    ema = jax.tree.map(jnp.copy, generators["translator"]) if config.average_steps else {}
    moments = None
    if config.loss.moments:
        seen = jax.eval_shape(networks.see, jnp.zeros((1, config.image_size, config.image_size, 3)))
        labels = jnp.zeros((1, len(networks.domains.names)))
        moments = no_moments(seen, groups(labels, several=networks.domains.attributes).shape[-1])
    state = State(jnp.zeros((), jnp.int32), generators, discriminator, *optimizers, ema, moments, frozen)
    return state, empty_buffers(devices, config.buffer_size, config.image_size, len(networks.domains.names))
