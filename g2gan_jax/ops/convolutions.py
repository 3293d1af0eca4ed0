"""The networks' convolutions: XLA's own, or rewrites of them that are much faster on a CPU.

Images are NHWC, kernels HWIO, and padding is (side - 1) // 2 zeros. Both forms take the same kernels and give the same
values up to rounding, so a model trained with one runs with the other.
"""

import math
from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.ops import winograd
from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.pooling import pad_edges


def normal_weights(key: jax.Array, shape: tuple[int, ...], deviation: float = 0.02) -> jax.Array:
    """A random kernel. It is drawn flat, which gives the same numbers and compiles several times faster."""
    return deviation * jax.random.normal(key, (math.prod(shape),), jnp.float32).reshape(shape)


def convolve(images: jax.Array, kernel: jax.Array, compute: ComputeOptions, stride: int = 1) -> jax.Array:
    """A stride-1 convolution with an odd kernel, or a stride-2 one with a 4x4 kernel."""
    if not compute.tuned:
        return stock(*_rounded(images, kernel, compute), stride).astype(images.dtype)
    if stride == 1 and kernel.shape[0] != 3:
        return _large_kernel(images, kernel)
    return winograd.convolve(images, kernel, stride)


def convolve_transposed(images: jax.Array, kernel: jax.Array, compute: ComputeOptions) -> jax.Array:
    """Doubles the size: the transpose of the 4x4 stride-2 convolution, so `kernel` is (4, 4, outputs, inputs)."""
    if compute.tuned:
        return winograd.convolve_transposed(images, kernel)
    doubled = jax.lax.conv_transpose(
        *_rounded(images, kernel, compute), (2, 2), ((2, 2), (2, 2)), transpose_kernel=True
    )
    return doubled.astype(images.dtype)


def upsample_and_convolve(images: jax.Array, kernel: jax.Array, compute: ComputeOptions) -> jax.Array:
    """Nearest-neighbour doubling and then a 3x3 convolution, as the transposed convolution that equals them."""
    padded = jnp.pad(_adjoint(kernel), ((1, 1), (1, 1), (0, 0), (0, 0)))
    rows = padded[1:] + padded[:-1]
    return convolve_transposed(images, rows[:, 1:] + rows[:, :-1], compute)


def convolve_edges(images: jax.Array, kernel: jax.Array, compute: ComputeOptions, stride: int = 1) -> jax.Array:
    """A 3x3 or 4x4 `convolve` that repeats the edges as padding, so the network cannot tell where a picture ends."""
    padded = pad_edges(images)
    if compute.tuned:
        return winograd.convolve(padded, kernel, stride, 0)
    return stock(*_rounded(padded, kernel, compute), stride, 0).astype(images.dtype)


def upsample_and_convolve_edges(images: jax.Array, kernel: jax.Array, compute: ComputeOptions) -> jax.Array:
    """Nearest-neighbour upsampling and then a 3x3 `convolve_edges`, as one layer with outputs for each 2x2 pixels."""
    taps = np.array([[[1, 0, 0], [0, 1, 1], [0, 0, 0]], [[0, 0, 0], [1, 1, 0], [0, 0, 1]]], np.float32)
    folded = jnp.einsum("yxio,aYy,bXx->YXiabo", kernel, taps, taps).reshape(3, 3, kernel.shape[2], -1)
    batch, height, width, _ = images.shape
    cells = convolve_edges(images, folded, compute).reshape(batch, height, width, 2, 2, -1)
    return cells.swapaxes(2, 3).reshape(batch, 2 * height, 2 * width, -1)


def _rounded(images: jax.Array, kernel: jax.Array, compute: ComputeOptions) -> tuple[jax.Array, jax.Array]:
    return (images.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16)) if compute.bfloat16 else (images, kernel)


def stock(images: jax.Array, kernel: jax.Array, stride: int = 1, pad: int | None = None) -> jax.Array:
    """XLA's own. A kernel with fewer inputs than the images have channels takes them in groups."""
    padding, groups = (
        [((kernel.shape[0] - 1) // 2 if pad is None else pad,) * 2] * 2,
        images.shape[-1] // kernel.shape[2],
    )
    return jax.lax.conv_general_dilated(
        images, kernel, (stride, stride), padding, None, None, ("NHWC", "HWIO", "NHWC"), groups
    )


@jax.custom_vjp
def _large_kernel(images: jax.Array, kernel: jax.Array) -> jax.Array:
    """The 7x7 layers, which have three channels on one side. Only XLA's kernel gradient is slow there."""
    return stock(images, kernel)


def _large_kernel_backward(saved: tuple[jax.Array, jax.Array], grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    images, kernel = saved
    side, _, inputs, outputs = kernel.shape
    kernel_grad = _correlate(images, grad, side) if inputs <= outputs else _adjoint(_correlate(grad, images, side))
    return stock(grad, _adjoint(kernel)), kernel_grad


_large_kernel.defvjp(lambda images, kernel: (_large_kernel(images, kernel), (images, kernel)), _large_kernel_backward)


def _adjoint(kernel: jax.Array) -> jax.Array:
    return kernel[::-1, ::-1].swapaxes(2, 3)


def _correlate(thin: jax.Array, wide: jax.Array, side: int) -> jax.Array:
    """Every shift of `thin`, the side with few channels, times `wide`, summed over the pixels."""
    _, height, width, channels = thin.shape
    pad = side // 2
    planes = jnp.pad(thin, ((0, 0), (pad, pad), (pad, pad), (0, 0))).transpose(3, 0, 1, 2)
    planes = jnp.stack([planes[..., x : x + width] for x in range(side)])
    planes = jnp.stack([planes[..., y : y + height, :] for y in range(side)])
    products = planes.reshape(side * side * channels, -1) @ wide.reshape(-1, wide.shape[-1])
    return products.reshape(side, side, channels, -1)


def convolve_constant(
    values: jax.Array, kernel: jax.Array, size: tuple[int, ...], extent: jax.Array | None = None
) -> jax.Array:
    """The stride-1 convolution of images of the given size in which every pixel up to `extent` is `values` (N, C).

    Pixels differ only in which of the kernel's rows and columns fall on the padding, so this costs next to nothing.
    """
    side, batch = kernel.shape[0], values.shape[0]
    reach = (jnp.arange(n)[:, None] + jnp.arange(side) - side // 2 for n in size)
    ends: Iterable[int | jax.Array] = size if extent is None else extent
    rows, columns = (((at >= 0) & (at < end)).astype(kernel.dtype) for at, end in zip(reach, ends, strict=True))
    by_column = jnp.einsum("xj,nijd->nixd", columns, jnp.einsum("nc,ijcd->nijd", values, kernel))
    by_row = jnp.broadcast_to(rows, (batch, *rows.shape)) @ by_column.reshape(batch, side, -1)
    return by_row.reshape(batch, *size, -1)
