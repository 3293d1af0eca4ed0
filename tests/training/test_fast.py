"""The default recipe: its parts against their definitions, and a run of it."""

import shutil

import huggingface_hub
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.torch
import torch
from torch.nn import functional

import g2gan_jax
from benchmarks.torch_backbone import REPOSITORY
from benchmarks.torch_fast import FastTrainer
from g2gan_jax.domains import Domains
from g2gan_jax.features import efficientnet
from g2gan_jax.model import losses
from g2gan_jax.model.networks import Networks, Seen
from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.convolutions import convolve_edges, upsample_and_convolve_edges
from g2gan_jax.ops.noise import noise_field
from g2gan_jax.ops.pooling import upsample
from g2gan_jax.training import moments
from g2gan_jax.training.augmentation import jitter
from g2gan_jax.training.batch import new_batch
from g2gan_jax.training.muon import orthogonalised
from g2gan_jax.training.state import initial_state
from g2gan_jax.training.step import picture_keys
from tests.helpers.configs import tiny_config
from tests.helpers.networks import SMALL, THREE, by_name, loaded, neutral_frozen, noise, one_step
from tests.helpers.pictures import picture
from tests.helpers.runs import metrics, saved_state


@pytest.fixture
def shallow(backbone, monkeypatch):
    """One block in each of the backbone's stages, which compiles sooner. The whole one has its own tests."""
    monkeypatch.setattr(efficientnet, "_STAGES", [(1, stride) for _, stride in efficientnet._STAGES])
    return backbone


def test_a_run_resumes_exactly_and_its_export_is_complete_without_any_download(shallow, pets, tmp_path, monkeypatch):
    config = tiny_config("fast", data=str(pets), buffer_size=0, image_size=32, **{"discriminator.layers": None})
    workdir, photo = tmp_path / "run", picture(0, (90, 50))
    g2gan_jax.train(config, workdir)
    whole = saved_state(workdir)
    assert {"g_moments", "g_perceptual", "g_self_similarity", "g_overshoot"} < set(metrics(workdir)[-1])
    assert (
        sum(path.stat().st_size for path in (workdir / "checkpoints/4").rglob("*"))
        < 3e6
        < (workdir / "frozen.safetensors").stat().st_size
    )

    monkeypatch.setattr("g2gan_jax.features.backbone.fetch", None)
    shutil.rmtree(workdir / "checkpoints/4")
    model = g2gan_jax.train(config, workdir)
    jax.tree.map(np.testing.assert_array_equal, saved_state(workdir), whole)

    g2gan_jax.export(model, tmp_path / "export")
    shutil.rmtree(workdir)
    np.testing.assert_array_equal(
        g2gan_jax.load(tmp_path / "export").translate(photo, "cat"), model.translate(photo, "cat")
    )
    program = jax.export.deserialize(bytearray((tmp_path / "export/model.stablehlo").read_bytes()))
    inputs = noise(2, 48, 32, 3), np.eye(2, dtype="f")
    np.testing.assert_allclose(program.call(*inputs), jax.jit(model.apply)(model.params, *inputs), atol=1e-4)


