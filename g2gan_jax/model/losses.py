"""The paper's five losses. Images are NHWC in [-1, 1]; each loss is a mean over the batch."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import optax

from g2gan_jax.model.discriminator import Verdict
from g2gan_jax.model.ms_ssim import ms_ssim


def least_squares(verdicts: Sequence[Verdict], target: float) -> jax.Array:
    """One term of Eq. 6: mean (D_s - target)², averaged over the discriminators."""
    return jnp.stack([jnp.square(verdict.realness - target).mean() for verdict in verdicts]).mean()


def classification(verdicts: Sequence[Verdict], labels: jax.Array, *, several: bool = False) -> jax.Array:
    """One term of Eq. 7: the cross-entropy of D_c with the label vectors, averaged over the discriminators.

    Where a picture can have `several` attributes, each has a sigmoid of its own, and their cross-entropies are summed.
    """
    logits = jnp.stack([verdict.logits for verdict in verdicts])
    if several:
        return optax.sigmoid_binary_cross_entropy(logits, labels).sum(-1).mean()
    return optax.softmax_cross_entropy(logits, labels).mean()


def absolute_error(output: jax.Array, images: jax.Array) -> jax.Array:
    """Eq. 1 for a reconstruction; Eq. 8, the identity loss, for G^r(x, z_x)."""
    return jnp.abs(output - images).mean()


def colour_cycle(back: jax.Array, images: jax.Array) -> jax.Array:
    """Eq. 2: Eq. 1 of red, green and blue, summed. That is exactly three times Eq. 1."""
    return images.shape[-1] * absolute_error(back, images)


def dissimilarity(back: jax.Array, images: jax.Array) -> jax.Array:
    """One minus Eq. 5, on images mapped to [0, 1]."""
    return 1 - ms_ssim((back + 1) / 2, (images + 1) / 2).mean()
