"""Cutting images into overlapping tiles, and adding tiles back into images.

The two are each other's transpose. Both are written as gathers of whole channel vectors, which XLA's CPU back end
runs at memory speed; the slices, pads and scatters that autodiff would derive are several times slower.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata


class Axis(NamedTuple):
    """How tiles lie along one side of an image. A tile is made of cells, whose pixels are folded into the channels.

    Attributes:
        size: Pixels along the image.
        tiles: Tiles along the image.
        step: Pixels from one tile to the next.
        padding: Pixels by which the first tile starts before the image. Whatever lies outside reads as zero.
        cells: Cells along a tile.
        depth: Pixels along a cell.
    """

    size: int
    tiles: int
    step: int
    padding: int
    cells: int
    depth: int = 1

    def position(self, cell: np.ndarray, tile: np.ndarray, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where a tile's pixel lies in the image, and whether that is inside it."""
        at = tile * self.step + cell * self.depth + pixel - self.padding
        return at, (at >= 0) & (at < self.size)

    def covering(self, position: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        """For each tile that may hold a position: the cell, the tile, the pixel, and whether it does."""
        side, (last, offset) = self.cells * self.depth, divmod(position + self.padding, self.step)
        options = [(last - back, offset + back * self.step) for back in range(-(-side // self.step))]
        return [(at // self.depth, t, at % self.depth, (t >= 0) & (t < self.tiles) & (at < side)) for t, at in options]


@dataclasses.dataclass(frozen=True)
class Tiling:
    down: Axis
    across: Axis

    def shape(self, batch: int) -> tuple[int, ...]:
        """The order in which the tiles' pixels are laid out."""
        down, across = self.down, self.across
        return (down.cells, across.cells, batch, down.tiles, across.tiles, down.depth, across.depth)


def _unfused(gather: Callable[[jax.Array, Tiling], jax.Array]) -> Callable[[jax.Array, Tiling], jax.Array]:
    """Keeps a function a call of its own. Fused with the norms around it, a gather is no longer vectorised."""
    call = jax.jit(gather, static_argnums=1)
    return functools.wraps(gather)(lambda array, tiling: set_xla_metadata(call(array, tiling), inlineable="false"))


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
@_unfused
def cut(images: jax.Array, tiling: Tiling) -> jax.Array:
    """(N, H, W, C) -> (a tile's cells, N x tiles, a cell's pixels x C)."""
    (batch, height, width, channels), down, across = images.shape, tiling.down, tiling.across
    cell_y, cell_x, image, tile_y, tile_x, pixel_y, pixel_x = np.indices(tiling.shape(batch), np.int32, sparse=True)
    (y, inside_y), (x, inside_x) = down.position(cell_y, tile_y, pixel_y), across.position(cell_x, tile_x, pixel_x)
    tiles = _take(images.reshape(-1, channels), (image * height + y) * width + x, inside_y & inside_x)
    return tiles.reshape(down.cells * across.cells, -1, down.depth * across.depth * channels)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
@_unfused
def join(tiles: jax.Array, tiling: Tiling) -> jax.Array:
    """The way back from `cut`, summing where tiles overlap."""
    down, across = tiling.down, tiling.across
    batch = tiles.shape[1] // (down.tiles * across.tiles)
    pixels = tiles.reshape(-1, tiles.shape[2] // (down.depth * across.depth))
    image, y, x = np.indices((batch, down.size, across.size), np.int32, sparse=True)

    total = jnp.zeros((), tiles.dtype)
    for row, column in itertools.product(down.covering(y), across.covering(x)):
        (cell_y, tile_y, pixel_y, inside_y), (cell_x, tile_x, pixel_x, inside_x) = row, column
        where = (cell_y, cell_x, image, tile_y, tile_x, pixel_y, pixel_x)
        total += _take(pixels, np.ravel_multi_index(where, tiling.shape(batch), mode="clip"), inside_y & inside_x)
    return total.reshape(batch, down.size, across.size, -1)


def _take(rows: jax.Array, index: np.ndarray, inside: np.ndarray) -> jax.Array:
    """The indexed rows as a matrix, with zeros where `inside` is false."""
    inside = np.broadcast_to(inside, index.shape).ravel()
    taken = rows.at[np.where(inside, index.ravel(), 0).astype(np.int32)].get(
        mode="promise_in_bounds", wrap_negative_indices=False
    )
    return taken if inside.all() else taken * inside[:, None].astype(rows.dtype)


cut.defvjp(lambda images, tiling: (cut(images, tiling), None), lambda tiling, _, grad: (join(grad, tiling),))
join.defvjp(lambda tiles, tiling: (join(tiles, tiling), None), lambda tiling, _, grad: (cut(grad, tiling),))
