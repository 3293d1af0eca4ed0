"""A model's own folder: `model.json` and `model.safetensors`. Every checkpoint holds one, and `export` writes one."""

import dataclasses
import json
import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from flax import traverse_util

from g2gan_jax.domains import Domains
from g2gan_jax.errors import UserError
from g2gan_jax.inference.model import Model
from g2gan_jax.io.run_folder import FILE_NAME, checkpoint_model, latest_step, read_record
from g2gan_jax.io.storage import Location, PathLike, location, whole_file, write_text
from g2gan_jax.io.versioned import read_versioned
from g2gan_jax.model.generators.base import Design, Generator
from g2gan_jax.model.networks import fresh
from g2gan_jax.ops.compute import ComputeOptions, is_tuned

FORMAT_VERSION = 1
DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "model.safetensors"
HUB = "hf://"
_ABOUT = "A G2GAN translator, for g2gan_jax.load. Images are NHWC in [-1, 1], with a shorter side of about `scale`."


def load(path: PathLike) -> Model:
    """The translator in a run folder, an exported model's folder, or the repository `hf://OWNER/NAME[@REVISION]`.

    A run gives that of its latest checkpoint, and may still be training.
    """
    folder = _fetch(os.fspath(path)) if os.fspath(path).startswith(HUB) else location(path)
    if (folder / DESCRIPTION_FILE).exists():
        return _read_model(folder)
    if read_record(folder) is None:
        raise UserError(
            f"{folder} is not a run folder or an exported model: it has neither {FILE_NAME} nor {DESCRIPTION_FILE}. "
            f"Give the --workdir of a run, the --output of an export, or {HUB}OWNER/NAME for Hugging Face."
        )
    if (step := latest_step(folder)) is None:
        raise UserError(f"{folder} has no checkpoint yet. Train until the first one, or press Ctrl-C there to save.")
    return _read_model(checkpoint_model(folder, step))


def write_model(model: Model, folder: Location) -> None:
    weights = traverse_util.flatten_dict(model.params, sep="/")
    with whole_file(folder / WEIGHTS_FILE) as file:
        file.write(safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in weights.items()}))
    description = {"format_version": FORMAT_VERSION, "about": _ABOUT, **model.labels.to_json(), "scale": model.scale}
    description["generator"] = dataclasses.asdict(model.generator.design)
    write_text(folder / DESCRIPTION_FILE, json.dumps(description, indent=2))


def assemble(design: Design, weights: dict[str, np.ndarray], domains: Domains, scale: int) -> Model:
    """The model with these weights, by their names in the file. It raises ValueError if they do not fit."""
    if not (design.blocks + design.halvings < len(weights) and 0 < design.multiple <= scale <= 8192):
        raise ValueError("its sizes are out of range")
    generator = Generator(design, ComputeOptions(is_tuned("auto")))
    inputs = (jax.ShapeDtypeStruct(shape, jnp.float32) for shape in ((1, scale, scale, 3), (1, len(domains.names))))
    wanted = traverse_util.flatten_dict(jax.eval_shape(lambda: fresh(generator, jax.random.key(0), *inputs)), sep="/")
    for name in sorted({*wanted, *weights}):
        if name not in wanted or name not in weights or wanted[name].shape != weights[name].shape:
            raise ValueError(f"{name} does not fit the other layers")
        if not np.isfinite(weights[name]).all():
            raise ValueError(f"{name} is not finite")
    params = traverse_util.unflatten_dict({name: np.ascontiguousarray(x, "f") for name, x in weights.items()}, sep="/")
    return Model(generator, jax.device_put(params), domains, scale)


def _read_model(folder: Location) -> Model:
    try:
        design, domains, scale = read_versioned(
            folder / DESCRIPTION_FILE,
            FORMAT_VERSION,
            lambda values: (Design(**values["generator"]), Domains.from_json(values), values["scale"]),
        )
        return assemble(design, safetensors.numpy.load((folder / WEIGHTS_FILE).read_bytes()), domains, scale)
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise UserError(f"Cannot read the model in {folder} ({error!r}). Copy it again.") from error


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
