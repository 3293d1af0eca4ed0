"""A discriminator on the backbone's features, as in Projected GAN (Sauer et al., 2021), with a head for each domain."""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from g2gan_jax.features.backbone import Features
from g2gan_jax.model import equalized, losses
from g2gan_jax.model.discriminators.multi_head import MultiHead
from g2gan_jax.model.equalized import activate, pixel_norm
from g2gan_jax.model.losses import AdversarialLoss, Verdict
from g2gan_jax.ops.convolutions import convolve
from g2gan_jax.registry import register_discriminator

_BRANCHES = ((4, (4, 3)), (8, (4, 3)), (8, (3, 1)), (8, (1, 1)))  # For each map: channels in widths, and kernel sides.
_SHARPNESS = 4  # From the mean of the scores, which the hinge keeps near -1 and 1, to logits.


@register_discriminator("projected")
class Projected(MultiHead):
    """A small PatchGAN on each of the backbone's maps, and one of `layers` layers on the pixels.

    The last sees fine patterns that the backbone is blind to. The domain is named by all of them together, for the
    whole picture, so that a background need not be of any domain.
    """

    adversarial_loss: ClassVar[AdversarialLoss] = losses.HINGE
    uses_backbone: ClassVar[bool] = True

    @classmethod
    def depth(cls, image_size: int) -> int:
        return min(3, cls.max_depth(image_size))

    @nn.compact
    def __call__(self, images: jax.Array, features: Features) -> list[Verdict]:
        scores = [self._on_pixels(images)]
        for i, (widths, sides) in enumerate(_BRANCHES):
            x = features[i]
            for j, side in enumerate(sides):
                x = activate(pixel_norm(self._layer(f"map{i}_{j}", x, widths * self.width, side)))
            scores.append(self.head_scores(f"map{i}", x))
        logits = self.logits(_SHARPNESS * jnp.mean(jnp.stack([each.mean((1, 2), keepdims=True) for each in scores]), 0))
        return [Verdict(each, logits) for each in scores]

    def _on_pixels(self, images: jax.Array) -> jax.Array:
        x = jnp.abs(self._layer("pixels0", images, self.width, 4, gain=3.0))
        for level in range(1, self.layers):
            x = activate(pixel_norm(self._layer(f"pixels{level}", x, 2 * x.shape[-1], 4)))
        inner = x[:, 1:-1, 1:-1]  # The rim has seen the padding.
        return self.head_scores("pixels", activate(self._layer("pixels_hidden", inner, 2 * x.shape[-1], 1)))

    def _layer(self, name: str, x: jax.Array, outputs: int, side: int, gain: float = equalized.RELU_GAIN) -> jax.Array:
        """A 4x4 one halves the size."""
        if side == 1:
            x = equalized.dense(self, name, x, outputs, gain=gain)
        else:
            kernel = equalized.kernel(self, name, side, side, x.shape[-1], outputs, gain=gain)
            x = convolve(x, kernel, self.compute, stride=2 if side == 4 else 1)
        return x + 0.2 * self.param(f"{name}_bias", nn.initializers.zeros, (outputs,))
