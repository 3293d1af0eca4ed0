"""One training step: the discriminator, then both generators."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from ml_collections import ConfigDict

from g2gan_jax.model.networks import Networks
from g2gan_jax.model.weights import Params
from g2gan_jax.training.batch import new_batch
from g2gan_jax.training.image_buffer import Fakes, ImageBuffer
from g2gan_jax.training.moments import updated
from g2gan_jax.training.objectives import Losses, batch_moments, discriminator_loss, generator_loss, translate
from g2gan_jax.training.optimizers import Length, discriminator_optimizer, generator_optimizer, update_ema
from g2gan_jax.training.state import State

AXIS = "devices"


def train_step(
    networks: Networks,
    config: ConfigDict,
    length: Length,
    state: State,
    buffer: ImageBuffer,
    pixels: jax.Array,
    labels: jax.Array,
) -> tuple[State, ImageBuffer, Losses]:
    """One device's step on its pixels and their label vectors."""
    networks = networks.with_frozen(state.frozen)
    target_keys, buffer_keys, keys = picture_keys(config.seed, state.step, jax.lax.axis_index(AXIS), len(pixels))
    batch = new_batch(networks, config, pixels, labels, target_keys, keys)

    # Translate once. The same pass serves both updates.
    translation, through_translator = jax.vjp(lambda p: translate(p, networks, config, batch), state.generators)
    buffer, (images, fake_labels) = buffer.exchange(Fakes(translation.fake.images, batch.target.outcome), buffer_keys)
    buffered = networks.see(images) if config.buffer_size else translation.fake

    grads, d_losses = jax.grad(discriminator_loss, has_aux=True)(
        state.discriminator, buffered, fake_labels, networks, config, batch
    )
    discriminator, d_optimizer = _update(
        discriminator_optimizer(config, length), state.discriminator_optimizer, state.discriminator, grads
    )
    if moments := state.moments:
        moments = updated(moments, sum_over_devices(batch_moments(networks, batch, translation.fake)))

    # The generators face the updated discriminator, and share one backward pass.
    (grads, translation_grad), g_losses = jax.grad(generator_loss, (0, 1), has_aux=True)(
        state.generators, translation, networks, config, batch, discriminator, moments
    )
    grads = jax.tree.map(jnp.add, grads, *through_translator(translation_grad))
    generators, g_optimizer = _update(
        generator_optimizer(config, length), state.generator_optimizer, state.generators, grads
    )

    ema = update_ema(state.ema, generators["translator"], state.step, config.average_steps)
    state = State(state.step + 1, generators, discriminator, g_optimizer, d_optimizer, ema, moments, state.frozen)
    return state, buffer, d_losses | g_losses


def picture_keys(seed: int, step: jax.Array, device: jax.Array, batch: int) -> jax.Array:
    """Three keys (3, batch) for each picture. They go by its place in the global batch, however that is divided."""
    key = jax.random.fold_in(jax.random.key(seed), step)
    places = device * batch + jnp.arange(batch)
    return jax.vmap(lambda place: jax.random.split(jax.random.fold_in(key, place), 3), out_axes=1)(places)


def _update(optimizer: optax.GradientTransformation, state: Any, params: Params, grads: Params) -> tuple[Any, Any]:
    updates, state = optimizer.update(mean_over_devices(grads), state, params)
    return optax.apply_updates(params, updates), state


def mean_over_devices(tree: Any) -> Any:
    """In one collective. XLA would copy every gradient even for a mean over one device."""
    if jax.lax.axis_size(AXIS) == 1:
        return tree
    flat, unravel = ravel_pytree(tree)
    return unravel(jax.lax.pmean(flat, AXIS))


def sum_over_devices(tree: Any) -> Any:
    return jax.tree.map(lambda mean: mean * jax.lax.axis_size(AXIS), mean_over_devices(tree))
