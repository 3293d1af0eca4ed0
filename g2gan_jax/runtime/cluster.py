"""Several processes in one run: joining them, and keeping them in step. With one process, these do next to nothing."""

import contextlib
import ipaddress
import itertools
import json
import os
import socket
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

# JAX has no public way to choose where its CPU collectives listen, or to reach the coordinator's store.
from jax._src import clusters, distributed, xla_bridge
from jax._src.lib import _jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from g2gan_jax.errors import DivergedError, UserError

AXIS = "devices"
_JOIN_SECONDS, _HEARTBEAT_SECONDS, _LEAVE_SECONDS = 300, 60, 30
_WAIT_MILLISECONDS = 24 * 3600 * 1000  # For a live peer, which may be preparing pictures. A dead one ends the wait.
_rounds = itertools.count()


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Starts `jax.distributed`. Without a `coordinator`, the scheduler's environment describes the cluster."""
    devices = None
    if coordinator is None:
        coordinator, processes, process_id, devices = clusters.ClusterEnv.auto_detect_unset_distributed_params(
            None, None, None, None, None, _JOIN_SECONDS
        )
    if coordinator is None:
        raise UserError(
            "--distributed found no cluster. Start it with srun or on every worker of a TPU slice, "
            "or give --coordinator, --num_processes and --process_id instead."
        )
    host, _, port = coordinator.rpartition(":")
    loopback = _loopback(host.strip("[]"))
    if loopback:
        coordinator = f"[{loopback}]:{port}" if ":" in loopback else f"{loopback}:{port}"
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    jax.distributed.initialize(
        coordinator, processes, process_id, devices, "deactivate", _JOIN_SECONDS,
        heartbeat_timeout_seconds=_HEARTBEAT_SECONDS, shutdown_timeout_seconds=_LEAVE_SECONDS,
        coordinator_bind_address=coordinator if loopback else None,
    )  # fmt: skip
    if loopback:
        collectives = _jax.make_gloo_tcp_collectives(_client(), hostname=loopback)
        xla_bridge.register_backend_factory("cpu", lambda: xla_bridge.make_cpu_client(collectives), fail_quietly=False)


def _loopback(host: str) -> str | None:
    """The address, if the host is given as a loopback one. A machine's own name is not, whatever it resolves to."""
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(socket.gethostbyname(host) if host == "localhost" else host)
        return str(address) if address.is_loopback else None
    return None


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
    except (UserError, DivergedError, OSError) as error:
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
    """Every process's value, in their order. It goes through the coordinator, as JSON."""
    if jax.process_count() == 1:
        return [value]
    client, folder = _client(), f"g2gan/{next(_rounds)}"
    client.key_value_set(f"{folder}/{jax.process_index()}", json.dumps(value))
    keys = (f"{folder}/{process}" for process in range(jax.process_count()))
    return [json.loads(client.blocking_key_value_get(key, _WAIT_MILLISECONDS)) for key in keys]


def _client() -> Any:
    return distributed.global_state.client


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
