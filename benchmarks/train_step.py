"""Seconds a step of `g2gan train`, against the same step in plain PyTorch.

    python -m benchmarks.train_step

Both train the paper's full-size networks on seven domains, in float32, each in a process of its own, one after the
other. Ours is the `seconds_per_step` that the command logs, with its input pipeline; PyTorch is handed ready tensors.
Each figure is the median of the steps after the warm-up.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import describe_machine, run_for_memory
from g2gan_jax.data.seasons import SEASONS, landscape

DOMAINS = 7
WARM_UP = 2


def time_ours(python: str, size: int, batch: int, steps: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        for scene in range(10 * DOMAINS):
            folder = Path(scratch, "data", str(scene % DOMAINS))
            folder.mkdir(parents=True, exist_ok=True)
            landscape(scene, [*SEASONS][scene % len(SEASONS)], 512).save(folder / f"{scene}.jpg")
        settings = {"image_size": size, "batch_size": batch, "num_steps": WARM_UP + steps, "log_every_steps": 1}
        flags = [f"--config.{key}={value}" for key, value in (settings | {"cache_dir": f"{scratch}/cache"}).items()]
        command = ["train", "--config=paper", f"--data={scratch}/data", f"--workdir={scratch}/run", *flags]
        _, memory = run_for_memory([python, "-m", "g2gan_jax.main", *command])
        lines = Path(scratch, "run", "metrics.jsonl").read_text().splitlines()
    return statistics.median(json.loads(line)["seconds_per_step"] for line in lines[WARM_UP:]), memory


def time_pytorch(size: int, batch: int, steps: int) -> tuple[float, float]:
    code = f"from benchmarks.train_step import pytorch_steps; print(pytorch_steps({size}, {batch}, {steps}))"
    output, memory = run_for_memory([sys.executable, "-c", code])
    return float(output), memory


def pytorch_steps(size: int, batch: int, steps: int) -> float:
    import torch

    from benchmarks.torch_g2gan import Trainer

    trainer, seconds = Trainer(DOMAINS, size), []
    for _ in range(WARM_UP + steps):
        real = torch.rand(batch, 3, size, size) * 2 - 1
        source, target = torch.eye(DOMAINS)[torch.randint(DOMAINS, (2, batch))]
        start = time.perf_counter()
        trainer.step(real, source, target)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[WARM_UP:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[128, 256])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--also", nargs="*", default=[], metavar="PYTHON", help="other environments to time ours in")
    options = parser.parse_args()

    print(describe_machine("torch"))
    print("| size | implementation | seconds a step | speed-up | peak GB |\n|---|---|---|---|---|")
    for size in options.sizes:
        peer, memory = time_pytorch(size, options.batch, options.steps)
        print(f"| {size} | plain PyTorch | {peer:.2f} | | {memory:.1f} |", flush=True)
        for python in (sys.executable, *options.also):
            version, _ = run_for_memory([python, "-c", "import jax; print(jax.__version__, end='')"])
            ours, memory = time_ours(python, size, options.batch, options.steps)
            print(
                f"| {size} | g2gan train, jax {version} | {ours:.2f} | {peer / ours:.2f}x | {memory:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
