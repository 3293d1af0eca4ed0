"""Several processes in one run: keeping them in step. With one process, these do next to nothing."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from g2gan_jax.errors import UserError, expected_errors
from g2gan_jax.training.step import AXIS


def is_leader() -> bool:
    """Whether this is the process that logs."""
    return jax.process_index() == 0


@contextlib.contextmanager
def only_leader_prints() -> Iterator[None]:
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(sys.stdout if is_leader() else nowhere):
        yield


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Ends only when it has ended in all processes. A mistake that one of them meets is raised in all."""
    try:
        yield
    except expected_errors() as error:
        gather(str(error))
        raise
    for process, message in enumerate(gather(None)):
        if message is not None:
            raise UserError(f"In process {process}: {message}")


def refuse_differences(values: Mapping[str, Any]) -> None:
    first, *others = gather(values)
    for process, other in enumerate(others, 1):
        if differences := [f"{key} is {first[key]} and {other[key]}" for key in first if first[key] != other[key]]:
            raise UserError(
                f"Processes 0 and {process} differ: {'; '.join(differences)}. "
                "Give all of them the same pictures, one shared --workdir, and the same flags, with any that were "
                "chosen for the machine."
            )


def gather(value: Any) -> list[Any]:
    """Every process's value, in their order. It must be JSON."""
    if jax.process_count() == 1:
        return [value]
    from g2gan_jax.runtime import distributed  # It needs JAX's private modules.

    return distributed.gather(value)


def devices() -> list[jax.Device]:
    """Those of all processes, in the order in which they divide a batch."""
    return sorted(jax.devices(), key=lambda device: device.process_index)


def placement(*, split: bool) -> NamedSharding:
    """One row on each device, or a whole copy."""
    return NamedSharding(Mesh(np.array(devices()), AXIS), PartitionSpec(AXIS) if split else PartitionSpec())


def place(tree: Any, *, split: bool) -> Any:
    """Puts arrays that every process holds whole on the devices."""
    sharding = placement(split=split)
    return jax.tree.map(lambda x: jax.make_array_from_callback(x.shape, sharding, np.asarray(x).__getitem__), tree)


def place_shares(tree: Any) -> Any:
    """Puts arrays that have one row for each of this process's devices together with the other processes'."""
    return jax.make_array_from_process_local_data(placement(split=True), tree)
