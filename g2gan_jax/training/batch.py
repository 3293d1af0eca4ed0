"""A step's pictures, with what is asked of each."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from g2gan_jax.model.networks import Networks, Seen
from g2gan_jax.model.styles import pick, style_of
from g2gan_jax.model.weights import STYLES, Params
from g2gan_jax.ops.pixels import to_floats
from g2gan_jax.training.targets import Label, source_label, target_label

_STYLED_SHARE = 0.5


class Answers(NamedTuple):
    """Each picture's scene in its target, where that is `known`."""

    images: jax.Array
    known: jax.Array


class Batch(NamedTuple):
    """Real images, their two labels, and for each a key by which it and its translation are augmented alike."""

    real: Seen
    source: Label
    target: Label
    keys: jax.Array
    answers: Answers | None = None

    @property
    def unchanged(self) -> jax.Array:
        """True for the pictures that are asked for their own label."""
        return (self.target.outcome == self.source.outcome).all(-1)


def new_batch(
    networks: Networks,
    config: ConfigDict,
    pixels: jax.Array,
    labels: jax.Array,
    target_keys: jax.Array,
    keys: jax.Array,
) -> Batch:
    """From what the pipeline gives."""
    images, domains, answers = to_floats(pixels), networks.domains, None
    labels, partners = jnp.split(labels, [len(domains.names)], -1)
    target = target_label(domains, labels, target_keys, config.own_domain_share)
    if config.paired:  # The pipeline has drawn the other domain, to read the answer.
        moved = (target.outcome != labels).any(-1)
        target = Label(*[jnp.where(moved[:, None], partners[:, :-1], labels)] * 2)
        images, answers = images[..., :3], Answers(images[..., 3:], moved & (partners[:, -1] > 0))
    batch = Batch(networks.see(images), source_label(domains, labels, target), target, keys, answers)
    return _with_styles(batch, networks.frozen[STYLES], target_keys) if networks.styled else batch


def _with_styles(batch: Batch, bank: Params, keys: jax.Array) -> Batch:
    """Some translations are asked for a style of their target's, and the way back for the picture's own.

    The others get none, and so the translator learns to choose for itself.
    """
    chance, places = jax.vmap(lambda key: jax.random.uniform(jax.random.fold_in(key, 2), (2,)), out_axes=1)(keys)
    styled, wanted = ((chance < _STYLED_SHARE) & ~batch.unchanged)[:, None], pick(bank, batch.target.request, places)
    if batch.answers:
        wanted = jnp.where(batch.answers.known[:, None], style_of(batch.answers.images), wanted)
    return batch._replace(
        source=batch.source._replace(style=styled * style_of(batch.real.images)),
        target=batch.target._replace(style=styled * wanted),
    )
