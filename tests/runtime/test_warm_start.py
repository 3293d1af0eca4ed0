"""`--init`. A learning rate near zero leaves each run's model as it started."""

import shutil

import jax
import numpy as np
import pytest

import g2gan_jax
from g2gan_jax.domains import Domains
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import Saved
from g2gan_jax.model.networks import Networks
from g2gan_jax.runtime.warm_start import _Labels, _relabelled, warmed
from g2gan_jax.training.state import initial_state
from tests.helpers.networks import noise, scratch
from tests.helpers.pictures import write_tree
from tests.helpers.runs import saved_state


def test_a_run_starts_from_another_with_other_domains_size_and_losses_and_resumes_without_it(
    g2gan, finished_run, tmp_path
):
    first = shutil.copytree(finished_run, tmp_path / "first")
    data = write_tree(tmp_path / "data", [f"{kind}/{i}.png" for kind in ("bird", "cow", "dog") for i in range(3)])
    changes = "image_size=20", "loss.ms_ssim=0", "loss.style=1", "num_steps=4", "learning_rate=1e-12"
    flags = f"--data={data}", f"--workdir={tmp_path}/run", f"--init={first}", *(f"--config.{each}" for each in changes)
    status, said = g2gan("train", *flags)
    assert status == 0, said
    assert "New: bird, cow. Dropped: cat." in said

    old, new, images = g2gan_jax.load(first), g2gan_jax.load(tmp_path / "run"), noise(1, 16, 16, 3)
    assert new.has_styles
    for was, now in (([0, 1], [0, 0, 1]), ([0.5, 0.5], [1, 0, 0])):
        expected = old.apply(old.params, images, np.float32([was]))
        np.testing.assert_allclose(new.apply(new.params, images, np.float32([now])), expected, atol=1e-5)
    before, whole = saved_state(first), saved_state(tmp_path / "run")
    shared = [
        (a, b)
        for a, b in zip(*(jax.tree.leaves(each["discriminator"]) for each in (before, whole)), strict=True)
        if a.shape == b.shape
    ]
    assert shared
    for a, b in shared:
        np.testing.assert_allclose(a, b, atol=1e-6)

    shutil.rmtree(first)
    shutil.rmtree(tmp_path / "run/checkpoints/4")
    assert g2gan("train", *flags)[0] == 0
    jax.tree.map(np.testing.assert_array_equal, saved_state(tmp_path / "run"), whole)


def test_an_exported_unet_keeps_each_domains_result_under_its_name():
    config, networks, (generators, _) = scratch()
    model = Model(networks.translator, generators["translator"], networks.domains, 16)
    grown = Networks.from_config(config, Domains(("C", "new", "a", "other")))
    state, images = warmed(initial_state(config, grown, 1)[0], grown, Saved(model)), noise(2, 16, 16, 3)
    np.testing.assert_allclose(
        jax.jit(grown.translate)(state.generators, images, np.eye(4, dtype="f")[[0, 2]]),
        jax.jit(networks.translate)(generators, images, np.eye(3, dtype="f")[[2, 0]]),
        atol=1e-4,
    )
    jax.tree.map(np.testing.assert_array_equal, state.ema, state.generators["translator"])


def test_both_sides_of_an_attribute_follow_its_name():
    heads = np.float32([9, 1, 3, -1, -3])  # The common head, and then each attribute's on and off.
    assert _relabelled(heads, 2, _Labels(0, "ab"), _Labels(0, "bca")).tolist() == [9, 3, 2, 1, -3, -2, -1]


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--config=scratch", "has architecture resnet"), ("--config.translator.width=6", "has width 2")],
)
def test_another_architecture_is_refused(g2gan, finished_run, pets, tmp_path, flag, message):
    status, said = g2gan("train", f"--data={pets}", f"--workdir={tmp_path}/run", f"--init={finished_run}", flag)
    assert status != 0
    assert message in said


def test_a_refused_resume_suggests_it(g2gan, unfinished_run):
    status, said = g2gan("train", f"--workdir={unfinished_run}", "--config.loss.cycle=3")
    assert status != 0
    assert f"--init={unfinished_run}" in said
