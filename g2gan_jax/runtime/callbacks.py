"""Handing a run's metrics and samples to the user's own code."""

import copy
import traceback
from typing import Any

from ml_collections import ConfigDict
from PIL import Image

from g2gan_jax.io.storage import Location
from g2gan_jax.registry import CALLBACKS


class Callback:
    """Subclass it, register it, and name it in the config's `callbacks`. It is made at each start, in process 0."""

    def __init__(self, config: ConfigDict, workdir: Location) -> None:
        self.config, self.workdir = config, workdir

    def on_metrics(self, step: int, metrics: dict[str, float]) -> None:
        """Gets each line of `metrics.jsonl`."""

    def on_samples(self, step: int, grid: Image.Image) -> None:
        """Gets each sample grid, before that step's metrics."""

    def close(self) -> None:
        """Called when training ends, in whatever way."""


def chosen_callbacks(names: str) -> dict[str, type[Callback]]:
    return {name: CALLBACKS[name] for name in map(str.strip, names.split(",")) if name}


class Callbacks:
    """Those that a config names. One that fails is shown and left out from then on, so that it costs no training."""

    def __init__(self, config: ConfigDict, workdir: Location) -> None:
        chosen = chosen_callbacks(config.callbacks)
        self._working = {name: make(copy.deepcopy(config), workdir) for name, make in chosen.items()}

    def call(self, method: str, *arguments: Any) -> None:
        for name, callback in [*self._working.items()]:
            try:
                getattr(callback, method)(*arguments)
            except Exception:
                print(f"{traceback.format_exc()}The callback {name} has failed. Training goes on without it.")
                del self._working[name]
