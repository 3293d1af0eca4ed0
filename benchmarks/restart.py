"""Seconds from the command `g2gan train` to the end of its first step: at a first start, and at a restart.

python -m benchmarks.restart
"""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import describe_machine
from g2gan_jax.data.seasons import write_dataset

CASES = {"scratch": 64, "paper": 128}


def seconds_to_a_step(command: list[str]) -> float:
    """The run is then stopped, which saves it."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        next(line for line in process.stdout if line.startswith("Step "))
        seconds = time.perf_counter() - start
        process.send_signal(signal.SIGTERM)
        process.communicate()
    return seconds


def main() -> None:
    print(describe_machine("jax"))
    print("| config | first start | restart |\n|---|---|---|")
    for name, size in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_dataset(Path(scratch, "data"))
            command = ["env", f"XDG_CACHE_HOME={scratch}/cache", sys.executable, "-m", "g2gan_jax.main", "train"]
            command += [f"--config={name}", f"--data={scratch}/data", f"--workdir={scratch}/run"]
            command += [f"--config.image_size={size}", "--config.log_every_steps=1"]
            first, again = seconds_to_a_step(command), seconds_to_a_step(command)
        print(f"| `{name}`, {size} px | {first:.1f} | {again:.1f} |", flush=True)


if __name__ == "__main__":
    main()
