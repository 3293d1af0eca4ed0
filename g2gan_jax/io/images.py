"""Pictures as the networks see them: reading, resizing and encoding.

Pixels are arrays (H, W, 3), or (H, W, 4) with alpha, from 0 to 255: uint8, or float32 where they came from deep values.
"""

import io
import os

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from g2gan_jax.errors import UserError
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.levels import Levels
from g2gan_jax.io.raster import Raster, Size, Source

Picture = Source | Image.Image
Box = tuple[float, float, float, float]

# PNG's usual level takes three times as long, for files about a tenth smaller.
_ENCODERS = {"png": ("PNG", {"compress_level": 1}), "jpg": ("JPEG", {"quality": 95}), "webp": ("WEBP", {"quality": 95})}
_SIXTEEN_BITS = Levels("uint16", 3, 0, 65535)


def read_image(source: Source | Image.Image) -> np.ndarray:
    """The picture as a uint8 (H, W, 3) array: upright, in sRGB, with transparency over white."""
    if not isinstance(source, str | os.PathLike | Image.Image | io.IOBase):
        raise UserError(f"read_image takes a path, an open file or a PIL image, not {type(source).__name__}.")
    return np.array(eight_bit(over_white(pixels_of(decode(source)))))


def pixels_of(raster: Raster, levels: Levels | None = None) -> np.ndarray:
    """Deep values are read in their domain's `levels`, if that is a deep one, and otherwise by themselves."""
    pixels = raster.values
    if raster.deep:
        pixels = (levels if levels and levels.deep else Levels.measure(pixels).widened()).to_pixels(pixels)
    pixels = pixels.repeat(3, -1) if pixels.shape[-1] == 1 else pixels
    return pixels if raster.alpha is None else np.dstack([pixels, raster.alpha])


def over_white(pixels: np.ndarray) -> np.ndarray:
    if pixels.shape[-1] == 3:
        return pixels
    if pixels.dtype != np.uint8:
        return 255 - (255 - pixels[..., :3]) * (pixels[..., 3:] / 255)
    image = Image.fromarray(pixels)
    return np.asarray(Image.composite(image.convert("RGB"), Image.new("RGB", image.size, "white"), image))


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else pixels.round().astype(np.uint8)


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


def resize(pixels: np.ndarray, size: Size, box: Box | None = None) -> np.ndarray:
    """The resampling that training and translation share: bicubic, with antialiasing. It takes RGB pixels."""
    if pixels.dtype == np.uint8:
        return resample(pixels, size, box)
    return np.dstack([resample(pixels[..., colour], size, box) for colour in range(3)]).clip(0, 255)


def resample(array: np.ndarray, size: Size, box: Box | None = None) -> np.ndarray:
    """`resize` for anything that Pillow holds, such as one plane of any floats."""
    image = Image.fromarray(array)
    if box is None and size[0] > image.width and size[1] < image.height:  # Pillow would enlarge the width first.
        image = image.resize((image.width, size[1]), Image.Resampling.BICUBIC)
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC, box))


def encode(pixels: np.ndarray, suffix: str, levels: Levels) -> bytes:
    """A file's contents. TIFF has the values that `levels` describes, and a PNG of deep pixels has 16 bits."""
    file, colours, alpha = io.BytesIO(), pixels[..., :3], pixels[..., 3:]
    if suffix == "tiff":
        photometric = "minisblack" if levels.channels == 1 else "rgb"
        extras = ["unassalpha"] if alpha.size else None
        tifffile.imwrite(
            file, with_alpha(levels.from_pixels(colours), alpha), photometric=photometric, extrasamples=extras
        )
    elif suffix == "png" and pixels.dtype != np.uint8:
        file.write(imagecodecs.png_encode(with_alpha(_SIXTEEN_BITS.from_pixels(colours), alpha), level=1))
    else:
        kind, options = _ENCODERS[suffix]
        Image.fromarray(eight_bit(over_white(pixels) if kind == "JPEG" else pixels)).save(file, kind, **options)
    return file.getvalue()


def with_alpha(values: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Values of any type, joined by the alpha (H, W, 1) of pixels, unless that is empty."""
    if not alpha.size:
        return values
    opaque = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    return np.dstack([values, Levels(values.dtype.name, 1, 0, opaque).from_pixels(alpha)])
