"""What every generator is: an encoder and a decoder, and what their architecture declares of itself."""

import dataclasses
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from g2gan_jax.errors import UserError
from g2gan_jax.features import backbone
from g2gan_jax.model.weights import BACKBONE, FROZEN
from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.padding_mask import PaddingMask
from g2gan_jax.registry import GENERATORS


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
    def for_size(
        cls, image_size: int, architecture: str, width: int, blocks: int, halvings: int | None = None
    ) -> "Design":
        design = cls(architecture, width, blocks, halvings or GENERATORS[architecture].depth(image_size))
        if design.multiple > image_size:
            raise UserError(
                f"This generator halves a picture {design.halvings} times. Raise image_size to {design.multiple}."
            )
        return design

    def build(self, compute: ComputeOptions) -> "Generator":
        return GENERATORS[self.architecture](self, compute)


class Half(nn.Module):
    """An encoder, from images and labels to a list of feature maps; or a decoder, from those and labels to images."""

    width: int
    blocks: int
    halvings: int
    compute: ComputeOptions
    mask: PaddingMask


class Generator(nn.Module):
    """Maps NHWC images in [-1, 1] and label vectors (N, m) to images of the same size, which may overshoot a little.

    An architecture is a subclass that gives the two halves, and changes whichever of the other declarations differ.

    Attributes:
        Encoder: The part that `partial` sharing shares.
        learning_rate: Adam's, unless the config sets one.
        max_pixels: The most that one pass may take.
        masks_padding: Whether every layer applies its half's `mask`. One compilation then serves many sizes.
        uses_backbone: Whether the encoder also takes the backbone's features of the images.
        texture_zoom: Up to how many times its trained scale it draws a texture well.
    """

    design: Design
    compute: ComputeOptions

    Encoder: ClassVar[type[Half]]
    Decoder: ClassVar[type[Half]]
    learning_rate: ClassVar[float] = 2e-4
    max_pixels: ClassVar[int] = 2048 * 2048
    masks_padding: ClassVar[bool] = False
    uses_backbone: ClassVar[bool] = False
    texture_zoom: ClassVar[int] = 1

    @staticmethod
    def depth(image_size: int) -> int:
        """How often it halves a picture, if it is trained at this size."""
        return 2

    @nn.compact
    def __call__(
        self,
        images: jax.Array,
        labels: jax.Array,
        extent: jax.Array | None = None,
        features: backbone.Features = (),
        *,
        encode_only: bool = False,
    ) -> jax.Array | list[jax.Array]:
        """With an `extent` (rows, columns), the images end there, and what lies beyond has no effect on the result.

        Both must be multiples of the design's `multiple`. The backbone's `features` are worked out if they are not
        given. `encode_only` returns the encoder's maps.
        """
        (_, height, width, _), design = images.shape, self.design
        if (padding := (-height % design.multiple, -width % design.multiple)) != (0, 0):
            images, features = jnp.pad(images, ((0, 0), (0, padding[0]), (0, padding[1]), (0, 0)), "edge"), ()
        guides = (
            [features or backbone.features(self.get_variable(FROZEN, BACKBONE), images, self.compute)]
            if self.uses_backbone
            else []
        )
        mask = PaddingMask(extent, images.shape[1])
        fields = design.width, design.blocks, design.halvings, self.compute, mask
        maps = type(self).Encoder(*fields, name="encoder")(mask.clear(images), labels, *guides)
        return maps if encode_only else type(self).Decoder(*fields, name="decoder")(maps, labels)[:, :height, :width]
