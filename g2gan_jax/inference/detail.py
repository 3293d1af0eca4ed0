"""Carrying a translation from the model's scale over to the full picture.

As in the guided filter (He, Sun and Tang, 2010), the small translation is described, place by place, as a share of the
small input plus an offset. Both are enlarged, and applied to the full picture. The share is 1 where the model kept the
pattern, even in another colour, so the original's detail stays. It falls to 0 where the model drew something else.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from g2gan_jax.io.images import resample, size_of

_FLAT = 5.0**2  # A variance, in grey levels. Patterns fainter than this are not compared.
_PLAIN_CHANGE = 10  # In grey levels.


def carry_over(
    picture: np.ndarray, before: np.ndarray, after: np.ndarray, strengths: Iterable[float]
) -> Iterator[np.ndarray]:
    """Changes a picture's pixels as its small copy changed, from `before` to `after`, times each strength."""
    before, after = before.astype(np.float32), after.astype(np.float32)
    is_the_copy = picture.shape == before.shape  # Any share then gives the same result.
    share = np.ones_like(before[..., 0]) if is_the_copy else _kept_share(before, after)
    offsets = after - share[..., None] * before
    for strength in strengths:
        yield _applied(picture, 1 + strength * (share - 1), strength * offsets)


def is_repainted(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether most of a picture changed, and not only an object in it."""
    return bool(np.median(_grey(np.abs(after.astype(np.float32) - before))) > _PLAIN_CHANGE)


def _applied(picture: np.ndarray, gain: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    size, result = size_of(picture), picture.copy()
    gain, rounding = resample(gain, size), 0.5 if picture.dtype == np.uint8 else 0
    for colour in range(3):
        values = gain * picture[..., colour]
        values += resample(offsets[..., colour] + rounding, size)
        result[..., colour] = values.clip(0, 255, out=values)
    return result


def _kept_share(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The local covariance of the two, over the larger of their variances."""

    pictures, means = (before, after), (smooth(before), smooth(after))

    def covariance(i: int, j: int) -> np.ndarray:
        return smooth(_grey(pictures[i] * pictures[j])) - _grey(means[i] * means[j]) + _FLAT

    share = covariance(0, 1) / np.maximum(covariance(0, 0), covariance(1, 1))
    return smooth(share.clip(0, 1))


def _grey(colours: np.ndarray) -> np.ndarray:
    """Their mean. NumPy is slow to reduce a short axis."""
    return (colours[..., 0] + colours[..., 1] + colours[..., 2]) / 3


def smooth(planes: np.ndarray) -> np.ndarray:
    for _ in range(2):
        padded = np.concatenate([planes[:1], planes, planes[-1:]])
        planes = ((padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4).swapaxes(0, 1)
    return planes
