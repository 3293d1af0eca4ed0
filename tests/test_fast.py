"""The parts of the default recipe, and how it sizes itself."""

import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest
import scipy.fft
import torch
from hypothesis import given
from hypothesis import strategies as st
from jax.flatten_util import ravel_pytree
from torch.nn import functional

import g2gan_jax
from benchmarks.torch_fast import FastTrainer, UNet
from g2gan_jax.data.layouts import list_pictures
from g2gan_jax.domains import Domains
from g2gan_jax.model import scaled
from g2gan_jax.model.networks import Networks
from g2gan_jax.training import sizing
from g2gan_jax.training.disturbances import add_noise, shift
from g2gan_jax.training.objectives import Batch, discriminator_loss, generator_loss
from g2gan_jax.training.plan import settle
from g2gan_jax.training.state import initial_state
from g2gan_jax.training.step import picture_keys
from g2gan_jax.training.summaries import Summaries
from g2gan_jax.training.targets import Label, target_label
from tests.conftest import tiny_config, tiny_flags
from tests.pictures import picture, write_tree
from tests.test_processes import saved_state
from tests.test_step import one_step

THREE = Domains(("a", "b", "c"))
SMALL = {"buffer_size": 0, "discriminator.layers": None}
ONE_BLOCK = {f"{net}.{key}": n for net in ("translator", "reconstructor") for key, n in (("width", 4), ("blocks", 1))}


def fast(domains=THREE, **changes):
    config = tiny_config("fast", **SMALL | changes)
    networks = Networks.from_config(config, domains)
    rng = np.random.default_rng(0)
    return config, networks, jax.tree.map(lambda x: rng.normal(0, 0.5, x.shape).astype("f"), networks.shapes())


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def by_name(parts):
    return {name: np.array(value) for part in parts.values() for name, value in part.items()}


def loaded(module, parts):
    module.double().weights.load_state_dict({name: torch.tensor(value) for name, value in by_name(parts).items()})
    return module


@pytest.mark.parametrize("convolutions", ["stock", "tuned"])
def test_the_unet_equals_pytorch(convolutions):
    _, networks, (generators, _) = fast(image_size=32, convolutions=convolutions, **ONE_BLOCK)
    images, labels, peer = noise(2, 32, 48, 3), noise(2, 3), loaded(UNet(3, 32, 4), generators["translator"])
    expected = peer(torch.tensor(images).double().permute(0, 3, 1, 2), torch.tensor(labels).double())
    actual = jax.jit(networks.translate)(generators, images, labels)
    np.testing.assert_allclose(actual, expected.detach().permute(0, 2, 3, 1), atol=1e-4)


def test_a_whole_step_equals_pytorch():
    changes = {"discriminator.shift": 0.0, "own_domain_share": 0.5, "num_steps": 100}
    config, networks, (generators, discriminator) = fast(image_size=64, convolutions="tuned", **ONE_BLOCK | changes)
    state, buffers = initial_state(config, networks, devices=1)
    state = state.replace(generators=generators, discriminator=discriminator)
    peer = FastTrainer(3, 64, width=4, shift=0)
    modules = loaded(peer.translator, generators["translator"]), loaded(peer.discriminators[0], discriminator)
    peer.averaged = [weights.double() for weights in peer.averaged]
    pixels, source = np.stack([picture(i, (64, 64)) for i in range(4)]), np.eye(3, dtype="f")[[0, 1, 2, 0]]
    target = np.array(target_label(THREE, source, picture_keys(config.seed, 0, 0, 4)[0], 0.5).request)
    assert 0 < (source * target).sum() < 4

    state, _, losses = one_step(networks, config)(state, buffers, pixels[None], source[None])
    real = torch.tensor(pixels).double().permute(0, 3, 1, 2) / 127.5 - 1
    expected = peer.step(real, torch.tensor(source).double(), torch.tensor(target).double())
    assert {k: float(v) for k, v in losses.items()} == pytest.approx(
        {k: v.item() for k, v in expected.items()}, rel=1e-3
    )
    # With a beta1 of 0, Adam's first moment is the gradient.
    moments = state.generators_adam.mu["translator"], state.discriminator_adam.mu
    for module, parts, adam in zip(modules, moments, (peer.generators_adam, peer.discriminators_adam), strict=True):
        for name, actual in by_name(parts).items():
            wanted = adam.state[module.weights[name]]["exp_avg"].numpy()
            assert np.linalg.norm(actual - wanted) <= 0.02 * np.linalg.norm(wanted), name


def test_each_whitening_column_is_one_cosine_of_one_colour():
    patches = scaled._whitening().T.reshape(16, 3, 4, 4, 3)
    spectra = scipy.fft.dctn(patches, axes=(2, 3), norm="ortho").reshape(16, 3, 16, 3)
    assert ((np.abs(spectra).max(-1) > 1e-5) == np.eye(16, dtype=bool)[:, None]).all()
    assert np.linalg.matrix_rank(scaled._whitening()) == 48
    np.testing.assert_allclose(patches[0, 0], 0.5 / np.sqrt(48))  # Plain brightness has the least gain.


