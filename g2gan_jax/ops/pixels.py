"""Between pixels, from 0 to 255, and the networks' range of [-1, 1]."""

import jax
import jax.numpy as jnp


def to_floats(pixels: jax.Array) -> jax.Array:
    return pixels.astype(jnp.float32) / 127.5 - 1


def to_pixels(images: jax.Array) -> jax.Array:
    """As floats, since a deep picture must not be rounded."""
    return jnp.clip((images + 1) * 127.5, 0, 255)
