"""Finding, overriding and checking configs. `configs/paper.py` lists the keys."""

import dataclasses
import difflib
import math
import os
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from g2gan_jax.configs import paper
from g2gan_jax.errors import UserError
from g2gan_jax.registry import LOSSES, OWN_CODE

_BUILT_IN = Path(paper.__file__).parent
_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}

BUILT_IN_LOSSES = tuple(paper.get_config().loss)
_SIZED_KEYS = ("image_size", "translator.width", "discriminator.width")
_MAY_BE_UNSET = (
    *_SIZED_KEYS,
    "num_epochs",
    "reconstructor.architecture",
    "reconstructor.width",
    "reconstructor.blocks",
)
_CHOICES = {
    "sharing": ("none", "partial", "full"),
    "convolutions": ("auto", "tuned", "stock"),
    "precision": ("auto", "float32", "bfloat16"),
    "optimizer": ("adam", "muon"),
    "crop": ("random", "centre"),
}
# By the last part of a key. Any other whole number is at least 1, and any other real number at least 0.
_RANGES = {
    "seed": (0, 2**31 - 1),
    "image_size": (16, 2048),
    "zoom": (1, 4),
    "zoom_jitter": (1, 2),
    "minutes": (0.01, 10**6),
    "validation_pictures": (0, 1000),
    "blocks": (0, math.inf),
    "count": (1, 2),
    "buffer_size": (0, math.inf),
    "num_steps": (1, 2**31 - 1),
    "average_steps": (0, math.inf),
    "steps_per_dispatch": (1, 1000),
    "profile_steps": (0, 1000),
    "own_domain_share": (0, 1),
    "shift": (0, 0.5),
    "jitter": (0, 8),
    "feedback": (0, 1),
    "decay_fraction": (0, 1),
    "beta1": (0, 0.999999),
    "beta2": (0, 0.999999),
}
# Nothing that the weights depend on, apart from rounding and from the domains and pictures that they choose.
_INCIDENTAL_KEYS = {
    *("data", "data_help", "layout", "domain_names", "attributes", "exclusive", "class_column"),
    *("skip_unreadable", "cache_dir", "callbacks", "backbone_weights", "minutes"),
    *("convolutions", "precision", "rematerialise", "steps_per_dispatch", "profile_steps"),
    *("log_every_steps", "sample_every_steps", "checkpoint_every_steps", "keep_checkpoints", "keep_samples"),
}


class Config(ConfigDict):
    """Takes a Path wherever it takes text, and raises UserError for a value of the wrong type."""

    def __setitem__(self, key: str, value: Any) -> None:
        try:
            super().__setitem__(key, os.fspath(value) if isinstance(value, os.PathLike) else value)
        except TypeError:
            raise UserError(
                f"The config's {key} must be of type {self.get_type(key).__name__}, not {value!r}."
            ) from None


def load_config(name: str | os.PathLike[str] = "fast") -> ConfigDict:
    """A built-in config by name, or the one that a Python file's `get_config()` returns.

    Text after a colon is passed to `get_config`.

    >>> load_config("bu3dfe").image_size
    128
    >>> load_config("ablation:all-i").loss.identity
    0.0
    """
    if not isinstance(name, str | os.PathLike):
        raise UserError(f"load_config takes a config's name or file, not {type(name).__name__}.")
    name, *arguments = [os.fspath(name)] if os.path.isfile(name) else os.fspath(name).split(":", 1)
    built_in = {path.stem: path for path in _BUILT_IN.glob("[!_]*.py")}
    path = built_in.get(name, Path(name).expanduser())
    if not path.is_file():
        raise UserError(f"There is no config '{name}'. Give a Python file, or one of: {', '.join(sorted(built_in))}.")
    try:
        values = runpy.run_path(str(path))["get_config"](*arguments).to_dict()
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"{path} must define get_config({'text' if arguments else ''}) and return a ConfigDict. "
            f"It gave {type(error).__name__}: {error}"
        ) from error
    return complete(values)


def run_plugin(path: Path) -> None:
    """Runs a file of the user's for what it registers."""
    try:
        runpy.run_path(str(path))
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"Cannot run the plugin {path}. It gave {type(error).__name__}: {error}") from error


def complete(values: Mapping[str, Any], *, any_loss: bool = False) -> ConfigDict:
    """A new config from nested values, with the paper's for any that are missing.

    `any_loss` also takes the weights of losses that are not registered, as a saved run may have them.
    """
    config = _as_config(paper.get_config())
    config.lock().loss.unlock()
    for key, value in flatten(values).items():
        if any_loss and key.startswith("loss.") and key.removeprefix("loss.") not in config.loss:
            config.loss[key.removeprefix("loss.")] = 0.0
        _set(config, key, value)
    return config


