"""Confining a change to a region. A mask is uint8 (H, W): 255 where a picture may change, and 0 where it stays."""

from typing import Any

import jax
import numpy as np
from PIL import Image, ImageFilter

from g2gan_jax.errors import UserError
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.images import Picture, eight_bit, over_white, pixels_of, size_of
from g2gan_jax.io.raster import Raster, Size

_BLACK = 12  # JPEG leaves faint ripples beside an edge.
_EDGE = 0.015  # The soft edge's width, as a share of the shorter side.


def read_mask(source: "Picture | np.ndarray | jax.Array") -> np.ndarray:
    """From a picture, or from an array of booleans, of fractions or of uint8."""
    raster = _from_array(np.asarray(source)) if isinstance(source, np.ndarray | jax.Array) else decode(source)
    if raster.values.max() <= 1:  # As segmentation tools save them.
        raster = Raster(eight_bit(255.0 * raster.values.clip(0)), raster.alpha, raster.size)
    pixels = eight_bit(pixels_of(raster))
    grey, alpha = pixels[..., :3].max(-1), raster.alpha
    if alpha is not None:  # What is drawn on a clear layer is white on black, unless it is drawn in black.
        grey = eight_bit(grey * (alpha / np.float32(255)))
        grey = grey if grey.max() > _BLACK else over_white(pixels).max(-1)
    return np.where(grey > _BLACK, grey, 0)


def _from_array(array: Any) -> Raster:
    if array.ndim not in (2, 3) or not array.size or np.atleast_3d(array).shape[-1] > 4 or not np.isfinite(array).all():
        raise UserError(f"A mask must be a picture, or an array (H, W) of finite values, not {array.shape}.")
    return Raster.from_array(array.astype(np.uint8) if array.dtype == bool else array)


def shares(mask: np.ndarray, size: Size) -> np.ndarray:
    """(H, W, 1): how much of the change each pixel of a picture of that size takes. The edge fades inside the mask."""
    (width, height), (own_width, own_height) = size, size_of(mask)
    if abs(own_width * height - own_height * width) > max(width, height, own_width, own_height):
        raise UserError(
            f"The mask is {own_width}x{own_height} and the picture is {width}x{height}. They must have the same shape"
        )
    fitted = Image.fromarray(mask).resize(size, Image.Resampling.NEAREST)
    inside = fitted.point(lambda level: 255 * (level > 0)).filter(ImageFilter.BoxBlur(max(1, _EDGE * min(size))))
    return ((np.asarray(inside, np.float32) * (2 / 255) - 1).clip(0, 1) * np.asarray(fitted, np.float32) / 255)[
        ..., None
    ]


def confined(result: np.ndarray, picture: np.ndarray, share: np.ndarray) -> np.ndarray:
    mixed = picture + share * (result.astype(np.float32) - picture)
    return eight_bit(mixed) if result.dtype == np.uint8 else mixed
