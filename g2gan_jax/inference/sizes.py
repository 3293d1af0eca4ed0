"""The sizes at which the network runs. Each new one is compiled, so there are few. Sizes are (width, height)."""

import math

from g2gan_jax.errors import UserError
from g2gan_jax.io.raster import Size
from g2gan_jax.model.generators.base import Generator

_THIN = 8  # Past this shape, a strip is given no more pixels than it has.
_SHAPES_AN_OCTAVE = 5  # That comes within 2% of 4:3, 3:2 and 16:9, and within 7% of any shape.
_LEAST_SHRINKING = 1.5  # A copy for a texture is at least so many times smaller than its picture.
_CHEAP_SIDE, _MOST_ENLARGING = 512, 4  # Past that side, a picture is enlarged only so many times.


def working_size(size: Size, scale: int, generator: Generator) -> Size:
    """The nearest of a few shapes whose shorter side is `scale`. A picture is stretched to it, and back."""
    while scale > max(_CHEAP_SIDE, _MOST_ENLARGING * min(size)) or scale**2 > generator.max_pixels:
        scale //= 2
    aspect = min(max(size) / min(size), max(_THIN, math.prod(size) / scale**2))
    aspect = 2 ** (round(_SHAPES_AN_OCTAVE * math.log2(aspect)) / _SHAPES_AN_OCTAVE)
    extra, multiple = min(scale * aspect, generator.max_pixels / scale) - scale, generator.design.multiple
    longer = scale + multiple * round(extra / multiple)
    return (longer, scale) if size[0] > size[1] else (scale, longer)


def texture_scale(size: Size, scale: int, generator: Generator) -> int:
    """The finest scale at which to draw a texture on a picture, for a model that was trained at `scale`."""
    zoom = generator.texture_zoom
    while zoom > 1 and min(size) < _LEAST_SHRINKING * zoom * scale:
        zoom //= 2
    return zoom * scale


def canvas_size(size: Size, generator: Generator) -> Size:
    """One of a few sizes that hold the picture's own pixels: 32, 64, 96, 128, 192, 256, 384 and so on."""

    def rounded_up(side: int) -> int:
        step = min(256, max(32, 2 ** (side.bit_length() - 2))) if generator.masks_padding else 1
        return side + -side % max(generator.design.multiple, step)

    most, canvas = generator.max_pixels, (rounded_up(size[0]), rounded_up(size[1]))
    advice = f"this picture is {size[0]}x{size[1]}. Translate it at the model's own scale"
    if math.prod(size) > most or math.prod(canvas) > 2 * most:
        raise UserError(f"Native translation with this model takes up to {most:,} pixels, and {advice}, or smaller.")
    if math.prod(canvas) > max(4 * _CHEAP_SIDE**2, _MOST_ENLARGING * math.prod(size)):
        raise UserError(f"Native translation would pad a strip to many times its size, and {advice}.")
    return canvas
