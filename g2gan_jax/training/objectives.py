"""Eq. 9: what the discriminator and the generators each minimise. A loss of weight zero is never computed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from g2gan_jax.model import losses
from g2gan_jax.model.networks import Networks, Params
from g2gan_jax.training.augmentation import augment
from g2gan_jax.training.targets import Label

Losses = dict[str, jax.Array]


class Batch(NamedTuple):
    """Real images, their two labels, and for each a key by which it and its translation are disturbed alike."""

    real: jax.Array
    source: Label
    target: Label
    keys: jax.Array


def discriminator_loss(
    params: Params, fake: jax.Array, networks: Networks, config: ConfigDict, batch: Batch
) -> tuple[jax.Array, Losses]:
    """The weighted sum, and its terms by name."""
    real, source, target, keys = batch
    seen = augment(jnp.concatenate([real, fake]), jnp.concatenate([keys, keys]), config.discriminator)
    verdicts = networks.discriminate(params, seen)
    on_real = jax.tree.map(lambda x: x[: len(real)], verdicts)
    on_fake = jax.tree.map(lambda x: x[len(real) :], verdicts)
    own, wanted = (networks.discriminator.heads(label.outcome) for label in (source, target))
    terms = {"adversarial": losses.least_squares(on_real, 1, own) + losses.least_squares(on_fake, 0, wanted)}
    if networks.discriminator.is_local:  # Its heads learn the domains by refusing each other's pictures.
        terms["classification"] = losses.least_squares(on_real, 0, 1 - own)
    else:
        terms["classification"] = losses.classification(on_real, source.outcome, several=networks.domains.attributes)
    return _weigh(terms, config, "d")


def generator_loss(
    params: Params, fake: jax.Array, networks: Networks, config: ConfigDict, batch: Batch, discriminator: Params
) -> tuple[jax.Array, Losses]:
    """The weighted sum, and its terms by name. `fake` is G^t(real, target)."""
    real, source, target, keys = batch
    verdicts = networks.discriminate(discriminator, augment(fake, keys, config.discriminator))
    fixed = jax.lax.stop_gradient(fake)
    start = fixed + config.loss.feedback * (fake - fixed)  # It equals `fake`, with that share of its gradient.
    inputs = [start, real] if config.loss.identity else [start]  # The cycle and identity passes run as one batch.
    outputs = networks.reconstruct(params, jnp.concatenate(inputs), jnp.concatenate([source.request] * len(inputs)))
    back, same = outputs[: len(real)], outputs[-len(real) :]
    terms = {
        "adversarial": losses.least_squares(verdicts, 1, networks.discriminator.heads(target.outcome)),
        "classification": losses.classification(verdicts, target.outcome, several=networks.domains.attributes),
        "cycle": (losses.colour_cycle if config.loss.colour else losses.absolute_error)(back, real),
        "ms_ssim": losses.dissimilarity(back, real),
        "identity": losses.absolute_error(same, real),
        "keep": losses.keep(fake, real, (target.outcome == source.outcome).all(-1)),
        "change": losses.change(fake, real),
    }
    return _weigh(terms, config, "g")


def _weigh(terms: Losses, config: ConfigDict, prefix: str) -> tuple[jax.Array, Losses]:
    used = {name: value for name, value in terms.items() if config.loss[name]}  # The compiler drops the others.
    total = sum((config.loss[name] * value for name, value in used.items()), jnp.zeros(()))
    return total, {f"{prefix}_{name}": value for name, value in used.items()}
