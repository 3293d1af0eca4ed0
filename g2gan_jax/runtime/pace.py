"""Turning a run's minutes into steps, from the pace at which it really trains.

Until the learning rate begins to fall, no step depends on the run's length. So the length is estimated afresh until
then, and the run is the same as one that was given its final number of steps from the start.
"""

from time import monotonic

from ml_collections import ConfigDict

from g2gan_jax.runtime import cluster

UNSETTLED = 10**8  # `num_steps` until the first estimate.
_EVERY = 16  # Dispatches between estimates, after the first so many.
_ENDING_SECONDS, _FIRST_SAMPLE_SECONDS = 3.0, 7.0  # For the last sample and checkpoint, and to compile for a sample.


class Pace:
    """Keeps the config's `num_steps` at what fits before the deadline, until it must be final."""

    def __init__(self, config: ConfigDict, deadline: float) -> None:
        self._config, self._deadline, self._dispatches = config, deadline, 0
        self._first = (0, 0.0)
        self.settled = False

    def update(self, step: int, planned: int, *, final: bool) -> None:
        """Call it after each dispatch, in every process. The steps up to `planned` are under way already."""
        config, now = self._config, monotonic()
        self._dispatches += 1
        if self._dispatches == 1:  # That one is slow.
            self._first = step, now
        if self.settled or not (final or 1 < self._dispatches <= _EVERY or self._dispatches % _EVERY == 0):
            return
        steps, seconds = step - self._first[0], now - self._first[1]
        left = (
            self._deadline - now - _ENDING_SECONDS - (_FIRST_SAMPLE_SECONDS if step < config.sample_every_steps else 0)
        )
        fitting = cluster.gather(int(left * steps / seconds) if steps else _EVERY * config.sample_every_steps)[0]
        config.num_steps = min(UNSETTLED, max(step + fitting, planned))
        next_estimate = step + (planned - step) * (1 if self._dispatches < _EVERY else _EVERY)
        self.settled = final or next_estimate >= (1 - config.decay_fraction) * config.num_steps
