"""TIFF files that hold more than Pillow reads: deep values, separate channels, or stacks."""

import logging
import math
from typing import IO, NamedTuple

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from g2gan_jax.io.raster import check_size

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_AXES = {"S": "bands", "C": "channels", "Z": "slices", "T": "frames"}
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # What it logs of a damaged file, it also raises.


class Tiff(NamedTuple):
    """(H, W, C) as it is stored, its EXIF orientation, and its colour profile."""

    array: np.ndarray
    orientation: int
    profile: bytes | None


def read_tiff(file: IO[bytes]) -> Tiff | None:
    """None for an ordinary picture, which is left to Pillow. A stack of any other kind than 3 channels is refused."""
    with tifffile.TiffFile(file) as tiff:
        if not tiff.series:
            raise ValueError("it is cut short, or holds no picture")
        series, *others = tiff.series
        page, lengths = series.keyframe, dict(zip(series.axes, series.shape, strict=True))
        if pages := sum(2 * other.size > series.size for other in others):  # Smaller ones are previews.
            raise ValueError(f"it has {pages + 1} pages. Save each as a file of its own")
        check_size(page.imagewidth, page.imagelength)
        stacked = {axis: length for axis, length in lengths.items() if axis not in "YX" and length > 1}
        has_alpha = tuple(page.extrasamples) in ((EXTRASAMPLE.UNASSALPHA,), (EXTRASAMPLE.ASSOCALPHA,))
        eight_bit = series.dtype in (np.uint8, np.bool_)
        if page.photometric in _GREY:
            ordinary = eight_bit and stacked == ({"S": 2} if has_alpha else {})
        else:
            ordinary = set(stacked) <= {"S"} and (eight_bit or page.photometric != PHOTOMETRIC.RGB)
        if ordinary and len(page.extrasamples) < 2:
            return None
        colours = math.prod(stacked.values()) - has_alpha
        if stacked and not (set(stacked) in ({"S"}, {"C"}) and colours in (1, 3)):
            held = " and ".join(f"{length} {_AXES.get(axis, 'pages')}" for axis, length in stacked.items())
            raise ValueError(f"it has {held}, and a picture is one plane of grey or three of colour. Save those alone")
        if series.dtype.kind not in "uif":
            raise ValueError(f"its values are of type {series.dtype}")

        array = np.moveaxis(series.asarray(), [series.axes.index(axis) for axis in "YX"], (0, 1))
        array = array.reshape(*array.shape[:2], -1)
        if page.photometric == PHOTOMETRIC.MINISWHITE and array.dtype.kind == "u":
            array[..., :colours] = 2**page.bitspersample - 1 - array[..., :colours]
        if has_alpha and not eight_bit and array.dtype.kind == "u":
            opacity = array[..., -1:] / np.float32(np.iinfo(array.dtype).max)
            if 0 < opacity.max() < 1 / 2:
                raise ValueError(
                    f"it has {colours + 1} bands, and the last is too faint for alpha. Save the others alone"
                )
            if page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA:
                array[..., :-1] = np.minimum(array[..., :-1], array[..., -1:]) / np.maximum(opacity, 1e-9)
        return Tiff(array, page.tags.valueof("Orientation", 1), page.iccprofile)
