"""Joining a cluster, and its coordinator's store. Only a run of several processes imports this."""

import contextlib
import ipaddress
import itertools
import json
import os
import socket
from typing import Any

import jax

# JAX has no public way to choose where its CPU collectives listen, or to reach the coordinator's store.
from jax._src import clusters, distributed, xla_bridge
from jax._src.lib import _jax

from g2gan_jax.errors import UserError
from g2gan_jax.runtime import accelerators

_JOIN_SECONDS, _HEARTBEAT_SECONDS, _LEAVE_SECONDS = 300, 60, 30
_WAIT_MILLISECONDS = 24 * 3600 * 1000  # For a live peer, which may be preparing pictures. A dead one ends the wait.
_rounds = itertools.count()


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Starts `jax.distributed`. Without a `coordinator`, the scheduler's environment describes the cluster."""
    if coordinator is None:
        coordinator, processes, process_id, _ = clusters.ClusterEnv.auto_detect_unset_distributed_params(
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
        coordinator, processes, process_id, None, "deactivate", _JOIN_SECONDS,
        heartbeat_timeout_seconds=_HEARTBEAT_SECONDS, shutdown_timeout_seconds=_LEAVE_SECONDS,
        coordinator_bind_address=coordinator if loopback else None,
    )  # fmt: skip
    share = accelerators.share_of_gpus(gather(accelerators.view()), distributed.global_state.process_id)
    if share and "JAX_LOCAL_DEVICE_IDS" not in os.environ:
        jax.config.update("jax_cuda_visible_devices", ",".join(map(str, share)))
    if loopback:
        collectives = _jax.make_gloo_tcp_collectives(distributed.global_state.client, hostname=loopback)
        xla_bridge.register_backend_factory("cpu", lambda: xla_bridge.make_cpu_client(collectives), fail_quietly=False)


def gather(value: Any) -> list[Any]:
    """Every process's value, in their order. It goes through the coordinator, as JSON, and needs no device."""
    state, folder = distributed.global_state, f"g2gan/{next(_rounds)}"
    client: Any = state.client
    client.key_value_set(f"{folder}/{state.process_id}", json.dumps(value))
    keys = (f"{folder}/{process}" for process in range(state.num_processes))
    return [json.loads(client.blocking_key_value_get(key, _WAIT_MILLISECONDS)) for key in keys]


def _loopback(host: str) -> str | None:
    """The address, if the host is given as a loopback one. A machine's own name is not, whatever it resolves to."""
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(socket.gethostbyname(host) if host == "localhost" else host)
        return str(address) if address.is_loopback else None
    return None
