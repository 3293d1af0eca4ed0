"""What lies where in a run folder, and its records: `config.json` and `metrics.jsonl`."""

import dataclasses
import json
from typing import Any

from ml_collections import ConfigDict

from g2gan_jax.config import complete
from g2gan_jax.domains import Domains
from g2gan_jax.io.storage import Location, names_in, write_text
from g2gan_jax.io.versioned import read_versioned

FORMAT_VERSION = 1  # Of config.json and the checkpoints together.
FILE_NAME = "config.json"
METRICS_FILE = "metrics.jsonl"
SAMPLES_FOLDER, CHECKPOINTS_FOLDER = "samples", "checkpoints"
MODEL_FOLDER = "model"  # In each checkpoint.
_COMMITTED = "commit_success.txt"  # Orbax writes it last. In a bucket, nothing else marks a checkpoint as whole.


@dataclasses.dataclass(frozen=True)
class Record:
    """The config with its sizes, batch and steps filled in, the domains, and a digest of the training pictures."""

    config: ConfigDict
    domains: Domains
    data_digest: str

    def write(self, workdir: Location) -> None:
        own = {"format_version": FORMAT_VERSION, **self.domains.to_json(), "data_digest": self.data_digest}
        write_text(workdir / FILE_NAME, json.dumps(own | self.config.to_dict(), indent=2))

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Record":
        domains = Domains.from_json(values)
        own = {*domains.to_json(), "data_digest"}
        return cls(complete({key: values[key] for key in values if key not in own}), domains, values["data_digest"])


def read_record(workdir: Location) -> Record | None:
    """None if no run was started in the folder."""
    path = workdir / FILE_NAME
    return read_versioned(path, FORMAT_VERSION, Record.from_json) if path.is_file() else None


def latest_step(workdir: Location) -> int | None:
    """That of the last whole checkpoint."""
    folder = workdir / CHECKPOINTS_FOLDER
    steps = sorted((int(name) for name in names_in(folder) if name.isdecimal()), reverse=True)
    return next((step for step in steps if (folder / str(step) / _COMMITTED).exists()), None)


def checkpoint_model(workdir: Location, step: int) -> Location:
    return workdir / CHECKPOINTS_FOLDER / str(step) / MODEL_FOLDER


def read_metrics(workdir: Location, last_step: int) -> list[dict[str, float]]:
    """The logged lines up to a step. A line that a kill cut short is left out."""
    path = workdir / METRICS_FILE
    lines = path.read_bytes().splitlines() if path.exists() else []
    return [line for line in (json.loads(text) for text in lines if text.endswith(b"}")) if line["step"] <= last_step]
