"""The two sides' optimisers, and the EMA of the translator."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from ml_collections import ConfigDict

from g2gan_jax.model.weights import Params
from g2gan_jax.registry import DISCRIMINATORS, GENERATORS
from g2gan_jax.training.muon import Muon

_GENERATOR_MUON, _DISCRIMINATOR_MUON = Muon(gain=3.0, decay=0.05), Muon(gain=1.0, decay=0.02)


def learning_rates(config: ConfigDict) -> dict[str, float]:
    """The three networks' rates, by config key. An unset one is its architecture's, scaled as the translator's is."""
    usual = GENERATORS[config.translator.architecture].learning_rate
    translator = usual if config.learning_rate is None else config.learning_rate
    others = {
        "reconstructor": GENERATORS[config.reconstructor.architecture or config.translator.architecture],
        "discriminator": DISCRIMINATORS[config.discriminator.architecture],
    }
    rates = {"learning_rate": translator}
    for name, architecture in others.items():
        scaled = float(f"{translator * architecture.learning_rate / usual:.12g}")
        rates[f"{name}.learning_rate"] = scaled if (own := config[name].learning_rate) is None else own
    return rates


class Length(NamedTuple):
    """A run's steps, and over how many of the last the rate falls. A step takes them as arrays, so they may change."""

    steps: Any
    decay_steps: Any

    @classmethod
    def from_config(cls, config: ConfigDict) -> "Length":
        return cls(config.num_steps, round(config.num_steps * config.decay_fraction))


def schedule(config: ConfigDict, length: Length, key: str = "learning_rate") -> optax.Schedule:
    """That rate, constant and then falling linearly to zero."""
    rate = learning_rates(config)[key]
    return lambda step: rate * jnp.clip((length.steps - step) / jnp.maximum(length.decay_steps, 1), 0, 1)


def generator_optimizer(config: ConfigDict, length: Length) -> optax.GradientTransformation:
    """For both generators, and for any weights that a loss has."""
    rates = {
        "translator": optax.scale_by_learning_rate(schedule(config, length)),
        "reconstructor": optax.scale_by_learning_rate(schedule(config, length, "reconstructor.learning_rate")),
    }
    rate = optax.partition(rates, lambda tree: {name: name if name in rates else "translator" for name in tree})
    return _optimizer(config, rate, _GENERATOR_MUON)


def discriminator_optimizer(config: ConfigDict, length: Length) -> optax.GradientTransformation:
    rate = optax.scale_by_learning_rate(schedule(config, length, "discriminator.learning_rate"))
    return _optimizer(config, rate, _DISCRIMINATOR_MUON)


def _optimizer(config: ConfigDict, rate: optax.GradientTransformation, muon: Muon) -> optax.GradientTransformation:
    """A checkpoint holds the state of `adam`. That of `rate` is only the step, and `clip` has none."""
    adam = optax.scale_by_adam(config.beta1, config.beta2)
    return optax.named_chain(
        ("clip", optax.clip_by_global_norm(config.clip_norm) if config.clip_norm else optax.identity()),
        ("adam", muon.around(adam) if config.optimizer == "muon" else adam),
        ("rate", rate),
    )


def update_ema(ema: Params, translator: Params, step: jax.Array, average_steps: int) -> Params:
    """The exponential moving average. Early on it spans a tenth of the steps so far, to forget the random start."""
    if not average_steps:
        return {}
    return dict(optax.incremental_update(translator, ema, jnp.maximum(1 / average_steps, 10 / (step + 10))))
