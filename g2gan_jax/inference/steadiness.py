"""Keeping the frames of a clip steady, for one target."""

import functools
from collections.abc import Callable

import numpy as np

from g2gan_jax.inference.detail import smooth

_NOISE, _MOTION = 3, 9  # In grey levels: up to the first, a change is ignored, and from the second on it is followed.
_SETTLING = 0.1  # The share of its change that a still part of a translation takes at each frame.


class Steady:
    """Wraps a translation of small copies, so that only what moves is drawn anew.

    A network turns a camera's faint noise into other strokes. So still parts of its input are held as they were, and
    still parts of its output change only slowly.
    """

    def __init__(self, translate: Callable[[np.ndarray], np.ndarray]) -> None:
        self._translate = translate
        self._held = self._drawn = self._shown = np.empty(0, np.float32)

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The copy as it is held, and its translation."""
        if pixels.shape != self._held.shape:
            self._held = pixels.astype(np.float32)
            self._drawn = self._shown = self._translate(self._held)
            return self._held, self._shown
        change = pixels - self._held
        largest = functools.reduce(np.maximum, np.dsplit(np.abs(change), 3))  # NumPy is slow to reduce a short axis.
        moving = ((smooth(largest) - _NOISE) / (_MOTION - _NOISE)).clip(0, 1)
        if moving.any():
            self._held = self._held + moving * change
            self._drawn = self._translate(self._held)
        self._shown = self._shown + (4 * smooth(moving)).clip(_SETTLING, 1) * (self._drawn - self._shown)
        return self._held, self._shown
