"""Small networks with random weights, and the step on them."""

import jax
import numpy as np

from g2gan_jax.domains import Domains
from g2gan_jax.model.networks import Networks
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

    def call(state, buffers, pixels, labels):
        work = Work(pixels[:, None], labels[:, None], np.ones(1, "i"))
        state, buffers, losses, _ = steps(state, buffers, work, orders(False, Length.from_config(config)))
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
