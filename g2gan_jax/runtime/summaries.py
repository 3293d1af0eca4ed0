"""What a run shows of itself: the progress bar, `metrics.jsonl`, TensorBoard, sample grids, a profile, callbacks."""

import contextlib
import io
import json
import math
import re
from collections.abc import Callable
from time import perf_counter

import jax
import numpy as np
from ml_collections import ConfigDict
from PIL import Image
from tqdm import tqdm

from g2gan_jax.evaluation.held_out import describe
from g2gan_jax.inference.model import Model
from g2gan_jax.io.grid import draw_grid
from g2gan_jax.io.run_folder import METRICS_FILE, SAMPLES_FOLDER, read_metrics
from g2gan_jax.io.storage import Journal, Location, names_in, whole_file
from g2gan_jax.runtime.board import Board
from g2gan_jax.runtime.callbacks import Callbacks
from g2gan_jax.runtime.notebook import InlinePicture, bar_options
from g2gan_jax.training.optimizers import Length, schedule


class Summaries:
    """Takes up a run's records at `first_step`. Whatever a killed run wrote past that step is dropped."""

    def __init__(self, workdir: Location, first_step: int, config: ConfigDict) -> None:
        self._config, self._workdir, self._samples = config, workdir, workdir / SAMPLES_FOLDER
        kept = "".join(f"{json.dumps(line)}\n" for line in read_metrics(workdir, first_step))
        self._metrics, self._board = Journal(workdir / METRICS_FILE, kept.encode()), Board(workdir, first_step)
        self._drop_samples(lambda step: step > first_step)
        self._callbacks = Callbacks(config, workdir)
        self._inline = InlinePicture()
        self._bar = tqdm(desc="Training", initial=first_step, unit="step", smoothing=0.02, **bar_options())
        self._pending: list[dict[str, float]] = []
        self._since = perf_counter()
        self._foretold = False
        self._profile_from: int | None = None
        self._profile = contextlib.ExitStack()

    def count(self, step: int, losses: list[dict[str, float]]) -> None:
        """Notes the finished steps up to `step`. The profile begins after the first, which are slow."""
        self._pending += losses
        self._bar.total = self._config.num_steps
        self._bar.update(len(losses))
        if self._profile_from is None:
            self._profile_from = step
            if self._config.profile_steps:
                self._profile.enter_context(jax.profiler.trace(str(self._workdir)))
        elif step >= self._profile_from + self._config.profile_steps:
            self._profile.close()

    def log(self, step: int, scores: dict[str, float]) -> None:
        """Writes the mean of each loss over the steps since the last line, and any held-out scores."""
        now, steps = perf_counter(), len(self._pending)
        losses = {name: sum(each[name] for each in self._pending) / steps for name in self._pending[0]}
        rate = float(schedule(self._config, Length.from_config(self._config))(step - 1))
        values = {"seconds_per_step": (now - self._since) / steps, "learning_rate": rate} | losses | scores
        self._pending, self._since = [], now
        self._metrics.write(f"{json.dumps({'step': step} | values)}\n".encode())
        self._board.scalars(step, values)
        self._callbacks.call("on_metrics", step, dict(values))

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
        """Draws the inputs beside their translation into every domain. Of earlier grids, `keep_samples` remain."""
        columns = [("input", inputs), *((name, model.translate(inputs, name, native=True)) for name in model.domains)]
        grid, config = Image.open(io.BytesIO(png := draw_grid(columns))), self._config
        self._callbacks.call("on_samples", step, grid)
        self._inline.show(png)
        with whole_file(self._samples / f"step-{step:07d}.png") as file:
            file.write(png)
        every = config.sample_every_steps * math.ceil(
            config.num_steps / config.sample_every_steps / config.keep_samples
        )
        if step % every == 0 or step == config.num_steps:
            self._board.image(step, "samples", png, grid.size)
        self._drop_samples(lambda other: other % every > 0 and step - every <= other < step)

    def flush(self) -> None:
        self._metrics.flush()
        self._board.flush()

    def close(self) -> None:
        self._bar.close()
        self._profile.close()
        self._callbacks.call("close")

    def _drop_samples(self, unwanted: Callable[[int], bool]) -> None:
        for name in names_in(self._samples):
            if (match := re.fullmatch(r"step-(\d+)\.png", name)) and unwanted(int(match[1])):
                (self._samples / name).unlink()


def _spoken(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds < 2 * 3600 else f"{seconds / 3600:.1f} hours"
