import math

import jax
import numpy as np
import pytest

from g2gan_jax import load_config
from g2gan_jax.domains import Domains
from g2gan_jax.model.networks import Networks
from g2gan_jax.training.objectives import Batch, discriminator_loss, generator_loss
from g2gan_jax.training.targets import Label
from tests.conftest import tiny_config

SEVEN = Domains(tuple("abcdefg"))
LOSSES = ("adversarial", "classification", "cycle", "ms_ssim", "identity")


def count(tree):
    return sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(tree))


@pytest.mark.parametrize(("sharing", "total"), [("full", 53_215_232), ("partial", 53_880_384), ("none", 61_652_032)])
def test_parameter_counts_of_table_5(sharing, total):
    config = load_config("bu3dfe")
    config.sharing = sharing
    generators, discriminator = Networks.from_config(config, SEVEN).shapes()
    assert (count(generators["translator"]), count(discriminator)) == (8_436_800, 44_778_432)
    assert count((generators, discriminator)) == total


@pytest.mark.parametrize(("size", "layers"), [(256, (6, 6)), (128, (6, 5)), (64, (5, 4)), (100, (5, 4)), (16, (3, 2))])
def test_small_images_take_fewer_discriminator_layers(size, layers):
    config = load_config("paper")
    config.image_size, config.discriminator.count = size, 2
    assert Networks.from_config(config, SEVEN).discriminator.layers == layers


def test_the_two_generators_may_differ_in_design():
    changes = {"reconstructor.width": 6, "reconstructor.blocks": 1, "reconstructor.architecture": "unet"}
    generators, _ = Networks.from_config(tiny_config(**changes), SEVEN).shapes()
    translator, reconstructor = (generators[name]["encoder"] for name in ("translator", "reconstructor"))
    assert (translator["stem"].shape, reconstructor["down0"].shape) == ((7, 7, 10, 2), (4, 4, 3, 6))
    assert ("block0a" in translator, "block0a" in reconstructor) == (False, True)


def test_initial_weights():
    params = Networks.from_config(tiny_config(), SEVEN).init(jax.random.key(0))
    leaves = [(path[-1].key, np.ravel(leaf)) for path, leaf in jax.tree.leaves_with_path(params)]
    constants = [(name, leaf) for name, leaf in leaves if name.endswith(("scale", "offset", "bias"))]
    assert all((leaf == (name == "scale")).all() for name, leaf in constants)
    kernels = np.concatenate([leaf for name, leaf in leaves if not name.endswith(("scale", "offset", "bias"))])
    assert (kernels.mean(), kernels.std()) == pytest.approx((0, 0.02), abs=1e-3)
    assert len(np.unique(kernels)) > 0.99 * len(kernels)


def loss_terms(config):
    networks = Networks.from_config(config, SEVEN)
    real = np.random.default_rng(0).uniform(-1, 1, (1, 16, 16, 3)).astype(np.float32)
    source, target = (Label(*[np.eye(7, dtype=np.float32)[[i]]] * 2) for i in (0, 1))

    batch = Batch(real, source, target, jax.random.split(jax.random.key(0), 1))

    def terms(generators, discriminator):
        fake = networks.translate(generators, real, target.request)
        d = discriminator_loss(discriminator, fake, networks, config, batch)
        return d, generator_loss(generators, fake, networks, config, batch, discriminator)

    return terms, networks.init(jax.random.key(0))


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
