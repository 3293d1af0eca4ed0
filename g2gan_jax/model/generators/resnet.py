"""The paper's generator, which is StarGAN's."""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from g2gan_jax.model.generators.base import Generator, Half
from g2gan_jax.ops.compute import stage
from g2gan_jax.ops.convolutions import convolve, convolve_constant, convolve_transposed, normal_weights
from g2gan_jax.ops.norm import InstanceNorm
from g2gan_jax.registry import register_generator


class _Half(Half):
    def kernel(self, name: str, side: int, *channels: int) -> jax.Array:
        return self.param(name, normal_weights, (side, side, *channels))

    def norm(self, name: str, features: jax.Array) -> jax.Array:
        return InstanceNorm(name=f"{name}_norm")(features, self.mask)

    def layer(self, name: str, x: jax.Array, side: int, outputs: int, stride: int = 1) -> jax.Array:
        kernel = self.kernel(name, side, x.shape[-1], outputs)
        return self.norm(name, convolve(x, kernel, self.compute, stride=stride))


class Encoder(_Half):
    """A 7x7 layer to `width` channels, the downsampling layers, which double them, and the residual blocks."""

    @nn.compact
    def __call__(self, images: jax.Array, labels: jax.Array) -> list[jax.Array]:
        maps = [self.stem(self.width, images, labels)]
        for i in range(self.halvings):
            maps.append(self.down(i, maps[-1]))
        for i in range(self.blocks):
            maps.append(self.block(i, maps[-1]))
        return maps

    @stage
    def stem(self, width: int, images: jax.Array, labels: jax.Array) -> jax.Array:
        """The same as convolving the image with the tiled label joined after its colours."""
        kernel = self.kernel("stem", 7, 3 + labels.shape[-1], width)
        x = convolve(images, kernel[:, :, :3], self.compute)
        x += convolve_constant(labels, kernel[:, :, 3:], images.shape[1:3], self.mask.extent)
        return nn.relu(self.norm("stem", x))

    @stage
    def down(self, i: int, x: jax.Array) -> jax.Array:
        return nn.relu(self.layer(f"down{i}", x, 4, 2 * x.shape[-1], stride=2))

    @stage
    def block(self, i: int, x: jax.Array) -> jax.Array:
        inner = nn.relu(self.layer(f"block{i}a", x, 3, x.shape[-1]))
        return x + self.layer(f"block{i}b", inner, 3, x.shape[-1])


class Decoder(_Half):
    """The upsampling layers, and a 7x7 layer to colours. It does not see the label."""

    @nn.compact
    def __call__(self, maps: list[jax.Array], labels: jax.Array) -> jax.Array:
        x = maps[-1]
        for i in range(self.halvings):
            x = self.up(i, x)
        return jnp.tanh(convolve(x, self.kernel("colours", 7, x.shape[-1], 3), self.compute))

    @stage
    def up(self, i: int, x: jax.Array) -> jax.Array:
        kernel = self.kernel(f"up{i}", 4, x.shape[-1] // 2, x.shape[-1])
        return nn.relu(self.norm(f"up{i}", convolve_transposed(x, kernel, self.compute)))


@register_generator("resnet")
class ResNet(Generator):
    Encoder, Decoder = Encoder, Decoder
    masks_padding: ClassVar[bool] = True
