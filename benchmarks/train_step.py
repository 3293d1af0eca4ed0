"""Seconds a step of `g2gan train`, against the same step in plain and in tuned PyTorch.

    python -m benchmarks.train_step
    python -m benchmarks.train_step --config=scratch

All train the same networks on seven domains, each in a process of its own, one after the other, on the GPU if there is
one. Ours is the `seconds_per_step` that the command logs, with its input pipeline; PyTorch is handed ready tensors.
Each figure is the median of several rounds of steps, after two rounds of warm-up.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import TUNED_MALLOC, describe_machine, run_for_memory
from g2gan_jax.data.seasons import SEASONS, landscape

DOMAINS = 7
WARM_UP = 2
SIZES, WIDTHS = {"paper": [128, 256], "scratch": [64, 128, 256]}, {"paper": 64, "scratch": 24}


class Case(NamedTuple):
    config: str
    device: str
    size: int
    batch: int
    rounds: int

    @property
    def steps(self) -> int:
        """In a round."""
        return 20 if self.device == "cuda" else 10 if self.config == "scratch" else 1


def time_ours(python: str, case: Case) -> tuple[float, float]:
    (config, device, size, batch, rounds), steps = case, case.steps
    settings = {"image_size": size, "batch_size": batch, "num_steps": (WARM_UP + rounds + 1) * steps}
    settings |= {"log_every_steps": steps, "precision": "float32" if device == "cpu" else "bfloat16"}
    settings |= {f"{network}.width": WIDTHS[config] for network in ("translator", "reconstructor", "discriminator")}
    with tempfile.TemporaryDirectory() as scratch:
        for scene in range(10 * DOMAINS):
            folder = Path(scratch, "data", str(scene % DOMAINS))
            folder.mkdir(parents=True, exist_ok=True)
            landscape(scene, [*SEASONS][scene % len(SEASONS)], 512).save(folder / f"{scene}.jpg")
        flags = [f"--config.{key}={value}" for key, value in (settings | {"cache_dir": f"{scratch}/cache"}).items()]
        command = ["train", f"--config={config}", f"--data={scratch}/data", f"--workdir={scratch}/run", *flags]
        one_device = {"JAX_PLATFORMS": device, "JAX_CUDA_VISIBLE_DEVICES": "0"}
        _, memory = run_for_memory([python, "-m", "g2gan_jax.main", *command], one_device)
        lines = Path(scratch, "run", "metrics.jsonl").read_text().splitlines()
    # The last line also holds the final samples and scores.
    return statistics.median(json.loads(line)["seconds_per_step"] for line in lines[WARM_UP:-1]), memory


def time_pytorch(tuned: bool, case: Case) -> tuple[float, float]:
    code = f"from benchmarks.train_step import Case, pytorch_steps; print(pytorch_steps({tuned}, {case}))"
    output, memory = run_for_memory([sys.executable, "-c", code], TUNED_MALLOC if tuned else {})
    return float(output), memory


def pytorch_steps(tuned: bool, case: Case) -> float:
    import torch

    from benchmarks.torch_g2gan import Trainer, TunedTrainer
    from benchmarks.torch_scratch import ScratchTrainer, TunedScratchTrainer

    config, device, size, batch, rounds = case
    kinds = (ScratchTrainer, TunedScratchTrainer) if config == "scratch" else (Trainer, TunedTrainer)
    torch.backends.cudnn.benchmark = True
    with torch.device(device):
        trainer, seconds = kinds[tuned](DOMAINS, size, WIDTHS[config]), []
        real = torch.rand(batch, 3, size, size) * 2 - 1
        source, target = torch.eye(DOMAINS)[torch.randint(DOMAINS, (2, batch))]
    for _ in range(WARM_UP + rounds):
        start = time.perf_counter()
        for _ in range(case.steps):
            trainer.step(real, source, target)
        real.sum().item()  # Waits for the device.
        seconds.append((time.perf_counter() - start) / case.steps)
    return statistics.median(seconds[WARM_UP:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--config", choices=SIZES, default="paper")
    parser.add_argument("--sizes", type=int, nargs="+", help="(default: 128 and 256, and for scratch also 64)")
    parser.add_argument("--batches", type=int, nargs="+", help="(default: 1 and 4 on a CPU, 1 and 16 on a GPU)")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--also", nargs="*", default=[], metavar="PYTHON", help="other environments to time ours in")
    options = parser.parse_args()

    gpu, _ = run_for_memory(
        [sys.executable, "-c", "from torch import cuda; cuda.is_available() and print(cuda.get_device_name())"]
    )
    device = "cuda" if gpu else "cpu"
    print(describe_machine("torch"), gpu)
    print("| size | batch | implementation | seconds a step | over plain | over tuned | peak GB of the host |")
    print("|---" * 7 + "|")
    for size, batch in itertools.product(
        options.sizes or SIZES[options.config], options.batches or [1, 16 if gpu else 4]
    ):
        case = Case(options.config, device, size, batch, options.rounds)
        rows = {"plain PyTorch": time_pytorch(False, case), "tuned PyTorch": time_pytorch(True, case)}
        (plain, _), (tuned, _) = rows.values()
        for python in (sys.executable, *options.also):
            version, _ = run_for_memory([python, "-c", "import jax; print(jax.__version__, end='')"])
            rows[f"g2gan train, jax {version}"] = time_ours(python, case)
        for name, (seconds, memory) in rows.items():
            ratios = f"{plain / seconds:.2f}x | {tuned / seconds:.2f}x"
            print(f"| {size} | {batch} | {name} | {seconds:.3g} | {ratios} | {memory:.1f} |", flush=True)


if __name__ == "__main__":
    main()
