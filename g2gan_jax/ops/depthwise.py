"""A depthwise convolution with a frozen kernel. Tuned, it is a sum of shifted slices: ten times faster on a CPU."""

import functools
import itertools

import jax
import jax.numpy as jnp

from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.convolutions import stock


def depthwise(x: jax.Array, kernel: jax.Array, compute: ComputeOptions, stride: int) -> jax.Array:
    """NHWC maps and an odd kernel (side, side, C), with side // 2 zeros as padding. The kernel gets no gradient."""
    return _shifted(x, kernel, stride) if compute.tuned else stock(x, jax.lax.stop_gradient(kernel)[:, :, None], stride)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _shifted(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    pad = len(kernel) // 2
    return _taps(jnp.pad(x, ((0, 0), (pad, pad), (pad, pad), (0, 0))), kernel, stride)


def _taps(padded: jax.Array, kernel: jax.Array, stride: int = 1) -> jax.Array:
    (rows, columns, _), (_, height, width, _) = kernel.shape, padded.shape
    padded = jax.lax.optimization_barrier(padded)  # Or XLA works it out again for each tap.
    terms = (
        padded[:, y : height - rows + y + 1 : stride, x : width - columns + x + 1 : stride] * kernel[y, x]
        for y, x in itertools.product(range(rows), range(columns))
    )
    return functools.reduce(jnp.add, terms)


def _forward(x: jax.Array, kernel: jax.Array, stride: int) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    return _shifted(x, kernel, stride), (x[:0, ..., :0], kernel)


def _backward(stride: int, saved: tuple[jax.Array, jax.Array], grad: jax.Array) -> tuple[jax.Array, None]:
    """Each of the stride x stride phases of the input has its own taps of the mirrored kernel."""
    (_, height, width, _), kernel = saved[0].shape, saved[1][::-1, ::-1]
    pad = len(kernel) // 2

    def phase(y: int, x: int) -> jax.Array:
        taps = kernel[(pad - y) % stride :: stride, (pad - x) % stride :: stride]
        before = [(pad - at) // stride for at in (y, x)]
        padding = [(first, count - 1 - first) for first, count in zip(before, taps.shape[:2], strict=True)]
        return _taps(jnp.pad(grad, ((0, 0), *padding, (0, 0))), taps)

    phases = jnp.stack([jnp.stack([phase(y, x) for x in range(stride)], 3) for y in range(stride)], 2)
    return phases.reshape(len(grad), stride * grad.shape[1], stride * grad.shape[2], -1)[:, :height, :width], None


_shifted.defvjp(_forward, _backward)
