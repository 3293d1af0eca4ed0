"""Reading every listed picture once, on all cores."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import grain
import numpy as np
from PIL import Image
from tqdm import tqdm

from g2gan_jax.data.layouts.listing import Example, Listing
from g2gan_jax.io.cores import available_cores
from g2gan_jax.io.images import UnreadableImageError, open_image, resize

MAX_ASPECT = 8  # Longer pictures keep their middle.


class Finding(NamedTuple):
    """A picture's own size and a digest of its resized pixels, or why it cannot be used."""

    width: int = 0
    height: int = 0
    digest: str = ""
    problem: str = ""


def read_example(listing: Listing, example: Example, side: int) -> tuple[Image.Image, tuple[int, int]]:
    """The example's part of its file, resized to a shorter side of `side`, and that part's own size."""
    # A JPEG decodes much faster at a fraction of its size. Twice the wanted size leaves the result all but the same.
    image, (width, height) = open_image(listing.source(example), at_least=2 * side)
    if example.part in ("left", "right"):
        if width != 2 * height:
            raise UnreadableImageError(example.path, f"it is {width}x{height}, not two squares side by side")
        start = image.width // 2 if example.part == "right" else 0
        image, width = image.crop((start, 0, start + image.width // 2, image.height)), height
    longest = min(width, height) * (1 if example.part == "square" else MAX_ASPECT)
    kept = min(width, longest), min(height, longest)
    margin_x, margin_y = image.width * (1 - kept[0] / width) / 2, image.height * (1 - kept[1] / height) / 2
    size = round(side * kept[0] / min(kept)), round(side * kept[1] / min(kept))
    return resize(image, size, (margin_x, margin_y, image.width - margin_x, image.height - margin_y)), (width, height)


def survey(listing: Listing, side: int) -> Iterator[tuple[Finding, np.ndarray]]:
    """Each example's finding and resized pixels, in order, with a progress bar."""

    def examine(index: int) -> tuple[Finding, np.ndarray]:
        try:
            image, size = read_example(listing, listing.examples[index], side)
        except UnreadableImageError as error:
            return Finding(problem=error.reason), np.zeros((1, 1, 3), np.uint8)
        pixels = np.asarray(image)
        return Finding(*size, hashlib.sha256(pixels.data).hexdigest()[:20]), pixels

    cores = available_cores()
    results = grain.MapDataset.range(len(listing.examples)).map(examine)
    threaded = results.to_iter_dataset(grain.ReadOptions(num_threads=cores, prefetch_buffer_size=8 * cores))
    yield from tqdm(threaded, "Reading pictures", len(results), unit="image", leave=False, disable=None)
