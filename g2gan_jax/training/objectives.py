"""Eq. 9: what the discriminator and the generators each minimise. A loss of weight zero is never computed."""

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from g2gan_jax.model import losses
from g2gan_jax.model.networks import Networks, Params
from g2gan_jax.training.targets import Label

Losses = dict[str, jax.Array]


def discriminator_loss(
    params: Params, networks: Networks, config: ConfigDict, real: jax.Array, source: Label, fake: jax.Array
) -> tuple[jax.Array, Losses]:
    """The weighted sum, and its terms by name."""
    verdicts = networks.discriminate(params, jnp.concatenate([real, fake]))
    on_real = jax.tree.map(lambda x: x[: len(real)], verdicts)
    on_fake = jax.tree.map(lambda x: x[len(real) :], verdicts)
    terms = {
        "adversarial": losses.least_squares(on_real, 1) + losses.least_squares(on_fake, 0),
        "classification": losses.classification(on_real, source.outcome, several=networks.domains.attributes),
    }
    return _weigh(terms, config, "d")


def generator_loss(
    params: Params,
    fake: jax.Array,
    networks: Networks,
    config: ConfigDict,
    discriminator: Params,
    real: jax.Array,
    source: Label,
    target: Label,
) -> tuple[jax.Array, Losses]:
    """The weighted sum, and its terms by name. `fake` is G^t(real, target)."""
    verdicts = networks.discriminate(discriminator, fake)
    inputs = [fake, real] if config.loss.identity else [fake]  # The cycle and identity passes run as one batch.
    outputs = networks.reconstruct(params, jnp.concatenate(inputs), jnp.concatenate([source.request] * len(inputs)))
    back, same = outputs[: len(real)], outputs[-len(real) :]
    terms = {
        "adversarial": losses.least_squares(verdicts, 1),
        "classification": losses.classification(verdicts, target.outcome, several=networks.domains.attributes),
        "cycle": (losses.colour_cycle if config.loss.colour else losses.absolute_error)(back, real),
        "ms_ssim": losses.dissimilarity(back, real),
        "identity": losses.absolute_error(same, real),
    }
    return _weigh(terms, config, "g")


def _weigh(terms: Losses, config: ConfigDict, prefix: str) -> tuple[jax.Array, Losses]:
    used = {name: value for name, value in terms.items() if config.loss[name]}  # The compiler drops the others.
    total = sum((config.loss[name] * value for name, value in used.items()), jnp.zeros(()))
    return total, {f"{prefix}_{name}": value for name, value in used.items()}