def test_a_whole_step_equals_pytorch(shallow):
    widths = {f"{net}.{key}": n for net in ("translator", "reconstructor") for key, n in (("width", 6), ("blocks", 1))}
    config = tiny_config("fast", image_size=64, num_steps=100, **SMALL | widths)
    frozen, rng = neutral_frozen(shallow), np.random.default_rng(0)
    networks = Networks.from_config(config, THREE).with_frozen(frozen)
    state, buffers = jax.tree.map(
        lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(lambda: initial_state(config, networks, 1))
    )
    start = jax.tree.map(lambda x: rng.normal(0, 0.4, x.shape).astype("f"), (state.generators, state.discriminator))
    state = state.replace(generators=start[0], discriminator=start[1], frozen=frozen)

    tensors = safetensors.torch.load_file(huggingface_hub.try_to_load_from_cache(REPOSITORY, "model.safetensors"))
    first_blocks = {name: x for name, x in tensors.items() if not name.startswith("blocks.") or name[9] == "0"}
    peer = FastTrainer(3, 6, first_blocks, torch.float64)
    modules = loaded(peer.translator, start[0]["translator"]), loaded(peer.discriminator, start[1])
    peer.styles = torch.tensor(frozen["styles"]["styles"]).double()
    pixels, source = np.stack([picture(i, (64, 64)) for i in range(6)]), np.eye(3, dtype="f")[[0, 1, 2] * 2]
    keys, _, own_keys = picture_keys(config.seed, 0, 0, 6)
    places = np.broadcast_to(np.indices((64, 64), "f").transpose(1, 2, 0), (6, 64, 64, 2))
    moves = np.int64(jitter(places, own_keys, 3)[:, 32, 32] - 32).T[..., None]
    assert np.abs(moves).max() == 3
    target = jax.jit(lambda: new_batch(networks, config, pixels, source, keys, keys).target)()
    styled = np.array(target.style).any(-1, keepdims=True)
    assert 0 < styled.sum() < 6

    state, _, ours = one_step(networks, config)(state, buffers, pixels[None], source[None])
    inputs = (
        torch.tensor(np.array(x)).double()
        for x in (pixels.transpose(0, 3, 1, 2) / 127.5 - 1, source, target.request, styled)
    )
    expected = {name: value.item() for name, value in peer.step(*inputs, torch.tensor(moves)).items()}
    assert {name: float(value) for name, value in ours.items()} == pytest.approx(expected, rel=2e-3, abs=1e-5)
    momenta = state.generator_optimizer["adam"].mu["translator"], state.discriminator_optimizer["adam"].mu
    for module, parts in zip(modules, momenta, strict=True):
        for name, actual in by_name(parts).items():
            wanted = 0.5 * module.weights[name].grad.numpy()
            assert np.linalg.norm(actual - wanted) <= 0.02 * np.linalg.norm(wanted) + 1e-7, name
    np.testing.assert_allclose(
        state.generators["translator"]["encoder"]["block0a"], modules[0].weights["block0a"].detach(), atol=2e-3
    )


@pytest.mark.parametrize("tuned", [False, True])
def test_the_layers_that_repeat_their_edges_equal_pytorchs(tuned):
    x, compute = noise(2, 12, 18, 5), ComputeOptions(tuned)
    theirs = torch.tensor(x).permute(0, 3, 1, 2)

    def convolved(x, kernel, stride):
        return functional.conv2d(
            functional.pad(x, (1,) * 4, "replicate"), torch.tensor(kernel).permute(3, 2, 0, 1), None, stride
        )

    three, four = noise(3, 3, 5, 4), noise(4, 4, 5, 4)
    for ours, expected in (
        (convolve_edges(x, three, compute), convolved(theirs, three, 1)),
        (convolve_edges(x, four, compute, 2), convolved(theirs, four, 2)),
        (
            upsample_and_convolve_edges(x, three, compute),
            convolved(functional.interpolate(theirs, scale_factor=2), three, 1),
        ),
        (upsample(x), functional.interpolate(theirs, scale_factor=2, mode="bilinear")),
    ):
        np.testing.assert_allclose(ours, expected.permute(0, 2, 3, 1), atol=1e-4)


@pytest.mark.parametrize("shape", [(200, 24), (24, 200), (32, 32)])
def test_muon_keeps_a_gradients_directions_and_evens_out_their_sizes(shape):
    left, _, right = np.linalg.svd(noise(*shape), full_matrices=False)
    sizes = left.T @ np.array(orthogonalised(left * np.geomspace(1, 0.03, min(shape), dtype="f") @ right)) @ right.T
    np.testing.assert_allclose(sizes, np.diag(sizes.diagonal()), atol=1e-2)
    assert 0.6 < sizes.diagonal().min() < sizes.diagonal().max() < 1.25


def test_the_noise_that_saved_models_rely_on_never_changes_and_suits_any_size():
    field = np.array(noise_field(0, 120, 300))[..., 0]
    np.testing.assert_allclose(field[0, :3], [1.7640524, 0.4001572, 0.978738], 1e-6)
    np.testing.assert_array_equal(noise_field(0, 7, 101)[..., 0], field[:7, :101])
    assert (field.mean(), field.std()) == pytest.approx((0, 1), abs=0.04)


def test_drift_pulls_back_only_the_scores_that_the_hinge_has_let_go_and_only_in_the_targets_head():
    scores, heads = np.float32([[0.5, -9], [-1, -9], [-2, -9], [-4, -9]]).reshape(1, 2, 2, 2), np.float32([[1, 0]])
    value, slopes = jax.value_and_grad(lambda s: losses.drift([losses.Verdict(s, s)], heads))(scores)
    assert value == pytest.approx((1**2 + 3**2) / 4)
    np.testing.assert_allclose(slopes.reshape(4, 2), [[0, 0], [0, 0], [-0.5, 0], [-1.5, 0]])


