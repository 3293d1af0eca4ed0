"""Running a generator on pixels: one compiled pass for each shape."""

import contextlib
import functools
import threading

import jax
import numpy as np

from g2gan_jax.inference.sizes import canvas_size
from g2gan_jax.model.generators.base import Generator
from g2gan_jax.model.weights import Params, run
from g2gan_jax.ops.pixels import to_floats, to_pixels

_LARGE, _one_large_pass = 3 * 512 * 512, threading.Lock()  # Over so many values, a pass may take gigabytes.
_CPU_PIXELS, _ACCELERATOR_PIXELS, _MOST_PICTURES = 2**17, 2**21, 32  # In a batch.


def batch_size(side: int) -> int:
    """How many pictures of that side one pass should take."""
    return min(
        _MOST_PICTURES, max(1, (_CPU_PIXELS if jax.default_backend() == "cpu" else _ACCELERATOR_PIXELS) // side**2)
    )


def one_pass(
    generator: Generator, params: Params, pixels: np.ndarray, label: np.ndarray, *, native: bool, deep: bool
) -> np.ndarray:
    """RGB pixels (N, H, W, 3) -> float32 ones. `native` pads them to one of a few sizes, which has no effect.

    A `deep` model has more levels than bfloat16 can tell apart.
    """
    generator = generator.clone(compute=generator.compute.for_translation(deep=deep))
    (_, height, width, _), canvas, extent = pixels.shape, pixels, None
    if native and (size := canvas_size((width, height), generator)) != (width, height):
        canvas = np.pad(pixels, ((0, 0), (0, size[1] - height), (0, size[0] - width), (0, 0)), "edge")
        extent = np.array([side + -side % generator.design.multiple for side in (height, width)], np.int32)
    with _one_large_pass if pixels.size > _LARGE else contextlib.nullcontext():
        return np.asarray(_run(generator, params, canvas, label, extent))[:, :height, :width]


@functools.partial(jax.jit, static_argnums=0)
def _run(
    generator: Generator, params: Params, pixels: jax.Array, label: jax.Array, extent: jax.Array | None
) -> jax.Array:
    with generator.compute.precision():
        return to_pixels(run(generator, params, to_floats(pixels), label.repeat(len(pixels), 0), extent))
