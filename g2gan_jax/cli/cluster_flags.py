"""The flags that make a process one of a cluster's."""

import argparse
import contextlib
import os
import sys
import traceback
from collections.abc import Iterator

from g2gan_jax.errors import UserError, expected_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("on several machines, with one process on each, or on each GPU")
    group.add_argument("--distributed", action="store_true", help="take the cluster from Slurm or the TPU runtime")
    group.add_argument("--coordinator", metavar="HOST:PORT", help="elsewhere: where process 0 is to listen")
    group.add_argument("--num_processes", type=int, metavar="N")
    group.add_argument("--process_id", type=int, metavar="I", help="from 0 to N - 1")


@contextlib.contextmanager
def joined(options: argparse.Namespace) -> Iterator[None]:
    """Runs the block in the cluster that the flags describe, or alone if there are none."""
    if not _describe_a_cluster(options):
        yield
        return
    from jax.errors import JaxRuntimeError

    from g2gan_jax.runtime.distributed import join

    join(options.coordinator, options.num_processes, options.process_id)
    try:
        yield
    except expected_errors():
        raise
    except Exception as error:
        if isinstance(error, JaxRuntimeError):
            print(f"g2gan: The cluster's step failed, as it does when another process dies: {error}", file=sys.stderr)
        else:
            traceback.print_exc()
        print("The last checkpoint is whole. Start all processes again to resume.", file=sys.stderr, flush=True)
        os._exit(1)  # The others are not there to take leave of. This way they too end at once.


def are_given(options: argparse.Namespace) -> bool:
    return bool(getattr(options, "distributed", False) or getattr(options, "coordinator", None))


def _describe_a_cluster(options: argparse.Namespace) -> bool:
    explicit = options.coordinator, options.num_processes, options.process_id
    if all(value is None for value in explicit):
        return options.distributed
    if None in explicit or options.distributed:
        raise UserError("Give either --distributed, or all of --coordinator, --num_processes and --process_id.")
    host, _, port = options.coordinator.rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 2**16):
        raise UserError(f"--coordinator takes HOST:PORT, such as node0:8476, not '{options.coordinator}'.")
    if not 0 <= options.process_id < options.num_processes:
        raise UserError(f"--process_id must be at least 0 and below --num_processes, not {options.process_id}.")
    return True
