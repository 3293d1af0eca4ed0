"""Streaming files through a model."""

import collections
import contextlib
import dataclasses
import errno
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from g2gan_jax.domains import folder_name
from g2gan_jax.inference.model import Model, check_strengths
from g2gan_jax.inference.names import output_names, refuse_overwriting
from g2gan_jax.io.cores import available_cores
from g2gan_jax.io.grid import save_grid
from g2gan_jax.io.images import over_white, read_picture
from g2gan_jax.io.storage import whole_file

# PNG's usual level takes three times as long, for files about a tenth smaller.
_FORMATS = {"png": ("PNG", {"compress_level": 1}), "jpg": ("JPEG", {"quality": 95}), "webp": ("WEBP", {"quality": 95})}
_MOST_AT_ONCE, _LARGE_PIXELS = 6, 16_000_000  # Larger pictures take turns, for the memory.
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)  # The next picture would fare no better.
_SHEET_ROWS, _SHEET_CELL = 32, 256


@dataclasses.dataclass(frozen=True)
class Job:
    """What to make of each picture."""

    model: Model
    targets: Sequence[str]
    strengths: Sequence[float] = (1,)
    native: bool = False

    @property
    def names(self) -> list[str]:
        """One for each of `results`."""
        suffixes = [f"@{strength:g}" for strength in self.strengths] if len(self.strengths) > 1 else [""]
        return [target + suffix for target in self.targets for suffix in suffixes]

    def results(self, picture: Image.Image) -> Iterator[Image.Image]:
        return self.model.translations(picture, self.targets, self.strengths, native=self.native)


def translate_files(
    job: Job, inputs: Sequence[Path], output: Path, suffix: str, sheet: Path | None = None
) -> tuple[int, list[str]]:
    """Writes `output/<target>/<input's relative path>`. Returns how many inputs were done, and why others were not."""
    check_strengths(job.strengths)
    folders = [output / folder_name(name) for name in job.names]
    names = {path: name.with_name(f"{name.name}.{suffix}") for path, name in output_names(inputs).items()}
    outputs = (folder / name for folder in folders for name in names.values())
    refuse_overwriting(names, itertools.chain(outputs, [sheet] if sheet else []))
    output.mkdir(parents=True, exist_ok=True)
    on_sheet, turn = set(itertools.islice(names, _SHEET_ROWS if sheet else 0)), threading.Lock()

    def translate(path: Path) -> list[np.ndarray]:
        picture = read_picture(path)
        row = [_thumbnail(picture)] if path in on_sheet else []
        with turn if picture.width * picture.height > _LARGE_PIXELS else contextlib.nullcontext():
            for folder, result in zip(folders, job.results(picture), strict=True):
                save_picture(result, folder / names[path])
                row += [_thumbnail(result)] if row else []
        return row

    failures: list[str] = []
    rows: list[list[np.ndarray]] = []
    for path, outcome in tqdm(_overlapped(translate, names), "Translating", len(names), unit="image", disable=None):
        try:
            rows += filter(None, [outcome.result()])
        except (ValueError, OSError) as error:
            if getattr(error, "errno", None) in _DISK_ERRORS:
                raise
            failures.append(f"{path}: {getattr(error, 'reason', error)}")
    if sheet and rows:
        save_grid(sheet, list(zip(["input", *job.names], zip(*rows, strict=True), strict=True)))
    return len(names) - len(failures), failures


def save_picture(picture: Image.Image, path: Path) -> None:
    kind, options = _FORMATS[path.suffix[1:]]
    with whole_file(path) as file:
        (over_white(picture) if kind == "JPEG" else picture).save(file, kind, **options)


def _thumbnail(picture: Image.Image) -> np.ndarray:
    return np.asarray(ImageOps.pad(over_white(picture), (_SHEET_CELL, _SHEET_CELL), color="white"))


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
