"""What a decoder returns, and the limits that every decoder keeps."""

import dataclasses
from typing import IO

import numpy as np

from g2gan_jax.errors import UserError
from g2gan_jax.io.storage import PathLike

MAX_PIXELS, MAX_SIDE = 150_000_000, 500_000
TOO_LARGE = f"it is past the limit of {MAX_PIXELS // 10**6} megapixels, or of {MAX_SIDE:,} pixels a side"

Source = PathLike | IO[bytes]
Size = tuple[int, int]  # Width and height.


class UnreadableImageError(UserError):
    """A file that gives no picture."""

    def __init__(self, source: object, reason: str) -> None:
        super().__init__(f"Cannot read {source}: {reason}.")
        self.reason = reason


@dataclasses.dataclass(frozen=True)
class Raster:
    """A picture's own values, upright and with its colour profile applied.

    Attributes:
        values: (H, W, 1) for grey or (H, W, 3) for RGB. Any type but uint8 is called deep.
        alpha: uint8 (H, W), if it has transparency.
        size: That of the file's picture, of which `values` may be a reduced copy.
    """

    values: np.ndarray
    alpha: np.ndarray | None
    size: Size

    @property
    def deep(self) -> bool:
        return self.values.dtype != np.uint8

    @classmethod
    def from_array(cls, array: np.ndarray) -> "Raster":
        """From (H, W), or (H, W, C) with grey or RGB and then perhaps alpha."""
        array = np.atleast_3d(array.astype(array.dtype.newbyteorder("="), copy=False))
        alpha = None
        if array.shape[-1] in (2, 4):
            array, alpha = array[..., :-1], array[..., -1]
            if alpha.dtype != np.uint8:
                opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
                alpha = np.nan_to_num(alpha * np.float32(255 / opaque)).clip(0, 255).round().astype(np.uint8)
        return cls(array, alpha, (array.shape[1], array.shape[0]))


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise ValueError(TOO_LARGE)
