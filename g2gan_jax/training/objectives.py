"""Eq. 9: what the discriminator and the generators each minimise. A loss of weight zero is never computed."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from g2gan_jax.model import losses
from g2gan_jax.model.networks import LossInputs, Networks, Seen
from g2gan_jax.model.styles import style_of
from g2gan_jax.model.weights import Params
from g2gan_jax.training.augmentation import augment, jitter
from g2gan_jax.training.batch import Batch
from g2gan_jax.training.moments import Moments, moment_loss, nearness, sums
from g2gan_jax.training.targets import Label

Losses = dict[str, jax.Array]


class Translation(NamedTuple):
    """G^t(real, target): as the translator gave it, and as the other networks see it."""

    output: jax.Array
    fake: Seen


def translate(params: Params, networks: Networks, config: ConfigDict, batch: Batch) -> Translation:
    labels = networks.condition(batch.target.request, batch.target.style)
    output = networks.translate(params, batch.real.images, labels, batch.real.features)
    images = output.clip(-1, 1) if config.loss.overshoot else output
    return Translation(output, networks.see(jitter(images, batch.keys, config.jitter)))


def discriminator_loss(
    params: Params, fake: Seen, fake_labels: jax.Array, networks: Networks, config: ConfigDict, batch: Batch
) -> tuple[jax.Array, Losses]:
    """The weighted sum, and its terms by name."""
    real, source, keys, discriminator = batch.real, batch.source, batch.keys, networks.discriminator.first()
    verdicts = networks.discriminate(params, *_augmented(_joined([real, fake]), jnp.concatenate([keys, keys]), config))
    on_real = jax.tree.map(lambda x: x[: len(keys)], verdicts)
    on_fake = jax.tree.map(lambda x: x[len(keys) :], verdicts)
    costs, own, wanted = discriminator.adversarial_loss, *map(discriminator.heads, (source.outcome, fake_labels))
    terms = {
        "adversarial": losses.adversarial(on_real, costs.real, own) + losses.adversarial(on_fake, costs.fake, wanted),
        "classification": discriminator.classification_loss(on_real, source.outcome),
        "drift": losses.drift(on_fake, wanted),
    }
    return _weigh(terms, config, "d")


def generator_loss(
    params: Params,
    translation: Translation,
    networks: Networks,
    config: ConfigDict,
    batch: Batch,
    d_params: Params,
    moments: Moments | None = None,
) -> tuple[jax.Array, Losses]:
    """The weighted sum, and its terms by name."""
    (output, fake), (real, source, target, keys, answers), discriminator = (
        translation,
        batch,
        networks.discriminator.first(),
    )
    verdicts = networks.discriminate(d_params, *_augmented(fake, keys, config))
    # Between near domains there is little to change. Pressed for more, the translator exaggerates, and adds marks.
    near = nearness(moments, _groups(networks, source), _groups(networks, target)) if moments else jnp.ones(len(keys))
    near = jnp.where(batch.unchanged, 1, near)
    back, same = _reconstruct(params, fake, networks, config, batch)
    original = jitter(real.images, keys, config.jitter)  # In register with `fake` and `back`.
    terms = {
        "adversarial": losses.adversarial(
            verdicts, discriminator.adversarial_loss.generator, discriminator.heads(target.outcome)
        ),
        "classification": losses.classification(
            verdicts, target.outcome, several=networks.domains.attributes, weights=near**-1.5
        ),
        "cycle": (losses.colour_cycle if config.loss.colour else losses.absolute_error)(back, original),
        "ms_ssim": losses.dissimilarity(back, original),
        "identity": losses.absolute_error(same, real.images),
        "keep": losses.supervised(output, real.images, batch.unchanged),
        "change": losses.change(fake.images, original, near),
        "overshoot": losses.absolute_error(output, output.clip(-1, 1)),
    }
    if maps := [*zip(fake.features[1:3], real.features[1:3], strict=True)]:
        terms["self_similarity"] = jnp.stack([losses.self_similarity(*pair) for pair in maps]).mean()
        terms["perceptual"] = jnp.stack([losses.perceptual(*pair, near) for pair in maps]).mean()
    if answers:
        terms["paired"] = losses.supervised(output, answers.images, answers.known)
    if target.style is not None:
        terms["style"] = losses.style(style_of(fake.images), target.style)
    if moments:
        terms["moments"] = moment_loss(moments, fake, _fake_groups(networks, batch))
    encode, own_keys = functools.partial(networks.encode, params), jax.vmap(jax.random.fold_in, (0, None))(keys, 2)
    inputs = LossInputs(original, fake.images, back, source.request, target.request, own_keys, encode)
    return _weigh(terms | networks.registered_losses(params, inputs), config, "g")


def batch_moments(networks: Networks, batch: Batch, fake: Seen) -> Moments:
    return Moments(sums(batch.real, _groups(networks, batch.source)), sums(fake, _fake_groups(networks, batch)))


def _fake_groups(networks: Networks, batch: Batch) -> jax.Array:
    """A picture that was to stay as it is says nothing about the translations."""
    return _groups(networks, batch.target) * ~batch.unchanged[:, None]


def _groups(networks: Networks, label: Label) -> jax.Array:
    return losses.groups(label.outcome, several=networks.domains.attributes)


def _reconstruct(
    params: Params, fake: Seen, networks: Networks, config: ConfigDict, batch: Batch
) -> tuple[jax.Array, jax.Array]:
    """G^r(fake, source), and G^r(real, source) if there is an identity loss. They run as one batch."""
    fixed, count = jax.lax.stop_gradient(fake), len(batch.keys)
    start = fixed._replace(images=fixed.images + config.loss.feedback * (fake.images - fixed.images))
    inputs = (
        [start, batch.real] if config.loss.identity else [start]
    )  # `start` is `fake`, with a share of its gradient.
    images, features = _joined(inputs)
    labels = networks.condition(batch.source.request, batch.source.style)
    outputs = networks.reconstruct(params, images, jnp.concatenate([labels] * len(inputs)), features)
    return outputs[:count], outputs[-count:]


def _joined(batches: list[Seen]) -> Seen:
    return jax.tree.map(lambda *each: jnp.concatenate(each), *batches)


def _augmented(seen: Seen, keys: jax.Array, config: ConfigDict) -> Seen:
    """The features are then no longer those of the images, so they are dropped."""
    amounts = config.discriminator.shift, config.discriminator.noise
    return Seen(augment(seen.images, keys, *amounts)) if any(amounts) else seen


def _weigh(terms: Losses, config: ConfigDict, prefix: str) -> tuple[jax.Array, Losses]:
    used = {name: value for name, value in terms.items() if config.loss[name]}  # The compiler drops the others.
    total = sum((config.loss[name] * value for name, value in used.items()), jnp.zeros(()))
    return total, {f"{prefix}_{name}": value for name, value in used.items()}
