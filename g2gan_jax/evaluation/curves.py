"""Training curves, as the points of small SVG charts."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from g2gan_jax.evaluation.methods import Run
from g2gan_jax.io.run_folder import read_metrics

_POINTS = 120


class Chart(NamedTuple):
    """One logged value. Each line has its row's number and its points in a square of 100, with y downwards."""

    name: str
    low: float
    high: float
    last_step: int
    lines: list[tuple[int, list[list[float]]]]


def charts(runs: Sequence[tuple[int, Run]]) -> list[Chart]:
    """A chart for every logged value, the held-out scores first. Long logs are averaged in stretches."""
    series = collections.defaultdict(list)
    for number, run in runs:
        log = read_metrics(run.workdir, run.step)
        for name in {name for line in log for name in line} - {"step"}:
            points = np.array([(line["step"], line[name]) for line in log if name in line])
            stretches = np.array_split(points, min(len(points), _POINTS))
            series[name].append((number, np.array([stretch.mean(0) for stretch in stretches])))

    drawn = []
    for name in sorted(series, key=lambda name: (not name.startswith("heldout"), name)):
        values = np.concatenate([points[:, 1] for _, points in series[name]])
        low, high = min(0, values.min()), values.max() if values.max() > 0 and "accuracy" not in name else 1
        last = max(run.step for _, run in runs)
        scale = np.array([100 / last, 100 / (low - high)])
        lines = [(number, ((points - (0, high)) * scale).round(1).tolist()) for number, points in series[name]]
        drawn.append(Chart(name, low, high, last, lines))
    return drawn
