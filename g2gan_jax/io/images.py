"""The one image reader, for training and translation: any ordinary file -> the RGB picture that a viewer shows."""

import contextlib
import functools
import io
import os
from collections.abc import Iterator
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from g2gan_jax.errors import UserError
from g2gan_jax.io.storage import PathLike

MAX_PIXELS = 150_000_000
_FORMATS = {
    "JPEG": ".jpg .jpeg .jpe .jfif .mpo",
    "PNG": ".png .apng",
    "WEBP": ".webp",
    "HEIF": ".heic .heif .hif",
    "AVIF": ".avif",
    "TIFF": ".tif .tiff",
    "BMP": ".bmp",
    "GIF": ".gif",
    "JPEG2000": ".jp2 .j2k",
    "PPM": ".ppm .pgm .pbm .pnm",
    "PSD": ".psd",
    "TGA": ".tga",
}
SUFFIXES = (*" ".join(_FORMATS.values()).split(), ".raw")
_AR_PLANES = (3, 576, 768)  # The AR face database's .raw files have no header.
# By EXIF orientation. Pillow's exif_transpose also writes the metadata out again, and fails if any tag is mistyped.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Source = PathLike | IO[bytes]


class UnreadableImageError(UserError):
    """A file that gives no picture."""

    def __init__(self, source: Source, reason: str) -> None:
        super().__init__(f"Cannot read {source}: {reason}.")
        self.reason = reason


def read_image(source: Source | Image.Image) -> np.ndarray:
    """The picture as a uint8 (H, W, 3) array: upright, in sRGB, with transparency over white."""
    return np.array(over_white(read_picture(source)))


def read_picture(source: Source | Image.Image) -> Image.Image:
    """The picture upright and in sRGB: as RGBA if it has transparency, and otherwise as RGB."""
    return _as_shown(source) if isinstance(source, Image.Image) else _decode(source)[0]


def open_image(source: Source, *, at_least: int | None = None) -> tuple[Image.Image, tuple[int, int]]:
    """The RGB picture and its full upright size. With `at_least`, a JPEG may come smaller, down to that side."""
    picture, size = _decode(source, at_least)
    return over_white(picture), size


def over_white(picture: Image.Image) -> Image.Image:
    if picture.mode == "RGB":
        return picture
    return Image.composite(picture.convert("RGB"), Image.new("RGB", picture.size, "white"), picture.getchannel("A"))


def _decode(source: Source, at_least: int | None = None) -> tuple[Image.Image, tuple[int, int]]:
    with _naming_failures(source), _open(source) as image:
        size = image.size
        if size[0] * size[1] > MAX_PIXELS:
            raise Image.DecompressionBombError
        if at_least:
            image.draft(None, (at_least, at_least))
        shown = _as_shown(image)
    return shown, size if (shown.width > shown.height) == (size[0] > size[1]) else (size[1], size[0])


def _as_shown(image: Image.Image) -> Image.Image:
    """A copy of a Pillow image, with its orientation, depth and colour profile applied."""
    bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
    image.load()  # Some formats turn themselves upright here.
    turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    image = image.copy() if turn is None else image.transpose(turn)
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _eight_bit_grey(image, bits)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image.info = {}
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    transform = _to_srgb(profile, image.mode) if profile else None
    image = transform.apply(image) if transform else image.convert("RGB")
    if alpha:
        image.putalpha(alpha)
    image.info = {}
    return image


def resize(
    image: Image.Image, size: tuple[int, int], box: tuple[float, float, float, float] | None = None
) -> Image.Image:
    """The resampling that training and translation share: bicubic, with antialiasing."""
    return image.resize(size, Image.Resampling.BICUBIC, box)


def _open(source: Source) -> Image.Image:
    _register_plugins()
    if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".raw"):
        if os.path.getsize(source) != np.prod(_AR_PLANES):
            raise UnidentifiedImageError
        return Image.fromarray(np.fromfile(source, np.uint8).reshape(_AR_PLANES).transpose(1, 2, 0))
    return Image.open(source, formats=tuple(_FORMATS))


@functools.cache
def _register_plugins() -> None:
    pillow_heif.register_heif_opener()


@contextlib.contextmanager
def _naming_failures(source: Source) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # No fault of the file's.
        raise
    except Image.DecompressionBombError:
        raise UnreadableImageError(source, f"it is past the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise UnreadableImageError(source, "it is empty, or not an image in a supported format") from None
    except Exception as error:  # Decoders report damaged files with many kinds of exception.
        reason = getattr(error, "strerror", None) or str(error).rstrip(". \n") or type(error).__name__
        raise UnreadableImageError(source, reason) from error


def _eight_bit_grey(image: Image.Image, bits: int) -> Image.Image:
    """Pillow's own conversion clips deep grey instead of scaling it."""
    values = np.asarray(image)
    if bits == 32 and image.mode == "I":
        values = values.view(np.uint32)
    white = 1 if image.mode == "F" else 2**bits - 1
    grey = Image.fromarray(
        np.nan_to_num(values.astype(np.float32) * (255 / white)).clip(0, 255).round().astype(np.uint8)
    )
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


@functools.lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or does not fit the pixels, which viewers ignore too."""
    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except ImageCms.PyCMSError:
        return None
