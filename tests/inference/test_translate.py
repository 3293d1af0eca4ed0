import json
import os
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import g2gan_jax
from g2gan_jax import UserError
from g2gan_jax.domains import folder_name
from g2gan_jax.inference.files import output_names
from g2gan_jax.ops.compute import ComputeOptions
from tests.helpers.pictures import picture, snapshot, write_tree


@pytest.fixture(scope="module")
def model(finished_run):
    return g2gan_jax.load(finished_run)


def outputs(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.glob("*/**/*") if path.is_file())


def test_paths_images_and_arrays_give_the_same_picture(model, tmp_path):
    assert model.domains == ("cat", "Dog")
    image = picture(0, (30, 21))
    image.save(tmp_path / "me.png")
    batch = model.translate(np.stack([picture(1, (30, 21)), image]), to="dog")
    assert (batch.shape, batch.dtype) == ((2, 21, 30, 3), np.uint8)
    for given_as in (tmp_path / "me.png", str(tmp_path / "me.png"), image, np.array(image)):
        result = model.translate(given_as, to="Dog")
        assert isinstance(result, np.ndarray if isinstance(given_as, np.ndarray) else Image.Image)
        np.testing.assert_array_equal(result, batch[1])
    assert (model.translate(np.array(image), to="cat") != batch[1]).any()


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("size", [(37, 22), (600, 9), (1, 1), (3, 5)])
def test_the_output_has_the_inputs_size(model, size, native):
    assert model.translate(picture(0, size), "cat", native=native).size == size


def test_translate_works_at_the_trained_scale_unless_native(model):
    large = picture(0, (64, 64))
    small = large.resize((16, 16), Image.Resampling.BICUBIC)
    reduced = model.translate(large, "cat").resize((16, 16), Image.Resampling.BICUBIC)
    errors = [np.abs(np.int16(reduced) - each).mean() for each in (model.translate(small, "cat"), small)]
    assert errors[0] < 0.2 * errors[1]
    pure = jax.jit(model.apply)(model.params, np.float32(large)[None] / 127.5 - 1, np.array([0]))[0]
    np.testing.assert_allclose(model.translate(large, "cat", native=True), (pure + 1) * 127.5, atol=0.51)
    with pytest.raises(UserError, match="4,194,304 pixels"):
        model.translate(np.zeros((2049, 2048, 3), np.uint8), "cat", native=True)


@pytest.mark.parametrize("tuned", [False, True])
def test_apply_is_pure(model, tuned):
    stock = jax.jit(model.apply)
    model = g2gan_jax.Model(
        model.generator.design.build(ComputeOptions(tuned)), model.params, model.labels, model.scale
    )
    images, indices = np.random.default_rng(0).uniform(-1, 1, (2, 48, 48, 3)).astype("f"), np.array([1, 0])
    expected = stock(model.params, images, indices)
    np.testing.assert_allclose(jax.jit(model.apply)(model.params, images, np.eye(2)[indices]), expected, atol=1e-5)
    each = jax.jit(jax.vmap(model.apply, (None, 0, 0)))(model.params, images[:, None], indices[:, None])
    np.testing.assert_allclose(each[:, 0], expected, atol=1e-5)
    gradients = jax.jit(jax.grad(lambda *a: model.apply(*a).std(), (0, 1, 2)))(model.params, images, np.eye(2))
    assert all(np.isfinite(leaf).all() and leaf.any() for leaf in jax.tree.leaves(gradients))
    assert np.isnan(stock(model.params, images, np.array([2, -1]))).all()


def test_wrong_arrays_are_refused(model):
    floats = np.zeros((1, 16, 16, 3), np.float32)
    with pytest.raises(UserError, match="uint8"):
        model.translate(floats, "cat")
    with pytest.raises(UserError, match="floats"):
        model.apply(model.params, floats.astype(np.uint8), np.array([0]))
    with pytest.raises(UserError, match="vectors of 2"):
        model.apply(model.params, floats, np.zeros((1, 3)))


