"""Seeds, references and masks."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import g2gan_jax
from g2gan_jax import UserError
from g2gan_jax.inference.passes import _run, one_pass
from g2gan_jax.model import styles
from tests.helpers.networks import noise
from tests.helpers.pictures import picture

PHOTO = np.asarray(picture(0, (64, 48)))


def test_a_seed_gives_its_own_result_every_time_and_none_a_fixed_one(styled):
    results = [styled.translate(PHOTO, "winter", seed=seed).tobytes() for seed in (None, 0, 1, 2, None, 1)]
    assert len(set(results)) == 4
    assert (results[4], results[5]) == (results[0], results[2])


def test_a_seed_and_a_reference_stand_for_their_styles(styled, tmp_path):
    picture(5).save(reference := tmp_path / "reference.png")
    for named, style in (
        ({"seed": 7}, styled.random_style("winter", 7)),
        ({"reference": reference}, styled.style_of(picture(5))),
        ({"reference": np.asarray(picture(5))}, styled.style_of(reference)),
    ):
        expected = styled.translate(PHOTO, "winter", style=style)
        np.testing.assert_array_equal(styled.translate(PHOTO, "winter", **named), expected)


def test_apply_takes_one_style_or_one_for_each_picture_and_has_a_gradient_in_it(styled):
    images, labels, apply = noise(2, 16, 16, 3), np.array([3, 3]), jax.jit(styled.apply)
    a, b = (styled.random_style("winter", seed) for seed in (0, 1))
    each = apply(styled.params, images, labels, np.stack([a, 0 * b]))
    np.testing.assert_allclose(each[0], apply(styled.params, images, labels, a)[0], atol=1e-5)
    np.testing.assert_allclose(each[1], apply(styled.params, images, labels)[1], atol=1e-5)
    slope = jax.jit(jax.grad(lambda share: apply(styled.params, images, labels, a + share * (b - a)).sum()))(0.5)
    assert 0 < abs(slope) < np.inf


def test_a_style_is_the_root_of_a_palette_whatever_the_layout():
    red, blue = (np.broadcast_to(np.float32(colour), (1, 8, 8, 3)) for colour in ([1, -1, -1], [-1, -1, 1]))
    pure = np.concatenate([styles.style_of(red), styles.style_of(blue)])
    assert pure.argmax(-1).tolist() == [4 * 25, 4]
    for axis in (1, 2):
        np.testing.assert_allclose(
            styles.style_of(np.concatenate([red, blue], axis))[0], np.sqrt((pure**2).mean(0)), atol=0.02
        )


@given(st.integers(0, 2**63 - 1), st.integers(0, 2))
def test_a_seed_draws_only_on_its_targets_styles(seed, target):
    bank = {"styles": np.eye(12, styles.STYLE_SIZE, dtype="f"), "labels": np.eye(3, dtype="f")[np.arange(12) % 3]}
    style = styles.seeded(bank, np.eye(3, dtype="f")[target], seed)
    assert style[target:12:3].sum() == pytest.approx(1)


def test_variations_are_the_seeds_in_turn(g2gan, styled, styled_run, tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "me.png")
    flags = "--to=winter", "--seed=4", "--variations=2", f"--output={tmp_path}/out"
    assert g2gan("translate", styled_run, tmp_path / "me.png", *flags)[0] == 0
    assert sorted(path.name for path in tmp_path.glob("out/winter/*")) == ["me-seed4.png", "me-seed5.png"]
    np.testing.assert_array_equal(
        Image.open(tmp_path / "out/winter/me-seed5.png"), styled.translate(PHOTO, "winter", seed=5)
    )


@pytest.mark.parametrize("kind", ["bool", "fraction", "grey", "zero and one", "jpg", "layer", "half size"])
def test_a_mask_confines_the_change_and_fades_inside_its_edge(styled, tmp_path, kind):
    photo, inside = np.asarray(picture(0, (256, 192))), np.zeros((192, 256), bool)
    inside[64:160, 128:] = True
    grey = Image.fromarray(np.uint8(255 * inside))
    grey.save(tmp_path / "mask.jpg")
    mask = {
        "bool": inside,
        "fraction": np.float32(inside),
        "grey": grey,
        "zero and one": Image.fromarray(np.uint8(inside)),
        "jpg": tmp_path / "mask.jpg",
        "layer": Image.merge("LA", [grey.point(lambda _: 255), grey]),
        "half size": grey.reduce(2),
    }[kind]
    whole, masked = (np.int16(styled.translate(photo, "winter", mask=each)) for each in (None, mask))
    np.testing.assert_array_equal(masked[~inside], photo[~inside])
    np.testing.assert_allclose(masked[70:154, 134:], whole[70:154, 134:], atol=1)
    assert 0 < np.abs(masked - photo)[70:154, 128].sum() < 0.5 * np.abs(whole - photo)[70:154, 128].sum()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--mask=tall.png"], "The mask is 20x40 and the picture is 64x48"),
        (["--mask=notes.png"], "notes.png"),
        (["--reference=notes.png"], "notes.png"),
        (["--reference=absent.png"], "absent.png"),
        (["--reference=tall.png", "--seed=1"], "only one of"),
        (["--seed=-1"], "whole number"),
        (["--variations=0"], "from 1 to"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(g2gan, styled_run, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("me.png")
    picture(1, (20, 40)).save("tall.png")
    (tmp_path / "notes.png").write_text("not a picture")
    status, said = g2gan("translate", styled_run, "me.png", "--to=winter", "--output=out", *flags)
    assert status != 0
    assert message in said
    assert not [*tmp_path.glob("out/*/*")]


def test_a_model_without_styles_says_so(finished_run):
    model = g2gan_jax.load(finished_run)
    assert not model.has_styles
    for named in ({"seed": 1}, {"reference": PHOTO}, {"style": np.ones(styles.STYLE_SIZE)}):
        with pytest.raises(UserError, match="has no styles"):
            model.translate(PHOTO, "cat", **named)


@pytest.mark.parametrize("options", [{}, {"seed": 1}, {"native": True}, {"scale": 32, "strength": 0.5}])
def test_an_array_of_pictures_takes_one_pass_and_equals_each_alone(styled, monkeypatch, options):
    pictures, passes = np.stack([picture(i, (32, 32)) for i in range(3)]), []
    alone = np.stack([styled.translate(each, "winter", **options) for each in map(Image.fromarray, pictures)])
    monkeypatch.setattr("g2gan_jax.inference.model.one_pass", lambda *a, **k: passes.append(a) or one_pass(*a, **k))
    np.testing.assert_allclose(np.int16(styled.translate(pictures, "winter", **options)), alone, atol=1)
    assert len(passes) == 1


def test_a_batch_that_large_originals_keep_short_is_not_padded_further(styled, monkeypatch):
    monkeypatch.setattr("g2gan_jax.inference.passes._MOST_PIXELS", 2 * 128 * 128)
    drawn = []
    monkeypatch.setattr("g2gan_jax.inference.passes._run", lambda *a: drawn.append(a[2].shape[:2]) or _run(*a))
    styled.translate(np.stack([picture(i, (128, 128)) for i in range(4)]), "winter", scale=32)
    assert drawn == [(1, 2), (1, 2)]


@pytest.mark.parametrize("count", [2, 9, 33])
def test_a_batch_of_any_length_is_taken_in_groups_with_no_picture_misplaced(styled, monkeypatch, count):
    monkeypatch.setattr("g2gan_jax.inference.passes._CPU_PIXELS", 5 * 16 * 16)
    pictures = np.stack([picture(i, (16, 16)) for i in range(count)])
    alone = [styled.translate(each, "winter") for each in pictures]
    np.testing.assert_allclose(np.int16(styled.translate(pictures, "winter")), alone, atol=1)
