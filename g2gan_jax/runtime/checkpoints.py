"""Writing and reading a run's `checkpoints/` with Orbax."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath

from g2gan_jax.errors import UserError
from g2gan_jax.io.run_folder import CHECKPOINTS_FOLDER, MODEL_FOLDER
from g2gan_jax.io.storage import Location, in_bucket

_STATE = "state"

Tree = dict[str, Any]


class _ModelHandler(ocp.CheckpointHandler):
    """Lets the first process write the model's folder, which Orbax then commits along with the state."""

    def save(self, directory: Location, args: "_ModelSave") -> None:
        if jax.process_index() == 0:
            args.write(directory if in_bucket(directory) else Path(directory))

    def restore(self, directory: Location, *_: Any, **__: Any) -> Location:
        return directory


@ocp.args.register_with_handler(_ModelHandler, for_save=True, for_restore=True)
@dataclasses.dataclass
class _ModelSave(ocp.args.CheckpointArgs):
    write: Callable[[Location], None]


def save(workdir: Location, step: int, tree: Tree, write_model: Callable[[Location], None], *, keep: int) -> None:
    """Returns once the checkpoint is whole, and only the last `keep` remain. All processes call it together."""
    options = ocp.CheckpointManagerOptions(
        preservation_policy=ocp.checkpoint_managers.LatestN(keep),
        enable_async_checkpointing=False,
        cleanup_tmp_directories=True,
    )
    # Weights hardly compress.
    handlers = {_STATE: ocp.PyTreeCheckpointHandler(use_compression=False), MODEL_FOLDER: _ModelHandler()}
    items = {_STATE: ocp.args.PyTreeSave(tree), MODEL_FOLDER: _ModelSave(write_model)}
    with ocp.CheckpointManager(_folder(workdir), options=options, item_handlers=handlers) as manager:
        manager.save(step, args=ocp.args.Composite(**items), force=True)


def restore(workdir: Location, step: int, wanted: Tree) -> Tree:
    """The saved NumPy arrays at the places where `wanted` has leaves, whatever devices they were saved from."""
    folder = _folder(workdir) / str(step)
    as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), wanted)
    arguments = ocp.args.PyTreeRestore(wanted, restore_args=as_numpy, partial_restore=True)
    try:
        # A checkpointer would end on a barrier, where the other processes would wait for ever if this one fails.
        return ocp.PyTreeCheckpointHandler().restore(epath.Path(folder / _STATE), args=arguments)
    except Exception as error:  # Orbax reports a file that was cut short as a bare Exception.
        raise UserError(
            f"Cannot read the checkpoint {folder}: {str(error)[:200]}\n"
            "Copy it again, or move that folder away to fall back on the checkpoint before it."
        ) from error


def _folder(workdir: Location) -> Location:
    return (workdir.resolve() if isinstance(workdir, Path) else workdir) / CHECKPOINTS_FOLDER
