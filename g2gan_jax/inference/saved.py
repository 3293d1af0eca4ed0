"""A model's own folder: `model.json` and `model.safetensors`. Every checkpoint holds one, and `export` writes one."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import errors, traverse_util

from g2gan_jax.domains import Domains
from g2gan_jax.errors import UserError
from g2gan_jax.inference.model import Model
from g2gan_jax.io import run_folder
from g2gan_jax.io.levels import Levels
from g2gan_jax.io.storage import Location, PathLike, location, whole_file
from g2gan_jax.io.tensors import encode_weights, read_weights
from g2gan_jax.io.versioned import read_versioned
from g2gan_jax.model.generators.base import Design
from g2gan_jax.model.styles import STYLE_SIZE
from g2gan_jax.model.weights import BACKBONE, FROZEN, STYLES, Params, fresh, frozen_of
from g2gan_jax.ops.compute import ComputeOptions, is_tuned
from g2gan_jax.registry import GENERATORS

FORMAT_VERSION = 3  # Format 2 has no styles. Format 1 also has no levels, checksum or frozen weights.
DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "model.safetensors"
HUB = "hf://"
_ABOUT = "A G2GAN translator, for g2gan_jax.load. Images are NHWC in [-1, 1], with a shorter side of about `scale`."
_MAX_SCALE, _MAX_BLOCKS = 8192, 256


class Saved(NamedTuple):
    """A model, and if it is a checkpoint's, that run's folder and the step."""

    model: Model
    workdir: "Location | None" = None
    step: int = 0


def load(path: PathLike) -> Model:
    """The translator in a run folder, a checkpoint, an export, or the repository `hf://OWNER/NAME[@REVISION]`.

    A run gives that of its latest whole checkpoint, and may still be training.
    """
    return open_model(path).model


def open_model(path: PathLike) -> Saved:
    folder = _fetch(path) if isinstance(path, str) and path.startswith(HUB) else location(path)
    if folder.name in (DESCRIPTION_FILE, WEIGHTS_FILE, run_folder.FILE_NAME, run_folder.CHECKPOINTS_FOLDER):
        folder = folder if (folder / DESCRIPTION_FILE).exists() or run_folder.read_record(folder) else folder.parent
    for candidate in (folder, folder / run_folder.MODEL_FOLDER):
        if (candidate / DESCRIPTION_FILE).exists() and (candidate is folder or not run_folder.read_record(folder)):
            checkpoint = (candidate.resolve() if isinstance(candidate, Path) else candidate).parent
            in_run = candidate.name == run_folder.MODEL_FOLDER and checkpoint.name.isdecimal()
            if in_run and run_folder.read_record(workdir := checkpoint.parent.parent):
                return Saved(_read_model(candidate, workdir), workdir, int(checkpoint.name))
            return Saved(_read_model(candidate))
    if run_folder.read_record(folder) is None:
        raise UserError(
            f"{folder} is not a run folder or an exported model: it has neither {run_folder.FILE_NAME} nor "
            f"{DESCRIPTION_FILE}. Give the --workdir of a run, the --output of an export, or {HUB}OWNER/NAME for "
            "Hugging Face."
        )
    return _latest(folder)


def _latest(workdir: Location) -> Saved:
    failures = []
    for step in run_folder.saved_steps(workdir):
        if not isinstance(workdir, Path) and not run_folder.is_committed(workdir, step):
            continue  # It is still being written.
        try:
            model = _read_model(run_folder.checkpoint_folder(workdir, step) / run_folder.MODEL_FOLDER, workdir)
        except UserError as error:
            failures.append(error)
            continue
        if failures:
            print(f"A later checkpoint is damaged, so that of step {step:,} is used. {failures[0]}", file=sys.stderr)
        return Saved(model, workdir, step)
    if failures:
        raise failures[0]
    raise UserError(f"{workdir} has no checkpoint yet. Train until the first one, or press Ctrl-C there to save.")


def model_files(model: Model) -> dict[str, bytes]:
    """The contents of a model's folder, in the order in which to write them."""
    description = {
        "format_version": FORMAT_VERSION,
        "about": _ABOUT,
        **model.labels.to_json(),
        "scale": model.scale,
        "levels": [dataclasses.asdict(levels) for levels in model.levels],
        "generator": dataclasses.asdict(model.generator.design),
    }
    return {WEIGHTS_FILE: encode_weights(model.params), DESCRIPTION_FILE: json.dumps(description, indent=2).encode()}


