"""Writing a model for use elsewhere: its own folder, with a model card, and programs that need no g2gan-jax."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from g2gan_jax.errors import UserError
from g2gan_jax.exporting import card
from g2gan_jax.extras import require_extra
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import WEIGHTS_FILE, Saved, model_files, open_model
from g2gan_jax.io import run_folder
from g2gan_jax.io.grid import draw_grid, thumbnail
from g2gan_jax.io.images import read_image
from g2gan_jax.io.storage import Location, PathLike, local_path, location, whole_file
from g2gan_jax.ops.compute import ComputeOptions

PROGRAM_FILE, ONNX_FILE = "model.stablehlo", "model.onnx"
_FRAMES = "jax_traceback_in_locations_limit"  # Any would put the user's own paths into a file that is meant for others.


def export(
    model: Model | PathLike,
    output: PathLike,
    *,
    onnx: bool = False,
    scores: PathLike | None = None,
    pictures: Sequence[PathLike] = (),
) -> None:
    """Writes `model.json`, `model.safetensors`, `model.stablehlo` and a model card. It replaces no other model's files.

    Args:
        model: A model, or what `load` takes.
        output: The folder to write.
        onnx: Also write `model.onnx`.
        scores: The output of `evaluate` for this model, to go in the card. Unset: a run's held-out scores.
        pictures: To show in the card, beside their translations.
    """
    if not isinstance(model, Model | str | os.PathLike):
        raise UserError(f"export takes a model or its path, not {type(model).__name__}.")
    if onnx:
        require_extra("onnx", "Writing ONNX")
    (model, workdir, step), folder = Saved(model) if isinstance(model, Model) else open_model(model), location(output)
    run_folder.refuse_in_training_data(workdir, {"--output": folder})
    files = model_files(model)
    _refuse_other_files(folder, files)
    onnx_there = onnx or (folder / ONNX_FILE).exists()
    stock = dataclasses.replace(model, generator=model.generator.clone(compute=ComputeOptions(tuned=False)))

    figures = (
        card.evaluated_scores(local_path(scores), model) if scores else workdir and card.held_out_scores(workdir, step)
    )
    if pictures:
        files[card.PICTURE_FILE] = _examples(model, [pictures] if isinstance(pictures, str | os.PathLike) else pictures)
    if (path := folder / card.CARD_FILE).exists() and not card.is_unchanged(path.read_bytes()):
        print(f"{path} has text of your own, so it is kept, and no model card is written.")
    else:
        files[card.CARD_FILE] = card.model_card(model, onnx=onnx_there, picture=bool(pictures), scores=figures or "")
    files[PROGRAM_FILE] = _program(stock)
    if onnx:
        from g2gan_jax.exporting.onnx import onnx_file

        files[ONNX_FILE] = onnx_file(stock)
    with contextlib.ExitStack() as unnamed:  # No file gets its name until all are written, and then the weights first.
        for name, contents in reversed(files.items()):
            file = unnamed.enter_context(whole_file(folder / name))
            file.write(contents)
            file.flush()


def _refuse_other_files(folder: Location, files: dict[str, bytes]) -> None:
    taken = [name for name, ours in files.items() if (folder / name).exists() and (folder / name).read_bytes() != ours]
    derived = [] if (folder / WEIGHTS_FILE).exists() else [PROGRAM_FILE, ONNX_FILE, card.PICTURE_FILE]
    if taken := taken + [name for name in (run_folder.CHECKPOINTS_FOLDER, *derived) if (folder / name).exists()]:
        raise UserError(f"{folder} already has another model's {taken[0]}. Choose another --output, or move that away.")


def _examples(model: Model, pictures: Sequence[PathLike]) -> bytes:
    inputs = [*map(read_image, pictures)]
    columns = [("input", inputs), *((name, model.translate(inputs, name)) for name in model.labels.targets())]
    return draw_grid([(name, [*map(thumbnail, column)]) for name, column in columns])


def _program(model: Model) -> bytes:
    """`model.apply` with its weights built in, for any batch, and for any size that the generator halves evenly."""
    batch, height, width = jax.export.symbolic_shape("n, h, w")
    multiple = model.generator.design.multiple
    images = jax.ShapeDtypeStruct((batch, multiple * height, multiple * width, 3), jnp.float32)
    labels = jax.ShapeDtypeStruct((batch, len(model.domains)), jnp.float32)
    apply = jax.jit(functools.partial(model.apply, jax.device_get(model.params)))
    frames = jax.config.values[_FRAMES]
    jax.config.update(_FRAMES, 0)
    try:
        return bytes(jax.export.export(apply, platforms=("cpu", "cuda", "rocm", "tpu"))(images, labels).serialize())
    finally:
        jax.config.update(_FRAMES, frames)
