"""Timing a process that trains without end, by the line that it prints after each round of steps."""

import atexit
import itertools
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence

_WARM_UP = 2


class Rounds:
    """Several may compile side by side. Each is then frozen until its turn, so that it is timed alone."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], steps: int) -> None:
        self._command, self._environment, self._steps = command, os.environ | environment, steps

    def warm_up(self) -> None:
        self._process = subprocess.Popen(
            self._command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=self._environment, text=True
        )
        atexit.register(self._process.kill)  # A failure must leave none frozen.
        self._said: list[str] = []
        self._await(_WARM_UP)
        os.kill(self._process.pid, signal.SIGSTOP)

    def time(self, rounds: int) -> tuple[float, float]:
        """The median seconds a step, and the peak resident memory in GB. It ends the process."""
        os.kill(self._process.pid, signal.SIGCONT)
        times = self._await(_WARM_UP + rounds)[_WARM_UP - 1 :]
        os.kill(self._process.pid, signal.SIGKILL)
        _, self._process.returncode, usage = os.wait4(self._process.pid, 0)
        if len(times) <= rounds:
            raise RuntimeError(f"{' '.join(self._command)} failed:\n{''.join(self._said[-30:])}")
        return statistics.median(
            b - a for a, b in itertools.pairwise(times)
        ) / self._steps, usage.ru_maxrss * 1024 / 1e9

    def _await(self, rounds: int) -> list[float]:
        times = []
        for line in self._process.stdout or ():
            self._said.append(line)
            if line.startswith("Step "):
                times.append(time.perf_counter())
            if len(times) == rounds:
                break
        return times
