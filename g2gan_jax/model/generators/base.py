"""The generator, which serves as the translator G^t and as the reconstructor G^r."""

import dataclasses
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp

from g2gan_jax.model.generators import resnet, unet
from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.padding_mask import PaddingMask

_HALVES: dict[str, tuple[Callable[..., nn.Module], ...]] = {
    "resnet": (resnet.Encoder, resnet.Decoder),
    "unet": (unet.Encoder, unet.Decoder),
}


@dataclasses.dataclass(frozen=True)
class Design:
    """One generator's choices, as under `translator` and `reconstructor` in the config, and its depth."""

    architecture: str
    width: int
    blocks: int
    halvings: int

    @property
    def multiple(self) -> int:
        """Sides that are a multiple of this halve evenly."""
        return 2**self.halvings

    @classmethod
    def for_size(cls, image_size: int, architecture: str, width: int, blocks: int) -> "Design":
        """A U-Net goes down to a map of about 8x8, so that it sees as much of a picture at any size."""
        return cls(
            architecture, width, blocks, image_size.bit_length() - 4 if architecture == "unet" else resnet.HALVINGS
        )


class Generator(nn.Module):
    """Maps NHWC images in [-1, 1] and label vectors (N, m) to images of the same size, which may overshoot a little.

    Its encoder is the part that `partial` sharing shares.
    """

    design: Design
    compute: ComputeOptions

    @nn.compact
    def __call__(self, images: jax.Array, labels: jax.Array, extent: jax.Array | None = None) -> jax.Array:
        """With an `extent` (rows, columns), the images end there, and what lies beyond has no effect on the result.

        That lets one compiled size serve many. Both must be multiples of the design's `multiple`.
        """
        (_, height, width, _), design = images.shape, self.design
        if (padding := (-height % design.multiple, -width % design.multiple)) != (0, 0):
            images = jnp.pad(images, ((0, 0), (0, padding[0]), (0, padding[1]), (0, 0)), "edge")
        mask = PaddingMask(extent, images.shape[1])
        sizes = {"width": design.width, "blocks": design.blocks, "halvings": design.halvings}
        encoder, decoder = (
            half(**sizes, compute=self.compute, mask=mask, name=name)
            for half, name in zip(_HALVES[design.architecture], ("encoder", "decoder"), strict=True)
        )
        return decoder(encoder(mask.clear(images), labels), labels)[:, :height, :width]
