import jax
import numpy as np
import pytest

from g2gan_jax import load_config
from g2gan_jax.config import check, override
from g2gan_jax.domains import Domains
from g2gan_jax.model.networks import Networks
from g2gan_jax.training.optimizers import Length, discriminator_optimizer, generator_optimizer, learning_rates
from tests.helpers.configs import tiny_config


@pytest.mark.parametrize(
    ("name", "changes", "rates"),
    [
        ("fast", {}, [1e-2, 1e-2, 1e-2]),
        ("fast", {"discriminator.architecture": "patchgan"}, [1e-2, 1e-2, 2e-4]),
        ("paper", {"translator.architecture": "unet"}, [1e-2, 2e-4, 2e-4]),
        ("paper", {"learning_rate": 1e-4}, [1e-4, 1e-4, 1e-4]),
        ("paper", {"learning_rate": 1e-4, "discriminator.architecture": "local"}, [1e-4, 1e-4, 5e-3]),
        ("paper", {"discriminator.learning_rate": 4e-4}, [2e-4, 2e-4, 4e-4]),
    ],
)
def test_each_network_takes_its_first_step_at_its_own_rate(name, changes, rates):
    config = tiny_config(name, **changes)
    assert [*learning_rates(config).values()] == rates
    grads = {"translator": {"w": np.ones(2)}, "reconstructor": {"w": np.ones(2)}}, {"w": np.ones(2)}
    optimizers = generator_optimizer(config, Length(4, 0)), discriminator_optimizer(config, Length(4, 0))
    generators, discriminator = (each.update(g, each.init(g), g)[0] for each, g in zip(optimizers, grads, strict=True))
    steps = [-each["w"][0] for each in (generators["translator"], generators["reconstructor"], discriminator)]
    assert steps == pytest.approx(rates, rel=1e-4)


def test_gradients_are_clipped_before_adam_sees_them():
    optimizer, grads = (
        discriminator_optimizer(tiny_config(clip_norm=1.0, beta1=0.0), Length(4, 0)),
        {"w": np.float32([30, 40])},
    )
    np.testing.assert_allclose(optimizer.update(grads, optimizer.init(grads))[1]["adam"].mu["w"], [0.6, 0.8], rtol=1e-5)


def test_on_our_own_recipes_the_reconstructor_follows_the_translator():
    config = load_config("scratch")
    for key, text in {
        "translator.blocks": "2",
        "translator.width": "4",
        "discriminator.width": "4",
        "image_size": "32",
    }.items():
        override(config, key, text)
    check(config)
    networks = Networks.from_config(config, Domains(("a", "b")))
    assert networks.reconstructor == networks.translator
    assert "block1a" in str(jax.tree.structure(networks.shapes()))
