"""Small networks with random weights, and the step on them."""

import jax
import numpy as np

from g2gan_jax.domains import Domains
from g2gan_jax.inference.model import Model
from g2gan_jax.model.generators.base import Design
from g2gan_jax.model.networks import Networks
from g2gan_jax.model.weights import fresh
from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.runtime.dispatch import Orders, Work, orders, parallel_steps
from g2gan_jax.training.optimizers import Length
from g2gan_jax.training.state import initial_state
from tests.helpers.configs import tiny_config

THREE = Domains(("a", "b", "c"))


SMALL = {"buffer_size": 0, "discriminator.layers": None}


ONE_BLOCK = {f"{net}.{key}": n for net in ("translator", "reconstructor") for key, n in (("width", 4), ("blocks", 1))}


def scratch(domains=THREE, **changes):
    config = tiny_config("scratch", **SMALL | changes)
    networks = Networks.from_config(config, domains)
    rng = np.random.default_rng(0)
    return config, networks, jax.tree.map(lambda x: rng.normal(0, 0.5, x.shape).astype("f"), networks.shapes())


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


RESNET = {f"{net}.architecture": "resnet" for net in ("translator", "reconstructor")}


SIZES = {f"{net}.{key}": n for net in ("translator", "reconstructor") for key, n in (("width", 8), ("blocks", 1))}


def one_step(networks, config):
    """The dispatch of a single step, on pixels and labels with a leading axis of one device."""
    steps = parallel_steps(networks, config)
    going_on = orders(False, Length.from_config(config))  # It is cached, so it must not be made while `call` is traced.

    def call(state, buffers, pixels, labels):
        work = Work(pixels[:, None], labels[:, None], np.ones(1, "i"))
        state, buffers, losses, _ = steps(state, buffers, work, going_on)
        return state, buffers, {name: values[0] for name, values in losses.items()}

    return call


def lowered(devices=1, **changes):
    config = tiny_config(**changes)
    networks, size = Networks.from_config(config, Domains(("a", "b", "c"))), config.image_size
    work = Work(
        np.zeros((devices, 1, 1, size, size, 3), "u1"), np.zeros((devices, 1, 1, 3), "f"), np.ones(devices, "i")
    )
    state = jax.eval_shape(lambda: initial_state(config, networks, devices))
    return parallel_steps(networks, config).lower(
        *state, work, Orders(np.zeros(devices, "f"), Length(*np.ones((2, devices), "i")))
    )


SEVEN = Domains(tuple("abcdefg"))


def with_random_weights(architecture, backbone=None):
    """A model of three domains. With a backbone, it has styles too."""
    generator, rng = (
        Design.for_size(32, architecture, 4, 1).build(ComputeOptions(tuned=False)),
        np.random.default_rng(0),
    )
    frozen = neutral_frozen(backbone) if backbone else {}
    inputs = np.zeros((1, 32, 32, 3), "f"), np.zeros((1, 3 + 125 * bool(backbone)), "f")
    shapes = jax.eval_shape(lambda: fresh(generator, jax.random.key(0), frozen, *inputs))
    params = jax.tree.map(lambda x: rng.normal(0, 0.3, x.shape).astype("f"), shapes)
    return Model(generator, params | {"frozen": frozen} if frozen else params, THREE, 32)


def neutral_frozen(backbone):
    """For three domains or attributes."""
    statistics = {
        f"{name}{i}": np.full(n, 0.1, "f") for name in ("mean", "gain") for i, n in enumerate((24, 40, 112, 320, 1280))
    }
    bank = {"styles": np.abs(noise(3, 125)), "labels": np.eye(3, dtype="f")}
    return {"backbone": {"network": backbone, **statistics}, "styles": bank}


def by_name(parts):
    return {name: np.array(value) for part in parts.values() for name, value in part.items()}


def loaded(module, parts):
    import torch

    module.double().weights.load_state_dict({name: torch.tensor(value) for name, value in by_name(parts).items()})
    return module
