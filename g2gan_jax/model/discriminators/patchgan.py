"""The paper's discriminator: a PatchGAN with a domain classifier."""

import flax.linen as nn
import jax

from g2gan_jax.model.discriminators.base import Discriminator
from g2gan_jax.model.losses import Verdict
from g2gan_jax.ops.convolutions import convolve, normal_weights
from g2gan_jax.registry import register_discriminator


@register_discriminator("patchgan")
class PatchGAN(Discriminator):
    """`layers` stride-2 convolutions that double the channels from `width` on, and the two heads."""

    @classmethod
    def depth(cls, image_size: int) -> int:
        """The paper's six, as long as the last map is at least 2x2."""
        return min(6, cls.max_depth(image_size) - 1)

    @classmethod
    def second_depth(cls, image_size: int, layers: int) -> int:
        return min(layers, cls.max_depth(image_size // 2) - 1)

    @nn.compact
    def __call__(self, x: jax.Array) -> list[Verdict]:
        for i in range(self.layers):
            channels = self.width * 2**i
            kernel = self.param(f"down{i}", normal_weights, (4, 4, x.shape[-1], channels))
            bias = self.param(f"down{i}_bias", nn.initializers.zeros, (channels,))
            x = nn.leaky_relu(convolve(x, kernel, self.compute, stride=2) + bias, 0.01)
        realness = self.param("realness", normal_weights, (3, 3, x.shape[-1], 1))
        classifier = self.param("classifier", normal_weights, (*x.shape[1:], len(self.domains.names)))
        logits = x.reshape(len(x), -1) @ classifier.reshape(-1, classifier.shape[-1])
        return [Verdict(convolve(x, realness, self.compute), logits[:, None, None])]
