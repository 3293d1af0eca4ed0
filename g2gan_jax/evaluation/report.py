"""`report.html`: a verdict, the tables, the source-by-target matrices, pictures and training curves."""

from collections.abc import Sequence

import numpy as np

from g2gan_jax.data.inventory import evenly
from g2gan_jax.evaluation.curves import charts
from g2gan_jax.evaluation.methods import Translation
from g2gan_jax.evaluation.pages import data_uri, render_page
from g2gan_jax.evaluation.real import RealPictures
from g2gan_jax.evaluation.tables import Row, notes, score_table
from g2gan_jax.evaluation.verdict import WEAK_ACCURACY, WEAK_STRUCTURE, pair_scores, verdict
from g2gan_jax.ops.likeness import at_size

_COLUMNS, _CELL = 8, 160


def report_page(real: RealPictures, rows: Sequence[Row], baselines: Sequence[Row], caption: str) -> str:
    everything = [*rows, *baselines]
    runs = [(number, method.run) for number, row in enumerate(rows) for method in row.methods if method.run]
    return render_page(
        "report.html",
        title=real.source.folder.name,
        caption=caption,
        rows=rows,
        notes=notes(everything),
        overall=score_table(everything),
        targets={
            target: {
                "table": score_table(everything, target),
                "real": len(real.reference(target)),
                "grid": _grid(real, rows, target),
            }
            for target in real.targets
        },
        matrices=[(row.name, pairs) for row in rows if (pairs := pair_scores(row))],
        weak={"accuracy": WEAK_ACCURACY, "structure": WEAK_STRUCTURE},
        verdicts=[(row.name, verdict(row, *(each.scores[0] for each in baselines))) for row in rows],
        charts=charts(runs),
    )


def _grid(real: RealPictures, rows: Sequence[Row], target: str) -> list[tuple[str, list[str | None]]]:
    """Labelled rows of pictures: inputs, what each method made of them, and the true answers or real pictures."""

    def thumbnail(pixels: np.ndarray) -> str:
        return data_uri(at_size(pixels, min(real.size, _CELL)))

    def real_row(indices: Sequence[int | None]) -> list[str | None]:
        return [None if index is None else thumbnail(real.pixels(index)) for index in indices]

    made = [[each for each in row.methods[0].translations if each.target == target] for row in rows]
    by_source = [{each.source: each for each in group if each.source is not None} for group in made]
    everyones = set.intersection(*([set(known) for known in by_source if known] or [set()]))
    sources = evenly(sorted(everyones or set().union(*by_source)), _COLUMNS)

    grid = [("input", real_row(sources))]
    for row, group, known in zip(rows, made, by_source, strict=True):
        shown: Sequence[Translation | None] = (
            [known.get(source) for source in sources] if known else evenly(group, _COLUMNS)
        )
        name = row.methods[0].name + ("" if known or not sources else " (other inputs)")
        grid.append((name, [each and thumbnail(row.methods[0].draw(each)) for each in shown]))
    answers = real_row([real.answers(source).get(target) for source in sources])
    grid.append(
        ("true answer", answers) if any(answers) else ("real", real_row(evenly(real.reference(target), _COLUMNS)))
    )
    return [(name, pictures) for name, pictures in grid if any(pictures)]
