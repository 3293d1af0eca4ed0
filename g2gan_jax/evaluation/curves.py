"""Training curves, as the points of small SVG charts."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from g2gan_jax.evaluation.methods import Run
from g2gan_jax.io.run_folder import read_metrics

_POINTS = 120
_MEANINGS = {  # A title and a meaning for each logged value, in the order of the charts.
    "heldout_score": ("Held-out score", "Accuracy times content kept, from 0 to 1. It should rise."),
    "heldout_accuracy": (
        "Accuracy by training's own check",
        "A simpler classifier than the table's, on a few dozen pictures. Training aims at what it reads, so it is "
        "usually higher than the table's top 1.",
    ),
    "heldout_real_accuracy": ("That check on real pictures", "If this is low, it cannot tell the domains apart."),
    "heldout_structure": ("Structure kept", "1 is a copy, and 0 has nothing of the input."),
    "heldout_target_effect": (
        "Effect of the target",
        "Grey levels between two targets' results. Near 0, it is ignored.",
    ),
    "heldout_own_domain_error": (
        "Needless change",
        "Grey levels changed in a picture that is asked for its own domain.",
    ),
    "d_adversarial": ("Discriminator: real or fake", "Near 0, it always wins, and the translator learns little."),
    "d_classification": ("Discriminator: which domain", "Its error on real pictures. It should fall."),
    "g_adversarial": ("Looking real", "How easily the discriminator spots a translation. It need not fall."),
    "g_classification": ("Reaching the target", "The discriminator's doubt that a translation is of its target."),
    "g_cycle": ("Cycle", "The error after translating there and back."),
    "g_ms_ssim": ("Cycle, by MS-SSIM", "The structure that is lost there and back."),
    "g_identity": ("Identity", "What the reconstructor changes in a real picture."),
    "g_keep": ("Keeping", "What the translator changes where nothing is asked."),
    "g_change": ("Amount of change", "How much of each picture is altered."),
    "g_overshoot": ("Overshoot", "Colours outside the range. It should stay near 0."),
    "g_perceptual": ("Content changed", "How far the features at each place move."),
    "g_self_similarity": ("Layout changed", "How far the likenesses between places move."),
    "g_moments": ("Gap to the real pictures", "Between their mean features and the translations'."),
    "g_style": ("Style missed", "The gap to the palette that was asked for."),
    "g_paired": ("Error against the true answer", "For the pictures that have a partner."),
    "learning_rate": ("Learning rate", "The translator's. It falls to 0 at the end."),
    "seconds_per_step": ("Seconds a step", "With input, samples and checkpoints."),
}


class Chart(NamedTuple):
    """One logged value. Each line has its row's number and its points in a square of 100, with y downwards."""

    name: str
    title: str
    meaning: str
    low: float
    high: float
    last_step: int
    lines: list[tuple[int, list[list[float]]]]

    @property
    def is_loss(self) -> bool:
        """Or anything else that is no held-out score."""
        return not self.name.startswith("heldout")


def charts(runs: Sequence[tuple[int, Run]]) -> list[Chart]:
    """A chart for every logged value, the held-out scores first. Long logs are averaged in stretches."""
    series = collections.defaultdict(list)
    for number, run in runs:
        log = read_metrics(run.workdir, run.step)
        for name in {name for line in log for name in line} - {"step"}:
            points = np.array([(line["step"], line[name]) for line in log if name in line])
            stretches = np.array_split(points, min(len(points), _POINTS))
            series[name].append((number, np.array([stretch.mean(0) for stretch in stretches])))

    drawn, places = [], {name: place for place, name in enumerate(_MEANINGS)}
    for name in sorted(series, key=lambda name: (places.get(name.partition("/")[0], len(places)), name)):
        values = np.concatenate([points[:, 1] for _, points in series[name]])
        low, high = min(0, values.min()), values.max() if values.max() > 0 and "accuracy" not in name else 1
        last = max(run.step for _, run in runs)
        scale = np.array([100 / last, 100 / (low - high)])
        lines = [(number, ((points - (0, high)) * scale).round(1).tolist()) for number, points in series[name]]
        drawn.append(Chart(name, *_described(name), low, high, last, lines))
    return drawn


def _described(name: str) -> tuple[str, str]:
    if target := name.partition("/")[2]:
        return f"Held-out score into {target}", "The same, for this target alone."
    return _MEANINGS.get(name, (name, "A loss of your own."))
