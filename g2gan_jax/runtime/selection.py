"""Which of a run's translators is its model: the latest, unless an earlier one scored clearly better."""

import dataclasses

import jax
import numpy as np

from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import load
from g2gan_jax.io.run_folder import SCORE, checkpoint_folder, read_metrics
from g2gan_jax.io.storage import Location

_MARGIN = 0.15  # On a few dozen pictures, a smaller fall may be chance.


class Selection:
    """Takes up the scores that the run has logged, and the model that its checkpoint at `first_step` has."""

    def __init__(self, workdir: Location, first_step: int) -> None:
        self._scores = [(int(line["step"]), line[SCORE]) for line in read_metrics(workdir, first_step) if SCORE in line]
        self._kept = load(checkpoint_folder(workdir, first_step)) if self._scores else None

    def note(self, step: int, score: float, model: Model) -> None:
        self._scores.append((step, score))
        if (best := self._best_step()) == step:  # The next step overwrites the arrays on the device.
            self._kept = dataclasses.replace(model, params=jax.tree.map(np.array, model.params))
        else:
            print(f"That is clearly below the run's best, so its model stays that of step {best:,}.", flush=True)

    def choose(self, latest: Model) -> Model:
        return self._kept if self._kept and self._best_step() != self._scores[-1][0] else latest

    def _best_step(self) -> int:
        peak = max(score for _, score in self._scores)
        return max(step for step, score in self._scores if score >= peak - _MARGIN)
