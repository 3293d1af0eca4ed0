"""Any photo: its detail, its transparency, its own pixels, and blends."""

import errno
import math

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import g2gan_jax
from g2gan_jax import UserError
from g2gan_jax.domains import Domains
from g2gan_jax.inference import passes
from g2gan_jax.inference.detail import carry_over
from g2gan_jax.inference.sizes import canvas_size, working_size
from g2gan_jax.model.generators.base import Design
from g2gan_jax.ops.compute import ComputeOptions
from tests.helpers.networks import RESNET, SIZES, THREE, scratch
from tests.helpers.pictures import picture, write_tree

UNET = Design.for_size(256, "unet", 32, 1).build(ComputeOptions(tuned=False))


@pytest.fixture(scope="module")
def model(finished_run):
    return g2gan_jax.load(finished_run)


def speckled(seed, side):
    return np.random.default_rng(seed).integers(60, 200, (side, side, 3), np.uint8)


def test_detail_stays_where_the_model_kept_the_pattern_and_goes_where_it_drew_another():
    before = speckled(0, 24)
    detail = np.where(np.indices((96, 96)).sum(0) % 2, 20, -20)[..., None]
    photo = np.uint8(np.asarray(Image.fromarray(before).resize((96, 96))) + detail)
    after = np.concatenate([before[:8], before[8:16] + 10, speckled(1, 24)[16:]])
    result = np.asarray(*carry_over(photo, before, after, [1])).astype(int)
    np.testing.assert_array_equal(result[:12], photo[:12])
    assert np.abs(result[44:50] - photo[44:50] - 10).max() <= 1
    assert abs((result[80:] * np.sign(detail[80:])).mean()) < 4


@given(st.integers(0, 1000), st.integers(1, 40), st.lists(st.floats(0, 2), min_size=1, max_size=3), st.booleans())
def test_at_one_size_a_strength_is_a_share_of_the_change(seed, side, strengths, alpha):
    before, after = speckled(seed, side), speckled(seed + 1, side)
    results = carry_over(np.dstack([before, before[..., 0]]) if alpha else before, before, after, strengths)
    for strength, result in zip(strengths, results, strict=True):
        expected = (before + strength * (after.astype(float) - before)).clip(0, 255)
        np.testing.assert_allclose(result[..., :3], expected, atol=0.501)


def test_no_strength_returns_the_photo_and_too_much_is_refused(model):
    photo = speckled(0, 70)
    np.testing.assert_array_equal(model.translate(photo, "cat", strength=0), photo)
    for strength in (-0.1, 2.1, math.nan):
        with pytest.raises(UserError, match="from 0 to 2"):
            model.translate(photo, "cat", strength=strength)


def test_transparency_is_carried_over(g2gan, finished_run, model, tmp_path):
    cutout, alpha = picture(0, (32, 32)), Image.linear_gradient("L").resize((32, 32))
    cutout.putalpha(alpha)
    cutout.save(tmp_path / "in.png")
    assert model.translate(cutout, "cat", strength=0).tobytes() == cutout.tobytes()
    for suffix in ("png", "webp", "jpg"):
        assert not g2gan(
            "translate", finished_run, tmp_path / "in.png", "--to=cat", f"--output={tmp_path}", f"--format={suffix}"
        )[0]
        with Image.open(tmp_path / f"cat/in.{suffix}") as result:
            if suffix == "jpg":
                assert np.asarray(result)[0].min() > 235  # Over white.
            else:
                np.testing.assert_array_equal(result.getchannel("A"), alpha)


@pytest.mark.parametrize("architecture", [RESNET | {"convolutions": "tuned"}, {}], ids=["resnet", "unet"])
def test_native_sizes_share_a_compilation_and_the_padding_changes_nothing(architecture):
    _, networks, (generators, _) = scratch(image_size=32, **SIZES | architecture)
    model = g2gan_jax.Model(networks.translator, jax.tree.map(lambda x: 0.3 * x, generators["translator"]), THREE, 32)
    compiled = passes._run._cache_size()
    results = [model.translate(picture(0, size), "b", native=True) for size in ((37, 50), (64, 33), (41, 63))]
    assert passes._run._cache_size() == compiled + 1
    alone = jax.jit(model.apply)(model.params, np.float32(picture(0, (37, 50)))[None] / 127.5 - 1, np.array([1]))[0]
    np.testing.assert_allclose(results[0], (alone + 1) * 127.5, atol=0.55)


@given(st.integers(1, 4096), st.integers(1, 4096))
def test_the_networks_sizes_fit_the_picture(width, height):
    canvas, working = canvas_size((width, height), UNET), working_size((width, height), 256, UNET)
    assert all(
        n <= side < max(33, 1.5 * n + 32) and side % 32 == 0 for n, side in zip((width, height), canvas, strict=True)
    )
    assert min(working) == 256
    assert max(width / height, height / width) > 8 or 0.87 < working[0] / working[1] * height / width < 1.15


