"""Pooling."""

import jax
import jax.numpy as jnp


def downsample(images: jax.Array) -> jax.Array:
    """2x2 mean pooling of NHWC images. An odd side repeats its edge first."""
    batch, height, width, channels = images.shape
    even = jnp.pad(images, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), "edge")
    return even.reshape(batch, (height + 1) // 2, 2, (width + 1) // 2, 2, channels).mean((2, 4))