def _as_config(plain: ConfigDict) -> Config:
    config = Config()
    for key, value in plain.items(preserve_field_references=True):
        config[key] = _as_config(value) if isinstance(value, ConfigDict) else value
    return config


def _set(config: ConfigDict, key: str, value: Any) -> None:
    kind, (group, _, name) = _type_of(config, key), key.rpartition(".")
    holder = config[group] if group else config
    try:
        if name not in holder:
            holder[name] = kind()
        holder[name] = value
    except UserError:
        raise UserError(f"The config's {key} must be of type {kind.__name__}, not {value!r}.") from None


def part_of[Part](config: ConfigDict, kind: type[Part], **others: Any) -> Part:
    """A dataclass of the config's keys that have its fields' names, for code that needs no more than those."""
    names = (field.name for field in dataclasses.fields(kind))  # type: ignore[arg-type]
    return kind(**{name: config[name] for name in names if name not in others}, **others)


def override(config: ConfigDict, key: str, text: str) -> None:
    """Sets a dotted key from the text after `--config.KEY=`."""
    kind = _type_of(config, key)
    try:
        unset = kind is not str and text.lower() == "none"
        value = None if unset else _BOOLEANS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise UserError(f"--config.{key} takes {wanted}, not '{text}'.") from None
    _set(config, key, value)


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def recipe(config: ConfigDict) -> dict[str, Any]:
    """The values that decide what a run learns from its pictures, by dotted key."""
    return {key: value for key, value in flatten(config.to_dict()).items() if key not in _INCIDENTAL_KEYS}


def check(config: ConfigDict) -> None:
    """Refuses values that are out of range or contradict each other."""
    defaults = flatten(paper.get_config().to_dict())
    for key, value in flatten(config.to_dict()).items():
        name, kind = key.rpartition(".")[2], _type_of(config, key)
        low, high = _RANGES.get(name, (1 if kind is int else 0, math.inf))
        if value is None:
            if defaults.get(key, 0) is not None and key not in _MAY_BE_UNSET:
                raise UserError(f"The config's {key} needs a value.")
        elif key in _CHOICES and value not in _CHOICES[key]:
            raise UserError(f"The config's {key} must be one of {', '.join(_CHOICES[key])}, not '{value}'.")
        elif kind in (int, float) and not (math.isfinite(value) and low <= value <= high):
            wanted = f"from {low} to {high}" if high < math.inf else f"at least {low}"
            raise UserError(f"The config's {key} must be {wanted}, not {value}.")

    pairs = {key: (config.translator[key], config.reconstructor[key]) for key in config.translator}
    different = [key for key, pair in pairs.items() if None not in pair and pair[0] != pair[1]]
    if different and config.sharing != "none":
        flags = " ".join(f"--config.reconstructor.{key}={config.translator[key]}" for key in different)
        raise UserError(
            f"With sharing={config.sharing} the translator and the reconstructor must agree in {', '.join(different)}. "
            f"Add {flags}, or use --config.sharing=none."
        )
    if (config.convolutions, config.precision) == ("tuned", "bfloat16"):
        raise UserError("The tuned convolutions are too inexact in bfloat16. Add --config.convolutions=stock.")
    if taken := sorted(set(BUILT_IN_LOSSES) & set(LOSSES.entries)):
        raise UserError(f"'{taken[0]}' is a built-in loss. Register yours under another name.")


def unset_sizes(config: ConfigDict) -> list[str]:
    """The keys of the networks' sizes that are left to the hardware."""
    values = flatten(config.to_dict())
    return [key for key in _SIZED_KEYS if values[key] is None]


def shorter_side(config: ConfigDict) -> int:
    """The scale that the model is trained at: pictures are resized to this shorter side."""
    return round(config.image_size * config.zoom)


def prepared_side(config: ConfigDict) -> int:
    """The shorter side at which pictures are kept, so that no crop of them has to be enlarged."""
    return round(shorter_side(config) * config.zoom_jitter)


def _type_of(config: ConfigDict, key: str) -> type:
    (group, _, name), defaults = key.rpartition("."), paper.get_config()
    if key in (keys := flatten(defaults.to_dict())):
        return (defaults[group] if group else defaults).get_type(name)
    if group == "loss" and (name in LOSSES.entries or name in config.loss):
        return float
    close = difflib.get_close_matches(key, keys)
    hint = f"Did you mean {' or '.join(close)}?" if close else f"The keys are: {', '.join(keys)}."
    raise UserError(f"The config has no key '{key}'. {hint}" + (f" {OWN_CODE}" if group == "loss" else ""))
