"""Scores as tables. Runs that differ only in their seed share a row."""

import dataclasses
import os
import statistics
from collections.abc import Sequence

from g2gan_jax.evaluation.methods import Method
from g2gan_jax.evaluation.scores import Scores
from g2gan_jax.io.markdown import Table

_COLUMNS = {  # The heading and the decimals. KID's scale depends on the network.
    "fid": ("FID ↓", 1),
    "kid": ("KID ↓", None),
    "inception_score": ("IS ↑", 2),
    "accuracy_top1": ("top 1 ↑", 3),
    "accuracy_top5": ("top 5 ↑", 3),
    "structure": ("structure", 2),
    "diversity": ("diversity", 1),
    "paired_error": ("paired error ↓", 1),
}


@dataclasses.dataclass(frozen=True)
class Row:
    """One method, or one experiment's seeds, and the scores of each."""

    name: str
    methods: list[Method]
    scores: list[Scores]


def group_seeds(methods: Sequence[Method], scores: Sequence[Scores]) -> list[Row]:
    groups: dict[str | int, list[int]] = {}
    for index, method in enumerate(methods):
        groups.setdefault(method.run.experiment if method.run else index, []).append(index)
    folders = [os.path.commonpath([methods[i].name for i in group]) for group in groups.values()]
    return [
        Row(
            folder if folder and folders.count(folder) == 1 else ", ".join(methods[i].name for i in group),
            [methods[i] for i in group],
            [scores[i] for i in group],
        )
        for folder, group in zip(folders, groups.values(), strict=True)
    ]


def score_table(rows: Sequence[Row], target: str | None = None) -> Table:
    """The overall figures, or one target's. Columns that would be empty are left out."""
    table = [["method", "seeds", "parameters", "pictures", *(heading for heading, _ in _COLUMNS.values())]]
    kid_decimals = 1 if max(row.scores[0]["kid"] for row in rows) >= 10 else 4
    for row in rows:
        scores = [each["by_target"].get(target) for each in row.scores] if target else row.scores
        run = row.methods[0].run
        if all(scores):
            seeds, parameters = (str(len(scores)) if len(scores) > 1 else ""), (f"{run.parameters:,}" if run else "")
            figures = (figure([each[key] for each in scores], n or kid_decimals) for key, (_, n) in _COLUMNS.items())
            table.append([row.name, seeds, "" if target else parameters, f"{scores[0]['pictures']:,}", *figures])
    return [list(line) for line in zip(*(c for c in zip(*table, strict=True) if any(c[1:])), strict=True)]


def notes(rows: Sequence[Row]) -> list[str]:
    return [f"{row.name}: {note}." for row in rows for note in row.scores[0]["notes"]]


def figure(values: Sequence[float | None], decimals: int) -> str:
    """The mean, with the standard deviation if there are several.

    >>> figure([0.0312], 3), figure([140.0, 150.0], 1), figure([None], 1)
    ('0.031', '145.0 ± 7.1', '')
    """
    known = [value for value in values if value is not None]
    parts = [statistics.mean(known), statistics.stdev(known)] if len(known) > 1 else known
    return " ± ".join(f"{part:z.{decimals}f}" for part in parts)
