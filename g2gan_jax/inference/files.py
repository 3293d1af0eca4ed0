"""Streaming files through a model."""

import collections
import contextlib
import dataclasses
import errno
import functools
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from g2gan_jax.domains import folder_name
from g2gan_jax.errors import UserError
from g2gan_jax.inference.clips import write_translation
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.names import output_names
from g2gan_jax.inference.options import DEFAULTS, Options, Style
from g2gan_jax.io.clips import is_clip, open_clip
from g2gan_jax.io.cores import available_cores
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.grid import draw_grid, thumbnail
from g2gan_jax.io.images import encode
from g2gan_jax.io.outputs import Outputs
from g2gan_jax.io.scan import Folder, scan
from g2gan_jax.io.storage import FULL_DISK

_MOST_AT_ONCE, _LARGE_PIXELS = 6, 16_000_000  # Larger pictures take turns, for the memory.
_DISK_ERRORS = (*FULL_DISK, errno.EROFS, errno.EACCES)  # The next picture would fare no better.
_SHEET_ROWS = 32


class Variant(NamedTuple):
    """One result of each input. Its `folder` holds it, and its name ends in `ending`."""

    target: str
    style: Style
    strength: float
    folder: str
    ending: str


@dataclasses.dataclass(frozen=True)
class Job:
    """What to make of each input. Several styles must be seeds."""

    model: Model
    targets: Sequence[str]
    strengths: Sequence[float] = (1,)
    options: Options = DEFAULTS
    source: str | None = None

    @property
    def variants(self) -> list[Variant]:
        """One for each of `results`."""
        styles, strengths = self.options.styles, self.strengths
        return [
            Variant(
                target,
                style,
                strength,
                f"{target}@{strength:g}" if len(strengths) > 1 else target,
                f"-seed{style}" if len(styles) > 1 else "",
            )
            for target, style, strength in itertools.product(self.targets, styles, strengths)
        ]

    def read(self, path: Path) -> np.ndarray:
        return self.model.pixels(decode(path), self.targets, self.source, path)

    def results(self, pixels: np.ndarray, suffix: str) -> Iterator[tuple[np.ndarray, bytes]]:
        """Each translation's pixels, and its file."""
        results = self.model.translations(pixels, self.targets, self.strengths, self.options)
        for variant, result in zip(self.variants, results, strict=True):
            yield result, encode(result, suffix, self.model.levels_of(variant.target))


def translate_files(
    job: Job, inputs: Sequence[Path], output: Path, suffix: str, sheet: Path | None = None
) -> tuple[int, list[str]]:
    """Writes `output/<target>/<input's relative path>`. Returns how many inputs were done, and why others were not."""
    job.options.check(job.strengths)
    variants, outputs = job.variants, Outputs(output, "--output")
    folders = [output / folder_name(variant.folder) for variant in variants]
    names = output_names(inputs, [*folders, sheet] if sheet else folders)
    clips = {path for path in names if is_clip(path)}

    def destinations(path: Path) -> list[Path]:
        name, kind = names[path], path.suffix.lower() if path in clips else f".{suffix}"
        return [folder / f"{name}{each.ending}{kind}" for folder, each in zip(folders, variants, strict=True)]

    _check_outputs(outputs, set(folders), ((path, each) for path in names for each in destinations(path)), sheet)
    output.mkdir(parents=True, exist_ok=True)
    pictures = [path for path in names if path not in clips]
    on_sheet, turn = set(pictures[: _SHEET_ROWS if sheet else 0]), threading.Lock()

    def translate_clip(path: Path) -> list[np.ndarray]:
        clip = open_clip(path)
        for destination, (target, style, strength, _, _) in zip(destinations(path), variants, strict=True):
            with outputs.writing(destination, path) as file:
                options = dataclasses.replace(job.options, styles=[style])
                write_translation(job.model, clip, target, strength, options, file)
        return []

    def translate(path: Path) -> list[np.ndarray]:
        pixels = job.read(path)
        row = [thumbnail(pixels)] if path in on_sheet else []
        with turn if pixels[..., 0].size > _LARGE_PIXELS else contextlib.nullcontext():
            for destination, (result, contents) in zip(destinations(path), job.results(pixels, suffix), strict=True):
                outputs.write(destination, contents, path)
                if row:
                    row.append(thumbnail(result))
        return row

    failures: list[str] = []
    rows: list[list[np.ndarray]] = []
    outcomes = itertools.chain(  # Clips stay in this thread, where Ctrl-C reaches them.
        ((path, future.result) for path, future in _overlapped(translate, pictures)),
        ((path, functools.partial(translate_clip, path)) for path in sorted(clips)),
    )
    for path, outcome in tqdm(outcomes, "Translating", len(names), unit="file", disable=None):
        try:
            rows += filter(None, [outcome()])
        except (ValueError, OSError, MemoryError, jax.errors.JaxRuntimeError) as error:
            if getattr(error, "errno", None) in _DISK_ERRORS:
                raise
            failures.append(f"{path}: {getattr(error, 'reason', error) or 'out of memory'}")
    if sheet and rows:
        headings = ["input", *(each.folder + each.ending for each in variants)]
        Outputs(sheet.parent, "--sheet").write(sheet, draw_grid([*zip(headings, zip(*rows, strict=True), strict=True)]))
    return len(names) - len(failures), failures


def _check_outputs(
    outputs: Outputs, folders: set[Path], planned: Iterable[tuple[Path, Path]], sheet: Path | None
) -> None:
    """Nothing is written unless everything can be, without replacing or joining files that are not ours."""
    for path, destination in planned:
        outputs.check(destination, path)
        if sheet and sheet.name == destination.name and sheet.resolve() == destination.resolve():
            raise UserError(f"{sheet} is where the translation of {path} goes. Choose another --sheet.")
    for folder in sorted(folders):
        found = scan(folder) if folder.is_dir() else Folder(str(folder), [], [], [], [])
        files = itertools.chain(
            found.all_images(), () if found.results else found.all_others()
        )  # Notes may join results.
        if theirs := next((path for path in files if not outputs.has_written(path)), None):
            raise UserError(
                f"{folder} holds files that are not results of g2gan's, such as {theirs}, and the translations would "
                "be mixed with them. Choose another --output."
            )
    if sheet:
        Outputs(sheet.parent, "--sheet").check(sheet)


def _overlapped(work: Callable[[Path], list], paths: Iterable[Path]) -> Iterator[tuple[Path, Future[list]]]:
    """Several at a time, so that one is read or written while another is in the network. They come in order."""
    workers = min(_MOST_AT_ONCE, available_cores() + 1)
    with ThreadPoolExecutor(workers) as pool:
        started: collections.deque[tuple[Path, Future[list]]] = collections.deque()
        for path in paths:
            started.append((path, pool.submit(work, path)))
            if len(started) > workers:
                yield started.popleft()
        yield from started
