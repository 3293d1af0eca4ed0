"""Writing a model for use elsewhere: its own folder, with a StableHLO program that needs only JAX."""

import contextlib
import dataclasses
import functools

import jax
import jax.numpy as jnp

from g2gan_jax.errors import UserError
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import WEIGHTS_FILE, model_files
from g2gan_jax.io import run_folder
from g2gan_jax.io.storage import PathLike, location, whole_file
from g2gan_jax.ops.compute import ComputeOptions

PROGRAM_FILE = "model.stablehlo"
_FRAMES = "jax_traceback_in_locations_limit"  # Any would put the user's own paths into a file that is meant for others.


def export(model: Model, output: PathLike) -> None:
    """Writes `model.json`, `model.safetensors` and `model.stablehlo`. It replaces no other model's files."""
    if not isinstance(model, Model):
        raise UserError(f"export takes a model from load or train, not {type(model).__name__}.")
    folder, files = location(output), model_files(model)
    taken = [name for name, ours in files.items() if (folder / name).exists() and (folder / name).read_bytes() != ours]
    strangers = [run_folder.CHECKPOINTS_FOLDER] + ([] if (folder / WEIGHTS_FILE).exists() else [PROGRAM_FILE])
    if taken := taken + [name for name in strangers if (folder / name).exists()]:
        raise UserError(f"{folder} already has another model's {taken[0]}. Choose another --output, or move that away.")
    with contextlib.ExitStack() as unnamed:  # No file gets its name until all are written, and then the weights first.
        for name, contents in reversed((files | {PROGRAM_FILE: _program(model)}).items()):
            file = unnamed.enter_context(whole_file(folder / name))
            file.write(contents)
            file.flush()


def _program(model: Model) -> bytes:
    """`model.apply` with its weights built in, for any batch, and for any size that the generator halves evenly."""
    stock = dataclasses.replace(model, generator=model.generator.clone(compute=ComputeOptions(tuned=False)))
    batch, height, width = jax.export.symbolic_shape("n, h, w")
    multiple = model.generator.design.multiple
    images = jax.ShapeDtypeStruct((batch, multiple * height, multiple * width, 3), jnp.float32)
    labels = jax.ShapeDtypeStruct((batch, len(model.domains)), jnp.float32)
    apply = jax.jit(functools.partial(stock.apply, jax.device_get(model.params)))
    frames = jax.config.values[_FRAMES]
    jax.config.update(_FRAMES, 0)
    try:
        return bytes(jax.export.export(apply, platforms=("cpu", "cuda", "rocm", "tpu"))(images, labels).serialize())
    finally:
        jax.config.update(_FRAMES, frames)
