"""Setting up a comparison: the real pictures, and the methods, all at one size."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from ml_collections import ConfigDict

from g2gan_jax.config import check, load_config, recipe
from g2gan_jax.data.cache import refuse_inside
from g2gan_jax.data.layouts import data_name
from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.generated import Generated
from g2gan_jax.evaluation.methods import Method, Run, of_model
from g2gan_jax.evaluation.real import RealPictures
from g2gan_jax.inference.saved import HUB, load
from g2gan_jax.io.run_folder import Record, latest_step, read_record
from g2gan_jax.io.storage import PathLike, is_address, local_path, location
from g2gan_jax.model.networks import Networks

_MAX_IMAGES = 10_000
_SIZES, _LARGEST_DEFAULT = range(16, 1025), 512


def data_config(models: Sequence[PathLike]) -> ConfigDict:
    """How the data is read unless the user says otherwise: as the first model read it."""
    record = _record(models[0]) if models else None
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
        raise UserError(f"--size must be from {_SIZES[0]} to {_SIZES[-1]}, not {size}.")
    if max_images is not None and max_images < 2:
        raise UserError(f"--max_images must be at least 2, not {max_images}.")
    loaded = {path: (load(path), *_describe_run(path)) for path in _distinct(models)}
    if not config.data:
        raise UserError("Give --data=DIR, the real pictures to compare with.")
    check(config)
    refuse_inside(config, output, "--output")
    folders = {path: Generated(local_path(path)) for path in _distinct(generated)}

    sizes = [*(model.scale for model, *_ in loaded.values()), *(folder.size for folder in folders.values())]
    real = RealPictures(
        config, size or max(_SIZES[0], min(*sizes, _LARGEST_DEFAULT)), max_images or _MAX_IMAGES, paired
    )
    local = [os.path.dirname(path) for path in (*loaded, *folders) if not is_address(path)]
    names = {p: p if is_address(p) else os.path.relpath(p, os.path.commonpath(local)) for p in (*loaded, *folders)}
    methods = []
    for path, (model, run, trained_on) in loaded.items():
        method = of_model(names[path], model, real, run)
        if not run or Path(trained_on).resolve() != Path(data_name(config)).resolve():
            note = "it may come from other data, which must not have had these test pictures to train on"
            method = dataclasses.replace(method, notes=(note,))
        methods.append(method)
    methods += [folder.as_method(names[path], real) for path, folder in folders.items()]
    output.mkdir(parents=True, exist_ok=True)
    return real, methods


def _distinct(paths: Sequence[PathLike]) -> list[str]:
    return list(dict.fromkeys(os.fspath(p) if is_address(p) else os.path.abspath(local_path(p)) for p in paths))


def _record(model: PathLike) -> Record | None:
    """None for an exported model, which does not say how it was trained."""
    return None if os.fspath(model).startswith(HUB) else read_record(location(model))


def _describe_run(model: str) -> tuple[Run | None, str]:
    """The run, and the data that it was trained on."""
    if not (record := _record(model)) or not (step := latest_step(workdir := location(model))):
        return None, ""
    experiment = repr((workdir.parent, step, record.data_digest, recipe(record.config) | {"seed": None}))
    parameters = Networks.from_config(record.config, record.domains).count_parameters()
    return Run(workdir, step, record.config.seed, parameters, experiment), record.config.data
