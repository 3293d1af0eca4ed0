"""A trained translator."""

import dataclasses
import functools
import io
import itertools
import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, overload

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from PIL import Image

from g2gan_jax.domains import Domains, Target
from g2gan_jax.errors import UserError
from g2gan_jax.inference.detail import is_repainted
from g2gan_jax.inference.masks import read_mask
from g2gan_jax.inference.options import DEFAULTS, Options, Style
from g2gan_jax.inference.passes import batch_size, one_pass
from g2gan_jax.inference.sizes import texture_scale, working_size
from g2gan_jax.inference.source_levels import source_levels
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.images import Picture, eight_bit, over_white, pixels_of, resize, size_of, with_alpha
from g2gan_jax.io.levels import Levels
from g2gan_jax.io.raster import Raster
from g2gan_jax.io.storage import PathLike
from g2gan_jax.model.generators.base import Generator
from g2gan_jax.model.styles import STYLE_SIZE, condition, seeded, style_of_pixels
from g2gan_jax.model.weights import FROZEN, STYLES, Params, run

_REFERENCE_SIDE = 128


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

    @property
    def has_styles(self) -> bool:
        return STYLES in self.params.get(FROZEN, {})

    @property
    def _is_deep(self) -> bool:
        return any(each.deep for each in self.levels)

    def apply(self, params: Params, images: ArrayLike, labels: ArrayLike, style: ArrayLike | None = None) -> jax.Array:
        """The pure form, for `jit`, `vmap` and `grad`.

        Args:
            params: `model.params`, or weights of that shape.
            images: Floats (N, H, W, 3) in [-1, 1], of any size.
            labels: Integer indices (N,) into `domains`, or float vectors (N, m). An index out of range gives NaN.
            style: From `style_of` or `random_style`: one for all the images, or one for each. Zeros are as None.
        """
        images, labels, count = jnp.asarray(images), jnp.asarray(labels), len(self.domains)
        if images.ndim != 4 or images.shape[-1] != 3 or not jnp.issubdtype(images.dtype, jnp.floating):
            raise UserError(f"images must be floats (N, H, W, 3) in [-1, 1], not {images.dtype} {images.shape}.")
        if labels.ndim == 1 and jnp.issubdtype(labels.dtype, jnp.integer):
            labels = jnp.eye(count).at[labels].get(mode="fill", fill_value=jnp.nan, wrap_negative_indices=False)
        if labels.shape != (images.shape[0], count):
            raise UserError(f"labels must be {len(images)} integers, or as many vectors of {count} floats.")
        labels = self._conditioned(labels.astype(jnp.float32), style)
        with self.generator.compute.precision():
            return run(self.generator, params, images.astype(jnp.float32), labels).clip(-1, 1)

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
        seed: int | None = None,
        reference: Any = None,
        style: ArrayLike | None = None,
        mask: Any = None,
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
            scale: That copy's shorter side. Unset: the trained one, or a finer one where a large picture is repainted.
            source: The domain in whose range a deep picture is read. Unset: the one that its values fit.
            seed: Picks one of the target's styles. With no seed, reference or style, the model chooses for the picture.
            reference: A picture whose look the result takes.
            style: From `style_of` or `random_style`, or a blend of those.
            mask: A picture or an array of the same shape, which is white or true where the picture may change.
        """
        options = Options(
            native, scale, (self.steered(seed, reference, style),), None if mask is None else read_mask(mask)
        )
        return self._translate(picture, to, strength, source, options)

    def _translate(self, picture: Any, to: Target, strength: float, source: str | None, options: Options) -> Any:
        def from_arrays(arrays: np.ndarray) -> Iterator[np.ndarray]:
            pictures = (self.pixels(Raster.from_array(each), [to], source, "") for each in arrays)
            for pixels, drawn in self._drawn_in_batches(pictures, to, options):
                result = next(self.translations(pixels, [to], [strength], options, drawn))
                deep = arrays.dtype != np.uint8
                yield (
                    with_alpha(self.levels_of(to).from_pixels(result[..., :3]), result[..., 3:])
                    if deep
                    else eight_bit(result)
                )

        options.check([strength])
        if isinstance(picture, list | tuple):
            return [self._translate(each, to, strength, source, options) for each in picture]
        if isinstance(picture, np.ndarray | jax.Array):
            array = self._checked(np.asarray(picture))
            return np.stack([*from_arrays(array)]) if array.ndim == 4 else next(from_arrays(array[None]))
        path = picture if isinstance(picture, str | os.PathLike) else ""
        pixels = self.pixels(_read(picture), [to], source, path)
        return Image.fromarray(eight_bit(next(self.translations(pixels, [to], [strength], options))))

    def _drawn_in_batches(
        self, pictures: Iterator[np.ndarray], target: Target, options: Options
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pictures of one size, each with what `translations` takes as `drawn`."""
        first, side = next(pictures), options.scale or self.scale
        size = size_of(first) if options.native else working_size(size_of(first), side, self.generator)
        count = min(batch_size(size), batch_size(size_of(first)))  # The originals are held too.
        for some in itertools.batched(itertools.chain([first], pictures), count):
            copies = np.stack([each if options.native else self.copy(each, side) for each in map(over_white, some)])
            drawn = self.draw(copies, target, options.styles[0], native=options.native, room=count)
            yield from zip(some, drawn, strict=True)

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

    def style_of(self, reference: "Picture | np.ndarray | jax.Array") -> np.ndarray:
        """A picture's look, as a vector. A weighted mean of several is a blend of them."""
        self._bank()
        is_array = isinstance(reference, np.ndarray | jax.Array)
        raster = Raster.from_array(self._checked(np.asarray(reference), batch=False)) if is_array else _read(reference)
        pixels = over_white(
            self.pixels(raster, [], None, reference if isinstance(reference, str | os.PathLike) else "")
        )
        return np.asarray(style_of_pixels(resize(pixels, (_REFERENCE_SIDE, _REFERENCE_SIDE))))

    def random_style(self, to: Target, seed: int) -> np.ndarray:
        """The style that a seed gives in that target."""
        if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**63:
            raise UserError(f"A seed must be a whole number from 0 up, not {seed!r}.")
        return seeded(self._bank(), self.labels.parse(to)[1], int(seed))

    def translations(
        self,
        pixels: np.ndarray,
        targets: Sequence[Target],
        strengths: Sequence[float],
        options: Options = DEFAULTS,
        drawn: np.ndarray | None = None,
    ) -> Iterator[np.ndarray]:
        """A picture's pixels in each target, in each style, at each strength. A strength needs no pass of its own.

        With one target and style, `drawn` may give the pass at the options' scale, or else at the model's.
        """
        options.check(strengths)
        seen, finish = over_white(pixels), options.finisher(size_of(pixels), strengths)
        copy = functools.cache(lambda side: seen if options.native else self.copy(seen, side))
        for target in targets:
            side, unstyled = options.scale or self.scale, drawn if options.styles[0] is None else None
            if not (options.native or options.scale):
                side, unstyled = self.choose_scale(seen, target, copy, unstyled)
            for style in options.styles:
                reusable = unstyled if style is None else drawn if side == (options.scale or self.scale) else None
                after = self.draw(copy(side), target, style, native=options.native) if reusable is None else reusable
                yield from finish(pixels, copy(side), after, self.levels_of(target).deep)

    def copy(self, pixels: np.ndarray, side: int) -> np.ndarray:
        """RGB pixels as the network is shown them at that scale."""
        return resize(pixels, working_size(size_of(pixels), side, self.generator))

    def choose_scale(
        self, pixels: np.ndarray, target: Target, copy: Callable[[int], np.ndarray], after: np.ndarray | None = None
    ) -> tuple[int, np.ndarray | None]:
        """The scale for these RGB pixels, and their translation at it, if that was needed to tell, or is given."""
        finer = texture_scale(size_of(pixels), self.scale, self.generator)
        if finer == self.scale:
            return finer, after
        after = self.draw(copy(self.scale), target) if after is None else after
        return (finer, None) if is_repainted(copy(self.scale), after) else (self.scale, after)

    def draw(
        self, pixels: np.ndarray, target: Target, style: Style = None, *, native: bool = False, room: int = 1
    ) -> np.ndarray:
        """One pass of the network over RGB pixels, or over a batch of up to `room` pictures."""
        vector = self.random_style(target, style) if isinstance(style, int) else style
        label = self._conditioned(self.labels.parse(target)[1][None], vector)
        batch = pixels.reshape(-1, *pixels.shape[-3:])
        drawn = one_pass(self.generator, self.params, batch, label, room=room, native=native, deep=self._is_deep)
        return drawn.reshape(pixels.shape)

    def steered(self, seed: int | None = None, reference: Any = None, style: ArrayLike | None = None) -> Style:
        """Whichever of the three ways to name a style is given."""
        if sum(each is not None for each in (seed, reference, style)) > 1:
            raise UserError("Give only one of a seed, a reference and a style.")
        if seed is not None:
            self.random_style(self.domains[0], seed)
            return int(seed)
        if style is None:
            return None if reference is None else self.style_of(reference)
        if np.shape(style) != (STYLE_SIZE,) or not np.isfinite(np.asarray(style)).all():
            raise UserError(f"A style must be {STYLE_SIZE} numbers, as style_of and random_style give them.")
        return np.asarray(style, np.float32)

    def _bank(self) -> Params:
        if not self.has_styles:
            raise UserError(
                "This model has no styles: it gives one result for each picture, and takes no seed or reference. "
                "To teach it some, train with --init=MODEL --config.loss.style=2."
            )
        return self.params[FROZEN][STYLES]

    def _conditioned(self, labels: Any, style: Any) -> Any:
        if style is None and not self.has_styles:
            return labels
        bank, shape = self._bank(), (labels.shape[0], STYLE_SIZE)
        if style is not None and np.shape(style) not in (shape, shape[1:]):
            raise UserError(f"style must be {STYLE_SIZE} floats, or {len(labels)} such vectors.")
        return condition(bank, labels, style)

    def _checked(self, array: np.ndarray, *, batch: bool = True) -> np.ndarray:
        ranks = (3, 4) if batch else (3,)
        colours = array.ndim in ranks and array.shape[-1] in (3, 4)
        grey = array.ndim == 2 or (array.ndim in ranks and array.shape[-1] == 1)
        deep = array.dtype != np.uint8 and array.dtype.kind in "uif" and self._is_deep
        if not array.size or not ((colours or grey) and (deep or array.dtype == np.uint8)):
            raise UserError(
                f"translate takes uint8 arrays (H, W, 3) or (N, H, W, 3), or with alpha, not {array.dtype} "
                f"{array.shape}. For floats in [-1, 1], use apply."
            )
        return array


def _read(picture: Any) -> Raster:
    if not isinstance(picture, str | os.PathLike | Image.Image | io.IOBase):
        raise UserError(f"A picture is a path, a PIL image or an array, not {type(picture).__name__}.")
    return decode(picture)  # type: ignore[arg-type]
