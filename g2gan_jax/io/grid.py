"""Pictures side by side under headings."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from g2gan_jax.io.images import eight_bit, over_white, resize

_MIN_CELL = 128  # Smaller pictures are enlarged, to leave room for their headings.
_GAP = 4
_FONT_SIZE = 16
_THUMBNAIL = 256


def draw_grid(columns: Sequence[tuple[str, Sequence[np.ndarray] | np.ndarray]]) -> bytes:
    """A PNG with one column for each heading and its square pictures."""
    cell = max(_MIN_CELL, *(len(picture) for _, pictures in columns for picture in pictures))
    pitch, top = cell + _GAP, 2 * _FONT_SIZE
    rows = max(len(pictures) for _, pictures in columns)
    sheet = Image.new("RGB", (len(columns) * pitch + _GAP, top + rows * pitch), "white")
    draw = ImageDraw.Draw(sheet)
    for column, (heading, pictures) in enumerate(columns):
        left = _GAP + column * pitch
        text = " ".join(heading.encode(errors="replace").decode().split())
        fit = cell / max(cell, draw.textlength(text, font_size=_FONT_SIZE))
        font = ImageFont.load_default(max(1, int(_FONT_SIZE * fit)))
        draw.text((left + cell / 2, top / 2), text, "black", font, anchor="mm")
        for row, picture in enumerate(pictures):
            sheet.paste(Image.fromarray(resize(eight_bit(picture), (cell, cell))), (left, top + row * pitch))
    sheet.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(eight_bit(over_white(pixels)))
    shrinking = _THUMBNAIL / max(picture.size)
    picture = picture.resize((max(1, round(picture.width * shrinking)), max(1, round(picture.height * shrinking))))
    return np.asarray(ImageOps.pad(picture, (_THUMBNAIL, _THUMBNAIL), color="white"))
