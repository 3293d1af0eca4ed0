"""A trained translator."""

import contextlib
import dataclasses
import functools
import io
import numbers
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, overload

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from PIL import Image

from g2gan_jax.domains import Domains, Target
from g2gan_jax.errors import UserError
from g2gan_jax.inference.detail import carry_over, is_style
from g2gan_jax.inference.sizes import canvas_size, style_scale, working_size
from g2gan_jax.inference.source_levels import source_levels
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.images import eight_bit, over_white, pixels_of, resize, size_of, with_alpha
from g2gan_jax.io.levels import Levels
from g2gan_jax.io.raster import Raster
from g2gan_jax.io.storage import PathLike
from g2gan_jax.model.generators.base import Generator
from g2gan_jax.model.weights import Params, run
from g2gan_jax.ops.pixels import to_floats, to_pixels

MAX_STRENGTH, _SCALES = 2, range(16, 4097)
_LARGE, _one_large_pass = 3 * 512 * 512, threading.Lock()  # Over so many values, a pass may take gigabytes.

Picture = PathLike | Image.Image


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """The translator G^t with its weights.

    Attributes:
        params: The weights, for `apply`.
        labels: What the entries of a label vector mean.
        scale: The shorter side, in pixels, of the pictures that it was trained on.
        levels: The type, channels and range of each domain's pictures. If it is empty, all are 8-bit RGB.
    """

    generator: Generator = dataclasses.field(repr=False)
    params: Params = dataclasses.field(repr=False)
    labels: Domains
    scale: int
    levels: tuple[Levels, ...] = ()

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
        with self.generator.compute.precision():
            return run(self.generator, params, images.astype(jnp.float32), labels.astype(jnp.float32)).clip(-1, 1)

    @overload
    def translate(self, picture: Picture, to: Target, **options: Any) -> Image.Image: ...
    @overload
    def translate(self, picture: np.ndarray | jax.Array, to: Target, **options: Any) -> np.ndarray: ...
    @overload
    def translate(self, picture: list[Any] | tuple[Any, ...], to: Target, **options: Any) -> list[Any]: ...
    def translate(  # type: ignore[misc]
        self,
        picture: Any,
        to: Target,
        *,
        strength: float = 1,
        native: bool = False,
        scale: int | None = None,
        source: str | None = None,
    ) -> Any:
        """Translates into the domain `to`, and returns the input's own size and transparency.

        Args:
            picture: A path or a PIL image, which gives an 8-bit PIL image; a uint8 HWC or NHWC array, which gives such
                an array; or a list of any of those. If the model has deep domains, an array may have any type, and
                be (H, W) too. It then gives the target's range, type and channels.
            to: A domain's name in any letter case, or a mix such as `{"spring": 0.3, "autumn": 0.7}`. For a model of
                attributes, also such as `blond_hair+not_young`.
            strength: How much of the change to make: 0 returns the input, and above 1, up to 2, exaggerates.
            native: Run on the input's own pixels, instead of on a smaller copy.
            scale: That copy's shorter side. Unset: the trained one, or a finer one for a style on a large picture.
            source: The domain in whose range a deep picture is read. Unset: the one that its values fit.
        """

        def result(raster: Raster, path: PathLike = "") -> np.ndarray:
            return next(
                self.translations(self.pixels(raster, [to], source, path), [to], [strength], native=native, scale=scale)
            )

        def from_array(array: np.ndarray) -> np.ndarray:
            pixels = result(Raster.from_array(array))
            if array.dtype == np.uint8:
                return eight_bit(pixels)
            return with_alpha(self.levels_of(to).from_pixels(pixels[..., :3]), pixels[..., 3:])

        if isinstance(picture, list | tuple):
            return [
                self.translate(each, to, strength=strength, native=native, scale=scale, source=source)
                for each in picture
            ]
        if isinstance(picture, np.ndarray | jax.Array):
            array = self._checked(np.asarray(picture))
            return np.stack([*map(from_array, array)]) if array.ndim == 4 else from_array(array)
        if isinstance(picture, str | os.PathLike):
            return Image.fromarray(eight_bit(result(decode(picture), picture)))
        if isinstance(picture, Image.Image | io.IOBase):
            return Image.fromarray(eight_bit(result(decode(picture))))  # type: ignore[arg-type]
        raise UserError(
            f"translate takes a path, a PIL image, an array or a list of them, not {type(picture).__name__}."
        )

    def levels_of(self, target: Target) -> Levels:
        """A mix has those of its greatest part."""
        index = self.labels.parse(target)[1].argmax()
        return self.levels[index] if self.levels else Levels()

    def pixels(self, raster: Raster, targets: Sequence[Target], source: str | None, path: PathLike) -> np.ndarray:
        """A picture as the network sees it. A deep one is read in the range of its domain: see `source_levels`."""
        levels = None if source is None else self.levels_of(source)
        if raster.deep and source is None:
            names, by_name = (
                [self.labels.parse(t)[0] for t in targets],
                dict(zip(self.domains, self.levels, strict=False)),
            )
            levels = source_levels(Levels.measure(raster.values), by_name, names, Path(path).parent.parts[-2:])
        return pixels_of(raster, levels)

    def translations(
        self,
        pixels: np.ndarray,
        targets: Sequence[Target],
        strengths: Sequence[float],
        *,
        native: bool = False,
        scale: int | None = None,
    ) -> Iterator[np.ndarray]:
        """A picture's pixels in each target, at each strength in turn. A strength needs no pass of its own."""
        check_options(strengths, native, scale)
        seen = over_white(pixels)
        copy = functools.cache(lambda side: resize(seen, working_size(size_of(seen), side, self.generator)))
        finer = self.scale if native or scale else style_scale(size_of(seen), self.scale, self.generator)

        def translated(before: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            with _one_large_pass if before.size > _LARGE else contextlib.nullcontext():
                return before, self._natively(before, label) if native else self._as_it_is(before, label)

        for target in targets:
            _, label = self.labels.parse(target)
            before, after = translated(seen if native else copy(scale or self.scale), label)
            if finer > self.scale and is_style(before, after):
                before, after = translated(copy(finer), label)
            if self.levels_of(target).deep or pixels.dtype != np.uint8:
                yield from carry_over(pixels.astype(np.float32, copy=False), before, after, strengths)
            else:
                yield from carry_over(pixels, before, eight_bit(after), strengths)

    def _checked(self, array: np.ndarray) -> np.ndarray:
        colours = array.ndim in (3, 4) and array.shape[-1] in (3, 4)
        grey = array.ndim == 2 or (array.ndim in (3, 4) and array.shape[-1] == 1)
        deep = array.dtype != np.uint8 and array.dtype.kind in "uif" and any(each.deep for each in self.levels)
        if not array.size or not ((colours or grey) and (deep or array.dtype == np.uint8)):
            raise UserError(
                f"translate takes uint8 arrays (H, W, 3) or (N, H, W, 3), or with alpha, not {array.dtype} "
                f"{array.shape}. For floats in [-1, 1], use apply."
            )
        return array

    def _natively(self, pixels: np.ndarray, label: np.ndarray) -> np.ndarray:
        (height, width, _), multiple = pixels.shape, self.generator.design.multiple
        full_width, full_height = canvas_size((width, height), self.generator)
        canvas = np.pad(pixels, ((0, full_height - height), (0, full_width - width), (0, 0)), "edge")
        extent = np.array([side + -side % multiple for side in (height, width)], np.int32)
        return self._as_it_is(canvas, label, None if canvas.shape == pixels.shape else extent)[:height, :width]

    def _as_it_is(self, pixels: np.ndarray, label: np.ndarray, extent: np.ndarray | None = None) -> np.ndarray:
        return np.asarray(_run(self.generator, self.params, pixels, label, extent))


def check_options(strengths: Sequence[float], native: bool, scale: int | None) -> None:
    if scale is not None and (native or not isinstance(scale, numbers.Integral) or scale not in _SCALES):
        raise UserError(f"A scale must be a whole number from {_SCALES[0]} to {_SCALES[-1]}, and not come with native.")
    for strength in strengths:
        if not isinstance(strength, numbers.Real | jax.Array) or not 0 <= strength <= MAX_STRENGTH:
            raise UserError(f"A strength must be a number from 0 to {MAX_STRENGTH}, not {strength!r}.")


@functools.partial(jax.jit, static_argnums=0)
def _run(
    generator: Generator, params: Params, pixels: jax.Array, label: jax.Array, extent: jax.Array | None = None
) -> jax.Array:
    with generator.compute.precision():
        return to_pixels(run(generator, params, to_floats(pixels)[None], label[None], extent)[0])
