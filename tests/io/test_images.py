import io
import struct
import zlib

import numpy as np
import pillow_heif
import png
import pytest
from PIL import ExifTags, Image, ImageCms

from g2gan_jax import UserError, read_image
from g2gan_jax.io.decoding import decode
from tests.helpers.pictures import picture

UPRIGHT = np.array(picture(0, (48, 32)))
RAMP = np.linspace(0, 1, 256)[None].repeat(2, 0)
pillow_heif.register_heif_opener()


def saved(image, path, **options):
    image.save(path, **options)
    return path


def distance(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.float64(a) - b).mean()


def test_pngsuite_equals_pypng(shared_data):
    paths = sorted((shared_data / "formats/pngsuite").glob("*.png"))
    assert len(paths) > 150
    for path in paths:
        reader = png.Reader(bytes=path.read_bytes())
        reader.preamble()
        reader.sbit = None  # Viewers show the stored samples.
        width, height, rows, info = reader.asRGBA()
        rgba = np.array([list(row) for row in rows]).reshape(height, width, 4) / (2 ** info["bitdepth"] - 1)
        over_white = rgba[..., :3] * rgba[..., 3:] + 1 - rgba[..., 3:]
        np.testing.assert_allclose(read_image(path), 255 * over_white, atol=1.5, err_msg=path.name)


@pytest.mark.parametrize("kind", ["Landscape", "Portrait"])
def test_real_exif_examples_are_upright(shared_data, kind):
    pictures = [read_image(shared_data / f"formats/exif-orientation/{kind}_{n}.jpg") for n in range(9)]
    assert all(distance(each[::8, ::8], pictures[1][::8, ::8]) < 5 for each in pictures)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic", "avif"])
@pytest.mark.parametrize(
    ("orientation", "stored"), [(6, np.rot90(UPRIGHT)), (2, UPRIGHT[:, ::-1])], ids=["turned", "mirrored"]
)
def test_a_photo_is_turned_upright_once(tmp_path, suffix, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = saved(Image.fromarray(stored), tmp_path / f"photo.{suffix}", exif=exif.tobytes())
    assert distance(read_image(path), UPRIGHT) < 5
    assert decode(path, at_least=4).size == (48, 32)
    with Image.open(path) as image:
        np.testing.assert_array_equal(read_image(image), read_image(path))


@pytest.mark.parametrize("suffix", ["bmp", "gif", "jp2", "ppm", "tga", "mpo", "jfif"])
def test_other_formats(tmp_path, suffix):
    assert distance(read_image(saved(Image.fromarray(UPRIGHT), tmp_path / f"a.{suffix}")), UPRIGHT) < 5


def test_a_mistyped_tag_does_not_stop_the_turn(tmp_path):
    tags = struct.pack("<HHII", 0x112, 3, 1, 6) + struct.pack("<HHI4s", 0x11A, 2, 3, b"72")  # A resolution as text.
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    path = saved(Image.fromarray(np.rot90(UPRIGHT)), tmp_path / "photo.jpg", exif=exif)
    assert distance(read_image(path), UPRIGHT) < 5


def test_the_contents_decide_the_format_not_the_suffix(tmp_path):
    assert distance(read_image(saved(Image.fromarray(UPRIGHT), tmp_path / "a.jpg", format="PNG")), UPRIGHT) == 0


@pytest.mark.parametrize(
    ("suffix", "dtype", "white"),
    [("png", "<u2", 65535), ("tif", "<u2", 65535), ("tif", ">u2", 65535), ("pgm", "<u2", 65535), ("jp2", "<u2", 65535),
     ("heic", "<u2", 65535), ("tif", "<f4", 1)],
)  # fmt: skip
def test_a_deep_ramp_reads_as_a_ramp(tmp_path, suffix, dtype, white):
    path = saved(Image.fromarray((RAMP * white).astype(dtype)), tmp_path / f"ramp.{suffix}")
    assert distance(read_image(path), np.dstack([RAMP * 255] * 3)) < 1.5


def test_a_dark_deep_picture_stays_dark(tmp_path):
    assert read_image(saved(Image.fromarray((RAMP * 255).astype(np.uint16)), tmp_path / "dark.png")).max() == 16


@pytest.mark.parametrize(
    ("mode", "suffix"), [("CMYK", "jpg"), ("CMYK", "tif"), ("YCbCr", "tif"), ("LAB", "tif"), ("P", "png")]
)
def test_colour_modes(tmp_path, mode, suffix):
    image = Image.fromarray(UPRIGHT).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert distance(read_image(saved(image, tmp_path / f"a.{suffix}")), UPRIGHT) < 5


@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", "png"), ("LA", "png"), ("RGBA", "tif"), ("RGBA", "webp")])
def test_transparency_lies_over_white(tmp_path, mode, suffix):
    black = Image.fromarray(np.uint8([[[0, 0, 0, 0], [0, 0, 0, 128], [0, 0, 0, 255]]])).convert(mode)
    assert read_image(saved(black, tmp_path / f"a.{suffix}", lossless=True))[0, :, 1].tolist() == [255, 127, 0]


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    for profile, expected in ((red_is_blue, UPRIGHT[..., ::-1]), (srgb, UPRIGHT), (b"damaged", UPRIGHT)):
        path = saved(Image.fromarray(UPRIGHT), tmp_path / "a.png", icc_profile=profile)
        assert distance(read_image(path), expected) < 1


def test_the_ar_databases_raw_files(tmp_path):
    pixels = np.array(picture(0, (768, 576)))
    (tmp_path / "m-001-1.RAW").write_bytes(pixels.transpose(2, 0, 1).tobytes())
    np.testing.assert_array_equal(read_image(tmp_path / "m-001-1.RAW"), pixels)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "heic", "avif"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.8])
def test_a_file_cut_short_is_named(tmp_path, suffix, kept):
    path = saved(picture(0, (200, 200)), tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(UserError, match=rf"Cannot read .*cut\.{suffix}: \w"):
        read_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_500, 100_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(side):
    file = io.BytesIO()
    picture(0).save(file, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + file.getvalue()[24:29]
    file.seek(12)
    file.write(header + struct.pack(">I", zlib.crc32(header)))
    with pytest.raises(UserError, match="limit of 150 megapixels"):
        read_image(file)
