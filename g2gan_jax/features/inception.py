"""Inception v3 (Szegedy et al., 2016), up to its pooled features. The checkpoint gives each layer's channels."""

import dataclasses
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.features.pretrained import Pretrained, Take, Tensors
from g2gan_jax.ops import winograd
from g2gan_jax.ops.winograd import Pair

SIDE = 299
_POINT, _THREE, _FIVE = (1, 1), (3, 3), (5, 5)
_ROW, _COLUMN = (1, 7), (7, 1)
_TILE = {1: 1, 3: 4, 5: 4, 7: 3}  # Winograd's outputs a tile, by the kernel's side.


class Inception(Pretrained):
    """The network.

    Attributes:
        original: Run as TensorFlow's graph of 2015-12-05 does, which resizes and pools differently from torchvision.
        tuned: Use the convolutions that are fast on a CPU.
    """

    original: bool
    tuned: bool

    def features(self, pixels: jax.Array, take: Take) -> jax.Array:
        if self.original:
            matrix = _legacy_bilinear(pixels.shape[1])
            x = jnp.einsum("yi,nijc,xj->nyxc", matrix, pixels, matrix) / 128 - 1
        else:
            x = jax.image.resize(pixels, (len(pixels), SIDE, SIDE, 3), "bilinear") / 127.5 - 1
        layers = functools.partial(_Layers, take, self.tuned)
        mean = functools.partial(_mean_pool, skip_padding=self.original)

        stem = layers("Conv2d_")
        x = stem.layer("2a_3x3", stem.layer("1a_3x3", x, _THREE, stride=2, pad=False), _THREE, pad=False)
        x = _max_pool(stem.layer("2b_3x3", x, _THREE))
        x = _max_pool(stem.layer("4a_3x3", stem.layer("3b_1x1", x, _POINT), _THREE, pad=False))

        for block in (layers(f"Mixed_5{letter}.branch") for letter in "bcd"):
            x = _join(
                block.layer("1x1", x, _POINT),
                block.chain("5x5", x, _POINT, _FIVE),
                block.chain("3x3dbl", x, _POINT, _THREE, _THREE),
                block.layer("_pool", x, _POINT, pool=mean),
            )
        block = layers("Mixed_6a.branch")
        x = _join(
            block.layer("3x3", x, _THREE, stride=2, pad=False),
            block.layer("3x3dbl_3", block.chain("3x3dbl", x, _POINT, _THREE), _THREE, stride=2, pad=False),
            _max_pool(x),
        )
        for block in (layers(f"Mixed_6{letter}.branch") for letter in "bcde"):
            x = _join(
                block.layer("1x1", x, _POINT),
                block.chain("7x7", x, _POINT, _ROW, _COLUMN),
                block.chain("7x7dbl", x, _POINT, _COLUMN, _ROW, _COLUMN, _ROW),
                block.layer("_pool", x, _POINT, pool=mean),
            )
        block = layers("Mixed_7a.branch")
        x = _join(
            block.layer("3x3_2", block.chain("3x3", x, _POINT), _THREE, stride=2, pad=False),
            block.layer("7x7x3_4", block.chain("7x7x3", x, _POINT, _ROW, _COLUMN), _THREE, stride=2, pad=False),
            _max_pool(x),
        )
        for letter in "bc":
            block = layers(f"Mixed_7{letter}.branch")
            x = _join(
                block.layer("1x1", x, _POINT),
                *block.fork("3x3_2", block.chain("3x3", x, _POINT)),
                *block.fork("3x3dbl_3", block.chain("3x3dbl", x, _POINT, _THREE)),
                block.layer("_pool", _max_pool(_pad(x), stride=1), _POINT)  # After a ReLU, zeros never win.
                if self.original and letter == "c"
                else block.layer("_pool", x, _POINT, pool=mean),
            )
        return x.mean((1, 2))


@dataclasses.dataclass(frozen=True)
class _Layers:
    """The layers whose names start with `prefix`. Each is a convolution with its batch norm folded in, and a ReLU."""

    take: Take
    tuned: bool
    prefix: str

    def layer(
        self,
        name: str,
        x: jax.Array,
        size: Pair,
        *,
        stride: int = 1,
        pad: bool = True,
        pool: Callable[[jax.Array], jax.Array] = lambda x: x,
    ) -> jax.Array:
        """`pool` is a mean over the input. It commutes with a 1x1 kernel, so it runs after it, on fewer channels."""
        name, padding = self.prefix + name, (size[0] // 2 * pad, size[1] // 2 * pad)
        tuned = self.tuned and stride == 1 and size != _POINT
        plan = winograd.plan(x.shape[1:3], size, padding, (_TILE[size[0]], _TILE[size[1]])) if tuned else None

        def fold(tensors: Tensors) -> tuple[jax.Array, jax.Array]:
            gain = tensors[f"{name}.bn.weight"] / jnp.sqrt(tensors[f"{name}.bn.running_var"] + 1e-3)
            kernel = tensors[f"{name}.conv.weight"].transpose(2, 3, 1, 0) * gain
            bias = tensors[f"{name}.bn.bias"] - gain * tensors[f"{name}.bn.running_mean"]
            return plan.filters(kernel) if plan else kernel, bias

        kernel, bias = self.take(name, fold)
        if plan:
            x = plan.convolve(x, kernel)
        elif size == _POINT:
            x = (x.reshape(-1, x.shape[-1]) @ kernel[0, 0]).reshape(*x.shape[:3], -1)
        else:
            layout = ("NHWC", "HWIO", "NHWC")
            x = jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, [(n, n) for n in padding], None, None, layout)
        return jax.nn.relu(pool(x) + bias)

    def chain(self, name: str, x: jax.Array, *sizes: Pair) -> jax.Array:
        for number, size in enumerate(sizes, 1):
            x = self.layer(f"{name}_{number}", x, size)
        return x

    def fork(self, name: str, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        return self.layer(f"{name}a", x, (1, 3)), self.layer(f"{name}b", x, (3, 1))


def _join(*branches: jax.Array) -> jax.Array:
    return jnp.concatenate(branches, -1)


def _pad(x: jax.Array) -> jax.Array:
    return jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))


def _window(x: jax.Array, combine: Callable[[jax.Array, jax.Array], jax.Array], stride: int) -> jax.Array:
    """Combines each 3x3 window. On a CPU, shifted slices are much faster than `reduce_window`."""
    for axis in (1, 2):
        shifts = (jax.lax.slice_in_dim(x, i, x.shape[axis] - 2 + i, stride, axis) for i in range(3))
        x = functools.reduce(combine, shifts)
    return x


def _max_pool(x: jax.Array, stride: int = 2) -> jax.Array:
    return _window(x, jnp.maximum, stride)


def _mean_pool(x: jax.Array, skip_padding: bool) -> jax.Array:
    along = np.convolve(np.ones(x.shape[1], np.float32), np.ones(3, np.float32), "same")
    return _window(_pad(x), jnp.add, 1) / (np.outer(along, along)[..., None] if skip_padding else 9)


def _legacy_bilinear(side: int) -> np.ndarray:
    """(SIDE, side): TensorFlow 1's resizing, which aligns the pixels' corners instead of their centres."""
    at = np.minimum(np.arange(SIDE) * side / SIDE, side - 1)
    return np.maximum(1 - np.abs(at[:, None] - np.arange(side)), 0).astype(np.float32)
