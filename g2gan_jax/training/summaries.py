"""What a run shows of itself: the progress bar, `metrics.jsonl`, TensorBoard and the sample grids."""

import json
from pathlib import Path
from time import perf_counter

import numpy as np
from tqdm import tqdm

from g2gan_jax.evaluation.held_out import describe
from g2gan_jax.grid import save_grid
from g2gan_jax.inference.model import Model
from g2gan_jax.run_folder import METRICS_FILE, read_metrics
from g2gan_jax.storage import write_text
from g2gan_jax.training.board import Board

SAMPLES_FOLDER = "samples"


class Summaries:
    """Takes up a run's records at `first_step`. Whatever a killed run wrote past that step is dropped."""

    def __init__(self, workdir: Path, first_step: int, num_steps: int) -> None:
        self._metrics, self._samples = workdir / METRICS_FILE, workdir / SAMPLES_FOLDER
        write_text(self._metrics, "".join(f"{json.dumps(line)}\n" for line in read_metrics(workdir, first_step)))
        for path in self._samples.glob("step-*.png"):
            if (step := path.stem.removeprefix("step-")).isdecimal() and int(step) > first_step:
                path.unlink()
        self._board = Board(workdir, first_step)
        self._bar = tqdm(
            desc="Training", total=num_steps, initial=first_step, unit="step", smoothing=0.02, disable=None
        )
        self._pending: list[dict[str, float]] = []
        self._since = perf_counter()
        self._foretold = False

    def count(self, losses: dict[str, float]) -> None:
        """Notes one finished step."""
        self._pending.append(losses)
        self._bar.update()

    def log(self, step: int, learning_rate: float, scores: dict[str, float]) -> None:
        """Writes the mean of each loss over the steps since the last line, and any held-out scores."""
        now, steps = perf_counter(), len(self._pending)
        losses = {name: sum(each[name] for each in self._pending) / steps for name in self._pending[0]}
        values = {"seconds_per_step": (now - self._since) / steps, "learning_rate": learning_rate} | losses | scores
        self._pending, self._since = [], now
        with self._metrics.open("a") as file:
            print(json.dumps({"step": step} | values), file=file)
        self._board.scalars(step, values)

        left = (self._bar.total - step) * values["seconds_per_step"]
        if not self._foretold and left > 60:
            self._bar.write(f"At this pace, it will take about {_spoken(left)} more.")
        self._foretold = True
        brief = ", ".join(f"{name} {losses[name]:.3f}" for name in ("d_adversarial", "g_cycle") if name in losses)
        self._bar.set_postfix_str(brief, refresh=False)
        if self._bar.disable:  # No terminal, as under a scheduler: a line instead of the bar.
            print(f"Step {step:,} of {self._bar.total:,}, {tqdm.format_interval(left)} left: {brief}", flush=True)
        if scores:
            self._bar.write(f"Step {step:,}, {describe(scores)}")

    def sample(self, step: int, model: Model, inputs: np.ndarray) -> None:
        """Draws the inputs beside their translation into every domain."""
        columns = [("input", inputs), *((name, model.translate(inputs, name, native=True)) for name in model.domains)]
        path = self._samples / f"step-{step:07d}.png"
        self._board.image(step, "samples", path, size=save_grid(path, columns))

    def close(self) -> None:
        self._bar.close()
        self._board.close()


def _spoken(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds < 2 * 3600 else f"{seconds / 3600:.1f} hours"
