"""Halving and doubling NHWC maps."""

import jax
import jax.numpy as jnp


def downsample(images: jax.Array) -> jax.Array:
    """2x2 mean pooling of NHWC images. An odd side repeats its edge first."""
    batch, height, width, channels = images.shape
    even = jnp.pad(images, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), "edge")
    cells = even.reshape(batch, (height + 1) // 2, 2, (width + 1) // 2, 2, channels)
    rows = jnp.add(*jnp.unstack(cells, axis=2))  # A CPU is slow to reduce short axes.
    return jnp.add(*jnp.unstack(rows, axis=3)) / 4


def upsample(x: jax.Array) -> jax.Array:
    """Bilinear doubling."""
    x = pad_edges(x)
    batch, height, width, channels = x.shape
    rows = 0.75 * x[:, 1:-1, None] + 0.25 * jnp.stack([x[:, :-2], x[:, 2:]], 2)
    rows = rows.reshape(batch, 2 * (height - 2), width, channels)
    both = 0.75 * rows[:, :, 1:-1, None] + 0.25 * jnp.stack([rows[:, :, :-2], rows[:, :, 2:]], 3)
    return both.reshape(batch, 2 * (height - 2), 2 * (width - 2), channels)


def pad_edges(x: jax.Array) -> jax.Array:
    """Repeats the outermost pixels once."""
    x = jnp.concatenate([x[:, :1], x, x[:, -1:]], 1)
    return jnp.concatenate([x[:, :, :1], x, x[:, :, -1:]], 2)
