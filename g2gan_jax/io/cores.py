"""How much can be done at once."""

import os


def available_cores() -> int:
    """The cores that this process may use, which under a scheduler are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def granted_cores() -> int:
    """Those of them that a container's CPU quota lets it keep busy."""
    import joblib  # It takes too long for every command to import.

    return int(joblib.cpu_count())