@pytest.mark.parametrize(("size", "maps"), [(16, [6]), (64, [6]), (100, [10]), (256, [30, 14, 6])])
def test_the_local_discriminator_keeps_small_patches_in_view_at_any_size(size, maps):
    _, networks, (_, params) = fast(image_size=size)
    verdicts = jax.eval_shape(networks.discriminate, params, noise(1, size, size, 3))
    assert [verdict.realness.shape for verdict in verdicts] == [(1, n, n, 3) for n in maps]


def test_the_local_discriminator_cannot_tell_where_a_patch_lies():
    _, networks, (_, params) = fast(image_size=64)
    wide = noise(1, 64, 72, 3)
    left, right = jax.jit(networks.discriminate)(params, np.concatenate([wide[:, :, :64], wide[:, :, 8:]]))[0].realness
    np.testing.assert_allclose(left[:, 1:], right[:, :-1], atol=1e-5)
    assert np.abs(left - right).mean() > 1e-3


@pytest.mark.parametrize("attributes", [False, True])
def test_the_losses_equal_their_definitions(attributes):
    config, networks, (generators, params) = fast(Domains(THREE.names, attributes), **{"discriminator.shift": 0.0})
    real, fake, source, target = noise(2, 16, 16, 3), noise(2, 16, 16, 3, seed=1), [0, 1], [2, 1]
    batch = Batch(real, *(Label(*[np.eye(3, dtype="f")[each]] * 2) for each in (source, target)), np.zeros(2))
    ours = jax.jit(
        lambda: (
            discriminator_loss(params, fake, networks, config, batch)[1]
            | generator_loss(generators, fake, networks, config, batch, params)[1]
        )
    )()
    on_real, on_fake = (np.array(jax.jit(networks.discriminate)(params, x)[0].realness) for x in (real, fake))

    def heads(label):  # An attribute has one head for pictures that have it, and one for those that lack it.
        return [label, *(3 + other for other in range(3) if other != label and attributes)]

    def squares(scores, chosen, wanted):
        return np.mean(
            [np.square(each[..., which] - wanted).mean() for each, which in zip(scores, chosen, strict=True)]
        )

    own, wanted = [*map(heads, source)], [*map(heads, target)]
    others = [[head for head in range(on_real.shape[-1]) if head not in each] for each in own]
    logits = torch.tensor(2 * on_fake - 1).permute(0, 3, 1, 2)
    answers = torch.eye(3)[target][..., None, None].expand(-1, -1, 6, 6)
    expected = {
        "d_adversarial": squares(on_real, own, 1) + squares(on_fake, wanted, 0),
        "d_classification": squares(on_real, others, 0),
        "g_adversarial": squares(on_fake, wanted, 1),
        "g_classification": 3 * functional.binary_cross_entropy_with_logits(logits[:, :3] - logits[:, 3:], answers)
        if attributes
        else functional.cross_entropy(logits, answers),
        "g_keep": np.abs(fake - real)[1].mean() / 2,
        "g_change": np.log(1 + np.abs(fake - real).mean(-1) / 0.03).mean(),
    }
    assert {name: float(ours[name]) for name in expected} == pytest.approx(
        {name: float(value) for name, value in expected.items()}, rel=1e-4
    )


@given(st.integers(0, 2**31 - 1))
def test_a_shift_is_a_crop_of_the_mirrored_picture(seed):
    images = noise(3, 8, 8, 3, seed=seed)
    moved = jax.jit(shift, static_argnums=2)(images, jax.random.split(jax.random.key(seed), 3), 0.25)
    for image, result in zip(np.pad(images, [(0, 0), (2, 2), (2, 2), (0, 0)], "reflect"), moved, strict=True):
        assert sum(np.array_equal(image[y : y + 8, x : x + 8], result) for y in range(5) for x in range(5)) == 1


def test_shifts_reach_every_place():
    images = np.broadcast_to(noise(8, 8, 3), (400, 8, 8, 3))
    assert len(np.unique(shift(images, jax.random.split(jax.random.key(0), 400), 0.25), axis=0)) == 25


def test_noise_has_its_deviation_and_follows_its_key():
    keys = jax.random.split(jax.random.key(0), 2)[np.array([0, 1, 0])]
    added = np.array(add_noise(np.ones((3, 64, 64, 3), "f"), keys, 0.1)) - 1
    assert (added.mean(), added.std()) == pytest.approx((0, 0.1), abs=2e-3)
    assert (np.array_equal(added[0], added[2]), np.array_equal(added[0], added[1])) == (True, False)


