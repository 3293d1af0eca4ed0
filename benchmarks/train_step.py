"""Seconds a step of `g2gan train`, against the same step in plain and in tuned PyTorch.

    python -m benchmarks.train_step
    python -m benchmarks.train_step --config=scratch

All train the same networks on seven domains, each in a process of its own, one after the other, on the CPU. Ours is the
whole command, with its input pipeline; PyTorch is handed ready tensors. Each figure is the median of several rounds of
steps, after a warm-up. For a GPU, see benchmarks.gpu.
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import TUNED_MALLOC, describe_machine, run_for_memory
from benchmarks.rounds import Rounds
from g2gan_jax.data.seasons import SEASONS, landscape

DOMAINS = 7
SIZES, WIDTHS = {"paper": [128, 256], "scratch": [64, 128, 256]}, {"paper": 64, "scratch": 24}
_NEVER = 10**7


class Case(NamedTuple):
    config: str
    device: str
    size: int
    batch: int

    @property
    def steps(self) -> int:
        """In a round."""
        return 20 if self.device == "cuda" else 1 if self.config == "paper" else 10


def write_data(folder: Path) -> Path:
    for scene in range(10 * DOMAINS):
        (domain := folder / str(scene % DOMAINS)).mkdir(parents=True, exist_ok=True)
        landscape(scene, [*SEASONS][scene % len(SEASONS)], 512).save(domain / f"{scene}.jpg")
    return folder


def ours(case: Case, data: Path, python: str = sys.executable, **changes: object) -> Rounds:
    """Its run and its cache go beside the `data`."""
    settings: dict[str, object] = {"image_size": case.size, "batch_size": case.batch, "log_every_steps": case.steps}
    settings |= dict.fromkeys(("num_steps", "sample_every_steps", "checkpoint_every_steps"), _NEVER)
    flags = [
        f"--config.{key}={value}" for key, value in (settings | {"cache_dir": data.parent / "cache"} | changes).items()
    ]
    command = ["train", f"--config={case.config}", f"--data={data}", f"--workdir={tempfile.mkdtemp(dir=data.parent)}"]
    one_device = {"JAX_PLATFORMS": case.device, "JAX_CUDA_VISIBLE_DEVICES": "0"}
    return Rounds([python, "-m", "g2gan_jax.main", *command, *flags], one_device, case.steps)


def pytorch(case: Case, *, tuned: bool) -> Rounds:
    code = f"from benchmarks.train_step import Case, pytorch_steps; pytorch_steps({tuned}, {case})"
    return Rounds([sys.executable, "-c", code], TUNED_MALLOC if tuned else {}, case.steps)


def pytorch_steps(tuned: bool, case: Case) -> None:
    import torch

    from benchmarks.torch_g2gan import Trainer, TunedTrainer
    from benchmarks.torch_scratch import ScratchTrainer, TunedScratchTrainer

    config, device, size, batch = case
    kinds = (ScratchTrainer, TunedScratchTrainer) if config == "scratch" else (Trainer, TunedTrainer)
    torch.backends.cudnn.benchmark = True
    with torch.device(device):
        trainer = kinds[tuned](DOMAINS, size, WIDTHS[config])
        real = torch.rand(batch, 3, size, size) * 2 - 1
        source, target = torch.eye(DOMAINS)[torch.randint(DOMAINS, (2, batch))]
    for step in range(1, _NEVER):
        trainer.step(real, source, target)
        if step % case.steps == 0:
            real.sum().item()  # Waits for the device.
            print("Step", step, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--config", choices=SIZES, default="paper")
    parser.add_argument("--sizes", type=int, nargs="+", help="(default: 128 and 256, and for scratch also 64)")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--also", nargs="*", default=[], metavar="PYTHON", help="other environments to time ours in")
    options = parser.parse_args()

    print(describe_machine("torch"))
    print("| size | batch | implementation | seconds a step | over plain | over tuned | peak GB |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        data = write_data(Path(scratch, "data"))
        for size, batch in itertools.product(options.sizes or SIZES[options.config], options.batches):
            case, rows = Case(options.config, "cpu", size, batch), {}
            runs = {"plain PyTorch": pytorch(case, tuned=False), "tuned PyTorch": pytorch(case, tuned=True)}
            for python in (sys.executable, *options.also):
                version, _ = run_for_memory([python, "-c", "import jax; print(jax.__version__, end='')"])
                runs[f"g2gan train, jax {version}"] = ours(case, data, python)
            for name, run in runs.items():
                run.warm_up()
                rows[name] = run.time(options.rounds)
            (plain, _), (tuned, _), *_ = rows.values()
            for name, (seconds, memory) in rows.items():
                ratios = f"{plain / seconds:.2f}x | {tuned / seconds:.2f}x"
                print(f"| {size} | {batch} | {name} | {seconds:.3g} | {ratios} | {memory:.1f} |", flush=True)


if __name__ == "__main__":
    main()
