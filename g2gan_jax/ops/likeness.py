"""Comparing two uint8 squares, pixel by pixel."""

import numpy as np

from g2gan_jax.io.images import resize

_EDGE_SIDE = 64


def pixel_error(a: np.ndarray, b: np.ndarray) -> float:
    """The mean absolute difference, of 255."""
    return float(np.abs(a.astype(np.int16) - b).mean())


def structure(a: np.ndarray, b: np.ndarray) -> float:
    """The correlation of the two pictures' edge strengths: 1 for a copy, even recoloured, and about 0 by chance."""
    return float(edges(a) @ edges(b))


def edges(pixels: np.ndarray) -> np.ndarray:
    """The edge strengths less their mean, as a unit vector. A flat picture's is at right angles to all the others."""
    strengths = np.hypot(*slopes(pixels, min(len(pixels), _EDGE_SIDE)), dtype=np.float64).ravel()
    centred = strengths - strengths.mean() if np.ptp(strengths) > 1e-3 else np.ones_like(strengths)
    return centred / np.linalg.norm(centred)


def slopes(pixels: np.ndarray, side: int) -> np.ndarray:
    """(2, side, side): how fast the colour changes downwards and across, once the picture has that side."""
    return np.linalg.norm(np.gradient(at_size(pixels, side).astype(np.float32), axis=(0, 1)), axis=-1)


def at_size(pixels: np.ndarray, side: int) -> np.ndarray:
    return resize(pixels, (side, side))
