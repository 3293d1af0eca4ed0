"""Scoring the answer files that participants send back."""

import collections
import json
import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.study.key import PageKey, read_key
from g2gan_jax.io.markdown import Table
from g2gan_jax.io.scan import scan

_MAX_BYTES = 10**6

Choices = dict[int, int]  # By pair: the half that was taken for real.


def score_study(folder: Path, answers: Sequence[Path]) -> tuple[list[dict[str, Any]], list[str]]:
    """The figures of each method, overall and by target; and why any file was not counted."""
    key, failures = read_key(folder), []
    participants: dict[str, dict[str, Choices]] = collections.defaultdict(dict)
    for path in _files(answers):
        try:
            name, participant, choices = _read(path, key)
        except UserError as error:
            failures.append(f"{path}: {error}")
        else:
            if participants[name].setdefault(participant, choices) != choices:  # An equal copy just counts once.
                failures.append(f"{path}: an earlier file has other answers by the same participant")

    results = []
    for name, page in key.items():
        targets = sorted(set(page.targets))
        for target in [None, *targets] if len(targets) > 1 else targets:
            fooled = [
                [half == page.fakes[pair] for pair, half in choices.items() if target in (None, page.targets[pair])]
                for choices in participants[name].values()
            ]
            if rates := [statistics.fmean(trials) for trials in fooled if trials]:
                spread = statistics.stdev(rates) / math.sqrt(len(rates)) if len(rates) > 1 else None
                counts = {"participants": len(rates), "trials": sum(map(len, fooled))}
                figures = {"fooled": statistics.fmean(rates), "standard_error": spread}
                results.append({"method": page.method, "target": target, **counts, **figures})
    return results, failures


def as_table(results: Sequence[dict[str, Any]]) -> Table:
    table = [["method", "target", "participants", "trials", "fake taken for real ± standard error"]]
    for row in results:
        figure = " ± ".join(f"{row[key]:.1%}" for key in ("fooled", "standard_error") if row[key] is not None)
        table.append([row["method"], row["target"] or "all", str(row["participants"]), str(row["trials"]), figure])
    return table


def _files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no file or folder {path}.")
        files += [Path(file) for folder in scan(path).walk() for file in folder.others] if path.is_dir() else [path]
    if not files:
        raise UserError("There are no answer files in the given folders.")
    return files


def _read(path: Path, key: dict[str, PageKey]) -> tuple[str, str, Choices]:
    if path.stat().st_size > _MAX_BYTES:
        raise UserError("it is too large to be an answer file")
    try:
        contents = json.loads(path.read_bytes())
        page, participant, choices = str(contents["page"]), str(contents["participant"]), dict(contents["choices"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UserError("it is not an answer file, or it was cut short") from None
    if page not in key:
        raise UserError("it answers another study")
    pairs = range(len(key[page].fakes))
    valid = all(type(pair) is int and pair in pairs and half in (0, 1) for pair, half in choices.items())
    if not valid or len(choices) != key[page].trials:
        raise UserError(f"it does not have one answer for each of {key[page].trials} pairs")
    return page, participant, choices
