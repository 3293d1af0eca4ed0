"""A multi-head PatchGAN, which has one real-or-fake head for each domain."""

from collections.abc import Sequence
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from g2gan_jax.model import equalized, losses
from g2gan_jax.model.discriminators.base import Discriminator
from g2gan_jax.model.losses import Verdict
from g2gan_jax.registry import register_discriminator

_FIRST_SCORED = 3  # The layer whose patches are 22 px wide.


class MultiHead(Discriminator):
    """Has one head for each domain, or for each side of an attribute.

    A head says whether a patch is a real one of its own kind, so the heads together are also the classifier.
    """

    learning_rate: ClassVar[float] = equalized.LEARNING_RATE

    @classmethod
    def max_depth(cls, image_size: int) -> int:
        """It needs a map of 4x4, since it leaves out the rim."""
        return image_size.bit_length() - 3

    @nn.nowrap
    def heads(self, labels: jax.Array) -> jax.Array:
        return losses.groups(labels, several=self.domains.attributes)

    @nn.nowrap
    def classification_loss(self, on_real: Sequence[Verdict], labels: jax.Array) -> jax.Array:
        """To each head, the other domains' real pictures count as fake."""
        return losses.adversarial(on_real, self.adversarial_loss.fake, 1 - self.heads(labels))

    @nn.nowrap
    def head_scores(self, name: str, x: jax.Array) -> jax.Array:
        heads = len(self.domains.names) * (2 if self.domains.attributes else 1)
        scores = x @ equalized.kernel(self, name, x.shape[-1], 1 + heads, gain=1.0)
        # The first is common to all heads, so what gives away a fake is learnt once.
        return scores[..., :1] + scores[..., 1:] + self.param(f"{name}_bias", nn.initializers.zeros, (heads,))

    @nn.nowrap
    def logits(self, scores: jax.Array) -> jax.Array:
        return jnp.subtract(*jnp.split(scores, 2, -1)) if self.domains.attributes else scores


@register_discriminator("local")
class MultiHeadPatchGAN(MultiHead):
    """Scores patches without knowing where they lie.

    Every layer from the third on gives a verdict, which keeps fine detail in view at any image size.
    """

    @nn.compact
    def __call__(self, x: jax.Array) -> list[Verdict]:
        verdicts = []
        for level in range(self.layers):
            x = equalized.downsample(self, level, x, centred=True)
            x += 0.2 * self.param(f"down{level}_bias", nn.initializers.zeros, x.shape[-1:])
            x = equalized.activate(equalized.pixel_norm(x)) if level else jnp.abs(x)
            if level + 1 >= min(_FIRST_SCORED, self.layers):
                verdicts.append(self._score(f"judge{level}", x[:, 1:-1, 1:-1]))  # The rim has seen the padding.
        return verdicts

    def _score(self, name: str, x: jax.Array) -> Verdict:
        hidden = equalized.activate(x @ equalized.kernel(self, f"{name}_hidden", x.shape[-1], 2 * x.shape[-1]))
        scores = self.head_scores(name, hidden)
        return Verdict((scores + 1) / 2, self.logits(scores))
