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

import jax
import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from g2gan_jax.domains import folder_name
from g2gan_jax.errors import UserError
from g2gan_jax.inference.model import Model, check_options
from g2gan_jax.inference.names import output_names
from g2gan_jax.io.cores import available_cores
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.grid import draw_grid
from g2gan_jax.io.images import eight_bit, encode, over_white
from g2gan_jax.io.outputs import Outputs
from g2gan_jax.io.scan import Folder, scan
from g2gan_jax.io.storage import FULL_DISK

_MOST_AT_ONCE, _LARGE_PIXELS = 6, 16_000_000  # Larger pictures take turns, for the memory.
_DISK_ERRORS = (*FULL_DISK, errno.EROFS, errno.EACCES)  # The next picture would fare no better.
_SHEET_ROWS, _SHEET_CELL = 32, 256


@dataclasses.dataclass(frozen=True)
class Job:
    """What to make of each picture."""

    model: Model
    targets: Sequence[str]
    strengths: Sequence[float] = (1,)
    native: bool = False
    source: str | None = None
    scale: int | None = None

    @property
    def names(self) -> list[str]:
        """One for each of `results`."""
        suffixes = [f"@{strength:g}" for strength in self.strengths] if len(self.strengths) > 1 else [""]
        return [target + suffix for target in self.targets for suffix in suffixes]

    def read(self, path: Path) -> np.ndarray:
        return self.model.pixels(decode(path), self.targets, self.source, path)

    def results(self, pixels: np.ndarray, suffix: str) -> Iterator[tuple[np.ndarray, bytes]]:
        """Each translation's pixels, and its file."""
        levels = (self.model.levels_of(target) for target in self.targets for _ in self.strengths)
        for result in self.model.translations(
            pixels, self.targets, self.strengths, native=self.native, scale=self.scale
        ):
            yield result, encode(result, suffix, next(levels))


def translate_files(
    job: Job, inputs: Sequence[Path], output: Path, suffix: str, sheet: Path | None = None
) -> tuple[int, list[str]]:
    """Writes `output/<target>/<input's relative path>`. Returns how many inputs were done, and why others were not."""
    check_options(job.strengths, job.native, job.scale)
    folders, outputs = [output / folder_name(name) for name in job.names], Outputs(output, "--output")
    stems = output_names(inputs, [*folders, sheet] if sheet else folders)
    names = {path: stem.with_name(f"{stem.name}.{suffix}") for path, stem in stems.items()}
    _check_outputs(outputs, folders, names, sheet)
    output.mkdir(parents=True, exist_ok=True)
    on_sheet, turn = set(itertools.islice(names, _SHEET_ROWS if sheet else 0)), threading.Lock()

    def translate(path: Path) -> list[np.ndarray]:
        pixels = job.read(path)
        row = [_thumbnail(pixels)] if path in on_sheet else []
        with turn if pixels[..., 0].size > _LARGE_PIXELS else contextlib.nullcontext():
            for folder, (result, contents) in zip(folders, job.results(pixels, suffix), strict=True):
                outputs.write(folder / names[path], contents, path)
                if row:
                    row.append(_thumbnail(result))
        return row

    failures: list[str] = []
    rows: list[list[np.ndarray]] = []
    for path, outcome in tqdm(_overlapped(translate, names), "Translating", len(names), unit="image", disable=None):
        try:
            rows += filter(None, [outcome.result()])
        except (ValueError, OSError, MemoryError, jax.errors.JaxRuntimeError) as error:
            if getattr(error, "errno", None) in _DISK_ERRORS:
                raise
            failures.append(f"{path}: {getattr(error, 'reason', error) or 'out of memory'}")
    if sheet and rows:
        Outputs(sheet.parent, "--sheet").write(
            sheet, draw_grid(list(zip(["input", *job.names], zip(*rows, strict=True), strict=True)))
        )
    return len(names) - len(failures), failures


def _check_outputs(outputs: Outputs, folders: Sequence[Path], names: dict[Path, Path], sheet: Path | None) -> None:
    """Nothing is written unless everything can be, without replacing or joining files that are not ours."""
    for folder in folders:
        for path, name in names.items():
            outputs.check(folder / name, path)
            if sheet and sheet.name == name.name and sheet.resolve() == (folder / name).resolve():
                raise UserError(f"{sheet} is where the translation of {path} goes. Choose another --sheet.")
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


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(eight_bit(over_white(pixels)))
    shrinking = _SHEET_CELL / max(picture.size)
    picture = picture.resize((max(1, round(picture.width * shrinking)), max(1, round(picture.height * shrinking))))
    return np.asarray(ImageOps.pad(picture, (_SHEET_CELL, _SHEET_CELL), color="white"))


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
