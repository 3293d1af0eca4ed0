"""What the benchmarks share: running a command for its memory, and saying what it ran on."""

import importlib.metadata
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

# glibc's malloc keeps what is freed, in one arena, and asks for huge pages.
_MALLOC = ("mmap_max=0", f"trim_threshold={2**40}", "arena_max=1", "hugetlb=1")
TUNED_MALLOC = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{setting}" for setting in _MALLOC)}


def run_for_memory(command: Sequence[str], environment: Mapping[str, str] | None = None) -> tuple[str, float]:
    """A command's output, and its peak resident memory in GB."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, stdout=output, env={**os.environ, **(environment or {})})
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{output.read()}")
        return output.read(), usage.ru_maxrss * 1024 / 1e9


def describe_machine(*packages: str) -> str:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    cpu = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    name = f"{cpu.get('model name', platform.machine())} (family {cpu.get('cpu family')}, model {cpu.get('model')})"
    return f"{len(os.sched_getaffinity(0))} cores of {name}, Python {platform.python_version()}, {versions}"
