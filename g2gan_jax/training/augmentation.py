"""Augmenting what the networks see: DiffAugment's translation, instance noise, and jitter."""

import jax
import jax.numpy as jnp


def augment(images: jax.Array, keys: jax.Array, share: float, deviation: float) -> jax.Array:
    """`shift` and then `add_noise`, from one key for each image."""
    return add_noise(shift(images, keys, share), keys, deviation)


def jitter(images: jax.Array, keys: jax.Array, pixels: int) -> jax.Array:
    """Moves each image by up to so many pixels, so that a translator cannot aim patterns at another network's grid."""
    return shift(images, jax.vmap(jax.random.fold_in, (0, None))(keys, 3), pixels / images.shape[1])


def add_noise(images: jax.Array, keys: jax.Array, deviation: float) -> jax.Array:
    """Uniform instance noise. It hides the faint blemishes by which flat, drawn pictures give any translation away."""
    if not deviation:
        return images
    noise = jax.vmap(lambda key: jax.random.uniform(jax.random.fold_in(key, 1), images.shape[1:], minval=-1))(keys)
    return images + deviation * 3**0.5 * noise


def shift(images: jax.Array, keys: jax.Array, share: float) -> jax.Array:
    """Moves each square NHWC image by whole pixels, up to `share` of its side each way, mirroring it at the edges."""
    if not (most := round(share * images.shape[1])):
        return images

    def window(padded: jax.Array, key: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice(padded, (*jax.random.randint(key, (2,), 0, 2 * most + 1), 0), images.shape[1:])

    return jax.vmap(window)(jnp.pad(images, ((0, 0), (most, most), (most, most), (0, 0)), "reflect"), keys)
