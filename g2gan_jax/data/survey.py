"""Reading every listed picture once, on all cores."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import grain
import numpy as np
from tqdm import tqdm

from g2gan_jax.data.copies import SKETCH_BYTES, sketch
from g2gan_jax.data.layouts.listing import Example, Listing
from g2gan_jax.io.cores import available_cores
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.images import over_white, pixels_of, resize, size_of
from g2gan_jax.io.levels import Levels
from g2gan_jax.io.raster import UnreadableImageError

MAX_ASPECT = 8  # Longer pictures keep their middle.


class Finding(NamedTuple):
    """A picture's own size and levels, and a digest and a sketch of its resized pixels; or why it cannot be used."""

    width: int = 0
    height: int = 0
    digest: str = ""
    problem: str = ""
    levels: Levels = Levels()
    sketch: bytes = bytes(SKETCH_BYTES)


def read_example(listing: Listing, example: Example, side: int) -> tuple[Finding, np.ndarray]:
    """The example's part of its file, resized to a shorter side of `side`. Deep pixels span its own levels."""
    # A JPEG decodes much faster at a fraction of its size. Twice the wanted size leaves the result all but the same.
    raster = decode(listing.source(example), at_least=2 * side)
    (width, height), columns = raster.size, slice(None)
    if example.part in ("left", "right"):
        if width != 2 * height:
            raise UnreadableImageError(example.path, f"it is {width}x{height}, not two squares side by side")
        half, width = raster.values.shape[1] // 2, height
        columns = slice(half, 2 * half) if example.part == "right" else slice(half)
    levels = Levels.measure(raster.values[:, columns])
    whole = over_white(pixels_of(raster, levels)[:, columns])

    longest = min(width, height) * (1 if example.part == "square" else MAX_ASPECT)
    kept, (across, down) = (min(width, longest), min(height, longest)), size_of(whole)
    margin_x, margin_y = across * (1 - kept[0] / width) / 2, down * (1 - kept[1] / height) / 2
    size = round(side * kept[0] / min(kept)), round(side * kept[1] / min(kept))
    pixels = resize(whole, size, (margin_x, margin_y, across - margin_x, down - margin_y))
    digest = hashlib.sha256(pixels.data)
    if levels.deep:
        digest.update(repr(levels).encode())
    return Finding(width, height, digest.hexdigest()[:20], "", levels, sketch(pixels)), pixels


def in_levels(pixels: np.ndarray, own: Levels, domain: Levels) -> np.ndarray:
    """What `read_example` gave, as the networks see it among its domain's other pictures."""
    if not own.deep:
        return pixels
    return (domain if domain.deep else own.widened()).to_pixels(own.low + own.span / 255 * pixels.astype(np.float64))


def survey(listing: Listing, side: int) -> Iterator[tuple[Finding, np.ndarray]]:
    """Each example's finding and resized pixels, in order, with a progress bar."""

    def examine(index: int) -> tuple[Finding, np.ndarray]:
        try:
            return read_example(listing, listing.examples[index], side)
        except UnreadableImageError as error:
            return Finding(problem=error.reason), np.zeros((1, 1, 3), np.uint8)

    cores = available_cores()
    results = grain.MapDataset.range(len(listing.examples)).map(examine)
    threaded = results.to_iter_dataset(grain.ReadOptions(num_threads=cores, prefetch_buffer_size=8 * cores))
    yield from tqdm(threaded, "Reading pictures", len(results), unit="image", leave=False, disable=None)
