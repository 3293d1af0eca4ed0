"""The frozen network whose features guide training, with each channel standardised on the run's own pictures."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from g2gan_jax.errors import UserError
from g2gan_jax.features import efficientnet
from g2gan_jax.features.efficientnet import Weights
from g2gan_jax.features.hub import address, fetch
from g2gan_jax.io.storage import local_cache, local_path
from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.pixels import to_floats

REPOSITORY = "timm/efficientnet_lite0.ra_in1k"
_SHA256 = "96c33bc4ce15e6f834b0f7da41d4bae33547fff1e88e0ba1e812a148693d5dd4"
# For each map, the share of its overall deviation that is added to each channel's. A channel that these pictures
# hardly use would otherwise be enlarged without limit.
_FLOORS = (0.05, 0.05, 0.05, 0.05, 0.3)
_BATCH = 4

Features = tuple[jax.Array, ...]  # Four maps, at a quarter to a 32nd of the size, and a pooled one (N, 1, 1, C).


def features(backbone: Weights, images: jax.Array, compute: ComputeOptions) -> Features:
    """Of NHWC images in [-1, 1]."""
    maps = efficientnet.feature_maps(backbone["network"], images, compute)
    return tuple((x - backbone[f"mean{i}"]) * backbone[f"gain{i}"] for i, x in enumerate(maps))


def describer(backbone: Weights) -> Callable[[np.ndarray], np.ndarray]:
    """From a uint8 picture to its pooled features, as a vector."""
    on_device = jax.device_put(backbone)
    return lambda pixels: np.asarray(_pooled(on_device, pixels))


@jax.jit
def _pooled(backbone: Weights, pixels: jax.Array) -> jax.Array:
    return features(backbone, to_floats(pixels)[None], ComputeOptions.plain())[-1].ravel()


def published_weights(file: str = "", cache_dir: str = "") -> Weights:
    """From that file, or else from Hugging Face. They are fetched once, into its cache or the config's `cache_dir`."""
    advice = (
        f"Save {address(REPOSITORY)} and give it as --config.backbone_weights=FILE, or use --config=scratch, which "
        "needs no download."
    )
    path: Path = (
        local_path(file)
        if file
        else fetch(REPOSITORY, 19, advice, local_cache(cache_dir) / "huggingface" if cache_dir else None)
    )
    if not path.is_file() or hashlib.sha256(content := path.read_bytes()).hexdigest() != _SHA256:
        raise UserError(f"{path} is missing, damaged, or not the weights of {REPOSITORY}. {advice}")
    return efficientnet.fold(safetensors.numpy.load(content))


def calibrated(network: Weights, pixels: np.ndarray) -> Weights:
    """The network, with the means and gains that standardise its features on these uint8 pictures (N, S, S, 3)."""

    @jax.jit
    def moments(network: Weights, pixels: jax.Array) -> list[jax.Array]:
        with jax.default_matmul_precision("float32"):
            maps = efficientnet.feature_maps(network, to_floats(pixels), ComputeOptions.plain())
        return [jnp.stack([x.mean((0, 1, 2)), (x * x).mean((0, 1, 2))]) for x in maps]

    batches = np.resize(pixels, (-(-len(pixels) // _BATCH), _BATCH, *pixels.shape[1:]))
    on_device = jax.device_put(network)
    backbone: Weights = {"network": network}
    for i, each in enumerate(zip(*(moments(on_device, batch) for batch in batches), strict=True)):
        mean, square = np.mean(each, 0)
        deviation, overall = (
            np.sqrt(np.maximum(b - a**2, 1e-6)) for a, b in ((mean, square), (mean.mean(), square.mean()))
        )
        backbone |= {f"mean{i}": mean, f"gain{i}": 1 / (deviation + _FLOORS[i] * overall)}
    return backbone
