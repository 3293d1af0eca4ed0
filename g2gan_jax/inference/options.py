"""How a picture is translated, apart from its target."""

import dataclasses
import numbers
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np

from g2gan_jax.errors import UserError
from g2gan_jax.inference import masks
from g2gan_jax.inference.detail import carry_over
from g2gan_jax.io.images import eight_bit
from g2gan_jax.io.raster import Size

MAX_STRENGTH, _SCALES = 2, range(16, 4097)

Style = np.ndarray | int | None  # A vector, a seed, or the model's own choice.
Finish = Callable[[np.ndarray, np.ndarray, np.ndarray, bool], Iterator[np.ndarray]]


@dataclasses.dataclass(frozen=True, eq=False)
class Options:
    """As in `Model.translate`. There is one result for each of the `styles`."""

    native: bool = False
    scale: int | None = None
    styles: Sequence[Style] = (None,)
    mask: np.ndarray | None = None

    def check(self, strengths: Sequence[float]) -> None:
        scale = self.scale
        if scale is not None and (self.native or not isinstance(scale, numbers.Integral) or scale not in _SCALES):
            raise UserError(
                f"A scale must be a whole number from {_SCALES[0]} to {_SCALES[-1]}, and not come with native."
            )
        for strength in strengths:
            if not isinstance(strength, numbers.Real | jax.Array) or not 0 <= strength <= MAX_STRENGTH:
                raise UserError(f"A strength must be a number from 0 to {MAX_STRENGTH}, not {strength!r}.")

    def finisher(self, size: Size, strengths: Sequence[float]) -> Finish:
        """From a picture of that size, its copy before and after, and whether the target is deep, to its results."""
        share = None if self.mask is None else masks.shares(self.mask, size)

        def finish(pixels: np.ndarray, before: np.ndarray, after: np.ndarray, deep: bool) -> Iterator[np.ndarray]:
            if deep or pixels.dtype != np.uint8:
                pixels = pixels.astype(np.float32, copy=False)
            else:
                after = eight_bit(after)
            as_drawn = [*strengths] == [1] and pixels.dtype == np.uint8 and np.array_equal(pixels, before)
            for result in [after] if as_drawn else carry_over(pixels, before, after, strengths):
                yield result if share is None else masks.confined(result, pixels, share)

        return finish


DEFAULTS = Options()
