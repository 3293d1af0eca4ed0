"""The one image decoder, for training and translation: any ordinary file -> its upright values, at their own depth."""

import contextlib
import functools
import io
import os
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

import imagecodecs
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from g2gan_jax.io import tiff
from g2gan_jax.io.raster import TOO_LARGE, Raster, Size, Source, UnreadableImageError, check_size

FORMATS = {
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
SUFFIXES = (*" ".join(FORMATS.values()).split(), ".raw")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # The further frames of other formats are previews or layers.
_AR_PLANES = (3, 576, 768)  # The AR face database's .raw files have no header.
_HEADER_BYTES = 4096
_TRANSFER_CURVE = re.compile(rb"(?:colrnclx..\0|\0\0\0\x04cICP.)(.)", re.DOTALL)  # As AVIF and PNG give it.
_HDR_CURVES = {16: "PQ", 18: "HLG"}  # By their numbers in ITU-T H.273.
# By EXIF orientation. Pillow's exif_transpose also writes the metadata out again, and fails if any tag is mistyped.
_TURNS: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    2: np.fliplr,
    3: lambda array: np.rot90(array, 2),
    4: np.flipud,
    5: lambda array: array.swapaxes(0, 1),
    6: lambda array: np.rot90(array, -1),
    7: lambda array: np.rot90(array, 2).swapaxes(0, 1),
    8: np.rot90,
}


def decode(source: Source | Image.Image, *, at_least: int | None = None) -> Raster:
    """With `at_least`, a JPEG may come smaller, down to that side."""
    with naming_failures(source):
        if isinstance(source, Image.Image):
            return _from_pillow(source, source.size)
        if not isinstance(source, str | os.PathLike):
            return _from_file(source, at_least)
        if os.fspath(source).lower().endswith(".raw"):
            if os.path.getsize(source) != np.prod(_AR_PLANES):
                raise UnidentifiedImageError
            return Raster.from_array(np.fromfile(source, np.uint8).reshape(_AR_PLANES).transpose(1, 2, 0))
        with open(source, "rb") as file:
            return _from_file(file, at_least)


def _from_file(file: IO[bytes], at_least: int | None) -> Raster:
    header = _read(file, _HEADER_BYTES)
    if header.startswith(tiff.SIGNATURES) and (found := tiff.read_tiff(file)):
        return _upright(_deep_in_srgb(found.array, found.profile), found.orientation)
    _register_plugins()
    with Image.open(file, formats=tuple(FORMATS)) as image:
        check_size(*(size := image.size))
        _refuse_what_would_be_lost(image, header)
        if (array := _deep_colours(image, file)) is not None:
            return _upright(_deep_in_srgb(array, image.info.get("icc_profile")), _orientation(image))
        if at_least:
            image.draft(None, (at_least, at_least))
        return _from_pillow(image, size)


def _refuse_what_would_be_lost(image: Image.Image, header: bytes) -> None:
    if image.format in _ANIMATED and (frames := getattr(image, "n_frames", 1)) > 1:
        raise ValueError(f"it is an animation of {frames} frames. Save each as a picture of its own")
    curve = image.info.get("nclx_profile", {}).get("transfer_characteristics")
    if image.format in ("AVIF", "PNG") and (match := _TRANSFER_CURVE.search(header)):
        curve = ord(match[1])
    refuse_hdr(curve)


def refuse_hdr(curve: int | None) -> None:
    if curve in _HDR_CURVES:
        raise ValueError(f"it is an HDR picture, with the {_HDR_CURVES[curve]} curve. Export it in sRGB")


def _deep_colours(image: Any, file: IO[bytes]) -> np.ndarray | None:
    """The values of a colour picture that Pillow would cut to 8 bits."""
    if image.mode not in ("RGB", "RGBA", "LA") or image.format not in ("PNG", "JPEG2000", "PPM"):
        return None
    codec, _, offset, arguments = image.tile[0]
    if codec == "ppm" and (white := arguments[1]) > 255:
        stored = np.frombuffer(_read(file), ">u2", 3 * image.width * image.height, offset)
        return (stored * (65535 / white)).round().astype(np.uint16).reshape(image.height, image.width, 3)
    if codec == "jpeg2k" and (array := imagecodecs.jpeg2k_decode(_read(file))).dtype != np.uint8:
        return array
    return imagecodecs.png_decode(_read(file)) if codec == "zip" and ";16" in arguments else None


def _from_pillow(image: Image.Image, size: Size) -> Raster:
    image.load()  # Some formats turn themselves upright here.
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        array = np.asarray(image)
        if image.mode == "I" and array.min() >= 0 and array.max() < 2**16:  # That is how Pillow holds a 16-bit PGM.
            array = array.astype(np.uint16)
        if "transparency" in image.info:
            array = np.dstack([array, np.where(array == image.info["transparency"], 0, 65535).astype(array.dtype)])
        return _upright(_deep_in_srgb(array, profile), _orientation(image), size)

    grey = image.mode in ("1", "L", "LA")
    colours = image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGBA").convert("L" if grey else "RGB")
    if transform := _to_srgb(profile, colours.mode) if profile else None:
        colours = transform.apply(colours)
    array = np.asarray(colours if colours.mode == (mode := "L" if grey else "RGB") else colours.convert(mode))
    if image.has_transparency_data:
        array = np.dstack([array, np.asarray(image.convert("RGBA").getchannel("A"))])
    return _upright(array, _orientation(image), size)


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _upright(array: np.ndarray, orientation: int, full_size: Size | None = None) -> Raster:
    raster = Raster.from_array(_TURNS[orientation](array) if orientation in _TURNS else array)
    width, height = full_size or raster.size
    kept = (raster.size[0] > raster.size[1]) == (width > height)
    return Raster(raster.values, raster.alpha, (width, height) if kept else (height, width))


def _deep_in_srgb(array: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Applies the profile of a 16-bit colour photo. Other deep values are measurements, and stay as they are."""
    if not profile or array.dtype != np.uint16 or np.atleast_3d(array).shape[-1] < 3:
        return array
    try:
        colours, srgb = np.ascontiguousarray(array[..., :3]), imagecodecs.cms_profile("srgb")
        colours = imagecodecs.cms_transform(colours, profile, srgb, colorspace="rgb", outcolorspace="rgb")
    except imagecodecs.CmsError:
        return array
    return np.dstack([colours, array[..., 3:]])


@functools.lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or does not fit the pixels, which viewers ignore too."""
    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except ImageCms.PyCMSError:
        return None


def _read(file: IO[bytes], count: int = -1) -> bytes:
    """From the file's start, where it is left."""
    file.seek(0)
    contents = file.read(count)
    file.seek(0)
    return contents


@functools.cache
def _register_plugins() -> None:
    pillow_heif.register_heif_opener()


@contextlib.contextmanager
def naming_failures(source: object) -> Iterator[None]:
    try:
        yield
    except (MemoryError, UnreadableImageError):  # No fault of the file's, or named already.
        raise
    except Image.DecompressionBombError:
        raise UnreadableImageError(source, TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImageError(source, "it is empty, or not an image in a supported format") from None
    except Exception as error:  # Decoders report damaged files with many kinds of exception.
        reason = getattr(error, "strerror", None) or str(error).rstrip(". \n") or type(error).__name__
        raise UnreadableImageError(source, reason) from error
