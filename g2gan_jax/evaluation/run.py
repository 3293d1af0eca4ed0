"""An evaluation from start to end."""

import copy
import json
import os
from collections.abc import Iterable, Sequence

from ml_collections import ConfigDict

from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.comparison import compare, data_config
from g2gan_jax.evaluation.methods import real_images, return_the_input
from g2gan_jax.evaluation.report import report_page
from g2gan_jax.evaluation.scores import Judge, Scores
from g2gan_jax.evaluation.tables import group_seeds, notes, score_table
from g2gan_jax.features.extractor import extractors
from g2gan_jax.features.weights import read_given
from g2gan_jax.io.markdown import escape, format_table
from g2gan_jax.io.outputs import Outputs
from g2gan_jax.io.storage import PathLike, local_path

FORMAT_VERSION = 1  # Of metrics.json.
_FILES = ("metrics.json", "table.md", "report.html")

Paths = PathLike | Sequence[PathLike]


def evaluate(
    models: Paths = (),
    *,
    output: PathLike,
    generated: Paths = (),
    data: PathLike | ConfigDict | None = None,
    features: str | None = None,
    weights: Paths = (),
    size: int | None = None,
    max_images: int | None = None,
    paired: bool | None = None,
    inception_score: bool = True,
) -> Scores:
    """Scores models and folders of pictures side by side, and returns what it writes to `output/metrics.json`.

    Args:
        models: Run folders.
        output: The folder that gets `metrics.json`, `table.md` and `report.html`.
        generated: Folders of any tool's pictures.
        data: The real pictures, or a config that says how to read them. Unset: those of the first model.
        features: `inception`, `dinov2` or `dinov2-112`. Unset: Inception, unless `weights` holds only DINOv2.
        weights: Files or folders with the networks' weights. What they lack comes from Hugging Face.
        size: The side at which all pictures are compared. Unset: the smallest that any method has, up to 512.
        max_images: The most real pictures to take of each domain and split. Unset: 10,000.
        paired: Whether test pictures of one name show one scene. Unset: judged from the pictures.
        inception_score: Whether to work it out. With DINOv2, it takes a second network.
    """
    models, generated, weights = map(_as_list, (models, generated, weights))
    config, output = copy.deepcopy(data) if isinstance(data, ConfigDict) else data_config(models), local_path(output)
    if data is not None and not isinstance(data, ConfigDict):
        config.data = data
    outputs = Outputs(output, "--output")
    for name in _FILES:
        outputs.check(output / name)
    given = read_given([local_path(path) for path in weights])
    real, methods = compare(models, generated, config, output, size=size, max_images=max_images, paired=paired)
    network, inception = extractors(features, given, inception_score=inception_score)

    judge, scores = Judge(real, network, inception), []
    for method in methods:
        print(f"Scoring {len(method.translations):,} pictures of {method.name}.", flush=True)
        run = method.run and {"step": method.run.step, "seed": method.run.seed, "parameters": method.run.parameters}
        scores.append(judge.score(method) | (run or {}))
    baselines = {"input": return_the_input(real), "real": real_images(real)}
    baseline_scores = {key: judge.score_baseline(method) for key, method in baselines.items()}
    protocol = {
        "network": network.name,
        "inception_score_network": inception and inception.name,
        "size": real.size,
        "real_train_pictures": len(real.train),
        "real_test_pictures": len(real.test),
        "real_accuracy_top1": baseline_scores["real"]["accuracy_top1"],
        "paired": real.paired,
    }
    results = {
        "format_version": FORMAT_VERSION,
        **scores[0],
        **protocol,
        "baselines": baseline_scores,
        "methods": scores,
    }

    rows = group_seeds([*methods, *baselines.values()], [*scores, *baseline_scores.values()])
    caption = _caption(protocol, spread=any(len(row.scores) > 1 for row in rows))
    table = "\n\n".join([format_table(score_table(rows)), *map(escape, [caption, *notes(rows)])]) + "\n"
    page = report_page(real, rows[: -len(baselines)], rows[-len(baselines) :], caption)
    for name, text in zip(_FILES, (json.dumps(results, indent=2, allow_nan=False) + "\n", table, page), strict=True):
        outputs.write(output / name, text.encode(errors="backslashreplace"))
    print(f"\n{table}")
    return results


def _as_list(paths: Paths) -> list[PathLike]:
    listed = [*paths] if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if wrong := [path for path in listed if not isinstance(path, str | os.PathLike)]:
        raise UserError(f"evaluate takes the paths of folders, such as a run's, not {type(wrong[0]).__name__}.")
    return listed


def _caption(protocol: Scores, spread: bool) -> str:
    caption = (
        "Means over the targets, at {size} px. FID, KID and accuracy use {network} and {real_train_pictures:,} real "
        "training pictures. The classifier scores {real_accuracy_top1:.2f} on {real_test_pictures:,} real test "
        "pictures."
    ).format_map(protocol)
    if inception := protocol["inception_score_network"]:
        caption += f" IS uses {inception}."
    return f"{caption} ± is the standard deviation between seeds." if spread else caption
