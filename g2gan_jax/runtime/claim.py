"""Making sure that a run folder is ours, and that one trainer at a time writes to it."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path

import jax

from g2gan_jax.errors import UserError
from g2gan_jax.inference.saved import DESCRIPTION_FILE
from g2gan_jax.io.run_folder import (
    CHECKPOINTS_FOLDER,
    FROZEN_FILE,
    METRICS_FILE,
    SAMPLES_FOLDER,
    TRAINED_ON_FILE,
    latest_step,
    read_record,
)
from g2gan_jax.io.storage import Location, in_bucket, lock, names_in, write_text
from g2gan_jax.runtime import cluster

_FILE = ".trainer"


def refuse_foreign(workdir: Location) -> None:
    """A folder that has what a run would write, or a model that `load` would take for the run's, must be a run's."""
    ours = (CHECKPOINTS_FOLDER, METRICS_FILE, SAMPLES_FOLDER, FROZEN_FILE, TRAINED_ON_FILE, DESCRIPTION_FILE)
    if not read_record(workdir) and (taken := [name for name in ours if (workdir / name).exists()]):
        raise UserError(f"{workdir} has {', '.join(taken)} but no config.json of ours. Choose another --workdir.")


@contextlib.contextmanager
def locked(workdir: Location) -> Iterator[None]:
    """Holds the run folder, unless it is another program's or another trainer's."""
    refuse_foreign(workdir)
    with contextlib.ExitStack() as stack:
        try:
            if isinstance(workdir, Path) and cluster.is_leader():
                stack.enter_context(lock(workdir / ".lock"))
        except BlockingIOError:
            raise UserError(f"Another trainer is running in {workdir}. Stop it, or choose another --workdir.") from None
        yield


class Signature:
    """A random word in the run folder. It shows that all processes see one folder, and it stands in for the lock that
    a bucket lacks: there the newest trainer wins, and an older one stops before it writes again.
    """

    def __init__(self, workdir: Location, first_step: int) -> None:
        self._path, self._word = workdir / _FILE, cluster.gather(secrets.token_hex())[0]
        self._needed = in_bucket(workdir) or jax.process_count() > 1
        with cluster.together():
            if isinstance(workdir, Path):
                workdir.mkdir(parents=True, exist_ok=True)  # Over NFS, this also forgets that it was missing.
            if self._needed and cluster.is_leader():
                write_text(self._path, self._word)
        self._check("is not shared with process 0. Give a --workdir on a shared file system or on gs://.")
        with cluster.together():
            if (latest_step(workdir) or 0) != first_step:
                raise UserError(f"Another trainer has just saved in {workdir}. It will now stop, so start this again.")

    def confirm(self) -> None:
        self._check("has been taken over by another trainer, so this one stops.")

    def _check(self, problem: str) -> None:
        with cluster.together():
            # Listing the folder gets past what NFS has cached of it.
            if self._needed and not (_FILE in names_in(self._path.parent) and self._path.read_text() == self._word):
                raise UserError(f"{self._path.parent} {problem}")