def test_a_folder_is_mirrored_and_bad_files_are_named(g2gan, finished_run, model, tmp_path):
    inputs = write_tree(tmp_path / "in", ["a.JPG", "deep/er/b c.png", "deep/v1.2.png", ".hidden/c.png"])
    (inputs / "broken.jpg").write_bytes(b"no picture")
    status, output = g2gan("translate", finished_run, inputs, "--to=all", f"--output={tmp_path / 'out'}")
    assert (status, "broken.jpg" in output) == (1, True)
    names = ["a.png", "deep/er/b c.png", "deep/v1.2.png"]
    assert outputs(tmp_path / "out") == [f"{domain}/{name}" for domain in ("Dog", "cat") for name in names]
    np.testing.assert_array_equal(
        g2gan_jax.read_image(tmp_path / "out/Dog/a.png"), model.translate(inputs / "a.JPG", "Dog")
    )


@pytest.mark.parametrize(("suffix", "kind"), [("jpg", "JPEG"), ("webp", "WEBP")])
def test_other_formats(g2gan, finished_run, tmp_path, suffix, kind):
    write_tree(tmp_path, ["me.png"])
    assert (
        g2gan("translate", finished_run, tmp_path / "me.png", "--to=DOG", f"--output={tmp_path}", f"--format={suffix}")[
            0
        ]
        == 0
    )
    with Image.open(tmp_path / f"Dog/me.{suffix}") as image:
        assert image.format == kind


@pytest.mark.parametrize(
    ("files", "inputs", "expected"),
    [
        (["x/1.jpg", "y/2.jpg"], ["x", "y/2.jpg", "x/1.jpg"], ["1", "2"]),
        (["x/1.jpg", "y/1.jpg", "y/2.jpg"], ["x", "y"], ["x/1", "y/1", "y/2"]),
        (["x/1.jpg", "x/1.png", "x/1.png.png"], ["x"], ["1.jpg", "1.png-2", "1.png"]),
        (["x/A.png", "x/a.png"], ["x"], ["A.png", "a.png-2"]),
    ],
)
def test_two_inputs_never_land_on_one_output(tmp_path, files, inputs, expected):
    write_tree(tmp_path, files)
    assert [*map(str, output_names([tmp_path / name for name in inputs]).values())] == expected


def test_no_input_is_overwritten(g2gan, finished_run, tmp_path):
    write_tree(tmp_path, ["cat/1.png"])
    (tmp_path / "link").symlink_to(tmp_path)
    before = snapshot(tmp_path / "cat")
    status, output = g2gan("translate", finished_run, tmp_path / "cat", "--to=all", f"--output={tmp_path / 'link'}")
    assert (status, "would be overwritten" in output, snapshot(tmp_path / "cat")) == (1, True, before)


@given(st.text("./%2EF\0a", min_size=1, max_size=5), st.text("./%2EF\0a", min_size=1, max_size=5))
def test_a_domains_name_stays_one_folder_of_its_own(name, other):
    assert Path(os.path.normpath(f"/out/{folder_name(name)}")).parent == Path("/out")
    assert (folder_name(name) == folder_name(other)) == (name == other)


def test_mistakes_get_a_message(g2gan, finished_run, pets, tmp_path):
    def message(model, inputs=pets, to="cat"):
        status, output = g2gan("translate", model, inputs, f"--to={to}", f"--output={tmp_path / 'out'}")
        assert (status, (tmp_path / "out").exists()) == (1, False)
        return output

    assert "It has: cat, Dog" in message(finished_run, to="bird")
    assert "no file or folder" in message(finished_run, tmp_path / "absent")
    assert "not a run folder" in message(pets)

    damaged = shutil.copytree(finished_run, tmp_path / "damaged")
    for step in (2, 4):
        shutil.rmtree(damaged / f"checkpoints/{step}/model")
    assert "Cannot read the model" in message(damaged)
    shutil.rmtree(damaged / "checkpoints")
    assert "no checkpoint yet" in message(damaged)
    (damaged / "config.json").write_text(json.dumps({"format_version": 99}))
    assert "later release" in message(damaged)
