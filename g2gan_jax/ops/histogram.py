"""A colour histogram that has a gradient."""

import jax
import jax.numpy as jnp

from g2gan_jax.ops.pooling import downsample

_LEVELS, _BIN_WIDTH = 5, 0.4  # In each channel.
BINS = _LEVELS**3


def histogram(images: jax.Array) -> jax.Array:
    """The share of each NHWC picture that is near each of 125 colours. The bins overlap."""
    colours = downsample(downsample(images)).reshape(len(images), -1, 3).mT[:, :, None]  # Short last axes are slow.
    near = jax.nn.softmax(-jnp.square((colours - jnp.linspace(-1, 1, _LEVELS)[:, None]) / _BIN_WIDTH), 2)
    return jnp.einsum("nrp,ngp,nbp->nrgb", *jnp.unstack(near, axis=1)).reshape(len(images), -1) / near.shape[-1]
