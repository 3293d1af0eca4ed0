"""Making a study's pages. A participant sees pairs of a real and a generated picture, all from one method.

A page holds no answers. Each pair is one image, so neither names, order nor file sizes tell its halves apart. Practice
pairs have a second image in which the real half is framed.
"""

import random
import secrets
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.methods import Method, Translation
from g2gan_jax.evaluation.pages import data_uri, render_page
from g2gan_jax.evaluation.real import RealPictures
from g2gan_jax.evaluation.study.key import FILE_NAME, FORMAT_VERSION, PageKey, write_key
from g2gan_jax.io.storage import write_text
from g2gan_jax.ops.likeness import at_size

PRACTICE, TRIALS = 10, 40
_POOL = 120  # Pairs on a page, of which each participant gets TRIALS.
_SHOWN = 256  # The least side on the page, so that JPEG leaves no mark on small pictures.
_FRAME, _GREEN = 8, (0, 190, 80)
_RANDOM = random.SystemRandom()  # With a seed, anyone who has this code could work the key out.


def check_request(output: Path, seconds: float) -> None:
    if not 0 <= seconds <= 3600:
        raise UserError(f"--seconds must be from 0, for no limit, to 3600, not {seconds}.")
    if (output / FILE_NAME).exists():
        raise UserError(f"{output} already holds a study, and its answers need that key. Choose another --output.")


def build_study(
    real: RealPictures, methods: Sequence[Method], output: Path, *, to: Sequence[str], seconds: float
) -> dict[Path, PageKey]:
    """Writes a page for each method into `output/pages`, and the key beside that folder."""
    targets = [*real.targets] if not to or "all" in map(fold, to) else [*map(real.target, to)]
    plans = [(method, _pairs(real, method, targets)) for method in methods]
    pages = {}
    for method, pairs in plans:
        practice = min(PRACTICE, len(pairs) * PRACTICE // (PRACTICE + TRIALS))
        fakes = [_RANDOM.randrange(2) for _ in pairs]
        halves = [
            (real.pixels(index), method.draw(translation))[:: 1 if fake else -1]
            for (translation, index), fake in zip(pairs, fakes, strict=True)
        ]
        name, trials = secrets.token_hex(4), min(TRIALS, len(pairs) - practice)
        study = {
            "version": FORMAT_VERSION,
            "page": name,
            "seconds": seconds,
            "trials": trials,
            "practice": [
                [_image(halves[i]), _image(halves[i], framed=1 - fakes[i]), 1 - fakes[i]] for i in range(practice)
            ],
            "pairs": [_image(pair) for pair in halves[practice:]],
        }
        pages[name] = PageKey(method.name, trials, [each.target for each, _ in pairs[practice:]], fakes[practice:])
        write_key(output, pages)  # First, so that no page is ever without it.
        write_text(_page_path(output, name), render_page("study.html", study=study))
    return {_page_path(output, name): page for name, page in pages.items()}


def _page_path(output: Path, name: str) -> Path:
    return output / "pages" / f"study-{name}.html"


def _pairs(real: RealPictures, method: Method, targets: Sequence[str]) -> list[tuple[Translation, int]]:
    """Translations, each with a real picture of its target, held-out ones first.

    No picture comes twice, whether as a real one or as an input, since a participant could tell from the repeat.
    """
    candidates = _shuffled([each for each in method.translations if each.target in targets])
    by_input = {each if each.source is None else each.source: each for each in candidates}
    chosen = _shuffled([*by_input.values()])[: PRACTICE + _POOL]
    used, pairs = {each.source for each in chosen}, []
    pools = {t: [i for split in (real.test, real.train) for i in _shuffled(real.members(split, t))] for t in targets}
    for translation in chosen:
        if (index := next((i for i in pools[translation.target] if i not in used), None)) is not None:
            pairs.append((translation, index))
            used.add(index)
    if not pairs:
        raise UserError(f"{method.name} has no translations into {', '.join(targets)}.")
    return pairs


def _shuffled(items: list) -> list:
    return _RANDOM.sample(items, len(items))


def _image(halves: Sequence[np.ndarray], framed: int | None = None) -> str:
    side = max(_SHOWN, len(halves[0]) // 8 * 8)  # Both halves lie alike on JPEG's blocks.
    shown = [at_size(half, side) for half in halves]
    if framed is not None:
        inside, shown[framed] = shown[framed][_FRAME:-_FRAME, _FRAME:-_FRAME], np.full_like(shown[framed], _GREEN)
        shown[framed][_FRAME:-_FRAME, _FRAME:-_FRAME] = inside
    return data_uri(np.concatenate(shown, 1))
