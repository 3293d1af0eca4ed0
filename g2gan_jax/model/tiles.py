"""Cutting images into overlapping tiles, and adding tiles back into images.

The two are each other's transpose. Both are written as gathers of whole channel vectors, which XLA's CPU back end
runs at memory speed; the slices, pads and scatters that autodiff would derive are several times slower.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata


@dataclasses.dataclass(frozen=True)
class Tiling:
    """Square tiles of `cells` x `cells` cells, each cell `depth` x `depth` pixels folded into the channels.

    Attributes:
        image: Height and width of the image.
        counts: How many tiles go down and across.
        step: Pixels from one tile to the next.
        padding: Pixels by which the first tile starts before the image. Whatever lies outside reads as zero.
        cells: Cells along a tile's side.
        depth: Pixels along a cell's side.
    """

    image: tuple[int, int]
    counts: tuple[int, int]
    step: int
    padding: int
    cells: int
    depth: int = 1

    def shape(self, batch: int) -> tuple[int, ...]:
        """The order in which the tiles' pixels are laid out."""
        return (self.cells, self.cells, batch, *self.counts, self.depth, self.depth)


def _unfused(gather: Callable[[jax.Array, Tiling], jax.Array]) -> Callable[[jax.Array, Tiling], jax.Array]:
    """Keeps a function a call of its own. Fused with the norms around it, a gather is no longer vectorised."""
    call = jax.jit(gather, static_argnums=1)
    return functools.wraps(gather)(lambda array, tiling: set_xla_metadata(call(array, tiling), inlineable="false"))


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
@_unfused
def cut(images: jax.Array, tiling: Tiling) -> jax.Array:
    """(N, H, W, C) -> (cells², N x tiles, depth² x C)."""
    batch, height, width, channels = images.shape
    cell_y, cell_x, image, tile_y, tile_x, pixel_y, pixel_x = np.indices(tiling.shape(batch), np.int32, sparse=True)
    y = tile_y * tiling.step + cell_y * tiling.depth + pixel_y - tiling.padding
    x = tile_x * tiling.step + cell_x * tiling.depth + pixel_x - tiling.padding
    inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    tiles = _take(images.reshape(-1, channels), (image * height + y) * width + x, inside)
    return tiles.reshape(tiling.cells**2, -1, tiling.depth**2 * channels)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
@_unfused
def join(tiles: jax.Array, tiling: Tiling) -> jax.Array:
    """(cells², N x tiles, depth² x C) -> (N, H, W, C), summing where tiles overlap."""
    batch = tiles.shape[1] // (tiling.counts[0] * tiling.counts[1])
    pixels = tiles.reshape(-1, tiles.shape[2] // tiling.depth**2)
    side = tiling.cells * tiling.depth
    image, y, x = np.indices((batch, *tiling.image), np.int32, sparse=True)

    def covering(position: np.ndarray, count: int) -> list[tuple[np.ndarray, ...]]:
        """For each tile that may hold a position: the cell, the tile, the pixel, and whether it does."""
        last, offset = divmod(position + tiling.padding, tiling.step)
        options = [(last - back, offset + back * tiling.step) for back in range(-(-side // tiling.step))]
        return [(at // tiling.depth, t, at % tiling.depth, (t >= 0) & (t < count) & (at < side)) for t, at in options]

    total = jnp.zeros((), tiles.dtype)
    for down, across in itertools.product(covering(y, tiling.counts[0]), covering(x, tiling.counts[1])):
        (cell_y, tile_y, pixel_y, inside_y), (cell_x, tile_x, pixel_x, inside_x) = down, across
        where = (cell_y, cell_x, image, tile_y, tile_x, pixel_y, pixel_x)
        total += _take(pixels, np.ravel_multi_index(where, tiling.shape(batch), mode="clip"), inside_y & inside_x)
    return total.reshape(batch, *tiling.image, -1)


def _take(rows: jax.Array, index: np.ndarray, inside: np.ndarray) -> jax.Array:
    """The indexed rows as a matrix, with zeros where `inside` is false."""
    inside = np.broadcast_to(inside, index.shape).ravel()
    taken = rows.at[np.where(inside, index.ravel(), 0).astype(np.int32)].get(
        mode="promise_in_bounds", wrap_negative_indices=False
    )
    return taken if inside.all() else taken * inside[:, None].astype(rows.dtype)


cut.defvjp(lambda images, tiling: (cut(images, tiling), None), lambda tiling, _, grad: (join(grad, tiling),))
join.defvjp(lambda tiles, tiling: (join(tiles, tiling), None), lambda tiling, _, grad: (cut(grad, tiling),))
