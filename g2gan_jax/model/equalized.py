"""What the networks of `fast` share: kernels that are stored at unit variance and scaled as they are used.

Adam then moves every layer by the same share of its size (Karras et al., 2018), so one rate suits any width.
"""

import functools
import math

import flax.linen as nn
import jax
import numpy as np

from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.convolutions import convolve, normal_weights

RELU_GAIN = 1.4
_MOST_WIDENING = 8


class EqualizedLayers(nn.Module):
    """A base for networks whose first layer has `width` channels."""

    width: int
    compute: ComputeOptions

    def kernel(self, name: str, *shape: int, gain: float = RELU_GAIN, deviation: float = 1.0) -> jax.Array:
        weights = self.param(name, functools.partial(normal_weights, deviation=deviation), shape)
        return weights * (gain / math.sqrt(math.prod(shape[:-1])))

    def downsample(self, level: int, x: jax.Array, *, centred: bool = False) -> jax.Array:
        """A 4x4 stride-2 layer. Level 0 takes colours. A `centred` kernel ignores what its inputs have in common."""
        kernel = self.kernel(f"down{level}", 4, 4, x.shape[-1], self.width * min(2**level, _MOST_WIDENING))
        if level == 0:
            kernel = (_whitening() @ kernel.reshape(-1, self.width)).reshape(kernel.shape)
        elif centred:
            kernel -= kernel.mean((0, 1, 2))
        return convolve(x, kernel, self.compute, stride=2)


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
    colours = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]).T
    cosines, colours = (basis / np.linalg.norm(basis, axis=0) for basis in (cosines, colours))
    gains = np.minimum((0.5 + np.hypot(i[:, None], i))[..., None] * [1, 2.5, 4], 6)
    return (np.kron(np.kron(cosines, cosines), colours) * gains.ravel()).astype(np.float32)
