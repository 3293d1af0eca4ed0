"""The paper's five losses, and some more. Images are NHWC in [-1, 1]; each loss is a mean over the batch.

Where a loss takes `weights`, they are one for each picture.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from g2gan_jax.ops.ms_ssim import ms_ssim
from g2gan_jax.ops.pooling import downsample

_FAINT = 0.03  # About four grey levels.
_MOST_PLACES = 32 * 32


class Verdict(NamedTuple):
    """What one discriminator says of a batch."""

    realness: jax.Array  # D_s: (N, H', W', heads), scores for each patch.
    logits: jax.Array  # D_c: (N, 1, 1, m) for the whole image, or (N, H', W', m) for each patch.


Cost = Callable[[jax.Array], jax.Array]


class AdversarialLoss(NamedTuple):
    """What a score costs the discriminator on a `real` picture and on a `fake`, and the `generator` on its fake."""

    real: Cost
    fake: Cost
    generator: Cost


LSGAN = AdversarialLoss(lambda s: jnp.square(s - 1), jnp.square, lambda s: jnp.square(s - 1))  # Eq. 6: least squares.
HINGE = AdversarialLoss(lambda s: jax.nn.relu(1 - s), lambda s: jax.nn.relu(1 + s), jnp.negative)


def adversarial(verdicts: Sequence[Verdict], cost: Cost, heads: jax.Array) -> jax.Array:
    """One term of Eq. 6: the mean cost of D_s, averaged over the verdicts and over each picture's chosen `heads`."""
    errors = jnp.stack([cost(verdict.realness).mean((1, 2)) for verdict in verdicts])
    return errors.mean(-1, where=heads > 0).mean()


def drift(on_fake: Sequence[Verdict], heads: jax.Array) -> jax.Array:
    """The square of how far the fakes' scores lie beyond the hinge's margin, where nothing else would hold them."""
    return adversarial(on_fake, lambda s: jnp.square(jax.nn.relu(-1 - s)), heads)


def groups(labels: jax.Array, *, several: bool) -> jax.Array:
    """(N, groups): a picture is of its domain's group, or with `several` attributes, of one side of each."""
    return jnp.concatenate([labels, 1 - labels], -1) if several else labels


def classification(
    verdicts: Sequence[Verdict], labels: jax.Array, *, several: bool = False, weights: jax.Array | float = 1
) -> jax.Array:
    """One term of Eq. 7: the cross-entropy of D_c with the label vectors, averaged over the verdicts.

    Where a picture can have `several` attributes, each has a sigmoid of its own, and their cross-entropies are summed.
    """

    def cross_entropy(logits: jax.Array) -> jax.Array:
        if several:
            each = optax.sigmoid_binary_cross_entropy(logits, labels[:, None, None]).sum(-1)
        else:
            each = optax.softmax_cross_entropy(logits, labels[:, None, None])
        return (each.mean((1, 2)) * weights).mean()

    return jnp.stack([cross_entropy(verdict.logits) for verdict in verdicts]).mean()


def absolute_error(output: jax.Array, images: jax.Array) -> jax.Array:
    """Eq. 1 for a reconstruction; Eq. 8, the identity loss, for G^r(x, z_x)."""
    return jnp.abs(output - images).mean()


def colour_cycle(back: jax.Array, images: jax.Array) -> jax.Array:
    """Eq. 2: Eq. 1 of red, green and blue, summed. That is exactly three times Eq. 1."""
    return images.shape[-1] * absolute_error(back, images)


def dissimilarity(back: jax.Array, images: jax.Array) -> jax.Array:
    """One minus Eq. 5, on images mapped to [0, 1]."""
    return 1 - ms_ssim((back + 1) / 2, (images + 1) / 2).mean()


def supervised(fake: jax.Array, answers: jax.Array, known: jax.Array) -> jax.Array:
    """The absolute error of the translations whose answer is `known`.

    Where the target is a picture's own label, that is the picture: Eq. 8 for the translator, with no pass of its own.
    """
    return (jnp.abs(fake - answers).mean((1, 2, 3)) * known).mean()


def change(fake: jax.Array, images: jax.Array, weights: jax.Array) -> jax.Array:
    """Grows with the logarithm of each pixel's change, so a faint one everywhere costs more than a bold local one."""
    return (jnp.log1p(jnp.abs(fake - images).mean(-1) / _FAINT).mean((1, 2)) * weights).mean()


def style(found: jax.Array, wanted: jax.Array) -> jax.Array:
    """The distance between two styles, for the pictures that were given one."""
    return (jnp.sqrt(jnp.square(found - wanted).sum(-1) + 1e-3) * wanted.any(-1)).mean()


def perceptual(fake: jax.Array, real: jax.Array, weights: jax.Array) -> jax.Array:
    """One minus the correlation of two feature maps. What changes alike everywhere, such as a style, costs nothing."""
    fake, real = ((x - x.mean((1, 2), keepdims=True)).reshape(len(x), -1) for x in (fake, real))
    return (optax.cosine_distance(fake, real, epsilon=1e-2) * weights).mean()


def self_similarity(fake: jax.Array, real: jax.Array) -> jax.Array:
    """Compares, between two feature maps, how alike each pair of places is (Kolkin et al., 2019).

    It holds a picture's layout in place, whatever each region has become.
    """

    def likenesses(features: jax.Array) -> jax.Array:
        while features.shape[1] * features.shape[2] > _MOST_PLACES:
            features = downsample(features)
        places = features.reshape(len(features), -1, features.shape[-1])
        places -= places.mean(1, keepdims=True)
        places *= jax.lax.rsqrt(jnp.square(places).sum(-1, keepdims=True) + 1e-2)
        return places @ places.mT

    return absolute_error(likenesses(fake), likenesses(real))
