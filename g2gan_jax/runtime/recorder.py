"""What follows a dispatch on the host: checking its losses, logging, sampling and saving."""

import contextlib
import functools
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from g2gan_jax.config import shorter_side
from g2gan_jax.errors import DivergedError, storage_errors
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import write_checkpoint_model
from g2gan_jax.io.run_folder import SCORE, Record, latest_step
from g2gan_jax.io.storage import Location
from g2gan_jax.model.networks import Networks
from g2gan_jax.runtime import checkpoints, cluster
from g2gan_jax.runtime.claim import Signature
from g2gan_jax.runtime.memory import release_freed_memory
from g2gan_jax.runtime.saved_state import as_checkpoint
from g2gan_jax.runtime.selection import Selection
from g2gan_jax.runtime.summaries import Summaries
from g2gan_jax.runtime.watch import Watch
from g2gan_jax.training.image_buffer import ImageBuffer
from g2gan_jax.training.objectives import Losses
from g2gan_jax.training.state import State


class Outcome(NamedTuple):
    """Of one dispatch. It has the `state` only if it is to be saved or sampled."""

    steps: range
    losses: Losses
    save: bool
    sample: bool
    stopping: bool
    state: tuple[State, ImageBuffer] | None


class Recorder:
    """Every process gives it every outcome, in order. A `paced` run's record is written again with each checkpoint."""

    def __init__(
        self,
        record: Record,
        networks: Networks,
        workdir: Location,
        signature: Signature,
        watch: Watch,
        first_step: int,
        *,
        paced: bool,
    ) -> None:
        self._record, self._networks, self._workdir, self._signature = record, networks, workdir, signature
        self._watch, self._paced = watch, paced
        self._summaries = Summaries(workdir, first_step, record.config) if cluster.is_leader() else None
        self._selection = Selection(workdir, first_step) if cluster.is_leader() and watch.selects else None

    def __call__(self, outcome: Outcome) -> None:
        step, model = outcome.steps[-1], None
        each_step = _finite(self._workdir, outcome.steps, jax.device_get(outcome.losses))
        if outcome.state:
            self._signature.confirm()
            model = _model(self._record, self._networks, outcome.state[0])
        if self._summaries:
            self._summaries.count(step, each_step)
            self._summarise(self._summaries, outcome, model if outcome.sample else None)
        if outcome.save and outcome.state and model:
            with cluster.together():
                if self._paced and cluster.is_leader():
                    self._record.write(self._workdir)  # With the number of steps as it now stands.
            chosen = self._selection.choose(model) if self._selection else model
            _save(self._workdir, step, as_checkpoint(*outcome.state), chosen, self._record.config.keep_checkpoints)

    def close(self) -> None:
        if self._summaries:
            self._summaries.close()

    def _summarise(self, summaries: Summaries, outcome: Outcome, sampled: Model | None) -> None:
        step, scores = outcome.steps[-1], self._watch.score(sampled) if sampled else {}
        if sampled:
            with _unless_storage_fails():
                summaries.sample(step, sampled, self._watch.sample_inputs)
        with _unless_storage_fails():
            if sampled or outcome.stopping or step % self._record.config.log_every_steps == 0:
                summaries.log(step, scores)
            if outcome.state:
                summaries.flush()
        if self._selection and sampled and scores:
            self._selection.note(step, scores[SCORE], sampled)


@contextlib.contextmanager
def _unless_storage_fails() -> Iterator[None]:
    """A sample or a line of metrics that cannot be written is not worth the steps since the last checkpoint."""
    try:
        yield
    except storage_errors() as error:
        print(f"Could not write a sample or the metrics, and going on without: {error}", flush=True)


def _model(record: Record, networks: Networks, state: State) -> Model:
    params = networks.with_frozen(state.frozen).whole("translator", state.ema or state.generators["translator"])
    params = jax.tree.map(lambda leaf: leaf.addressable_data(0), params)
    return Model(networks.translator, params, networks.domains, shorter_side(record.config), record.levels or ())


def _save(workdir: Location, step: int, tree: checkpoints.Tree, model: Model, keep: int) -> None:
    release_freed_memory()
    with cluster.together():
        if not all(np.isfinite(leaf.addressable_data(0)).all() for leaf in jax.tree.leaves(tree)):
            raise _diverged(workdir, step, "the weights")
    checkpoints.save(workdir, step, tree, functools.partial(write_checkpoint_model, model), keep=keep)
    release_freed_memory()


def _finite(workdir: Location, steps: range, losses: Losses) -> list[dict[str, float]]:
    each_step = [{name: float(values[i]) for name, values in losses.items()} for i in range(len(steps))]
    for step, values in zip(steps, each_step, strict=True):
        if broken := [name for name, value in values.items() if not np.isfinite(value)]:
            raise _diverged(workdir, step, f"the losses ({', '.join(broken)})")
    return each_step


def _diverged(workdir: Location, step: int, what: str) -> DivergedError:
    saved = latest_step(workdir)
    kept = f"The last good checkpoint, of step {saved:,}, is kept." if saved else "No checkpoint was written."
    return DivergedError(
        f"Training stopped: {what} are not finite at step {step:,}. {kept} "
        "Try a lower --config.learning_rate in a new --workdir."
    )
