import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from g2gan_jax.data.copies import SKETCH_BYTES, find_copies, sketch
from g2gan_jax.data.inspection import inspect
from tests.helpers.datasets import listed
from tests.helpers.pictures import picture


def sketches(images):
    return np.frombuffer(b"".join(sketch(np.asarray(each.convert("RGB"))) for each in images), "u1").reshape(
        -1, SKETCH_BYTES
    )


def recompressed(image):
    image.reduce(2).save(file := io.BytesIO(), "JPEG", quality=50)
    return Image.open(file)


EDITS = {
    "recompressed": recompressed,
    "mirrored": ImageOps.mirror,
    "grey": ImageOps.grayscale,
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "trimmed": lambda image: ImageOps.crop(image, 10),
    "framed": lambda image: ImageOps.expand(image.crop((2, 2, 254, 254)), 2, "grey"),
}


@pytest.fixture
def photos(shared_data):
    return [
        Image.open(io.BytesIO(path.read_bytes())).convert("RGB")
        for path in sorted(shared_data.glob("horses/train/*/*"))[::8]
    ]


@pytest.mark.parametrize("edit", EDITS)
def test_edited_copies_of_photos_are_found(photos, edit):
    found = find_copies(sketches(map(EDITS[edit], photos)), sketches(photos))
    assert all(copy == original for copy, original in found.items())
    assert len(found) >= 0.95 * len(photos)


def test_other_pictures_are_no_copies_even_if_they_are_smooth_or_flat(photos):
    assert find_copies(sketches(photos[::2]), sketches(photos[1::2])) == {}
    smooth = sketches([*map(picture, range(400)), *(Image.new("RGB", (20, 20), colour) for colour in ("red", "blue"))])
    assert find_copies(smooth[::2], smooth[1::2]) == {}


@pytest.mark.parametrize("side", [16, 64, 256])
def test_the_same_pixels_in_two_formats_are_found_at_any_size(tmp_path, side):
    for name in ("train/a", "train/b", "test/a"):
        (tmp_path / name).mkdir(parents=True)
    picture(0, (640, 480)).save(tmp_path / "train/a/x.jpg")
    picture(1).save(tmp_path / "train/b/y.jpg")
    with Image.open(tmp_path / "train/a/x.jpg") as image:
        image.save(tmp_path / "test/a/x.png")
    assert inspect(listed(tmp_path), side).repeats == {2: 0}


def test_a_photos_centre_square_and_its_squeezed_copy_are_found(photos):
    wide = [photo.crop((0, 40, 256, 200)) for photo in photos]
    for edit in (lambda photo: ImageOps.fit(photo, (128, 128)), lambda photo: photo.resize((128, 128))):
        assert len(find_copies(sketches(map(edit, wide)), sketches(wide))) >= 0.95 * len(wide)
