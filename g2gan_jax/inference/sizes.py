"""The sizes at which the network runs. Each new one is compiled, so there are few. Sizes are (width, height)."""

import math

from g2gan_jax.errors import UserError
from g2gan_jax.model.generators.base import Design

Size = tuple[int, int]

MAX_PIXELS = {"resnet": 2048 * 2048, "unet": 4096 * 4096}  # For one pass, by architecture: 5 to 8 GB.
_THIN = 8  # Past this shape, a strip is not made longer than it is.
_SHAPES_AN_OCTAVE = 5  # That comes within 2% of 4:3, 3:2 and 16:9, and within 7% of any shape.


def working_size(size: Size, scale: int, design: Design) -> Size:
    """The nearest of a few shapes whose shorter side is `scale`. A picture is stretched to it, and back."""
    aspect = min(max(size) / min(size), max(_THIN, max(size) / scale))
    aspect = 2 ** (round(_SHAPES_AN_OCTAVE * math.log2(aspect)) / _SHAPES_AN_OCTAVE)
    extra = min(scale * aspect, max(scale, MAX_PIXELS[design.architecture] / scale)) - scale
    longer = scale + design.multiple * round(extra / design.multiple)
    return (longer, scale) if size[0] > size[1] else (scale, longer)


def canvas_size(size: Size, design: Design) -> Size:
    """One of a few sizes that hold the picture's own pixels: 32, 64, 96, 128, 192, 256, 384 and so on."""

    def rounded_up(side: int) -> int:
        step = max(design.multiple, min(256, max(32, 2 ** (side.bit_length() - 2))))
        return side + -side % step

    most = MAX_PIXELS[design.architecture]
    canvas = rounded_up(size[0]), rounded_up(size[1])
    if math.prod(size) > most or math.prod(canvas) > 2 * most:
        raise UserError(
            f"Native translation with this model takes up to {most:,} pixels, and this picture is "
            f"{size[0]}x{size[1]}. Translate it at the model's own scale, or make it smaller."
        )
    return canvas
