"""The two sides' optimisers, and the EMA of the translator."""

import jax
import jax.numpy as jnp
import optax
from ml_collections import ConfigDict

from g2gan_jax.model.weights import Params
from g2gan_jax.registry import DISCRIMINATORS, GENERATORS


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


def schedule(config: ConfigDict, key: str = "learning_rate") -> optax.Schedule:
    """That rate, constant and then falling linearly to zero over the last `decay_fraction` of the run."""
    decay_steps = round(config.num_steps * config.decay_fraction)
    return optax.linear_schedule(learning_rates(config)[key], 0.0, decay_steps, config.num_steps - decay_steps)


def generator_optimizer(config: ConfigDict) -> optax.GradientTransformation:
    """For both generators, and for any weights that a loss has."""
    rates = {
        "translator": optax.scale_by_learning_rate(schedule(config)),
        "reconstructor": optax.scale_by_learning_rate(schedule(config, "reconstructor.learning_rate")),
    }
    return _adam(config, optax.partition(rates, lambda tree: {n: n if n in rates else "translator" for n in tree}))


def discriminator_optimizer(config: ConfigDict) -> optax.GradientTransformation:
    return _adam(config, optax.scale_by_learning_rate(schedule(config, "discriminator.learning_rate")))


def _adam(config: ConfigDict, rate: optax.GradientTransformation) -> optax.GradientTransformation:
    """A checkpoint holds the state of `adam`. That of `rate` is only the step, and `clip` has none."""
    return optax.named_chain(
        ("clip", optax.clip_by_global_norm(config.clip_norm) if config.clip_norm else optax.identity()),
        ("adam", optax.scale_by_adam(config.beta1, config.beta2)),
        ("rate", rate),
    )


def update_ema(ema: Params, translator: Params, step: jax.Array, average_steps: int) -> Params:
    """The exponential moving average. Early on it spans a tenth of the steps so far, to forget the random start."""
    if not average_steps:
        return {}
    return dict(optax.incremental_update(translator, ema, jnp.maximum(1 / average_steps, 10 / (step + 10))))
