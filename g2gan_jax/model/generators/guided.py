"""A U-Net whose encoder also receives the backbone's features, so it knows from the start what a picture shows."""

from typing import ClassVar

import flax.linen as nn
import jax

from g2gan_jax.features.backbone import Features
from g2gan_jax.model import equalized
from g2gan_jax.model.equalized import RELU_GAIN, activate
from g2gan_jax.model.generators.base import Generator, Half
from g2gan_jax.ops.compute import stage
from g2gan_jax.ops.convolutions import convolve_edges, upsample_and_convolve_edges
from g2gan_jax.ops.noise import noise_field
from g2gan_jax.ops.pooling import upsample
from g2gan_jax.registry import register_generator

_WIDENING = (1, 2, 4, 6)  # Each level's channels, in widths.
_BRANCH = 0.7  # The weight of a residual branch, a skip or the backbone's features.


class _Half(Half):
    def layer(
        self, name: str, x: jax.Array, labels: jax.Array, outputs: int, stride: int = 1, gain: float = RELU_GAIN
    ) -> jax.Array:
        kernel = equalized.kernel(self, name, 2 + stride, 2 + stride, x.shape[-1], outputs, gain=gain)
        return equalized.film(self, name, convolve_edges(x, kernel, self.compute, stride), labels)


class Encoder(_Half):
    """Four downsampling layers and the residual blocks. It gives the image, and the features at each size below it."""

    @nn.compact
    def __call__(self, images: jax.Array, labels: jax.Array, features: Features) -> list[jax.Array]:
        maps = [images]
        for level, guides in enumerate((features[:0], features[:1], features[1:2], features[2:4])):
            maps.append(self.down(level, maps[-1], labels, *guides))
        for i in range(self.blocks):
            inner = activate(self.layer(f"block{i}a", maps[-1], labels, maps[-1].shape[-1]))
            maps[-1] += _BRANCH * self.layer(f"block{i}b", inner, labels, inner.shape[-1], gain=1.0)
        return maps

    @stage
    def down(self, level: int, x: jax.Array, labels: jax.Array, *guides: jax.Array) -> jax.Array:
        x = self.layer(f"down{level}", x, labels, self.width * _WIDENING[level], stride=2)
        for i, guide in enumerate(guides):  # The last level's second one is at half its size.
            added = equalized.dense(self, f"guide{level}_{i}", guide, x.shape[-1], gain=_BRANCH)
            x += upsample(added)[:, : x.shape[1], : x.shape[2]] if i else added
        return activate(x)


class Decoder(_Half):
    """The upsampling layers, each with noise. The last gives new colours, and how much of the old ones to remove."""

    @nn.compact
    def __call__(self, maps: list[jax.Array], labels: jax.Array) -> jax.Array:
        images, *skips, x = maps
        for level, skip in reversed(list(enumerate(skips))):
            x = self.up(level, x, skip, labels)
        kernel = equalized.kernel(self, "paint", 3, 3, x.shape[-1], 4, gain=1.0, deviation=0.2)
        paint = upsample_and_convolve_edges(x, kernel, self.compute)
        paint += 0.2 * self.param("paint_offset", nn.initializers.zeros, (4,))
        return images * (1 - paint[..., 3:]) + paint[..., :3]

    @stage
    def up(self, level: int, x: jax.Array, skip: jax.Array, labels: jax.Array) -> jax.Array:
        x = upsample(equalized.dense(self, f"up{level}", equalized.pixel_norm(x), skip.shape[-1], gain=1.0))
        x += noise_field(level, *x.shape[1:3]) * self.param(f"noise{level}", nn.initializers.normal(0.1), x.shape[-1:])
        return activate(self.layer(f"mix{level}", activate(x + _BRANCH * skip), labels, skip.shape[-1]))


@register_generator("guided")
class GuidedUNet(Generator):
    Encoder, Decoder = Encoder, Decoder
    learning_rate: ClassVar[float] = equalized.LEARNING_RATE
    max_pixels: ClassVar[int] = 4096 * 4096
    uses_backbone: ClassVar[bool] = True
    texture_zoom: ClassVar[int] = 4

    @staticmethod
    def depth(image_size: int) -> int:
        return len(_WIDENING)
