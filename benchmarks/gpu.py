"""Every check and benchmark for one GPU, in under ten minutes.

    python -m benchmarks.gpu

It checks that each recipe trains, resumes and translates as on a CPU. It then times the step as benchmarks.train_step
does. Everything compiles side by side, which wants about 16 cores and 80 GB on the GPU, and is then timed alone.
"""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from benchmarks.measure import describe_machine, run_for_memory
from benchmarks.rounds import Rounds
from benchmarks.train_step import Case, ours, pytorch, write_data

_CASES = [Case("fast", "cuda", 256, 4, 48), Case("paper", "cuda", 256, 1, 64), Case("paper", "cuda", 128, 16, 64)]
_STEPS, _ROUNDS = 40, 5


def check(config: str, data: Path) -> str:
    """A row: how far a resumed run ends from an unbroken one, and a GPU's translation from a CPU's."""
    run = data.parent / f"check-{config}"

    def g2gan(*arguments: object, platform: str = "cuda") -> None:
        run_for_memory([sys.executable, "-m", "g2gan_jax.main", *map(str, arguments)], {"JAX_PLATFORMS": platform})

    def weights(step: int) -> np.ndarray:
        tensors = load_file(run / f"checkpoints/{step}/model/model.safetensors")
        return np.concatenate([tensors[name].ravel() for name in sorted(tensors)])

    def translated(platform: str) -> np.ndarray:
        output = data.parent / f"{config}-{platform}"
        g2gan("translate", run, data / "0/0.jpg", "--to=1", f"--output={output}", platform=platform)
        return np.asarray(Image.open(output / "1/0.png"), int)

    settings = {
        "image_size": 128,
        "num_steps": _STEPS,
        "checkpoint_every_steps": _STEPS - 1,
        "cache_dir": data.parent / "cache",
    }
    flags = [f"--config.{key}={value}" for key, value in settings.items()]
    g2gan("train", f"--config={config}", f"--data={data}", f"--workdir={run}", *flags)
    before, unbroken = weights(_STEPS - 1), weights(_STEPS)
    shutil.rmtree(run / f"checkpoints/{_STEPS}")
    g2gan("train", f"--workdir={run}")
    drift = np.linalg.norm(weights(_STEPS) - unbroken) / np.linalg.norm(unbroken - before)
    return f"| {config} | {drift:.2g} | {np.abs(translated('cuda') - translated('cpu')).max()} |"


def _runs(data: Path) -> dict[tuple[Case, str], Rounds]:
    runs = {}
    for case in _CASES:
        runs |= {(case, f"PyTorch, {form}"): pytorch(case, form) for form in ("bfloat16", "compiled bfloat16")}
        runs[case, "ours"] = ours(case, data, precision="bfloat16")
    return runs


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    gpu, _ = run_for_memory([sys.executable, "-c", "import torch; print(torch.cuda.get_device_name(), end='')"])
    print(f"{gpu}, {describe_machine('jax', 'torch')}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        runs = _runs(data := write_data(Path(scratch, "data")))
        print("\n| recipe | a resumed step's relative error | most grey levels from a CPU's translation |")
        print("|---|---|---|")
        with ThreadPoolExecutor(2 * len(runs)) as pool:
            checks = [pool.submit(check, config, data) for config in ("fast", "paper")]
            warming = pool.map(Rounds.warm_up, runs.values())
            for each in checks:
                print(each.exception() or each.result(), flush=True)
            list(warming)
        print("\n| recipe | size | batch | implementation | milliseconds a step |" + "\n" + "|---" * 5 + "|")
        for (case, name), run in runs.items():
            try:
                figure = f"{1000 * run.time(_ROUNDS)[0]:.1f}"
            except RuntimeError as error:  # The others are still worth the loan.
                figure = str(error)
            print(f"| {case.config} | {case.size} | {case.batch} | {name} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
