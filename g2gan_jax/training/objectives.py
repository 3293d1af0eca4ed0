"""Eq. 9: what the discriminator and the generators each minimise. A loss of weight zero is never computed."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from g2gan_jax.model import losses
from g2gan_jax.model.networks import LossInputs, Networks
from g2gan_jax.model.weights import Params
from g2gan_jax.training.augmentation import augment
from g2gan_jax.training.image_buffer import Fakes
from g2gan_jax.training.targets import Label

Losses = dict[str, jax.Array]


class Batch(NamedTuple):
    """Real images, their two labels, and for each a key by which it and its translation are augmented alike."""

    real: jax.Array
    source: Label
    target: Label
    keys: jax.Array


def discriminator_loss(
    params: Params, fakes: Fakes, networks: Networks, config: ConfigDict, batch: Batch
) -> tuple[jax.Array, Losses]:
    """The weighted sum, and its terms by name."""
    (real, source, _, keys), discriminator = batch, networks.discriminator.first()
    seen = _augmented(jnp.concatenate([real, fakes.images]), jnp.concatenate([keys, keys]), config)
    verdicts, costs = networks.discriminate(params, seen), discriminator.adversarial_loss
    on_real = jax.tree.map(lambda x: x[: len(real)], verdicts)
    on_fake = jax.tree.map(lambda x: x[len(real) :], verdicts)
    own, wanted = discriminator.heads(source.outcome), discriminator.heads(fakes.labels)
    terms = {
        "adversarial": losses.adversarial(on_real, costs.real, own) + losses.adversarial(on_fake, costs.fake, wanted),
        "classification": discriminator.classification_loss(on_real, source.outcome),
    }
    return _weigh(terms, config, "d")


def generator_loss(
    params: Params, fake: jax.Array, networks: Networks, config: ConfigDict, batch: Batch, d_params: Params
) -> tuple[jax.Array, Losses]:
    """The weighted sum, and its terms by name. `fake` is G^t(real, target)."""
    (real, source, target, keys), discriminator = batch, networks.discriminator.first()
    verdicts, wanted = (
        networks.discriminate(d_params, _augmented(fake, keys, config)),
        discriminator.heads(target.outcome),
    )
    fixed = jax.lax.stop_gradient(fake)
    start = fixed + config.loss.feedback * (fake - fixed)  # It equals `fake`, with that share of its gradient.
    inputs = [start, real] if config.loss.identity else [start]  # The cycle and identity passes run as one batch.
    outputs = networks.reconstruct(params, jnp.concatenate(inputs), jnp.concatenate([source.request] * len(inputs)))
    back, same = outputs[: len(real)], outputs[-len(real) :]
    terms = {
        "adversarial": losses.adversarial(verdicts, discriminator.adversarial_loss.generator, wanted),
        "classification": losses.classification(verdicts, target.outcome, several=networks.domains.attributes),
        "cycle": (losses.colour_cycle if config.loss.colour else losses.absolute_error)(back, real),
        "ms_ssim": losses.dissimilarity(back, real),
        "identity": losses.absolute_error(same, real),
        "keep": losses.keep(fake, real, (target.outcome == source.outcome).all(-1)),
        "change": losses.change(fake, real),
    }
    encode, own_keys = functools.partial(networks.encode, params), jax.vmap(jax.random.fold_in, (0, None))(keys, 2)
    terms |= networks.registered_losses(
        params, LossInputs(real, fake, back, source.request, target.request, own_keys, encode)
    )
    return _weigh(terms, config, "g")


def _augmented(images: jax.Array, keys: jax.Array, config: ConfigDict) -> jax.Array:
    return augment(images, keys, config.discriminator.shift, config.discriminator.noise)


def _weigh(terms: Losses, config: ConfigDict, prefix: str) -> tuple[jax.Array, Losses]:
    used = {name: value for name, value in terms.items() if config.loss[name]}  # The compiler drops the others.
    total = sum((config.loss[name] * value for name, value in used.items()), jnp.zeros(()))
    return total, {f"{prefix}_{name}": value for name, value in used.items()}
