"""Finding copies of pictures: in other formats, sizes and colours, mirrored, or with their edges trimmed.

A picture's sketch is a tiny grey version of it and its mean colour, and then the same of its centre square. They are
compared by the correlation of their cosine coefficients, weighted so that fine pattern counts as much as coarse.
"""

import functools

import numpy as np

from g2gan_jax.io.images import eight_bit, resample

_SIDE, _COSINES = 20, 12
SKETCH_BYTES = 2 * (_SIDE**2 + 3)
_TRIMS = ((0, 0), (0, 0.025), (0, 0.05), (0.025, 0), (0.05, 0))  # Shares of the side, off each edge of either picture.
_SURE, _SAME_COLOUR = 0.975, 16  # So alike, with mean colours so near, a picture is a copy whatever else is like it.
# A less alike one must stand out: from the n-th nearest, since faces or emoji all share a frame, and from chance.
_ALIKE, _NTH, _NEARER, _CHANCE = 0.82, 8, 2.5, 1e-7
_BLOCK = 2**24  # Comparisons that are held at once.


def sketch(pixels: np.ndarray) -> bytes:
    def of_middle(across: int, down: int) -> bytes:
        box = (width - across) / 2, (height - down) / 2, (width + across) / 2, (height + down) / 2
        small = resample(eight_bit(pixels), (_SIDE, _SIDE), box)
        return eight_bit(np.concatenate([small.mean(-1).ravel(), small.mean((0, 1))])).tobytes()

    (height, width, _), side = pixels.shape, min(pixels.shape[:2])
    whole = of_middle(width, height)
    return whole + (whole if width == height else of_middle(side, side))


def find_copies(sketches: np.ndarray, originals: np.ndarray) -> dict[int, int]:
    """For each row of `sketches` that copies one of `originals`, that row. Both are uint8 (N, SKETCH_BYTES)."""
    if not len(sketches) or not len(originals):
        return {}
    wholes, squares = zip(*(np.split(each, 2, 1) for each in (sketches, originals)), strict=True)
    return ({} if all(map(np.array_equal, wholes, squares)) else _find(*squares)) | _find(*wholes)


def _find(sketches: np.ndarray, originals: np.ndarray) -> dict[int, int]:
    known = {trim: _patterns(originals, trim) for trim in {trim for _, trim in _TRIMS}}
    copies, step = {}, max(1, _BLOCK // len(originals))
    for start in range(0, len(sketches), step):
        block = sketches[start : start + step]
        alike = functools.reduce(np.maximum, (_correlations(_patterns(block, a), known[b]) for a, b in _TRIMS))
        for row in np.flatnonzero(alike.max(1) > _ALIKE).tolist():
            if (original := _original(block[row], originals, alike[row])) is not None:
                copies[start + row] = original
    return copies


def _original(one: np.ndarray, originals: np.ndarray, alike: np.ndarray) -> int | None:
    sure = np.flatnonzero(alike > _SURE)
    sure = sure[np.abs(originals[sure, -3:].astype(int) - one[-3:]).max(1) <= _SAME_COLOUR]
    if len(sure):
        return int(sure[alike[sure].argmax()])
    best, usual = min(1, alike.max()), np.partition(alike, -_NTH)[-_NTH] if len(alike) >= _NTH else 0
    freedom = 1 / np.square(np.square(_patterns(one[None], 0))).sum()  # How many coefficients really count.
    stands_out = _NEARER * (1 - best) < (1 - usual) ** 2 and usual < _SURE and (1 - best**2) ** (freedom / 2) < _CHANCE
    return int(alike.argmax()) if stands_out else None


def _correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The greater of that with `a` and that with its mirror image, whose odd cosines change their sign."""
    even, odd = (a[parity] @ b[parity].T for parity in (0, 1))
    even += np.abs(odd, out=odd)
    return even


def _patterns(sketches: np.ndarray, trim: float) -> np.ndarray:
    """(2, N, coefficients): the even and the odd cosines across. Together they have length 1, or 0 if it is flat."""
    grey = sketches[:, :-3].reshape(-1, _SIDE, _SIDE).astype(np.float32)
    basis, order = _cosines(trim), np.arange(_COSINES, dtype=np.float32)
    weighted = basis @ (grey - grey.mean((1, 2), keepdims=True)) @ basis.T * np.hypot(order[:, None], order)
    weighted /= np.sqrt(np.square(weighted).sum((1, 2), keepdims=True) + 1)
    return np.stack([weighted[..., parity::2].reshape(len(grey), -1) for parity in (0, 1)])


@functools.cache
def _cosines(trim: float) -> np.ndarray:
    """(cosines, side): the first cosines over what is left of a row once it is trimmed."""
    resampled = resample(np.eye(_SIDE, dtype=np.float32), (_SIDE, _SIDE), (0, trim * _SIDE, _SIDE, (1 - trim) * _SIDE))
    cosines = np.cos(np.pi * np.arange(_COSINES)[:, None] * (np.arange(_SIDE) + 0.5) / _SIDE)
    return (cosines / np.linalg.norm(cosines, axis=1, keepdims=True) @ resampled).astype(np.float32)