def write_checkpoint_model(model: Model, folder: Location) -> None:
    """Without its frozen weights, which the run folder has once."""
    trained = {name: part for name, part in model.params.items() if name != FROZEN}
    for name, contents in model_files(dataclasses.replace(model, params=trained)).items():
        with whole_file(folder / name) as file:
            file.write(contents)


def assemble(design: Design, params: Params, domains: Domains, scale: int, levels: tuple[Levels, ...] = ()) -> Model:
    """The model with these weights. It raises ValueError if they do not fit."""
    weights = traverse_util.flatten_dict({name: part for name, part in params.items() if name != FROZEN}, sep="/")
    sizes = design.width, design.blocks + 1, design.halvings + 1, scale
    if (
        not all(type(size) is int and 0 < size <= _MAX_SCALE for size in sizes)
        or design.multiple > scale
        or design.blocks > _MAX_BLOCKS
    ):
        raise ValueError(f"its width, blocks, halvings or scale are out of range: {design}, scale {scale!r}")
    generator = design.build(ComputeOptions(is_tuned("auto")))
    if generator.uses_backbone and BACKBONE not in params.get(FROZEN, {}):
        raise ValueError(f"it lacks the backbone, which its run keeps in {run_folder.FROZEN_FILE}")
    labels = len(domains.names) + STYLE_SIZE * (STYLES in params.get(FROZEN, {}))
    inputs = (jax.ShapeDtypeStruct(shape, jnp.float32) for shape in ((1, scale, scale, 3), (1, labels)))
    wanted = traverse_util.flatten_dict(
        jax.eval_shape(lambda: fresh(generator, jax.random.key(0), params.get(FROZEN, {}), *inputs)), sep="/"
    )
    for name in sorted({*wanted, *weights}):
        if name not in wanted or name not in weights or wanted[name].shape != weights[name].shape:
            raise ValueError(f"{name} does not fit the other layers")
        if not np.isfinite(weights[name]).all():
            raise ValueError(f"{name} is not finite")
    if len(levels) not in (0, len(domains.names)):
        raise ValueError("its levels do not fit its domains")
    trained = traverse_util.unflatten_dict({name: np.asarray(x, "f", "C") for name, x in weights.items()}, sep="/")
    return Model(generator, jax.device_put(params | trained), domains, scale, levels)


def _read_model(folder: Location, workdir: "Location | None" = None) -> Model:
    if not (folder / DESCRIPTION_FILE).exists():
        raise UserError(f"Cannot read the model in {folder}: it has no {DESCRIPTION_FILE}. Copy it again.")
    design, domains, scale, levels = read_versioned(folder / DESCRIPTION_FILE, FORMAT_VERSION, _parse_description)
    params = read_weights(folder / WEIGHTS_FILE)
    try:
        if workdir:
            uses_backbone = GENERATORS[design.architecture].uses_backbone
            if frozen := frozen_of("translator", run_folder.read_frozen(workdir), uses_backbone=uses_backbone):
                params[FROZEN] = frozen
        return assemble(design, params, domains, scale, levels)
    except (ValueError, TypeError, KeyError, errors.FlaxError) as error:
        advice = "" if isinstance(error, UserError) else ". Copy it again."
        raise UserError(f"Cannot read the model in {folder}: {error}{advice}") from error


def _parse_description(values: dict[str, Any]) -> tuple[Design, Domains, int, tuple[Levels, ...]]:
    levels = tuple(Levels(**each) for each in values.get("levels", ()))
    return Design(**values["generator"]), Domains.from_json(values), values["scale"], levels


def _fetch(address: str) -> Path:
    """The two files, from one commit, in Hugging Face's cache."""
    from huggingface_hub import hf_hub_download

    repository, _, revision = address.removeprefix(HUB).rstrip("/").partition("@")
    try:
        snapshot = Path(hf_hub_download(repository, DESCRIPTION_FILE, revision=revision or None)).parent
        hf_hub_download(repository, WEIGHTS_FILE, revision=snapshot.name)
    except Exception as error:  # Its own errors, and those of whichever HTTP library it uses.
        raise UserError(
            f"Cannot fetch {address} ({type(error).__name__}). The repository must hold what `g2gan export` writes. "
            "For a private one, run: hf auth login"
        ) from error
    return snapshot
