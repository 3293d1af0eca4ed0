"""Process-wide settings. They belong to the command line: importing the package changes none."""

import atexit
import contextlib
import gc
import importlib.util
import io
import logging
import os
import signal
import sys
import warnings

from g2gan_jax.io.storage import local_cache
from g2gan_jax.runtime.notebook import NOISY_LOGGERS

_COMPILED_BYTES = 2 * 10**9
_OBJECTS_A_COLLECTION = 20_000
_HUGE_PAGES = "glibc.malloc.hugetlb"


def set_up() -> None:
    _use_huge_pages()
    # Importing and tracing make millions of objects and little garbage, and at the exit there is no use in seeking it.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
    # To exit, and not be killed, takes leave of a cluster. A container's first process would even ignore the signal.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for name in NOISY_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    sys.unraisablehook = _report_unraisable
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    warnings.filterwarnings("ignore", module="PIL")  # On large pictures and odd metadata, which are handled.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # A file's name may be any bytes.


def _report_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    """Once a checkpoint's read or write has failed, TensorStore finds no one waiting for each of the others."""
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


def set_up_jax(*, trains: bool, in_cluster: bool) -> None:
    """What JAX reads from the environment as it starts. The user's own variables win."""
    # Only process 0 writes that cache. Unless all share it, a restart has it skip the autotuning that the others await.
    if not in_cluster:
        _keep_compiled_code()
    if not trains:  # A run may be training beside this command: JAX would take most of a GPU, and a TPU admits one.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        if importlib.util.find_spec("libtpu"):
            os.environ.setdefault("JAX_PLATFORMS", "cpu")


def _keep_compiled_code() -> None:
    """Has JAX keep what it compiles in the user's cache, unless its own variables say otherwise."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = local_cache() / "compiled"
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        names = set(os.listdir(folder))
        for name in names:  # JAX writes an entry and then its time, and never gets over a kill between the two.
            if name.endswith("-cache") and f"{name.removesuffix('-cache')}-atime" not in names:
                (folder / name).unlink()
    if os.access(folder, os.W_OK):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_COMPILED_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def _use_huge_pages() -> None:
    """Starts the program again with malloc set to ask for huge pages, which glibc reads only at start-up.

    XLA maps fresh scratch memory for every step. Faulting it in 4 kB at a time takes about a fifth of a CPU step.
    """
    tunables = os.environ.get("GLIBC_TUNABLES", "")
    # Another program that calls `main` must not be started twice.
    program = sys.orig_argv[-len(sys.argv) :][0]
    is_ours = os.path.basename(program) in ("g2gan", "g2gan_jax.main")
    if sys.platform == "linux" and is_ours and _HUGE_PAGES not in tunables:
        environment = os.environ | {"GLIBC_TUNABLES": f"{tunables}:{_HUGE_PAGES}=1".lstrip(":")}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