def test_feedback_scales_only_what_reaches_the_translation():
    def gradients(feedback):
        off = {f"loss.{name}": 0.0 for name in ("adversarial", "classification", "keep", "change")}
        config, networks, (generators, params) = fast(**off | {"loss.feedback": feedback})
        label = Label(*[np.eye(3, dtype="f")[:2]] * 2)
        batch = Batch(noise(2, 16, 16, 3), label, label, jax.random.split(jax.random.key(0), 2))
        loss = jax.grad(lambda *inputs: generator_loss(*inputs, networks, config, batch, params)[0], (0, 1))
        return [ravel_pytree(each)[0] for each in jax.jit(loss)(generators, noise(2, 16, 16, 3, seed=1))]

    (weights, translation), (same_weights, quarter) = gradients(1.0), gradients(0.25)
    assert np.abs(translation).max() > 1e-4
    np.testing.assert_allclose(same_weights, weights, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(4 * quarter, translation, rtol=1e-4, atol=1e-7)


def test_the_averaged_weights_are_a_running_mean():
    config, networks, _ = fast(average_steps=2, num_steps=100)
    state, buffers = initial_state(config, networks, 1)
    train_step, expected = one_step(networks, config), 0
    batch = np.uint8(127 * noise(1, 2, 16, 16, 3) + 128), np.eye(3, dtype="f")[None, :2]
    for weight in [*(10 / (10 + step) for step in range(10)), 0.5, 0.5, 0.5]:
        state, buffers, _ = train_step(state, buffers, *batch)
        expected += weight * (np.array(state.generators["translator"]["decoder"]["paint"]) - expected)
    np.testing.assert_allclose(state.averaged["decoder"]["paint"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("backend", "cores", "side", "copies", "expected"),
    [
        ("cpu", 2, 300, 400, (64, 24, 30_000)),
        ("cpu", 2, 300, 100, (64, 24, 12_000)),
        ("cpu", 32, 300, 400, (128, 24, 40_000)),
        ("gpu", 2, 250, 400, (256, 32, 100_000)),
        ("tpu", 2, 178, 1, (128, 32, 25_000)),
        ("cpu", 2, 10, 1, (32, 24, 7_500)),
    ],
)
def test_the_sizes_suit_the_hardware_and_the_pictures(tmp_path, monkeypatch, backend, cores, side, copies, expected):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    monkeypatch.setattr(sizing, "granted_cores", lambda: cores)
    config = g2gan_jax.load_config()
    config.data = str(write_tree(tmp_path, ["a/1.png", "b/1.png"], size=(2 * side, side)))
    (tmp_path / "a/broken.png").touch()
    listing = list_pictures(config)
    examples = [example._replace(split="train") for example in listing.examples] * copies
    chosen = settle(config, dataclasses.replace(listing, examples=examples), 1, None)
    assert (chosen.image_size, chosen.discriminator.width, chosen.num_steps) == expected

    config.translator.width, config.num_epochs = 7, 8
    chosen = settle(config, list_pictures(config), 1, None)
    assert (chosen.image_size, chosen.translator.width, chosen.reconstructor.width) == (expected[0], 7, 7)
    assert chosen.num_steps < 10


def test_a_run_resumes_on_other_hardware_as_the_same_run(g2gan, pets, tmp_path, monkeypatch):
    sizes = {"image_size": 16, **{f"{net}.width": 2 for net in ("translator", "reconstructor", "discriminator")}}
    monkeypatch.setattr("g2gan_jax.training.plan.suited_to_hardware", lambda _: sizes | {"num_steps": 4})
    flags = tiny_flags(**SMALL, **dict.fromkeys([*sizes, "num_steps"]))
    command = ["train", "--config=fast", f"--data={pets}", f"--workdir={tmp_path}", *flags]
    assert "Chosen for this machine: --config.image_size=16 --config.translator.width=2" in g2gan(*command)[1]
    whole, record = saved_state(tmp_path), json.loads((tmp_path / "config.json").read_text())
    jax.tree.map(np.testing.assert_array_equal, g2gan_jax.load(tmp_path).params, whole["averaged"])

    monkeypatch.undo()
    shutil.rmtree(tmp_path / "checkpoints/4")
    status, output = g2gan(*command)
    assert (status, "Chosen" in output, json.loads((tmp_path / "config.json").read_text())) == (0, False, record)
    jax.tree.map(np.testing.assert_array_equal, saved_state(tmp_path), whole)


@pytest.mark.parametrize(("steps", "forecast"), [(1201, "about 20 min more"), (18_001, "about 5.0 hours more")])
def test_a_run_says_once_how_long_it_will_take(tmp_path, monkeypatch, capsys, steps, forecast):
    monkeypatch.setattr("g2gan_jax.training.summaries.perf_counter", iter(range(9)).__next__)
    summaries = Summaries(tmp_path, 0, tiny_config(num_steps=steps))
    for step in (1, 2):
        summaries.count(step, [{"g_cycle": 1.0}])
        summaries.log(step, {})
    summaries.close()
    output = capsys.readouterr().out
    assert (forecast in output, output.count("At this pace")) == (True, 1)
