"""Fixing a run's sizes, batch and length at its first start, and holding later starts to what was fixed."""

import copy
import math
import shlex

from ml_collections import ConfigDict

from g2gan_jax.config import check, flatten, recipe, unset_sizes
from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.errors import UserError
from g2gan_jax.io.run_folder import Record
from g2gan_jax.io.storage import Location
from g2gan_jax.runtime.pace import UNSETTLED
from g2gan_jax.runtime.sizing import DEFAULT_MINUTES, sizes_for
from g2gan_jax.training.optimizers import learning_rates

_LENGTH_KEYS = {"num_steps", "num_epochs"}


def settle(
    config: ConfigDict, listing: Listing, devices: int, previous: Record | None, seconds: float, extend: bool = False
) -> ConfigDict:
    """A copy of the config with its sizes, rates, batch and steps filled in, as the run has them if it has begun.

    `seconds` is what the machine's probe took. The steps of a run that goes by its minutes are `UNSETTLED`.
    """
    config = copy.deepcopy(config)
    _fill_sizes(config, listing, previous, seconds)
    if previous and config.translator.halvings is None:
        config.translator.halvings = previous.config.translator.halvings
    given, fixed = flatten(config.to_dict()), flatten(previous.config.to_dict()) if previous else {}
    rates = learning_rates(config)
    config.update_from_flattened_dict({key: fixed.get(key, rate) for key, rate in rates.items() if given[key] is None})
    if config.batch_size is None:
        config.batch_size = previous.config.batch_size if previous else config.device_batch_size * devices
    if config.batch_size % devices:
        raise UserError(
            f"The batch of {config.batch_size} does not divide among {devices} devices. Use a number of devices that "
            f"divides it{'' if previous else ', or another --config.batch_size'}."
        )
    if config.num_steps is None:
        config.num_steps = _steps(config, listing, previous, extend)
    return config


def _steps(config: ConfigDict, listing: Listing, previous: Record | None, extend: bool) -> int:
    if previous and config.num_epochs == previous.config.num_epochs and not (extend and config.minutes):
        return previous.config.num_steps
    if config.minutes is None and config.num_epochs is not None:
        return math.ceil(config.num_epochs * listing.count_training() / config.batch_size)
    if config.minutes is None:
        config.minutes = DEFAULT_MINUTES
        print(f"No length was given, so the run takes {DEFAULT_MINUTES:g} minutes. Choose another with --minutes.")
    return UNSETTLED


def _fill_sizes(config: ConfigDict, listing: Listing, previous: Record | None, seconds: float) -> None:
    if config.sharing != "none":  # One width then stands for both.
        config.translator.width = config.translator.width or config.reconstructor.width
    if unset := unset_sizes(config):
        values = (
            flatten(previous.config.to_dict())
            if previous
            else sizes_for(config.minutes or DEFAULT_MINUTES, seconds, listing)
        )
        config.update_from_flattened_dict({key: values[key] for key in unset})
        check(config)
        if not previous:
            print(f"Chosen for this time and machine: {' '.join(f'--config.{key}={values[key]}' for key in unset)}")
    for key in ("architecture", "width", "blocks"):
        if config.reconstructor[key] is None:
            config.reconstructor[key] = config.translator[key]


def refuse_contradictions(
    config: ConfigDict, listing: Listing, previous: Record, workdir: Location, extend: bool
) -> None:
    """`extend` allows a longer run than the one that was planned."""
    if listing.domains != previous.domains:
        raise UserError(
            f"{workdir} was trained on the domains ({previous.domains}), but the data has ({listing.domains}). "
            f"Give the original data to resume it. {anew(workdir)}"
        )
    old, new = recipe(previous.config), recipe(config)
    changed = [key for key in old | new if old.get(key, 0) != new.get(key, 0)]  # A loss that is absent has no weight.
    longer = config.num_steps > previous.config.num_steps
    if extend and config.num_steps >= previous.config.num_steps:
        changed = [key for key in changed if key not in _LENGTH_KEYS]
    if changed:
        differences = "".join(f"\n  {key} is {old.get(key, 0)} there, and {new.get(key, 0)} now" for key in changed)
        lengthen = " To make it longer, add --extend." if longer and set(changed) <= _LENGTH_KEYS else ""
        raise UserError(
            f"{workdir} holds a run with another config:{differences}\n"
            f"Give its own values to resume it.{lengthen} {anew(workdir)}"
        )


def anew(workdir: Location) -> str:
    """What to do instead of a resume that is refused."""
    return f"For a new run, choose another --workdir. With --init={shlex.quote(str(workdir))}, it starts from this one."
