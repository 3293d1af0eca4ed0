"""The cheap score that training logs. It needs no pretrained network, so it judges by colours and edges alone."""

import functools
from collections.abc import Callable

import numpy as np

from g2gan_jax.data.inventory import Inventory
from g2gan_jax.evaluation.classifier import Classifier
from g2gan_jax.evaluation.likeness import at_size, pixel_error, slopes, structure
from g2gan_jax.inference.model import Model

_HELD_OUT, _FITTED = 48, 600  # About how many pictures are translated, and how many teach the classifier.


class HeldOutScore:
    """Translates fixed held-out pictures, each into its own domain and into one other."""

    def __init__(self, inventory: Inventory, picture: Callable[[int], np.ndarray]) -> None:
        self._inventory, self._picture = inventory, picture

    def __call__(self, model: Model) -> dict[str, float]:
        """The scores by their names in `metrics.jsonl`. There are none if nothing is held out."""
        rows, targets = [], self._inventory.targets
        for turn, index in enumerate(self._sample(self._inventory.held_out(), _HELD_OUT)):
            choices = ([name for name, has in targets.items() if has[index] == own] for own in (True, False))
            if not all(both := list(choices)):
                continue
            own, other = (names[turn % len(names)] for names in both)
            real = self._picture(index)
            kept, changed = (model.translate(real, name, native=True) for name in (own, other))
            rows.append(
                {
                    "heldout_accuracy": self._is_taken_for(changed, other),
                    "heldout_real_accuracy": self._is_taken_for(real, own),
                    "heldout_target_effect": pixel_error(changed, kept),
                    "heldout_own_domain_error": pixel_error(kept, real),
                    "heldout_structure": structure(changed, real),
                }
            )
        return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]} if rows else {}

    def _is_taken_for(self, pixels: np.ndarray, target: str) -> bool:
        return self._classifier.ranks(_statistics(pixels)[None], target)[0] == 0

    @functools.cached_property
    def _classifier(self) -> Classifier:
        chosen = self._sample(self._inventory.readable["train"], _FITTED)
        features = np.stack([_statistics(self._picture(index)) for index in chosen])
        return Classifier(features, self._inventory.labels[chosen], self._inventory.listing.domains)

    def _sample(self, indices: np.ndarray, total: int) -> list[int]:
        return self._inventory.sample(indices, -(-total // max(len(self._inventory.targets), 1))).tolist()


def describe(scores: dict[str, float]) -> str:
    return (
        "held out: accuracy {heldout_accuracy:.2f} (real pictures {heldout_real_accuracy:.2f}), "
        "the target moves pixels by {heldout_target_effect:.1f} of 255, structure {heldout_structure:.2f}"
    ).format_map(scores)


def _statistics(pixels: np.ndarray) -> np.ndarray:
    """A histogram of 64 colours, and the edges in each of 8x8 regions."""
    colours = np.bincount((at_size(pixels, 32) // 64).reshape(-1, 3) @ np.array([16, 4, 1]), minlength=64)
    edges = slopes(pixels, 32).reshape(2, 8, 4, 8, 4).mean((2, 4))
    return np.sqrt(np.concatenate([colours, edges.ravel()]))
