"""Keeping the process small."""

import ctypes
import sys


def release_freed_memory() -> None:
    """Hands back to the system what compiling or saving has freed. glibc would keep about a gigabyte of it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
