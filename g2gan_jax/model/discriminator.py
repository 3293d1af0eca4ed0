"""The PatchGAN discriminator with its domain classifier."""

from typing import NamedTuple

import flax.linen as nn
import jax

from g2gan_jax.model.convolutions import convolve, normal_weights
from g2gan_jax.model.ms_ssim import halve


class Verdict(NamedTuple):
    """What one discriminator says of a batch."""

    realness: jax.Array  # D_s: (N, H', W', 1), a score for each patch.
    logits: jax.Array  # D_c: (N, m).


class PatchGAN(nn.Module):
    """`layers` stride-2 convolutions that double the channels from `width` on, and the two heads."""

    width: int
    layers: int
    num_labels: int
    tuned: bool

    @nn.compact
    def __call__(self, x: jax.Array) -> Verdict:
        for i in range(self.layers):
            channels = self.width * 2**i
            kernel = self.param(f"down{i}", normal_weights, (4, 4, x.shape[-1], channels))
            bias = self.param(f"down{i}_bias", nn.initializers.zeros, (channels,))
            x = nn.leaky_relu(convolve(x, kernel, stride=2, tuned=self.tuned) + bias, 0.01)
        realness = self.param("realness", normal_weights, (3, 3, x.shape[-1], 1))
        classifier = self.param("classifier", normal_weights, (*x.shape[1:], self.num_labels))
        logits = x.reshape(len(x), -1) @ classifier.reshape(-1, self.num_labels)
        return Verdict(convolve(x, realness, tuned=self.tuned), logits)


class Discriminator(nn.Module):
    """One PatchGAN for each entry of `layers`. Each sees the image at half the resolution of the one before."""

    width: int
    layers: tuple[int, ...]
    num_labels: int
    tuned: bool

    @nn.compact
    def __call__(self, images: jax.Array) -> list[Verdict]:
        verdicts = []
        for scale, layers in enumerate(self.layers):
            verdicts.append(PatchGAN(self.width, layers, self.num_labels, self.tuned, name=f"scale{scale}")(images))
            images = halve(images)
        return verdicts
