"""Convolution as a batch of matrix products, by Winograd's minimal filtering (Lavin and Gray, 2016).

A stride-2 convolution is first read as a stride-1 one over cells of 2x2 pixels, so one routine serves 3x3 kernels, as
F(4x4, 3x3), and 4x4 stride-2 kernels, as F(4x4, 2x2). They need 25% and 39% of the usual multiplications. On a small
feature map, transforming the kernel would cost more than that saves. There a cell is the whole kernel and the same
routine is F(1x1, 1x1): patches times the kernel.
"""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.model.tiles import Tiling, cut, join

_OUTPUTS = 4  # Output pixels along a tile's side.
_POINTS = (0.0, 1.0, -1.0, 0.5, -2.0)  # Where the polynomials are evaluated, besides infinity.
_MIN_PIXELS = 256  # Output pixels an image, times the stride, from which transforming pays.


def convolve(images: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    """A 3x3 stride-1 or 4x4 stride-2 convolution with one pixel of zero padding."""
    plan = _plan(images.shape[1:3], kernel.shape[0], stride)
    tiles = _transform(plan.input_matrix, cut(images, plan.inputs))
    products = _multiply(tiles, plan.filters(kernel))
    return join(_transform(plan.output_matrix, products), plan.outputs)


def convolve_transposed(images: jax.Array, kernel: jax.Array) -> jax.Array:
    """The transpose of `convolve(., kernel, 2)`: the same steps backwards."""
    plan = _plan((2 * images.shape[1], 2 * images.shape[2]), kernel.shape[0], 2)
    products = _transform(plan.output_matrix.T, cut(images, plan.outputs))
    tiles = _multiply(products, plan.filters(kernel).mT)
    return join(_transform(plan.input_matrix.T, tiles), plan.inputs)


@dataclasses.dataclass(frozen=True)
class _Plan:
    inputs: Tiling
    outputs: Tiling
    input_matrix: np.ndarray
    kernel_matrix: np.ndarray
    output_matrix: np.ndarray

    def filters(self, kernel: jax.Array) -> jax.Array:
        """(K, K, C, D) -> one (depth² x C, D) matrix for each point."""
        side, _, channels, features = kernel.shape
        depth = self.inputs.depth
        taps = side // depth
        by_cell = kernel.reshape(taps, depth, taps, depth, channels, features).swapaxes(1, 2)
        return _transform(self.kernel_matrix, by_cell.reshape(taps**2, -1, features))


@functools.cache
def _plan(image: tuple[int, int], side: int, stride: int) -> _Plan:
    height, width = ((n + 2 - side) // stride + 1 for n in image)
    outputs, depth = (_OUTPUTS, stride) if height * width >= _MIN_PIXELS * stride else (1, side)
    taps = side // depth
    cells = outputs + taps - 1
    counts = (-(-height // outputs), -(-width // outputs))

    def evaluate(coefficients: int) -> np.ndarray:
        at_infinity = np.eye(coefficients)[-1]
        return np.vstack([np.vander(_POINTS[: cells - 1], coefficients, increasing=True), at_infinity])

    # Toom-Cook in one dimension. The Kronecker square does both dimensions in one matrix product.
    matrices = (np.linalg.inv(evaluate(cells)).T, evaluate(taps), evaluate(outputs).T)
    return _Plan(
        Tiling(image, counts, step=outputs * stride, padding=1, cells=cells, depth=depth),
        Tiling((height, width), counts, step=outputs, padding=0, cells=outputs),
        *(np.kron(matrix, matrix) for matrix in matrices),
    )


def _multiply(tiles: jax.Array, filters: jax.Array) -> jax.Array:
    # As a batch of one, XLA would compute the kernel's gradient transposed, which makes Adam crawl through it.
    return (tiles[0] @ filters[0])[None] if len(tiles) == 1 else tiles @ filters


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _transform(matrix: np.ndarray, stack: jax.Array) -> jax.Array:
    """Applies `matrix` along the first axis."""
    if matrix.size == 1:
        return stack
    return (jnp.asarray(matrix, stack.dtype) @ stack.reshape(len(stack), -1)).reshape(-1, *stack.shape[1:])


# With the constant transposed beforehand, the gradient takes the same fast matrix product as the forward pass.
_transform.defvjp(
    lambda matrix, stack: (_transform(matrix, stack), None), lambda matrix, _, grad: (_transform(matrix.T, grad),)
)
