"""Seconds a step of `g2gan train`, against the fastest form of the same step in PyTorch.

    python -m benchmarks.train_step
    python -m benchmarks.train_step --config=paper

All train the same networks on seven domains, each in a process of its own, on the CPU. They take turns to be timed.
Ours is the whole command, with its input pipeline; PyTorch is handed ready tensors. Each figure is the median of
several rounds of steps, after a warm-up. For a GPU, see benchmarks.gpu.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import TUNED_MALLOC, describe_machine
from benchmarks.rounds import Rounds
from g2gan_jax.data.seasons import SEASONS, landscape
from g2gan_jax.io.cores import available_cores

DOMAINS = 7
CASES = {"fast": [(128, 4), (256, 4)], "paper": [(128, 1), (256, 1)], "scratch": [(64, 4)]}  # Sizes and batches.
FORMS = (
    "plain",
    "tuned",
    "channels last",
    "bfloat16",
    "compiled",
    "compiled bfloat16",
)  # The last four are channels last.
_NEVER = 10**7


class Case(NamedTuple):
    config: str
    device: str
    size: int
    batch: int
    width: int

    @property
    def steps(self) -> int:
        """In a round."""
        return 20 if self.device == "cuda" else 3 if self.config == "paper" else 10


def write_data(folder: Path) -> Path:
    for scene in range(10 * DOMAINS):
        (domain := folder / str(scene % DOMAINS)).mkdir(parents=True, exist_ok=True)
        landscape(scene, [*SEASONS][scene % len(SEASONS)], 512).save(domain / f"{scene}.jpg")
    return folder


def ours(case: Case, data: Path, **changes: object) -> Rounds:
    """Its run and its cache go beside the `data`."""
    settings: dict[str, object] = {"image_size": case.size, "batch_size": case.batch, "log_every_steps": case.steps}
    settings |= (
        {"translator.width": case.width, "discriminator.width": 2 * case.width // 3} if case.config == "fast" else {}
    )
    settings |= dict.fromkeys(("num_steps", "sample_every_steps", "checkpoint_every_steps"), _NEVER)
    flags = [
        f"--config.{key}={value}" for key, value in (settings | {"cache_dir": data.parent / "cache"} | changes).items()
    ]
    command = ["train", f"--config={case.config}", f"--data={data}", f"--workdir={tempfile.mkdtemp(dir=data.parent)}"]
    one_device = {"JAX_PLATFORMS": case.device, "JAX_CUDA_VISIBLE_DEVICES": "0"}
    return Rounds([sys.executable, "-m", "g2gan_jax.main", *command, *flags], one_device, case.steps)


def pytorch(case: Case, form: str) -> Rounds:
    code = f"from benchmarks.train_step import Case, pytorch_steps; pytorch_steps({form!r}, {case})"
    return Rounds([sys.executable, "-c", code], {} if form == "plain" else TUNED_MALLOC, case.steps)


def pytorch_steps(form: str, case: Case) -> None:
    import safetensors.torch
    import torch
    from huggingface_hub import hf_hub_download

    from benchmarks.torch_backbone import REPOSITORY
    from benchmarks.torch_fast import FastTrainer
    from benchmarks.torch_g2gan import Trainer, TunedTrainer
    from benchmarks.torch_scratch import ScratchTrainer, TunedScratchTrainer

    config, device, size, batch, width = case
    torch.backends.cudnn.benchmark = True
    with torch.device(device):
        if config == "fast":
            trainer = FastTrainer(
                DOMAINS, width, safetensors.torch.load_file(hf_hub_download(REPOSITORY, "model.safetensors"), device)
            )
        else:
            kinds = (ScratchTrainer, TunedScratchTrainer) if config == "scratch" else (Trainer, TunedTrainer)
            trainer = kinds[form != "plain"](DOMAINS, size, width)
        real = torch.rand(batch, 3, size, size) * 2 - 1
        source, target = torch.eye(DOMAINS)[torch.randint(DOMAINS, (2, batch))]
    if form not in ("plain", "tuned"):
        trainer.speed_up(device, bfloat16="bfloat16" in form, compiled="compiled" in form)
    for step in range(1, _NEVER):
        trainer.step(real, source, target)
        if step % case.steps == 0:
            real.sum().item()  # Waits for the device.
            print("Step", step, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--config", choices=CASES, default="fast")
    parser.add_argument("--size", type=int, help="only this one")
    parser.add_argument("--batch", type=int, help="(default: the recipe's)")
    parser.add_argument("--forms", nargs="*", choices=FORMS, default=FORMS, help="PyTorch's (default: all)")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    print(describe_machine("jax", "torch"))
    print(
        "| size | batch | implementation | seconds a step | speed-up over the fastest PyTorch | peak GB |\n"
        + "|---" * 6
        + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        data, cases = write_data(Path(scratch, "data")), CASES[options.config]
        for size, batch in [(options.size, cases[0][1])] if options.size else cases:
            case = Case(options.config, "cpu", size, options.batch or batch, 64 if options.config == "paper" else 24)
            runs = {f"PyTorch, {form}": pytorch(case, form) for form in options.forms}
            runs["g2gan train"] = ours(case, data)
            with ThreadPoolExecutor(available_cores()) as pool:
                list(pool.map(Rounds.warm_up, runs.values()))
            rows = {name: run.time(options.rounds) for name, run in runs.items()}
            peer = min((seconds for name, (seconds, _) in rows.items() if "PyTorch" in name), default=float("nan"))
            for name, (seconds, memory) in rows.items():
                print(
                    f"| {size} | {case.batch} | {name} | {seconds:.3g} | {peer / seconds:.2f}x | {memory:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
