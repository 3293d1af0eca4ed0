"""One training step: the discriminator, then both generators."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from ml_collections import ConfigDict

from g2gan_jax.model.networks import Networks, Params
from g2gan_jax.ops.pixels import to_floats
from g2gan_jax.runtime.cluster import AXIS
from g2gan_jax.training.image_buffer import ImageBuffer
from g2gan_jax.training.objectives import Batch, Losses, discriminator_loss, generator_loss
from g2gan_jax.training.state import State, adam, learning_rate, running_mean
from g2gan_jax.training.targets import source_label, target_label


def train_step(
    networks: Networks, config: ConfigDict, state: State, buffer: ImageBuffer, pixels: jax.Array, labels: jax.Array
) -> tuple[State, ImageBuffer, Losses]:
    """One device's step on its uint8 images and their label vectors."""
    target_keys, buffer_keys, keys = picture_keys(config.seed, state.step, jax.lax.axis_index(AXIS), len(pixels))
    target = target_label(networks.domains, labels, target_keys, config.own_domain_share)
    batch = Batch(to_floats(pixels), source_label(networks.domains, labels, target), target, keys)
    update = functools.partial(_update, config, learning_rate(config)(state.step))

    # Translate once. The same pass serves both updates.
    fake, through_translator = jax.vjp(lambda p: networks.translate(p, batch.real, target.request), state.generators)
    buffer, buffered = buffer.exchange(fake, buffer_keys)

    grads, d_losses = jax.grad(discriminator_loss, has_aux=True)(state.discriminator, buffered, networks, config, batch)
    discriminator, discriminator_adam = update(state.discriminator, state.discriminator_adam, grads)

    # The generators face the updated discriminator, and share one backward pass.
    (grads, fake_grad), g_losses = jax.grad(generator_loss, (0, 1), has_aux=True)(
        state.generators, fake, networks, config, batch, discriminator
    )
    grads = jax.tree.map(jnp.add, grads, *through_translator(fake_grad))
    generators, generators_adam = update(state.generators, state.generators_adam, grads)

    averaged = running_mean(config, state, generators["translator"])
    state = State(state.step + 1, generators, discriminator, generators_adam, discriminator_adam, averaged)
    return state, buffer, d_losses | g_losses


def picture_keys(seed: int, step: jax.Array, device: jax.Array, batch: int) -> jax.Array:
    """Three keys (3, batch) for each picture. They go by its place in the global batch, however that is divided."""
    key = jax.random.fold_in(jax.random.key(seed), step)
    places = device * batch + jnp.arange(batch)
    return jax.vmap(lambda place: jax.random.split(jax.random.fold_in(key, place), 3), out_axes=1)(places)


def _update(
    config: ConfigDict, rate: jax.typing.ArrayLike, params: Params, moments: optax.ScaleByAdamState, grads: Params
) -> tuple[Params, optax.ScaleByAdamState]:
    directions, moments = adam(config).update(average(grads), moments)
    return jax.tree.map(lambda param, direction: param - rate * direction, params, directions), moments


def average(tree: Any) -> Any:
    """The mean over the devices, in one collective. XLA would copy every gradient even for a mean over one."""
    if jax.lax.axis_size(AXIS) == 1:
        return tree
    flat, unravel = ravel_pytree(tree)
    return unravel(jax.lax.pmean(flat, AXIS))
