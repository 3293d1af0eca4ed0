"""Running a generator on pixels. Each shape is compiled once for a lone picture, and once for batches of any size."""

import contextlib
import functools
import math
import threading

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.inference.sizes import canvas_size
from g2gan_jax.io.raster import Size
from g2gan_jax.model.generators.base import Generator
from g2gan_jax.model.weights import Params, run
from g2gan_jax.ops.pixels import to_floats, to_pixels

_LARGE, _one_large_pass = 3 * 512 * 512, threading.Lock()  # Over so many values, a pass may take gigabytes.
_MOST_PIXELS, _MOST_PICTURES = 2**21, 32  # In a batch.
_CPU_PIXELS = 2**16  # A CPU takes a batch in groups that stay in its cache, and that share one call's scratch memory.


def batch_size(size: Size) -> int:
    """How many pictures of that size one pass should take."""
    return min(_MOST_PICTURES, max(1, _MOST_PIXELS // math.prod(size)))


def one_pass(
    generator: Generator, params: Params, pixels: np.ndarray, label: np.ndarray, *, room: int, native: bool, deep: bool
) -> np.ndarray:
    """RGB pictures (N, H, W, 3) -> float32 ones.

    Several are padded to `room` pictures, and `native` ones to one of a few sizes, which has no effect on the result.
    A `deep` model has more levels than bfloat16 can tell apart.
    """
    generator = generator.clone(compute=generator.compute.for_translation(deep=deep))
    (count, height, width, _), canvas, extent = pixels.shape, pixels, None
    if native and (size := canvas_size((width, height), generator)) != (width, height):
        canvas = np.pad(pixels, ((0, 0), (0, size[1] - height), (0, size[0] - width), (0, 0)), "edge")
        extent = np.array([side + -side % generator.design.multiple for side in (height, width)], np.int32)
    room = room if count > 1 else 1
    group = min(room, max(1, _CPU_PIXELS // (height * width))) if jax.default_backend() == "cpu" else room
    groups = np.resize(canvas, (-(-room // group), group, *canvas.shape[1:]))
    with _one_large_pass if pixels.size > _LARGE else contextlib.nullcontext():
        drawn = np.asarray(_run(generator, params, groups, -(-count // group), label, extent))
    return drawn.reshape(-1, *canvas.shape[1:])[:count, :height, :width]


@functools.partial(jax.jit, static_argnums=0)
def _run(
    generator: Generator, params: Params, groups: jax.Array, used: int, label: jax.Array, extent: jax.Array | None
) -> jax.Array:
    def draw(i: int, drawn: jax.Array) -> jax.Array:
        images = run(generator, params, to_floats(groups[i]), label.repeat(groups.shape[1], 0), extent)
        return drawn.at[i].set(to_pixels(images))

    with generator.compute.precision():
        blank = jnp.zeros(groups.shape, jnp.float32)
        return draw(0, blank) if len(groups) == 1 else jax.lax.fori_loop(0, used, draw, blank)
