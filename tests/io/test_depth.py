"""Pictures of more than 8 bits, and files that hold more than one picture."""

import io
import struct

import imagecodecs
import numpy as np
import pillow_heif
import png
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from g2gan_jax import UserError, read_image
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.images import encode
from g2gan_jax.io.levels import Levels
from tests.helpers.pictures import picture

RAMP = np.linspace(0, 1, 1200).reshape(30, 40)
COLOURS = np.uint16(np.dstack([RAMP, 1 - RAMP, RAMP**2]) * 65535)


def write_png(path, array):
    with path.open("wb") as file:
        png.Writer(40, 30, greyscale=False, bitdepth=16).write(file, array.reshape(30, -1))


WRITERS = {
    "png": write_png,
    "ppm": lambda path, array: path.write_bytes(b"P6 40 30 65535\n" + array.astype(">u2").tobytes()),
    "jp2": lambda path, array: path.write_bytes(imagecodecs.jpeg2k_encode(array, reversible=True, codecformat="jp2")),
    "tif": lambda path, array: tifffile.imwrite(path, array, photometric="rgb", compression="lzw", byteorder=">"),
    "planes.tif": lambda path, array: tifffile.imwrite(
        path, array.transpose(2, 0, 1), photometric="rgb", planarconfig=2
    ),
    "imagej.tif": lambda path, array: tifffile.imwrite(
        path, array.transpose(2, 0, 1), imagej=True, metadata={"axes": "CYX"}
    ),
    "turned.tif": lambda path, array: tifffile.imwrite(
        path, np.rot90(array), photometric="rgb", extratags=[(274, 3, 1, 6)]
    ),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_sixteen_bit_colours_are_read_whole(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"a.{suffix}", COLOURS)
    np.testing.assert_array_equal(decode(path).values, COLOURS)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("u2", 0, 4095),
        ("i2", -1000, 1000),
        ("i1", -100, 100),
        ("f4", 0, 255),
        ("f2", 0, 1),
        ("f8", 270, 310),
        ("u4", 0, 10**6),
    ],
)
def test_a_ramp_of_any_type_reads_as_a_ramp(tmp_path, dtype, low, high):
    tifffile.imwrite(tmp_path / "a.tif", (low + RAMP * (high - low)).astype(dtype))
    np.testing.assert_allclose(read_image(tmp_path / "a.tif")[..., 1], RAMP * 255, atol=2)


def test_hot_pixels_and_gaps_do_not_set_the_range():
    values = np.float32(100 + 50 * RAMP)[..., None]
    values[3, 3], values[4, 4], values[5] = 60_000, -np.inf, np.nan
    levels = Levels.measure(values)
    assert (levels.low, levels.high) == pytest.approx((100, 150), abs=0.2)
    assert levels.to_pixels(values)[[3, 4, 5], [3, 4, 5], 0].tolist() == [255, 0, 0]


@given(st.sampled_from(["uint16", "int16", "int32"]), st.integers(0, 1000), st.integers(1, 30_000))
def test_values_come_back_from_pixels_exactly(dtype, low, span):
    values, levels = (low + RAMP * span).astype(dtype), Levels(dtype, 1, low, low + span)
    written = encode(levels.to_pixels(values)[..., None].repeat(3, -1), "tiff", levels)
    np.testing.assert_array_equal(tifffile.imread(io.BytesIO(written)), values, strict=True)


def test_a_sixteen_bit_photos_profile_is_applied(tmp_path):
    red_is_blue = (
        imagecodecs.cms_profile("srgb").replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    )
    tifffile.imwrite(tmp_path / "a.tif", COLOURS, photometric="rgb", iccprofile=red_is_blue)
    assert np.abs(decode(tmp_path / "a.tif").values - np.int32(COLOURS[..., ::-1])).mean() < 100


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((8, 8, 13), {"planarconfig": "contig"}, "13 bands"),
        ((8, 8, 4), {"planarconfig": "contig"}, "4 bands"),
        ((3, 8, 8), {"metadata": {"axes": "ZYX"}}, "3 slices"),
        ((2, 8, 8), {"metadata": {"axes": "CYX"}}, "2 channels"),
        ((5, 3, 8, 8), {"metadata": {"axes": "TCYX"}}, "5 frames and 3 channels"),
        ((6, 8, 8), {"metadata": None}, "6 pages"),
    ],
)
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_other_stacks_are_refused_by_name(tmp_path, shape, options, message, dtype):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros(shape, dtype), photometric="minisblack", **options)
    with pytest.raises(UserError, match=message):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "avif", "tif"])
def test_no_frame_is_lost_in_silence(tmp_path, suffix):
    picture(0).save(tmp_path / f"a.{suffix}", save_all=True, append_images=[picture(1), picture(2)])
    with pytest.raises(UserError, match=r"3 (frames|pages)"):
        read_image(tmp_path / f"a.{suffix}")


def test_hdr_is_refused(tmp_path):
    heif = pillow_heif.from_bytes("RGB;16", (40, 30), COLOURS.tobytes())
    heif.save(tmp_path / "a.hif", save_nclx_profile=True, color_primaries=9, transfer_characteristics=16)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(COLOURS >> 6, bitspersample=10, primaries=9, transfer=18))
    (chunks := PngImagePlugin.PngInfo()).add(b"cICP", struct.pack("4B", 9, 16, 0, 1))
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png", pnginfo=chunks)
    for suffix in ("hif", "avif", "png"):
        with pytest.raises(UserError, match="HDR"):
            read_image(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize(("dtype", "fill"), [("f4", -3.4e38), ("f4", -9999), ("i2", -32768), ("u2", 65535)])
def test_a_fill_value_does_not_set_the_range(dtype, fill):
    values = (1000 + 500 * RAMP).astype(dtype)[..., None]
    values[10:20, :20] = fill
    levels = Levels.measure(values)
    assert (levels.low, levels.high, levels.to_pixels(values)[10, 0, 0]) == (1000, 1500, 255 if fill > 0 else 0)
    assert Levels.measure(np.uint16([0, 1, 2, 1000]).repeat(100).reshape(20, 20, 1)).high == 1000


def test_deep_alpha_is_undone_if_premultiplied_and_refused_if_it_is_a_band(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.full((8, 8, 4), 40_000, "u2"), photometric="rgb", extrasamples=["assocalpha"]
    )
    assert read_image(tmp_path / "a.tif").min() == 255
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([COLOURS, COLOURS[..., 0]]) >> 4, photometric="rgb")
    with pytest.raises(UserError, match="4 bands"):
        read_image(tmp_path / "a.tif")
