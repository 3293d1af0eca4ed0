"""Setting up a comparison: the real pictures, and the methods, all at one size."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.config import check, load_config, recipe
from g2gan_jax.data.inspection import inspect
from g2gan_jax.data.source import DataSource
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.generated import Generated
from g2gan_jax.evaluation.methods import Method, Run, of_model
from g2gan_jax.evaluation.real import RealPictures
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import Saved, open_model
from g2gan_jax.io.levels import Levels
from g2gan_jax.io.run_folder import Record, read_record, read_trained_on
from g2gan_jax.io.storage import PathLike, is_address, local_path
from g2gan_jax.model.networks import Networks

_MAX_IMAGES = 10_000
_SIZES, _LARGEST_DEFAULT = range(16, 1025), 512


def data_config(models: Sequence[PathLike]) -> ConfigDict:
    """How the data is read unless the user says otherwise: as the first model read it."""
    workdir = open_model(models[0]).workdir if models else None
    record = read_record(workdir) if workdir else None
    return record.config if record else load_config("paper")


def compare(
    models: Sequence[PathLike],
    generated: Sequence[PathLike],
    config: ConfigDict,
    output: Path,
    *,
    size: int | None = None,
    max_images: int | None = None,
    paired: bool | None = None,
) -> tuple[RealPictures, list[Method]]:
    """Checks everything that can be checked before the long work begins, and makes the `output` folder."""
    if not models and not generated:
        raise UserError("Give a MODEL, or --generated=DIR for the pictures of any tool.")
    if size is not None and size not in _SIZES:
        raise UserError(f"--size must be from {_SIZES[0]} to {_SIZES[-1]}, not {size!r}.")
    if max_images is not None and not (isinstance(max_images, int) and max_images >= 2):
        raise UserError(f"--max_images must be a whole number of at least 2, not {max_images!r}.")
    loaded = {path: open_model(path) for path in _distinct(models)}
    if not config.data:
        raise UserError("Give --data=DIR, the real pictures to compare with.")
    check(config)
    source = DataSource.from_config(config)
    source.refuse_inside(output, "--output")
    folders = {path: Generated(local_path(path)) for path in _distinct(generated)}

    sizes = [*(saved.model.scale for saved in loaded.values()), *(folder.size for folder in folders.values())]
    size, listing = size or max(_SIZES[0], min(*sizes, _LARGEST_DEFAULT)), source.list_pictures()
    # What any of the runs has trained on is left out for all, so that they are scored on the same pictures.
    seen = {path: read_trained_on(saved.workdir) if saved.workdir else None for path, saved in loaded.items()}
    known = [sketches for sketches in seen.values() if sketches is not None]
    levels = _levels([saved.model for saved in loaded.values()], listing.domains.names)
    inventory = inspect(listing, size, np.concatenate(known) if known else None, levels)
    real = RealPictures(source, inventory, size, max_images or _MAX_IMAGES, paired)
    local = [os.path.dirname(path) for path in (*loaded, *folders) if not is_address(path)]
    names = {p: p if is_address(p) else os.path.relpath(p, os.path.commonpath(local)) for p in (*loaded, *folders)}
    methods = []
    for path, saved in loaded.items():
        record = read_record(saved.workdir) if saved.workdir else None
        method = of_model(names[path], saved.model, real, _describe_run(saved, record))
        if seen[path] is None and not (record and record.data_digest == inventory.digest()):
            note = (
                "it has no record of its training pictures, so make sure that these test pictures were not among them"
            )
            method = dataclasses.replace(method, notes=(note,))
        methods.append(method)
    methods += [folder.as_method(names[path], real) for path, folder in folders.items()]
    output.mkdir(parents=True, exist_ok=True)
    return real, methods


def _distinct(paths: Sequence[PathLike]) -> list[str]:
    return list(dict.fromkeys(os.fspath(p) if is_address(p) else os.path.abspath(local_path(p)) for p in paths))


def _levels(models: Sequence[Model], domains: Sequence[str]) -> list[Levels] | None:
    """The ranges that the first model learnt these domains in, if any is deep."""
    learnt = dict(zip(map(fold, models[0].domains), models[0].levels, strict=False)) if models else {}
    levels = [learnt.get(fold(name), Levels()) for name in domains]
    return levels if any(each.deep for each in levels) else None


def _describe_run(saved: Saved, record: Record | None) -> Run | None:
    """None for an exported model, which does not say how it was trained."""
    if not record or not saved.workdir:
        return None
    experiment = repr((saved.workdir.parent, saved.step, record.data_digest, recipe(record.config) | {"seed": None}))
    parameters = record.parameters or Networks.from_config(record.config, record.domains).count_parameters()
    return Run(saved.workdir, saved.step, record.config.seed, parameters, experiment)
