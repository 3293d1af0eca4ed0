"""A U-Net that paints over its input.

It has no norms. They would hide a picture's own brightness, and enlarge faint patterns until a translation could carry
its input in those alone, and show something else.
"""

from typing import ClassVar

import flax.linen as nn
import jax

from g2gan_jax.model import equalized
from g2gan_jax.model.equalized import RELU_GAIN, activate
from g2gan_jax.model.generators.base import Generator, Half
from g2gan_jax.ops.compute import stage
from g2gan_jax.ops.convolutions import convolve, upsample_and_convolve
from g2gan_jax.registry import register_generator

_BRANCH = 0.7  # The weight of a residual branch or a skip.


class _Half(Half):
    def film(self, name: str, x: jax.Array, labels: jax.Array) -> jax.Array:
        return self.mask.clear(equalized.film(self, name, x, labels))

    def layer(self, name: str, x: jax.Array, labels: jax.Array, gain: float = RELU_GAIN) -> jax.Array:
        kernel = equalized.kernel(self, name, 3, 3, x.shape[-1], x.shape[-1], gain=gain)
        return self.film(name, convolve(x, kernel, self.compute), labels)

    def upsample(self, name: str, x: jax.Array, outputs: int, deviation: float = 1.0) -> jax.Array:
        kernel = equalized.kernel(self, name, 3, 3, x.shape[-1], outputs, gain=1.0, deviation=deviation)
        return upsample_and_convolve(x, kernel, self.compute)


class Encoder(_Half):
    """The downsampling layers and the residual blocks. It gives the image, and the features at each size below it."""

    @nn.compact
    def __call__(self, images: jax.Array, labels: jax.Array) -> list[jax.Array]:
        maps = [images]
        for level in range(self.halvings):
            maps.append(self.down(level, maps[-1], labels))
        for i in range(self.blocks):
            inner = activate(self.layer(f"block{i}a", maps[-1], labels))
            maps[-1] += _BRANCH * self.layer(f"block{i}b", inner, labels, gain=1.0)
        return maps

    @stage
    def down(self, level: int, x: jax.Array, labels: jax.Array) -> jax.Array:
        return activate(self.film(f"down{level}", equalized.downsample(self, level, x), labels))


class Decoder(_Half):
    """The upsampling layers. The last gives each pixel new colours, and a mask of how much of the old ones to remove.

    The mask is linear: through a sigmoid it would close early in training, and no gradient would open it again.
    """

    @nn.compact
    def __call__(self, maps: list[jax.Array], labels: jax.Array) -> jax.Array:
        images, *skips, x = maps
        for level, skip in reversed(list(enumerate(skips))):
            x = self.up(level, x, skip, labels)
        paint = self.paint(4, x, labels)
        return images * (1 - paint[..., 3:]) + paint[..., :3]

    @stage
    def up(self, level: int, x: jax.Array, skip: jax.Array, labels: jax.Array) -> jax.Array:
        return activate(
            self.film(f"up{level}", self.upsample(f"up{level}", x, skip.shape[-1]), labels) + _BRANCH * skip
        )

    @stage
    def paint(self, channels: int, x: jax.Array, labels: jax.Array) -> jax.Array:
        x = self.upsample("paint", activate(self.layer("detail", x, labels)), channels, deviation=0.2)
        return x + self.param("paint_offset", nn.initializers.zeros, (channels,))


@register_generator("unet")
class UNet(Generator):
    Encoder, Decoder = Encoder, Decoder
    learning_rate: ClassVar[float] = equalized.LEARNING_RATE
    max_pixels: ClassVar[int] = 4096 * 4096
    masks_padding: ClassVar[bool] = True

    @staticmethod
    def depth(image_size: int) -> int:
        """Down to a map of about 8x8, so that it sees as much of a picture at any size."""
        return image_size.bit_length() - 4
