"""The generator, which serves as the translator G^t and as the reconstructor G^r."""

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp

from g2gan_jax.model.convolutions import convolve, convolve_constant, convolve_transposed, normal_weights
from g2gan_jax.model.norm import InstanceNorm

SIZE_MULTIPLE = 4  # The encoder halves the image twice.


@dataclasses.dataclass(frozen=True)
class Design:
    """One generator's choices, as under `translator` and `reconstructor` in the config.

    Attributes:
        width: Channels at full resolution. They double at each of the two halvings.
        blocks: Residual blocks.
        conditioning: `tiled` joins the label to the input's channels; `norm` lets it set each norm's scale and offset.
        upsampling: `transposed` for 4x4 transposed convolutions; `resize` for nearest-neighbour doubling and a 3x3.
    """

    width: int = 64
    blocks: int = 6
    conditioning: str = "tiled"
    upsampling: str = "transposed"


class Generator(nn.Module):
    """Maps NHWC images in [-1, 1] and label vectors (N, m) to images of the same size."""

    design: Design
    tuned: bool

    @nn.compact
    def __call__(self, images: jax.Array, labels: jax.Array) -> jax.Array:
        _, height, width, _ = images.shape
        padding = ((0, 0), (0, -height % SIZE_MULTIPLE), (0, -width % SIZE_MULTIPLE), (0, 0))
        features = Encoder(self.design, self.tuned, name="encoder")(jnp.pad(images, padding, "edge"), labels)
        return Decoder(self.design, self.tuned, name="decoder")(features, labels)[:, :height, :width]


class _Half(nn.Module):
    design: Design
    tuned: bool

    def kernel(self, name: str, side: int, *channels: int) -> jax.Array:
        return self.param(name, normal_weights, (side, side, *channels))

    def norm(self, name: str, features: jax.Array, labels: jax.Array) -> jax.Array:
        return InstanceNorm(self.design.conditioning == "norm", name=f"{name}_norm")(features, labels)

    def layer(self, name: str, x: jax.Array, labels: jax.Array, side: int, outputs: int, stride: int = 1) -> jax.Array:
        kernel = self.kernel(name, side, x.shape[-1], outputs)
        return self.norm(name, convolve(x, kernel, stride=stride, tuned=self.tuned), labels)


class Encoder(_Half):
    """A 7x7 layer, two halvings and the residual blocks: the part that `partial` sharing shares."""

    @nn.compact
    def __call__(self, images: jax.Array, labels: jax.Array) -> jax.Array:
        tiled = self.design.conditioning == "tiled"
        kernel = self.kernel("stem", 7, 3 + labels.shape[-1] * tiled, self.design.width)
        x = convolve(images, kernel[:, :, :3], tuned=self.tuned)
        if tiled:  # The same as convolving the image with the tiled label joined after its colours.
            x += convolve_constant(labels, kernel[:, :, 3:], images.shape[1:3])
        x = nn.relu(self.norm("stem", x, labels))
        for i in range(2):
            x = nn.relu(self.layer(f"down{i}", x, labels, 4, 2 * x.shape[-1], stride=2))
        for i in range(self.design.blocks):
            inner = nn.relu(self.layer(f"block{i}a", x, labels, 3, x.shape[-1]))
            x += self.layer(f"block{i}b", inner, labels, 3, x.shape[-1])
        return x


class Decoder(_Half):
    """Two doublings and a 7x7 layer to colours."""

    @nn.compact
    def __call__(self, x: jax.Array, labels: jax.Array) -> jax.Array:
        for name in ("up0", "up1"):
            inputs, outputs = x.shape[-1], x.shape[-1] // 2
            if self.design.upsampling == "resize":
                kernel = _as_transposed(self.kernel(name, 3, inputs, outputs))
            else:
                kernel = self.kernel(name, 4, outputs, inputs)
            x = nn.relu(self.norm(name, convolve_transposed(x, kernel, tuned=self.tuned), labels))
        return jnp.tanh(convolve(x, self.kernel("colours", 7, x.shape[-1], 3), tuned=self.tuned))


def _as_transposed(kernel: jax.Array) -> jax.Array:
    """The 4x4 transposed kernel that equals nearest-neighbour doubling followed by this 3x3 one."""
    padded = jnp.pad(kernel[::-1, ::-1].swapaxes(2, 3), ((1, 1), (1, 1), (0, 0), (0, 0)))
    rows = padded[1:] + padded[:-1]
    return rows[:, 1:] + rows[:, :-1]
