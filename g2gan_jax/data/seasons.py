"""The demo's pictures: landscapes drawn by code, in four seasons.

A scene's number fixes where its sun, hills, lake and trees are, and the season fixes how they look. So the true
translation of any picture is known. Training pictures show each scene in one season only.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from g2gan_jax.errors import UserError
from g2gan_jax.io.images import read_image, resize
from g2gan_jax.io.scan import scan
from g2gan_jax.io.storage import whole_file


class _Palette(NamedTuple):
    zenith: str
    horizon: str
    sun: str
    hills: str
    meadow: str
    lake: str
    leaves: str


SEASONS = {
    "spring": _Palette("#78b9f0", "#d7eefa", "#fffacd", "#6eb48c", "#96d75f", "#5faae1", "#faa5c8"),
    "summer": _Palette("#1969dc", "#82c8fa", "#ffe132", "#2d735a", "#4ba532", "#1969c8", "#145f23"),
    "autumn": _Palette("#e1965f", "#fcdca0", "#fff5c8", "#8c5a41", "#c89b3c", "#556e96", "#c83c14"),
    "winter": _Palette("#7d87a5", "#dce1eb", "#fafaf0", "#91a5c8", "#f2f6fc", "#78b4dc", "#326469"),
}
SIZE = 64
_CANVAS = 256
TEST_SCENES = range(8)
_TRAIN_SCENES = 200  # For each season.


def landscape(scene: int, season: str, size: int = SIZE) -> Image.Image:
    rng, colours = np.random.default_rng(scene), SEASONS[season]
    heights = np.linspace(0, 1.6, _CANVAS).clip(max=1)[:, None, None]
    sky = (1 - heights) * ImageColor.getrgb(colours.zenith) + heights * ImageColor.getrgb(colours.horizon)
    image = Image.fromarray(sky.repeat(_CANVAS, 1).astype(np.uint8))
    draw = ImageDraw.Draw(image)

    def oval(x: float, y: float, across: float, down: float, colour: str) -> None:
        draw.ellipse((x - across, y - down, x + across, y + down), colour)

    def ridge(level: float, relief: float, colour: str) -> None:
        x = np.arange(_CANVAS + 1)
        waves = [relief / k * np.sin(x * k * rng.uniform(0.012, 0.022) + rng.uniform(0, 7)) for k in (1, 2, 3)]
        y = level + np.sum(waves, 0)
        draw.polygon([*zip(x.tolist(), y.tolist(), strict=True), (_CANVAS, _CANVAS), (0, _CANVAS)], colour)

    radius = rng.uniform(14, 22)
    oval(rng.uniform(25, 230), rng.uniform(22, 55), radius, radius, colours.sun)
    ridge(rng.uniform(95, 125), 20, colours.hills)
    ridge(rng.uniform(145, 165), 8, colours.meadow)
    oval(rng.uniform(40, 215), rng.uniform(215, 240), rng.uniform(35, 65), rng.uniform(12, 20), colours.lake)
    for x in rng.permutation(np.linspace(30, 226, 5))[: rng.integers(2, 5)] + rng.uniform(-10, 10):
        foot, radius = rng.uniform(180, 210), rng.uniform(19, 30)
        draw.rectangle((x - 4, foot - 1.5 * radius, x + 4, foot), "#503223")
        oval(x, foot - 2 * radius, radius, 1.1 * radius, colours.leaves)
    return Image.fromarray(resize(np.asarray(image), (size, size)))


def write_dataset(folder: Path) -> None:
    """Draws what is missing of `train/<season>/` and `test/<season>/`. Test scenes are paired.

    A folder that holds anything else is refused.
    """
    scenes: dict[Path, tuple[int, str]] = {}
    for index, season in enumerate(SEASONS):
        first = TEST_SCENES.stop + index * _TRAIN_SCENES
        for split, numbers in (("test", TEST_SCENES), ("train", range(first, first + _TRAIN_SCENES))):
            scenes |= {Path(os.path.abspath(folder), split, season, f"{n:03d}.png"): (n, season) for n in numbers}
    if folder.is_dir():
        found = scan(folder, with_results=True)
        for path in map(Path, (*found.all_others(), *found.all_images())):
            if path not in scenes or not _shows(path, landscape(*scenes[path])):
                raise UserError(f"The demo draws into {folder}, but {path} is not its own. Choose another --workdir.")
    for path, scene in scenes.items():
        if not path.exists():
            with whole_file(path) as file:
                landscape(*scene).save(file, "PNG")


def _shows(path: Path, drawing: Image.Image) -> bool:
    """Another version of Pillow may draw an edge a little differently."""
    pixels = read_image(path).astype(int)
    return pixels.shape == (SIZE, SIZE, 3) and np.abs(pixels - np.asarray(drawing)).mean() < 1
