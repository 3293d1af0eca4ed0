"""Writing and reading a run's `checkpoints/` with Orbax."""

import dataclasses
import json
import shutil
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath
from flax import traverse_util

from g2gan_jax.errors import UserError
from g2gan_jax.io.run_folder import CHECKPOINTS_FOLDER, MODEL_FOLDER
from g2gan_jax.io.storage import Location, in_bucket, plain_disk_errors, write_text

CHECKSUMS_FILE = "checksums.json"
_STATE = "state"
_CHUNK = 2**22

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
    folder = _folder(workdir)
    try:
        with (
            plain_disk_errors(folder),
            ocp.CheckpointManager(folder, options=options, item_handlers=handlers) as manager,
        ):
            manager.save(step, args=ocp.args.Composite(**items), force=True)
    except OSError:
        for unfinished in folder.glob(f"{step}.orbax-checkpoint-tmp*") if isinstance(folder, Path) else ():
            shutil.rmtree(unfinished, ignore_errors=True)
        raise
    if isinstance(folder, Path) and jax.process_index() == 0:  # A bucket checks its objects itself.
        saved = folder / str(step)
        checksums = {str(path.relative_to(saved)): _checksum(path) for path in saved.rglob("*") if path.is_file()}
        write_text(saved / CHECKSUMS_FILE, json.dumps(checksums, indent=2))


def changed_file(folder: Location) -> str | None:
    """Says which file of a checkpoint is no longer as it was saved, if any."""
    try:
        checksums = json.loads((folder / CHECKSUMS_FILE).read_bytes())
    except ValueError:
        return f"{CHECKSUMS_FILE} is cut short or changed"
    for name, checksum in checksums.items():
        if not (folder / name).exists():
            return f"{name} is missing"
        if _checksum(folder / name) != checksum:
            return f"{name} is cut short or changed"
    return None


def restore(workdir: Location, step: int) -> Tree:
    """The saved NumPy arrays, whatever devices they were saved from."""
    folder = _folder(workdir) / str(step)
    try:
        # A checkpointer would end on a barrier, where the other processes would wait for ever if this one fails.
        handler, path = ocp.PyTreeCheckpointHandler(), epath.Path(folder / _STATE)
        as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), handler.metadata(path).tree)
        return handler.restore(path, args=ocp.args.PyTreeRestore(restore_args=as_numpy))
    except Exception as error:  # Orbax reports a file that was cut short as a bare Exception.
        raise UserError(f"Cannot read the checkpoint {folder}: {str(error)[:200]}") from error


def refuse_other_shapes(workdir: Location, saved: Tree, wanted: Tree, parts: Sequence[str]) -> None:
    """The config cannot show that the code of a registered network has changed."""
    old, new = (
        {name: x.shape for name, x in traverse_util.flatten_dict({part: tree[part] for part in parts}, sep="/").items()}
        for tree in (saved, wanted)
    )
    if name := next((name for name in old | new if old.get(name) != new.get(name)), None):
        raise UserError(
            f"The networks are not those that {workdir} was trained with: {name} has the shape {old.get(name)} there, "
            f"and {new.get(name)} now. Bring back their code, or choose another --workdir."
        )


def _checksum(path: Location) -> int:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            crc = zlib.crc32(chunk, crc)
    return crc


def _folder(workdir: Location) -> Location:
    return (workdir.resolve() if isinstance(workdir, Path) else workdir) / CHECKPOINTS_FOLDER
