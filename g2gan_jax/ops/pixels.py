"""Between 8-bit pixels and the networks' range of [-1, 1]."""

import jax
import jax.numpy as jnp


def to_floats(pixels: jax.Array) -> jax.Array:
    return pixels.astype(jnp.float32) / 127.5 - 1


def to_pixels(images: jax.Array) -> jax.Array:
    return jnp.clip(jnp.round((images + 1) * 127.5), 0, 255).astype(jnp.uint8)
