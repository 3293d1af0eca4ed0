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
    """Moves each square NHWC image by whole pixels, up to `share` of its side each way, mirroring it at the edges.

    It picks rows and columns by matrix products, whose gradient is far quicker than a gather's.
    """
    side = images.shape[1]
    if not (most := round(share * side)):
        return images
    for steps in jax.vmap(lambda key: jax.random.randint(key, (2,), -most, most + 1), out_axes=1)(keys):
        mirrored = side - 1 - jnp.abs(side - 1 - jnp.abs(jnp.arange(side) + steps[:, None]))
        rows = jax.nn.one_hot(mirrored, side, dtype=images.dtype) @ images.reshape(len(images), side, -1)
        images = rows.reshape(images.shape).swapaxes(1, 2)
    return images
