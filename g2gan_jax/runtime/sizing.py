"""The resolution, width and length that suit the hardware, for a config that leaves them unset."""

import contextlib
import statistics

import jax

from g2gan_jax.data.inventory import evenly
from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.data.survey import read_example
from g2gan_jax.io.cores import granted_cores
from g2gan_jax.io.raster import UnreadableImageError

_MANY_CORES = 16
# The image size and the steps.
_SMALL_CPU, _LARGE_CPU, _ACCELERATOR = (64, 30_000), (128, 40_000), (256, 100_000)
_WIDTHS = {"cpu": 24, "accelerator": 32}
_ENOUGH_PICTURES, _SHORTEST = 750, 0.25  # On fewer, a full-length run ends worse than a short one.
_SMALLEST, _MOST_ENLARGING, _PICTURES_TRIED = 32, 1.1, 32


def suited_to_hardware(listing: Listing) -> dict[str, int]:
    """Values for the config's `unset_sizes` and `num_steps`, cut down where the pictures are small or few."""
    cpu = jax.default_backend() == "cpu"
    size, steps = _ACCELERATOR if not cpu else _LARGE_CPU if granted_cores() >= _MANY_CORES else _SMALL_CPU
    sides = []
    for example in evenly(listing.examples, _PICTURES_TRIED):
        with contextlib.suppress(UnreadableImageError):  # They are all named later.
            finding, _ = read_example(listing, example, _SMALLEST)
            sides.append(min(finding.width, finding.height))
    while size > max(_SMALLEST, _MOST_ENLARGING * statistics.median(sides or [size])):
        size //= 2
    steps = round(steps * min(1, max(_SHORTEST, listing.count_training() / _ENOUGH_PICTURES)))
    width = _WIDTHS["cpu" if cpu else "accelerator"]
    widths = {f"{network}.width": width for network in ("translator", "discriminator")}
    return {"image_size": size, **widths, "num_steps": steps}
