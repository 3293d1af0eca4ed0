"""The machine's NVIDIA GPUs, as they are seen without JAX: which process takes which, and whether JAX found them."""

import glob
import importlib.metadata
import os
import socket
from collections.abc import Sequence

import jax

from g2gan_jax.errors import UserError

View = Sequence[str | list[str]]  # A host's name, and the GPUs that a process there may use.


def visible_gpus() -> list[str]:
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in chosen.split(",") if name.strip() not in ("", "-1", "NoDevFiles")]
    return sorted(glob.glob("/dev/nvidia[0-9]*"))


def view() -> View:
    return [socket.gethostname(), visible_gpus()]


def share_of_gpus(views: Sequence[View], process: int) -> list[int]:
    """Processes that see the same GPUs divide them equally. Empty where there is nothing to divide.

    >>> node = ["node0", ["0", "1", "2", "3"]]
    >>> share_of_gpus([node, node], 1), share_of_gpus([node], 0)
    ([2, 3], [0, 1, 2, 3])
    """
    neighbours = [other for other, seen in enumerate(views) if seen == views[process]]
    each, place = len(views[process][1]) // len(neighbours), neighbours.index(process)
    return [*range(place * each, (place + 1) * each)]


def refuse_idle_gpus() -> None:
    """Where JAX cannot load CUDA, it only logs that and takes the CPU. A run would then keep a CPU's sizes for good."""
    if jax.default_backend() != "cpu" or jax.config.values["jax_platforms"] or not visible_gpus():
        return
    if any("cuda" in plugin.name for plugin in importlib.metadata.entry_points(group="jax_plugins")):
        raise UserError(
            "This machine has a GPU, but JAX could not load it. Check that nvidia-smi works, that the driver suits the "
            "installed CUDA version, and that LD_LIBRARY_PATH has its folder. "
            "To train on the CPU, set JAX_PLATFORMS=cpu."
        )
    print("This machine has a GPU, but JAX is installed for the CPU only. To use it: pip install '.[cuda]'")
