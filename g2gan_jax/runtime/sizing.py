"""The resolution and width that suit the time and the machine's speed, for a config that leaves them unset."""

import contextlib
import functools
import statistics
import timeit

import jax
import numpy as np

from g2gan_jax.data.inventory import evenly
from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.data.survey import read_example
from g2gan_jax.io.raster import UnreadableImageError
from g2gan_jax.ops.compute import ComputeOptions, is_tuned
from g2gan_jax.ops.convolutions import convolve

DEFAULT_MINUTES = 20.0
# Each image size and translator's width, with the cost of its step in probes.
_SIZES = ((128, 24, 45), (256, 24, 160), (256, 48, 360))
_ENOUGH_STEPS = 5000
_SMALLEST, _MOST_ENLARGING, _PICTURES_TRIED = 32, 1.1, 32


def sizes_for(minutes: float, probe: float, listing: Listing) -> dict[str, int]:
    """Values for the config's `unset_sizes`: the largest that leave enough steps, and that the pictures fill."""
    probes = 60 * minutes / probe
    size, width, _ = next((each for each in reversed(_SIZES) if probes / each[2] >= _ENOUGH_STEPS), _SIZES[0])
    sides = []
    for example in evenly(listing.examples, _PICTURES_TRIED):
        with contextlib.suppress(UnreadableImageError):  # They are all named later.
            finding, _ = read_example(listing, example, _SMALLEST)
            sides.append(min(finding.width, finding.height))
    while size > max(_SMALLEST, _MOST_ENLARGING * statistics.median(sides or [size])):
        size //= 2
    return {"image_size": size, "translator.width": width, "discriminator.width": 2 * width // 3}


def probe_seconds() -> float:
    """How long one typical layer takes on this machine."""
    layer = jax.jit(functools.partial(convolve, compute=ComputeOptions(is_tuned("auto"))))
    inputs = jax.device_put((np.ones((4, 64, 64, 48), np.float32), np.ones((3, 3, 48, 48), np.float32)))
    return min(timeit.repeat(lambda: layer(*inputs).block_until_ready(), number=1, repeat=20))
