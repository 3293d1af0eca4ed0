"""What lies where in a run folder, and its records: `config.json`, `metrics.jsonl` and what it has trained on."""

import contextlib
import dataclasses
import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.config import complete
from g2gan_jax.domains import Domains
from g2gan_jax.errors import UserError
from g2gan_jax.io.levels import Levels
from g2gan_jax.io.storage import Location, names_in, refuse_inside, whole_file, write_text
from g2gan_jax.io.tensors import read_weights
from g2gan_jax.io.versioned import read_versioned

FORMAT_VERSION = 3
FILE_NAME = "config.json"
METRICS_FILE = "metrics.jsonl"
SCORE = "heldout_score"  # There, the mean over the targets. Each target's own is `heldout_score/<target>`.
FROZEN_FILE, TRAINED_ON_FILE = "frozen.safetensors", "trained-on.npz"
SAMPLES_FOLDER, CHECKPOINTS_FOLDER, DAMAGED_FOLDER = "samples", "checkpoints", "damaged-checkpoints"
MODEL_FOLDER = "model"  # In each checkpoint.
_COMMITTED = "commit_success.txt"  # Orbax writes it last. In a bucket, nothing else marks a checkpoint as whole.


@dataclasses.dataclass(frozen=True)
class Record:
    """What `config.json` holds. Format 1 has no `levels` and no count of `parameters`.

    Attributes:
        config: With its sizes, rates, batch and steps filled in.
        data_digest: Stands for the training pictures.
    """

    config: ConfigDict
    domains: Domains
    data_digest: str
    levels: tuple[Levels, ...] | None
    parameters: int | None

    def write(self, workdir: Location) -> None:
        own = {
            "format_version": FORMAT_VERSION,
            **self.domains.to_json(),
            "data_digest": self.data_digest,
            "levels": [dataclasses.asdict(each) for each in self.levels or ()],
            "parameters": self.parameters,
        }
        write_text(workdir / FILE_NAME, json.dumps(own | self.config.to_dict(), indent=2))

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Record":
        domains = Domains.from_json(values)
        own = {"format_version", *domains.to_json(), "data_digest", "levels", "parameters"}
        config = complete({key: values[key] for key in values if key not in own}, any_loss=True)
        if values["format_version"] == 1:  # It has one rate for all networks.
            config.reconstructor.learning_rate = config.discriminator.learning_rate = config.learning_rate
        levels = tuple(Levels(**each) for each in values.get("levels", ()))
        return cls(config, domains, values["data_digest"], levels or None, values.get("parameters"))


def read_record(workdir: Location) -> Record | None:
    """None if no run was started in the folder."""
    path = workdir / FILE_NAME
    return read_versioned(path, FORMAT_VERSION, Record.from_json) if path.is_file() else None


def refuse_in_training_data(workdir: "Location | None", paths: "Mapping[str, Location | None]") -> None:
    """Takes a model's run, if it has one, and the places that a command's flags name."""
    if workdir and (record := read_record(workdir)):
        for flag, path in paths.items():
            if path:
                refuse_inside(path, record.config.data, flag)


def read_frozen(workdir: Location) -> dict[str, Any]:
    """The run's weights that never change, if it has any."""
    return read_weights(path) if (path := workdir / FROZEN_FILE).exists() else {}


def write_trained_on(workdir: Location, sketches: np.ndarray) -> None:
    with whole_file(workdir / TRAINED_ON_FILE) as file:
        np.savez(file, sketches=sketches)


def read_trained_on(workdir: Location) -> np.ndarray | None:
    """The sketches of every picture that the run has had to train on. Format 1 has none."""
    if not (path := workdir / TRAINED_ON_FILE).exists():
        return None
    try:
        return np.load(io.BytesIO(path.read_bytes()))["sketches"]
    except Exception as error:  # NumPy and zipfile report a damaged file with many kinds of exception.
        raise UserError(f"{path} is damaged. Copy it again, or move it away to go on without that record.") from error


def saved_steps(workdir: Location) -> list[int]:
    """Those that have a checkpoint's folder, newest first."""
    return sorted((int(name) for name in names_in(workdir / CHECKPOINTS_FOLDER) if name.isdecimal()), reverse=True)


def checkpoint_folder(workdir: Location, step: int) -> Location:
    return workdir / CHECKPOINTS_FOLDER / str(step)


def is_committed(workdir: Location, step: int) -> bool:
    return (checkpoint_folder(workdir, step) / _COMMITTED).exists()


def latest_step(workdir: Location) -> int | None:
    """That of the last save that was finished."""
    return next((step for step in saved_steps(workdir) if is_committed(workdir, step)), None)


def read_metrics(workdir: Location, last_step: int) -> list[dict[str, float]]:
    """The logged lines up to a step. A line that a kill or a full disk cut short is left out."""
    path = workdir / METRICS_FILE
    lines = []
    for text in path.read_bytes().splitlines() if path.exists() else []:
        with contextlib.suppress(ValueError):
            lines.append(json.loads(text))
    return [line for line in lines if line["step"] <= last_step]
