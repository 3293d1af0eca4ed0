"""A feature network with its weights, run over a stream of pictures."""

import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import grain
import jax
import numpy as np
from tqdm import tqdm

from g2gan_jax.errors import UserError
from g2gan_jax.features.dinov2 import DinoV2
from g2gan_jax.features.inception import Inception
from g2gan_jax.features.pretrained import Pretrained
from g2gan_jax.features.weights import Weights, download
from g2gan_jax.io.cores import available_cores
from g2gan_jax.ops.compute import is_tuned

_DINOV2_SIDES = {"dinov2": 224, "dinov2-112": 112}
_ORIGINAL_CLASSES = 1008
_CPU_BATCH, _ACCELERATOR_BATCH = 4, 32
_MAX_THREADS = 8


class Extractor:
    """Turns uint8 squares into features.

    Attributes:
        name: What every figure from these features is labelled with.
        key: Stands for the network and its weights in a cache.
    """

    def __init__(self, network: Pretrained, weights: Weights, name: str, key: str) -> None:
        self.name, self.key = f"{name} ({weights.name})", f"{key}-{weights.digest}"
        self._network, self._weights, self._lock = network, weights, threading.Lock()
        self._params: dict | None = None

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """(N, S, S, 3) -> (N, D). Several threads may call it."""
        with self._lock:
            if self._params is None:
                self._prepare(pixels)
        features = np.asarray(_apply(self._network, self._params, pixels))
        if not np.isfinite(features).all():
            raise UserError(f"{self.name} gives features that are not finite. Check its weights.")
        return features

    def logits(self, features: np.ndarray) -> np.ndarray:
        """Inception's class scores. The Inception Score's own code leaves out the bias of the 2015 network."""
        kernel, bias = self._weights.tensors["fc.weight"], self._weights.tensors["fc.bias"]
        return features @ kernel.T + (0 if len(bias) == _ORIGINAL_CLASSES else bias)

    def _prepare(self, pixels: np.ndarray) -> None:
        try:
            self._params = jax.jit(self._network.init)(jax.random.key(0), pixels, self._weights.tensors)
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"The weights of {self.name} do not fit that network: {error!r}") from error


@functools.partial(jax.jit, static_argnums=0)
def _apply(network: Pretrained, params: dict, pixels: jax.Array) -> Any:
    return network.apply(params, pixels)


def embed(
    networks: Sequence[Extractor], picture: Callable[[int], np.ndarray], count: int, title: str
) -> Iterator[tuple[np.ndarray, ...]]:
    """Each network's features of `picture(0)` to `picture(count - 1)`, in order. Several threads call `picture`."""
    step, cores = _CPU_BATCH if jax.default_backend() == "cpu" else _ACCELERATOR_BATCH, available_cores()

    def embed_batch(start: int) -> list[np.ndarray]:
        pictures = [picture(index) for index in range(start, min(start + step, count))]
        batch = np.resize(pictures, (step, *pictures[0].shape))  # Always full, so that it compiles once.
        return [network(batch)[: len(pictures)] for network in networks]

    batches = grain.MapDataset.range(0, count, step).map(embed_batch)
    options = grain.ReadOptions(num_threads=min(cores, _MAX_THREADS), prefetch_buffer_size=_MAX_THREADS)
    features = (each for batch in batches.to_iter_dataset(options) for each in zip(*batch, strict=True))
    yield from tqdm(features, title, count, unit="image", leave=False, disable=None)


def extractors(
    features: str | None, given: Mapping[str, Weights], *, inception_score: bool
) -> tuple[Extractor, Extractor | None]:
    """The network that judges, and the Inception for the Inception Score, which may be the same one."""
    if features not in (None, "inception", *_DINOV2_SIDES):
        raise UserError(f"There are no features '{features}'. Choose from: inception, {', '.join(_DINOV2_SIDES)}.")
    features = features or ("dinov2" if set(given) == {"dinov2"} else "inception")
    if features == "inception":
        judge = _inception(given.get("inception") or download("inception"))
        return judge, judge if inception_score else None

    side, weights = _DINOV2_SIDES[features], given.get("dinov2") or download("dinov2")
    judge = Extractor(DinoV2(side), weights, f"DINOv2-small at {side} px", features)
    try:
        return judge, _inception(given.get("inception") or download("inception")) if inception_score else None
    except UserError as error:
        raise UserError(f"{error}\nOnly the Inception Score needs it: --no-inception_score leaves that out.") from error


def _inception(weights: Weights) -> Extractor:
    if not {"fc.weight", "fc.bias"} <= weights.tensors.keys():
        raise UserError(f"{weights.name} is an Inception without its last layer, fc. Give the whole network.")
    original = len(weights.tensors["fc.bias"]) == _ORIGINAL_CLASSES
    name = "Inception v3 of 2015-12-05" if original else "Inception v3"
    return Extractor(Inception(original, is_tuned("auto")), weights, name, "inception")
