"""What every discriminator is, and what its architecture declares of itself."""

from collections.abc import Sequence
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from g2gan_jax.domains import Domains
from g2gan_jax.features.backbone import Features
from g2gan_jax.model import losses
from g2gan_jax.model.losses import AdversarialLoss, Verdict
from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.pooling import downsample


class Discriminator(nn.Module):
    """Maps NHWC images to a list of verdicts. An architecture is a subclass with a `__call__`.

    Attributes:
        learning_rate: Adam's, unless the config sets one.
        adversarial_loss: What its scores mean.
        uses_backbone: Whether `__call__` also takes the backbone's features of the images.
    """

    width: int
    layers: int
    domains: Domains
    compute: ComputeOptions

    learning_rate: ClassVar[float] = 2e-4
    adversarial_loss: ClassVar[AdversarialLoss] = losses.LSGAN
    uses_backbone: ClassVar[bool] = False

    @classmethod
    def max_depth(cls, image_size: int) -> int:
        """The most `layers` that it can have at this size."""
        return image_size.bit_length() - 1

    @classmethod
    def depth(cls, image_size: int) -> int:
        """Its `layers`, unless the config sets them."""
        return cls.max_depth(image_size) - 1

    @classmethod
    def second_depth(cls, image_size: int, layers: int) -> int:
        """That of a second one beside it, which sees the picture at half this size."""
        return min(layers, cls.max_depth(image_size // 2))

    @nn.nowrap
    def heads(self, labels: jax.Array) -> jax.Array:
        """(N, heads): 1 for each head of D_s that should take a real picture with this label vector for real."""
        return jnp.ones((len(labels), 1))

    @nn.nowrap
    def classification_loss(self, on_real: Sequence[Verdict], labels: jax.Array) -> jax.Array:
        """What teaches it the domains."""
        return losses.classification(on_real, labels, several=self.domains.attributes)


class MultiScale(nn.Module):
    """One discriminator for each entry of `layers`. Each sees the image at half the resolution of the one before."""

    architecture: type[Discriminator]
    width: int
    layers: tuple[int, ...]
    domains: Domains
    compute: ComputeOptions

    @nn.nowrap
    def first(self) -> Discriminator:
        """For what the architecture declares."""
        return self.architecture(self.width, self.layers[0], self.domains, self.compute, parent=None)

    @nn.compact
    def __call__(self, images: jax.Array, *features: Features) -> list[Verdict]:
        verdicts = []
        for scale, layers in enumerate(self.layers):
            one = self.architecture(self.width, layers, self.domains, self.compute, name=f"scale{scale}")
            verdicts += one(images, *features)
            images, features = jax.tree.map(downsample, (images, features))
        return verdicts