def test_a_thin_strip_is_not_blown_up():
    assert working_size((600, 2), 256, UNET) == (2048, 256)


def test_a_full_disk_stops_a_folder_at_once(g2gan, finished_run, tmp_path, monkeypatch):
    tried = []

    def full(*_):
        tried.append(1)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("g2gan_jax.io.outputs.whole_file", full)
    inputs = write_tree(tmp_path / "in", [f"{i}.png" for i in range(30)])
    status, output = g2gan("translate", finished_run, inputs, "--to=cat", f"--output={tmp_path / 'out'}")
    assert (status, output.count("No space"), len(tried) < 10) == (1, 1, True)


def test_any_folder_needs_few_sizes():
    sizes = np.random.default_rng(0).integers(1000, 3000, (5000, 2)).tolist()
    assert len({working_size(size, 256, UNET) for size in sizes}) <= 17


def test_a_mix_is_that_label_vector(model):
    pixels = np.asarray(picture(0, (16, 16)))
    pure = jax.jit(model.apply)(model.params, pixels[None] / 127.5 - 1, np.array([[0.25, 0.75]]))[0]
    for mix in ({"cat": 0.25, "dog": 0.75}, "cat:.25+dog"):
        np.testing.assert_allclose(model.translate(pixels, mix), (pure + 1) * 127.5, atol=0.51)


@pytest.mark.parametrize(
    "mix", ["a:2", "a:0.5", "a:0.9+b:0.9", "a:0.7+b:0.7+c", "a+a", "a:-0.5", "a:x", {}, {"a": math.nan}]
)
def test_a_wrong_mix_is_refused(mix):
    with pytest.raises(UserError):
        THREE.parse(mix)


def test_a_name_that_looks_like_a_mix_is_still_a_name():
    domains = Domains(("c++", "16:9", "c"))
    assert [domains.parse(text)[1].tolist() for text in ("C++", "16:9", "16:9+c")] == [
        [1, 0, 0],
        [0, 1, 0],
        [0, 0.5, 0.5],
    ]


def test_blends_get_their_own_folders_and_a_sheet(g2gan, finished_run, tmp_path):
    inputs = write_tree(tmp_path / "in", ["1.png", "2.png", "3.png"])
    command = ["translate", finished_run, inputs, "--to=cat", "--to=cat+dog", f"--output={tmp_path / 'out'}"]
    assert g2gan(*command, "--strength=0.5", "--strength=1", f"--sheet={tmp_path / 'sheet.png'}")[0] == 0
    assert {path.name for path in (tmp_path / "out").glob("*/")} == {"cat@0.5", "cat@1", "cat+Dog@0.5", "cat+Dog@1"}
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert (sheet.width // 256, sheet.height // 256) == (5, 3)
    assert "would be overwritten" in g2gan(*command, f"--sheet={inputs / '2.png'}")[1]


@pytest.mark.parametrize(
    ("share", "side", "options", "expected"),
    [
        (0.6, 800, {}, [128, 512]),
        (0.6, 400, {}, [128, 256]),
        (0.6, 256, {}, [128]),
        (0.4, 800, {}, [128]),
        (0.6, 800, {"scale": 128}, [128]),
    ],
)
def test_only_a_style_on_a_large_picture_is_drawn_finer(monkeypatch, share, side, options, expected):
    sides = []

    def brighten(_generator, _params, pixels, _label, **_):
        sides.append(height := pixels.shape[1])
        return pixels + 50.0 * (np.arange(height) < share * height)[:, None, None]

    monkeypatch.setattr("g2gan_jax.inference.model.one_pass", brighten)
    model = g2gan_jax.Model(Design.for_size(128, "guided", 2, 0).build(ComputeOptions(tuned=False)), {}, THREE, 128)
    result = model.translate(np.full((side, side, 3), 100, "u1"), "b", **options)
    assert (sides, result[0, 0, 0], result[-1, 0, 0]) == (expected, 150, 100)


def test_a_scale_is_the_shorter_side_that_the_network_works_at(g2gan, finished_run, model, tmp_path):
    photo = picture(0, (64, 64))
    np.testing.assert_array_equal(model.translate(photo, "cat", scale=64), model.translate(photo, "cat", native=True))
    np.testing.assert_array_equal(model.translate(photo, "cat", scale=16), model.translate(photo, "cat"))
    photo.save(tmp_path / "a.png")
    command = ["translate", finished_run, tmp_path / "a.png", "--to=cat", f"--output={tmp_path}"]
    assert [g2gan(*command, *flags)[0] for flags in (["--scale=64"], ["--scale=5"], ["--scale=64", "--native"])] == [
        0,
        1,
        1,
    ]
    np.testing.assert_array_equal(
        g2gan_jax.read_image(tmp_path / "cat/a.png"), model.translate(photo, "cat", native=True)
    )
