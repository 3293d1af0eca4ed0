"""Convolution as a batch of matrix products, by Winograd's minimal filtering (Lavin and Gray, 2016).

A stride-2 convolution is first read as a stride-1 one over cells of 2x2 pixels, so one routine serves 3x3 kernels, as
F(4x4, 3x3), and 4x4 stride-2 kernels, as F(4x4, 2x2). They need 25% and 39% of the usual multiplications. But a larger
tile makes the transformed kernel larger, and on few pixels that costs more than it saves. So tiles shrink with the
feature map, until a cell is the whole kernel and the same routine is F(1x1, 1x1): patches times the kernel.
Inception's 5x5 and 1x7 kernels take other plans of the same kind.
"""

import dataclasses
import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.ops.tiles import Axis, Tiling, cut, join

Pair = tuple[int, ...]  # Down, then across.

_POINTS = (0.0, 1.0, -1.0, 0.5, -2.0, 2.0, -0.5, 4.0)  # Where the polynomials are evaluated, besides infinity.
_FEW_ROWS = 32
_FEW_POINTS = 9  # Up to so many, one pass over memory is faster than two with fewer multiplications.
# For kernels of up to so many weights: the output pixels of each tile to try, and how many tiles, times the stride, pay
# for transforming the kernel. Fewer do where its transform stays in cache.
_TILES = {
    150_000: {(4, 4): 16},
    400_000: {(4, 4): 64, (4, 2): 64, (2, 2): 32},
    math.inf: {(4, 4): 128, (4, 2): 128, (2, 2): 128},
}


@functools.partial(jax.jit, static_argnums=(2, 3))  # Layers of one shape are then traced only once.
def convolve(images: jax.Array, kernel: jax.Array, stride: int, pad: int = 1) -> jax.Array:
    """A 3x3 stride-1 or 4x4 stride-2 convolution with `pad` pixels of zeros around it."""
    chosen = _plan_for_layer(len(images), images.shape[1:3], kernel.shape, stride, pad)
    return chosen.convolve(images, chosen.filters(kernel))


@jax.jit
def convolve_transposed(images: jax.Array, kernel: jax.Array) -> jax.Array:
    """The transpose of `convolve(., kernel, 2)`: the same steps backwards."""
    chosen = _plan_for_layer(len(images), (2 * images.shape[1], 2 * images.shape[2]), kernel.shape, 2)
    products = _transform(chosen.output_matrix.transposed, cut(images, chosen.outputs))
    tiles = _multiply(products, chosen.filters(kernel).mT)
    return join(_transform(chosen.input_matrix.transposed, tiles), chosen.inputs)


