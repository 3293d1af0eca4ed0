import math

import jax
import numpy as np
import pytest

from g2gan_jax import load_config
from g2gan_jax.model.networks import Networks
from tests.helpers.configs import tiny_config
from tests.helpers.networks import SEVEN


def count(tree):
    return sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(tree))


@pytest.mark.parametrize(("sharing", "total"), [("full", 53_215_232), ("partial", 53_880_384), ("none", 61_652_032)])
def test_parameter_counts_of_table_5(sharing, total):
    config = load_config("bu3dfe")
    config.sharing, config.discriminator.count = sharing, 1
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
