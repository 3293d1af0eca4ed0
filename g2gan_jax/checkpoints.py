"""A run's `checkpoints/`, written by Orbax. A step's folder takes its name only once it is complete."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from g2gan_jax.errors import UserError

FOLDER_NAME = "checkpoints"
_ITEM = "state"

Tree = dict[str, Any]


def latest_step(workdir: Path) -> int | None:
    return max((int(path.name) for path in (workdir / FOLDER_NAME).glob("*") if path.name.isdecimal()), default=None)


def save(workdir: Path, step: int, tree: Tree, *, keep: int) -> None:
    """Returns once the checkpoint is whole, and only the last `keep` remain."""
    options = ocp.CheckpointManagerOptions(
        preservation_policy=ocp.checkpoint_managers.LatestN(keep),
        enable_async_checkpointing=False,
        cleanup_tmp_directories=True,
    )
    handlers = {_ITEM: ocp.PyTreeCheckpointHandler(use_compression=False)}  # Weights hardly compress.
    with ocp.CheckpointManager((workdir / FOLDER_NAME).resolve(), options=options, item_handlers=handlers) as manager:
        manager.save(step, args=ocp.args.Composite(**{_ITEM: ocp.args.PyTreeSave(tree)}), force=True)


def restore(workdir: Path, step: int, wanted: Tree) -> Tree:
    """The saved NumPy arrays at the places where `wanted` has leaves, whatever devices they were saved from."""
    folder = (workdir / FOLDER_NAME / str(step)).resolve()
    as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), wanted)
    arguments = ocp.args.PyTreeRestore(wanted, restore_args=as_numpy, partial_restore=True)
    try:
        with ocp.PyTreeCheckpointer() as reader:
            return reader.restore(folder / _ITEM, args=arguments)
    except Exception as error:  # Orbax reports a file that was cut short as a bare Exception.
        raise UserError(
            f"Cannot read the checkpoint {folder}: {str(error)[:200]}\n"
            "Copy it again, or move that folder away to fall back on the checkpoint before it."
        ) from error
