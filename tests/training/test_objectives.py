import jax
import numpy as np
import pytest
import torch
from jax.flatten_util import ravel_pytree
from torch.nn import functional

from g2gan_jax.domains import Domains
from g2gan_jax.model.networks import Networks, Seen
from g2gan_jax.training.augmentation import augment
from g2gan_jax.training.batch import Batch
from g2gan_jax.training.objectives import Translation, discriminator_loss, generator_loss
from g2gan_jax.training.targets import Label
from tests.helpers.configs import tiny_config
from tests.helpers.networks import SEVEN, THREE, noise, scratch


@pytest.mark.parametrize("attributes", [False, True])
def test_the_losses_equal_their_definitions(attributes):
    config, networks, (generators, params) = scratch(Domains(THREE.names, attributes), **{"discriminator.shift": 0.0})
    real, fake, source, target = noise(2, 16, 16, 3), noise(2, 16, 16, 3, seed=1), [0, 1], [2, 1]
    batch = Batch(
        Seen(real),
        *(Label(*[np.eye(3, dtype="f")[each]] * 2) for each in (source, target)),
        jax.random.split(jax.random.key(0), 2),
    )
    ours = jax.jit(
        lambda: (
            discriminator_loss(params, Seen(fake), batch.target.outcome, networks, config, batch)[1]
            | generator_loss(generators, Translation(fake, Seen(fake)), networks, config, batch, params)[1]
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


def test_feedback_scales_only_what_reaches_the_translation():
    def gradients(feedback):
        off = {f"loss.{name}": 0.0 for name in ("adversarial", "classification", "keep", "change")}
        config, networks, (generators, params) = scratch(**off | {"loss.feedback": feedback})
        label = Label(*[np.eye(3, dtype="f")[:2]] * 2)
        batch = Batch(Seen(noise(2, 16, 16, 3)), label, label, jax.random.split(jax.random.key(0), 2))
        loss = jax.grad(
            lambda weights, fake: generator_loss(
                weights, Translation(fake, Seen(fake)), networks, config, batch, params
            )[0],
            (0, 1),
        )
        return [ravel_pytree(each)[0] for each in jax.jit(loss)(generators, noise(2, 16, 16, 3, seed=1))]

    (weights, translation), (same_weights, quarter) = gradients(1.0), gradients(0.25)
    assert np.abs(translation).max() > 1e-4
    np.testing.assert_allclose(same_weights, weights, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(4 * quarter, translation, rtol=1e-4, atol=1e-7)


LOSSES = ("adversarial", "classification", "cycle", "ms_ssim", "identity")


def loss_terms(config):
    networks = Networks.from_config(config, SEVEN)
    real = np.random.default_rng(0).uniform(-1, 1, (1, 16, 16, 3)).astype(np.float32)
    source, target = (Label(*[np.eye(7, dtype=np.float32)[[i]]] * 2) for i in (0, 1))

    batch = Batch(Seen(real), source, target, jax.random.split(jax.random.key(0), 1))

    def terms(generators, discriminator):
        fake = networks.translate(generators, real, target.request)
        d = discriminator_loss(discriminator, Seen(fake), target.outcome, networks, config, batch)
        return d, generator_loss(generators, Translation(fake, Seen(fake)), networks, config, batch, discriminator)

    return terms, networks.init(jax.random.key(0))[:2]


TRANSLATOR = {"translator/encoder", "translator/decoder"}


@pytest.mark.parametrize(
    ("sharing", "reconstructor"),
    [
        ("none", {"reconstructor/encoder", "reconstructor/decoder"}),
        ("partial", {"translator/encoder", "reconstructor/decoder"}),
        ("full", TRANSLATOR),
    ],
)
def test_which_loss_reaches_which_parameters(sharing, reconstructor):
    terms, params = loss_terms(tiny_config(sharing=sharing))
    gradients = jax.jit(jax.jacrev(lambda *params: terms(*params)[1][1]))(*params)
    reached = {
        loss: {f"{path[0].key}/{path[1].key}" for path, leaf in jax.tree.leaves_with_path(tree) if leaf.any()}
        for loss, tree in gradients.items()
    }
    assert reached == {
        "g_adversarial": TRANSLATOR,
        "g_classification": TRANSLATOR,
        "g_cycle": TRANSLATOR | reconstructor,
        "g_ms_ssim": TRANSLATOR | reconstructor,
        "g_identity": reconstructor,
    }


@pytest.mark.parametrize("off", LOSSES)
def test_a_weight_of_zero_switches_a_loss_off(off):
    weights = {name: 0.0 if name == off else 2.0 + i for i, name in enumerate(LOSSES)}
    terms, params = loss_terms(tiny_config(**{f"loss.{name}": weight for name, weight in weights.items()}))
    (d_total, d_terms), (g_total, g_terms) = jax.device_get(jax.jit(terms)(*params))
    assert set(g_terms) == {f"g_{name}" for name in LOSSES if name != off}
    assert set(d_terms) == {f"d_{name}" for name in LOSSES[:2] if name != off}
    for total, parts in ((d_total, d_terms), (g_total, g_terms)):
        assert total == pytest.approx(sum(weights[name[2:]] * value for name, value in parts.items()), rel=1e-5)


def test_the_colour_cycle_loss_is_three_times_the_plain_one():
    setups = (loss_terms(tiny_config(**{"loss.colour": colour})) for colour in (True, False))
    colour, plain = (jax.jit(terms)(*params)[1][1]["g_cycle"].item() for terms, params in setups)
    assert colour == pytest.approx(3 * plain, rel=1e-6)


@pytest.mark.parametrize("augmentation", [{"discriminator.shift": 0.25}, {"discriminator.noise": 0.3}])
def test_whatever_the_discriminator_sees_is_augmented(augmentation):
    off = {"discriminator.shift": 0.0}
    (config, networks, (generators, params)), plain = scratch(**off | augmentation), scratch(**off)[0]
    label, keys = Label(*[np.eye(3, dtype="f")[:2]] * 2), jax.random.split(jax.random.key(0), 2)

    def terms(config, real, fake):
        batch = Batch(Seen(real), label, label, keys)
        d = discriminator_loss(params, Seen(fake), label.outcome, networks, config, batch)[1]
        both = d | generator_loss(generators, Translation(fake, Seen(fake)), networks, config, batch, params)[1]
        return np.array([both[f"{side}_{name}"] for side in "dg" for name in ("adversarial", "classification")])

    images = noise(2, 16, 16, 3), noise(2, 16, 16, 3, seed=1)
    by_hand = (augment(each, keys, config.discriminator.shift, config.discriminator.noise) for each in images)
    np.testing.assert_allclose(terms(config, *images), terms(plain, *by_hand), rtol=1e-5)
    assert (np.abs(terms(config, *images) / terms(plain, *images) - 1) > 1e-4).all()
