"""A method's scores in plain words."""

from g2gan_jax.evaluation.scores import Scores, means
from g2gan_jax.evaluation.tables import Row

WEAK_ACCURACY, WEAK_STRUCTURE = 0.5, 0.25
_UNSURE_JUDGE, _FEW_PICTURES, _MOST_NAMED = 0.8, 30, 8


def pair_scores(row: Row) -> dict[tuple[str, str], Scores]:
    """For each source and target, the means over the seeds."""
    by_seed = [
        {(s, t): cell for s, cells in each["by_source"].items() for t, cell in cells.items()} for each in row.scores
    ]
    shared = [pair for pair in by_seed[0] if all(pair in each for each in by_seed)]
    return {pair: means([each[pair] for each in by_seed], by_seed[0][pair]) for pair in shared}


def verdict(row: Row, unchanged: Scores, real: Scores) -> list[str]:
    """Sentences, from its scores and those of the two baselines."""
    overall = means(row.scores, ("accuracy_top1", "kid"))
    targets = {
        target: means([each["by_target"][target] for each in row.scores], ("accuracy_top1", "kid", "structure"))
        for target in row.scores[0]["by_target"]
    }
    cases = {f"{s} → {t}": each for (s, t), each in pair_scores(row).items()} or targets
    said = [
        f"{overall['accuracy_top1']:.0%} of its translations are taken for their target, against "
        f"{unchanged['accuracy_top1']:.0%} of the unchanged inputs and {real['accuracy_top1']:.0%} of real pictures."
    ]
    if overall["kid"] >= unchanged["kid"]:
        said.append(
            "Its KID is no better than the unchanged input's, so the results do not look more like the targets."
        )
    elif worse := [t for t, each in targets.items() if each["kid"] >= unchanged["by_target"].get(t, each)["kid"]]:
        said.append(f"Its KID is better than the unchanged input's overall, but not for {_listed(worse)}.")
    else:
        said.append("For every target, its KID is better than the unchanged input's.")
    missing = sorted(
        (name for name in cases if cases[name]["accuracy_top1"] < WEAK_ACCURACY),
        key=lambda name: cases[name]["accuracy_top1"],
    )
    said.append(
        f"It fails more often than not at {_listed(missing)}."
        if missing
        else "Every direction works more often than not."
    )
    if lost := [
        name for name, each in cases.items() if each["structure"] is not None and each["structure"] < WEAK_STRUCTURE
    ]:
        said.append(f"Little of the input's layout is left in {_listed(lost)}.")
    if real["accuracy_top1"] < _UNSURE_JUDGE:
        said.append("The classifier often mistakes real pictures too, so its accuracies say little.")
    if row.scores[0]["pictures"] < _FEW_PICTURES:
        said.append(f"With only {row.scores[0]['pictures']} translations, all of this may be chance.")
    return said


def _listed(names: list[str]) -> str:
    """
    >>> _listed([*"abcdefghij"])
    'a, b, c, d, e, f, g, h and 2 more'
    """
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