def convolve_patches(images: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    """Any odd kernel, as patches times the kernel. With a stride, its gradient is much faster than XLA's."""
    chosen = plan(images.shape[1:3], kernel.shape[:2], (len(kernel) // 2,) * 2, (1, 1), stride)
    return chosen.convolve(images, chosen.filters(kernel))


@dataclasses.dataclass(frozen=True, eq=False)
class Separable:
    """The Kronecker product of two matrices. Applied one after the other, they take a third of its multiplications."""

    down: np.ndarray
    across: np.ndarray

    @property
    def transposed(self) -> "Separable":
        return Separable(self.down.T, self.across.T)


@dataclasses.dataclass(frozen=True)
class Plan:
    """How one shape of convolution is done. Where the kernel is fixed, its `filters` need be made only once."""

    inputs: Tiling
    outputs: Tiling
    input_matrix: Separable
    kernel_matrix: Separable
    output_matrix: Separable

    def filters(self, kernel: jax.Array) -> jax.Array:
        """An HWIO kernel -> one (a cell's pixels x I, O) matrix for each point."""
        height, width, channels, features = kernel.shape
        down, across = self.inputs.down.depth, self.inputs.across.depth
        by_cell = kernel.reshape(height // down, down, width // across, across, channels, features).swapaxes(1, 2)
        return _transform(self.kernel_matrix, by_cell.reshape(-1, down * across * channels, features))

    def convolve(self, images: jax.Array, filters: jax.Array) -> jax.Array:
        tiles = _transform(self.input_matrix, cut(images, self.inputs))
        return join(_transform(self.output_matrix, _multiply(tiles, filters)), self.outputs)


@functools.cache
def plan(image: Pair, kernel: Pair, padding: Pair, outputs: Pair, stride: int = 1) -> Plan:
    """The plan whose tiles each give `outputs` pixels. Along a side with one, the cell is the whole kernel."""
    down, across = (_along(*sizes, stride) for sizes in zip(image, kernel, padding, outputs, strict=True))
    return Plan(Tiling(down[0], across[0]), Tiling(down[1], across[1]), *map(Separable, down[2], across[2]))


def _along(size: int, side: int, padding: int, outputs: int, stride: int) -> tuple[Axis, Axis, list[np.ndarray]]:
    """Toom-Cook in one dimension: the input's and the output's tiles, and the three matrices."""
    length = (size + 2 * padding - side) // stride + 1
    depth = stride if outputs > 1 else side
    cells, tiles = outputs + side // depth - 1, -(-length // outputs)

    def evaluate(coefficients: int) -> np.ndarray:
        at_infinity = np.eye(coefficients)[-1]
        return np.vstack([np.vander(_POINTS[: cells - 1], coefficients, increasing=True), at_infinity])

    axes = Axis(size, tiles, outputs * stride, padding, cells, depth), Axis(length, tiles, outputs, 0, outputs)
    return *axes, [np.linalg.inv(evaluate(cells)).T, evaluate(side // depth), evaluate(outputs).T]


def _plan_for_layer(batch: int, image: Pair, kernel: tuple[int, ...], stride: int, pad: int = 1) -> Plan:
    side = kernel[0]
    pixels = batch * math.prod((n + 2 * pad - side) // stride + 1 for n in image)
    tiles = next(tiles for most, tiles in _TILES.items() if math.prod(kernel) <= most)
    outputs = next((tile for tile, least in tiles.items() if pixels >= least * stride * math.prod(tile)), (1, 1))
    return plan(image, (side, side), (pad, pad), outputs, stride)


def _multiply(tiles: jax.Array, filters: jax.Array) -> jax.Array:
    # As a batch of one, XLA would compute the kernel's gradient transposed, which makes Adam crawl through it.
    if len(tiles) > 1:
        return tiles @ filters
    return (_few_rows if tiles.shape[1] <= _FEW_ROWS else jnp.matmul)(tiles[0], filters[0])[None]


@jax.custom_vjp
def _few_rows(patches: jax.Array, kernel: jax.Array) -> jax.Array:
    """Their product. Its gradient has the kernel on the left, since XLA repacks whatever stands on the right."""
    return patches @ kernel


def _few_rows_backward(saved: tuple[jax.Array, jax.Array], grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    (patches, kernel), keep = saved, jax.lax.optimization_barrier
    return keep(kernel @ keep(grad.T)).T, patches.T @ grad


_few_rows.defvjp(lambda *inputs: (_few_rows(*inputs), inputs), _few_rows_backward)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _transform(matrix: Separable, stack: jax.Array) -> jax.Array:
    """Applies `matrix` along the first axis."""
    down, across = (each.astype(stack.dtype) for each in (matrix.down, matrix.across))
    if down.size * across.size == 1:
        return stack
    if len(stack) <= _FEW_POINTS:
        result = np.kron(down, across) @ stack.reshape(len(stack), -1)
    else:
        rows = down @ stack.reshape(down.shape[1], -1)
        result = np.stack([across] * len(down)) @ rows.reshape(len(down), across.shape[1], -1)
    return result.reshape(-1, *stack.shape[1:])


# With the constant transposed beforehand, the gradient takes the same fast matrix product as the forward pass.
_transform.defvjp(
    lambda matrix, stack: (_transform(matrix, stack), None),
    lambda matrix, _, grad: (_transform(matrix.transposed, grad),),
)
