"""The discriminator: the paper's PatchGAN with its domain classifier, or `fast`'s local one."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from g2gan_jax.model.equalized import EqualizedLayers, activate
from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.convolutions import convolve, normal_weights
from g2gan_jax.ops.pooling import downsample

_FIRST_JUDGE = 3  # The layer whose patches are 22 px wide.


class Verdict(NamedTuple):
    """What one discriminator says of a batch."""

    realness: jax.Array  # D_s: (N, H', W', heads), scores for each patch.
    logits: jax.Array  # D_c: (N, 1, 1, m) for the whole image, or (N, H', W', m) for each patch.


class PatchGAN(nn.Module):
    """`layers` stride-2 convolutions that double the channels from `width` on, and the two heads."""

    width: int
    layers: int
    num_labels: int
    compute: ComputeOptions

    @nn.compact
    def __call__(self, x: jax.Array) -> list[Verdict]:
        for i in range(self.layers):
            channels = self.width * 2**i
            kernel = self.param(f"down{i}", normal_weights, (4, 4, x.shape[-1], channels))
            bias = self.param(f"down{i}_bias", nn.initializers.zeros, (channels,))
            x = nn.leaky_relu(convolve(x, kernel, self.compute, stride=2) + bias, 0.01)
        realness = self.param("realness", normal_weights, (3, 3, x.shape[-1], 1))
        classifier = self.param("classifier", normal_weights, (*x.shape[1:], self.num_labels))
        logits = x.reshape(len(x), -1) @ classifier.reshape(-1, self.num_labels)
        return [Verdict(convolve(x, realness, self.compute), logits[:, None, None])]


class Local(EqualizedLayers):
    """Judges patches without knowing where they lie, with one head for each domain, or for each side of an attribute.

    A head says whether a patch is a real one of its own kind, so the heads together are also the classifier. Every
    layer from the third on gives a verdict, which keeps fine detail in view at any image size.
    """

    layers: int
    num_labels: int
    attributes: bool

    @nn.compact
    def __call__(self, x: jax.Array) -> list[Verdict]:
        verdicts = []
        for level in range(self.layers):
            x = self.downsample(level, x, centred=True)
            x += 0.2 * self.param(f"down{level}_bias", nn.initializers.zeros, x.shape[-1:])
            x = activate(x * jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 0.01)) if level else jnp.abs(x)
            if level + 1 >= min(_FIRST_JUDGE, self.layers):
                verdicts.append(self._judge(f"judge{level}", x[:, 1:-1, 1:-1]))  # The rim has seen the padding.
        return verdicts

    def _judge(self, name: str, x: jax.Array) -> Verdict:
        channels, heads = x.shape[-1], self.num_labels * (1 + self.attributes)
        x = activate(x @ self.kernel(f"{name}_hidden", channels, 2 * channels))
        scores = x @ self.kernel(name, 2 * channels, 1 + heads, gain=1.0)
        # The first is common to all heads, so what gives away a fake is learnt once.
        scores = scores[..., :1] + scores[..., 1:] + self.param(f"{name}_bias", nn.initializers.zeros, (heads,))
        return Verdict((scores + 1) / 2, jnp.subtract(*jnp.split(scores, 2, -1)) if self.attributes else scores)


class Discriminator(nn.Module):
    """One network for each entry of `layers`. Each sees the image at half the resolution of the one before."""

    architecture: str
    width: int
    layers: tuple[int, ...]
    num_labels: int
    attributes: bool
    compute: ComputeOptions

    @property
    def is_local(self) -> bool:
        return self.architecture == "local"

    @nn.compact
    def __call__(self, images: jax.Array) -> list[Verdict]:
        verdicts = []
        for scale, layers in enumerate(self.layers):
            name = f"scale{scale}"
            if self.is_local:
                verdicts += Local(self.width, self.compute, layers, self.num_labels, self.attributes, name=name)(images)
            else:
                verdicts += PatchGAN(self.width, layers, self.num_labels, self.compute, name=name)(images)
            images = downsample(images)
        return verdicts

    @nn.nowrap
    def heads(self, labels: jax.Array) -> jax.Array:
        """(N, heads): 1 for each head of D_s that should take a real picture with this label vector for real."""
        if not self.is_local:
            return jnp.ones((len(labels), 1))
        return jnp.concatenate([labels, 1 - labels], -1) if self.attributes else labels
