"""Layers with an equalized learning rate (Karras et al., 2018): kernels are stored at unit variance, and scaled as they
are used. Adam then moves every layer by the same share of its size, so one rate suits any width.
"""

import functools
import math
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.ops.convolutions import convolve, normal_weights

LEARNING_RATE = 1e-2
RELU_GAIN = 1.4
_MOST_WIDENING = 8


def kernel(module: nn.Module, name: str, *shape: int, gain: float = RELU_GAIN, deviation: float = 1.0) -> jax.Array:
    weights = module.param(name, functools.partial(normal_weights, deviation=deviation), shape)
    return weights * (gain / math.sqrt(math.prod(shape[:-1])))


def downsample(module: Any, level: int, x: jax.Array, *, centred: bool = False) -> jax.Array:
    """A 4x4 stride-2 layer of a module with a `width` and `compute` options. Level 0 takes colours.

    A `centred` kernel ignores what its inputs have in common.
    """
    weights = kernel(module, f"down{level}", 4, 4, x.shape[-1], module.width * min(2**level, _MOST_WIDENING))
    if level == 0:
        weights = (_whitening() @ weights.reshape(-1, module.width)).reshape(weights.shape)
    elif centred:
        weights -= weights.mean((0, 1, 2))
    return convolve(x, weights, module.compute, stride=2)


def dense(module: nn.Module, name: str, x: jax.Array, outputs: int, gain: float = RELU_GAIN) -> jax.Array:
    """A 1x1 layer."""
    weights = kernel(module, name, x.shape[-1], outputs, gain=gain)
    return (x.reshape(-1, x.shape[-1]) @ weights).reshape(*x.shape[:-1], outputs)


def film(module: nn.Module, name: str, x: jax.Array, labels: jax.Array) -> jax.Array:
    """Feature-wise linear modulation: the label sets each channel's scale and offset."""
    channels, zeros = x.shape[-1], nn.initializers.zeros
    by_label, spread = (labels.shape[-1], channels), functools.partial(normal_weights, deviation=0.3)
    scale = 1 + module.param(f"{name}_scale", zeros, (channels,))
    scale += labels @ module.param(f"{name}_label_scale", zeros, by_label)
    offset = module.param(f"{name}_offset", zeros, (channels,))
    offset += labels @ module.param(f"{name}_label_offset", spread, by_label)
    return x * scale[:, None, None] + offset[:, None, None]


def pixel_norm(x: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 0.01)


def activate(x: jax.Array) -> jax.Array:
    return nn.leaky_relu(x, 0.2)


@functools.cache
def _whitening() -> np.ndarray:
    """A basis for 4x4 colour patches, one column each: cosines times grey or an opponent colour.

    In photos, fine patterns and colours are far fainter than brightness, and a first layer is slow to notice them. So
    each column is enlarged by about as much as it is faint.
    """
    i = np.arange(4)
    cosines = np.cos(np.pi * (i[:, None] + 0.5) * i / 4)
    colours = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]], float).T
    cosines, colours = (basis / np.linalg.norm(basis, axis=0) for basis in (cosines, colours))
    gains = np.minimum((0.5 + np.hypot(i[:, None], i))[..., None] * [1, 2.5, 4], 6)
    return (np.kron(np.kron(cosines, cosines), colours) * gains.ravel()).astype(np.float32)
