"""A trained translator."""

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Iterator, Sequence
from typing import overload

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from PIL import Image

from g2gan_jax.domains import Domains, Target
from g2gan_jax.errors import UserError
from g2gan_jax.inference.detail import carry_over
from g2gan_jax.inference.sizes import canvas_size, working_size
from g2gan_jax.io.images import over_white, read_picture, resize
from g2gan_jax.io.storage import PathLike
from g2gan_jax.model.generators.base import Generator
from g2gan_jax.model.networks import Params, run
from g2gan_jax.ops.pixels import to_floats, to_pixels

MAX_STRENGTH = 2
_LARGE, _one_large_pass = 3 * 512 * 512, threading.Lock()  # Over so many values, a pass may take gigabytes.


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """The translator G^t with its weights.

    Attributes:
        params: The weights, for `apply`.
        labels: What the entries of a label vector mean.
        scale: The shorter side, in pixels, of the pictures that it was trained on.
    """

    generator: Generator = dataclasses.field(repr=False)
    params: Params = dataclasses.field(repr=False)
    labels: Domains
    scale: int

    @property
    def domains(self) -> tuple[str, ...]:
        return self.labels.names

    def apply(self, params: Params, images: ArrayLike, labels: ArrayLike) -> jax.Array:
        """The pure form, for `jit`, `vmap` and `grad`.

        Args:
            params: `model.params`, or weights of that shape.
            images: Floats (N, H, W, 3) in [-1, 1], of any size.
            labels: Integer indices (N,) into `domains`, or float vectors (N, m). An index out of range gives NaN.
        """
        images, labels, count = jnp.asarray(images), jnp.asarray(labels), len(self.domains)
        if images.ndim != 4 or images.shape[-1] != 3 or not jnp.issubdtype(images.dtype, jnp.floating):
            raise UserError(f"images must be floats (N, H, W, 3) in [-1, 1], not {images.dtype} {images.shape}.")
        if labels.ndim == 1 and jnp.issubdtype(labels.dtype, jnp.integer):
            labels = jnp.eye(count).at[labels].get(mode="fill", fill_value=jnp.nan, wrap_negative_indices=False)
        if labels.shape != (images.shape[0], count):
            raise UserError(f"labels must be {len(images)} integers, or as many vectors of {count} floats.")
        return run(self.generator, params, images.astype(jnp.float32), labels.astype(jnp.float32)).clip(-1, 1)

    @overload
    def translate(
        self, picture: PathLike | Image.Image, to: Target, *, strength: float = 1, native: bool = False
    ) -> Image.Image: ...
    @overload
    def translate(
        self, picture: np.ndarray | jax.Array, to: Target, *, strength: float = 1, native: bool = False
    ) -> np.ndarray: ...
    def translate(
        self,
        picture: PathLike | Image.Image | np.ndarray | jax.Array,
        to: Target,
        *,
        strength: float = 1,
        native: bool = False,
    ) -> Image.Image | np.ndarray:
        """Translates into the domain `to`, and returns the input's own size and transparency.

        Args:
            picture: A path or a PIL image, which gives a PIL image; or a uint8 HWC or NHWC array, which gives an array.
            to: A domain's name in any letter case, or a mix such as `{"spring": 0.3, "autumn": 0.7}`. For a model of
                attributes, also such as `blond_hair+not_young`.
            strength: How much of the change to make: 0 returns the input, and above 1, up to 2, exaggerates.
            native: Run on the input's own pixels, instead of at the scale that the model was trained at.
        """
        if not isinstance(picture, np.ndarray | jax.Array):
            return next(self.translations(read_picture(picture), [to], [strength], native=native))
        pixels = np.asarray(picture)
        if pixels.dtype != np.uint8 or pixels.ndim not in (3, 4) or pixels.shape[-1] not in (3, 4) or not pixels.size:
            raise UserError(
                f"translate takes uint8 arrays (H, W, 3) or (N, H, W, 3), or with alpha, not {pixels.dtype} "
                f"{pixels.shape}. For floats in [-1, 1], use apply."
            )
        each = map(Image.fromarray, pixels.reshape(-1, *pixels.shape[-3:]))
        done = [np.asarray(next(self.translations(one, [to], [strength], native=native))) for one in each]
        return np.stack(done).reshape(pixels.shape)

    def translations(
        self, picture: Image.Image, targets: Sequence[Target], strengths: Sequence[float], *, native: bool = False
    ) -> Iterator[Image.Image]:
        """An RGB or RGBA picture in each target, at each strength in turn. The network runs once for a target."""
        check_strengths(strengths)
        seen, design = over_white(picture), self.generator.design
        before = np.asarray(seen if native else resize(seen, working_size(seen.size, self.scale, design)))
        for target in targets:
            _, label = self.labels.parse(target)
            with _one_large_pass if before.size > _LARGE else contextlib.nullcontext():
                after = self._natively(before, label) if native else self._as_it_is(before, label)
            yield from carry_over(picture, before, after, strengths)

    def _natively(self, pixels: np.ndarray, label: np.ndarray) -> np.ndarray:
        (height, width, _), design = pixels.shape, self.generator.design
        full_width, full_height = canvas_size((width, height), design)
        canvas = np.pad(pixels, ((0, full_height - height), (0, full_width - width), (0, 0)), "edge")
        extent = np.array([side + -side % design.multiple for side in (height, width)], np.int32)
        return self._as_it_is(canvas, label, None if canvas.shape == pixels.shape else extent)[:height, :width]

    def _as_it_is(self, pixels: np.ndarray, label: np.ndarray, extent: np.ndarray | None = None) -> np.ndarray:
        return np.asarray(_run(self.generator, self.params, pixels, label, extent))


def check_strengths(strengths: Sequence[float]) -> None:
    for strength in strengths:
        if not 0 <= strength <= MAX_STRENGTH:
            raise UserError(f"A strength must be from 0 to {MAX_STRENGTH}, not {strength:g}.")


@functools.partial(jax.jit, static_argnums=0)
def _run(
    generator: Generator, params: Params, pixels: jax.Array, label: jax.Array, extent: jax.Array | None = None
) -> jax.Array:
    return to_pixels(run(generator, params, to_floats(pixels)[None], label[None], extent)[0])