def test_self_similarity_ignores_what_regions_have_become_but_not_where_they_are():
    features, rotation = 3 * noise(2, 6, 6, 8), np.linalg.qr(noise(8, 8))[0]
    assert losses.self_similarity(features @ rotation + 5, features) < 1e-5
    assert losses.self_similarity(features[:, ::-1], features) > 0.2


def test_the_perceptual_loss_is_one_minus_the_correlation_of_the_centred_maps():
    real = noise(2, 6, 6, 8)
    fake = 2 * real + real[:, ::-1] + np.arange(8, dtype="f")
    centred = ((x - x.mean((1, 2), keepdims=True)).reshape(2, -1) for x in (fake, real))
    correlations = np.array([np.corrcoef(a, b)[0, 1] for a, b in zip(*centred, strict=True)])
    assert losses.perceptual(fake, real, np.float32([1, 3])) == pytest.approx((1 - correlations) @ [0.5, 1.5], 1e-3)


def test_the_moment_loss_gives_the_fakes_a_colour_that_they_lack():
    def seen(reds):
        images = jnp.zeros((2, 4, 4, 3)).at[..., 0].set(reds[:, None, None])
        return Seen(images, (jnp.zeros((2, 1, 1, 1)),) * 5)

    groups, fake = np.ones((2, 1), "f"), np.float32([-0.4, -0.3])
    real = moments.sums(seen(np.float32([-0.5, 0.5])), groups)
    assert real.means()[-1].sum() == pytest.approx(1)

    def step(_, fake):
        running = moments.Moments(real, moments.sums(seen(fake), groups))
        return fake - 0.02 * jax.grad(lambda fake: moments.moment_loss(running, seen(fake), groups))(fake)

    np.testing.assert_allclose(jax.lax.fori_loop(0, 3000, step, fake), [-0.5, 0.5], atol=0.05)


def test_the_moment_loss_pulls_each_groups_fakes_to_its_own_real_mean():
    def features(values):
        maps = (jnp.broadcast_to(values[:, None, None, None], (2, side, side, 1)) for side in (4, 4, 2, 1, 1))
        return Seen(jnp.zeros((2, 4, 4, 3)), tuple(maps))

    groups, real, fake = np.eye(2, dtype="f"), features(np.float32([1, 3])), np.float32([2, 2])
    running = moments.no_moments(real, 2)

    @jax.jit
    def step(running, fake):
        running = moments.updated(
            running, moments.Moments(moments.sums(real, groups), moments.sums(features(fake), groups))
        )
        return running, fake - 0.002 * jax.grad(lambda fake: moments.moment_loss(running, features(fake), groups))(fake)

    for _ in range(600):
        running, fake = step(running, fake)
    np.testing.assert_allclose(fake, [1, 3], atol=0.2)
    np.testing.assert_allclose(running.real.means()[1], [[1, 1, 1, 1], [9, 3, 3, 1]], rtol=1e-4)


@pytest.mark.parametrize(("distance", "expected"), [(0.6, 1), (0.16, 3.375), (0, 8)])
def test_only_unusually_near_domains_are_held_back(distance, expected):
    real, groups = moments.Sums([np.float32([[0, 0], [5, -5]]) * distance], np.float32([[3], [5]])), np.eye(2)
    np.testing.assert_allclose(moments.nearness(moments.Moments(real, real), groups, groups[::-1]), expected, rtol=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"image_size": 40, "sharing": "partial", "loss.identity": 0.5, "buffer_size": 2, "rematerialise": True},
        {
            "translator.architecture": "resnet",
            "discriminator.count": 2,
            "discriminator.shift": 0.1,
            "precision": "bfloat16",
        },
        {"discriminator.architecture": "patchgan", "sharing": "none", "reconstructor.architecture": "unet"},
    ],
)
def test_its_parts_combine_with_the_others_and_with_attributes(shallow, changes):
    config = tiny_config("fast", **{"buffer_size": 0, "discriminator.layers": None} | changes)
    networks = Networks.from_config(config, Domains(("a", "b", "c"), attributes=True)).with_frozen(
        neutral_frozen(shallow)
    )
    batch = np.zeros((1, 2, config.image_size, config.image_size, 3), "u1"), np.zeros((1, 2, 3), "f")
    before = jax.eval_shape(lambda: initial_state(config, networks, 1))
    *after, terms = jax.eval_shape(one_step(networks, config), *before, *batch)
    assert [leaf.shape for leaf in jax.tree.leaves(after)] == [leaf.shape for leaf in jax.tree.leaves(before)]
    assert after[0].moments.real.pictures.shape == (6, 1)
    assert {"g_moments", "g_self_similarity"} < set(terms)
