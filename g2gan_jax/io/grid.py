"""Pictures side by side under headings."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from g2gan_jax.io.images import resize
from g2gan_jax.io.storage import Location, whole_file

_MIN_CELL = 128  # Smaller pictures are enlarged, to leave room for their headings.
_GAP = 4
_FONT_SIZE = 16


def save_grid(path: Location, columns: Sequence[tuple[str, Sequence[np.ndarray] | np.ndarray]]) -> tuple[int, int]:
    """Writes a PNG with one column for each heading and its square uint8 pictures, and returns its size."""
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
            sheet.paste(resize(Image.fromarray(picture), (cell, cell)), (left, top + row * pitch))
    with whole_file(path) as file:
        sheet.save(file, "PNG")
    return sheet.size
