"""The cheap scores that training logs, on pictures that it does not train on."""

import collections
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from g2gan_jax.data.inventory import Inventory
from g2gan_jax.evaluation.classifier import Classifier
from g2gan_jax.inference.model import Model
from g2gan_jax.io.run_folder import SCORE
from g2gan_jax.ops.likeness import at_size, edges, pixel_error, slopes, structure

_HELD_OUT, _FITTED = 64, 400  # About how many pictures are translated, and how many teach the classifier.
_FAILING = 0.25
_FAINT = 0.4  # Of the strength of the edges in a target's real pictures.

Describe = Callable[[np.ndarray], np.ndarray]  # From a uint8 square to a vector.


class _Trial(NamedTuple):
    source: str
    target: str
    real: np.ndarray
    changed: np.ndarray
    figures: dict[str, float]


def colours_and_edges(pixels: np.ndarray) -> np.ndarray:
    """A histogram of 64 colours, and the edges in each of 8x8 regions."""
    colours = np.bincount((at_size(pixels, 32) // 64).reshape(-1, 3) @ np.array([16, 4, 1]), minlength=64)
    strengths = slopes(pixels, 32).reshape(2, 8, 4, 8, 4).mean((2, 4))
    return np.sqrt(np.concatenate([colours, strengths.ravel()]))


class HeldOutScore:
    """Translates fixed pictures, each into its own domain and into one other: the validation part, or else test's."""

    def __init__(
        self, inventory: Inventory, picture: Callable[[int], np.ndarray], describe: Describe = colours_and_edges
    ) -> None:
        self._inventory, self._picture, self._describe = inventory, picture, describe

    def __call__(self, model: Model) -> dict[str, float]:
        """The scores by their names in `metrics.jsonl`. There are none if nothing is held out."""
        inventory = self._inventory
        chosen = self._sample(inventory.validation if len(inventory.validation) else inventory.held_out(), _HELD_OUT)
        trials = [trial for turn, index in enumerate(chosen) if (trial := self._try(model, turn, index))]
        if not trials:
            return {}
        by_target = collections.defaultdict(list)
        for trial, content in zip(trials, _content(trials), strict=True):
            by_target[trial.target].append((trial.figures["heldout_accuracy"], content))
        scores = {
            target: np.mean(pairs, 0).clip(0).prod() * _boldness(trials, target)
            for target, pairs in sorted(by_target.items())
        }
        figures = {name: np.mean([trial.figures[name] for trial in trials]) for name in trials[0].figures}
        figures |= {SCORE: np.mean([*scores.values()])} | {f"{SCORE}/{name}": each for name, each in scores.items()}
        return {name: float(value) for name, value in figures.items()}

    def _try(self, model: Model, turn: int, index: int) -> _Trial | None:
        targets = self._inventory.targets
        choices = [[name for name, has in targets.items() if has[index] == own] for own in (True, False)]
        if not all(choices):
            return None
        (own, other), real = (names[turn % len(names)] for names in choices), self._picture(index)
        kept, changed = (model.translate(real, name, native=True) for name in (own, other))
        figures = {
            "heldout_accuracy": self._is_taken_for(changed, other),
            "heldout_real_accuracy": self._is_taken_for(real, own),
            "heldout_target_effect": pixel_error(changed, kept),
            "heldout_own_domain_error": pixel_error(kept, real),
            "heldout_structure": structure(changed, real),
        }
        return _Trial(own, other, real, changed, figures)

    def _is_taken_for(self, pixels: np.ndarray, target: str) -> bool:
        return self._classifier.ranks(self._describe(pixels)[None], target)[0] == 0

    @functools.cached_property
    def _classifier(self) -> Classifier:
        chosen = self._sample(self._inventory.trained, _FITTED)
        features = np.stack([self._describe(self._picture(index)) for index in chosen])
        return Classifier(features, self._inventory.labels[chosen], self._inventory.listing.domains)

    def _sample(self, indices: np.ndarray, total: int) -> list[int]:
        return self._inventory.sample(indices, -(-total // max(len(self._inventory.targets), 1))).tolist()


def _content(trials: list[_Trial]) -> np.ndarray:
    """For each translation: 1 if its edges are more like its own input's than like any other's, and 0 by chance."""
    alike = np.stack([edges(trial.changed) for trial in trials]) @ np.stack([edges(trial.real) for trial in trials]).T
    return np.sign(alike.diagonal()[:, None] - alike).sum(1) / max(1, len(trials) - 1)


def _boldness(trials: list[_Trial], target: str) -> float:
    """1, unless the translations are far fainter than the target's own pictures. Even a blank one keeps some edges."""
    reals = [slopes(trial.real, 32).mean() for trial in trials if trial.source == target]
    drawn = np.mean([slopes(trial.changed, 32).mean() for trial in trials if trial.target == target])
    least = _FAINT * np.mean(reals or [0])
    return float(drawn / least) ** 2 if drawn < least else 1.0


def describe(scores: dict[str, float]) -> str:
    by_target = {name.partition("/")[2]: value for name, value in scores.items() if "/" in name}
    failing = [name for name, value in by_target.items() if value < _FAILING]
    each = ", ".join(f"{name} {value:.2f}" for name, value in by_target.items())
    line = f"held-out score {scores[SCORE]:.2f} ({each})."
    return f"{line} So far, translation into {', '.join(failing)} is failing." if failing else line
