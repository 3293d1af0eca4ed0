"""A run's records: `config.json`, which says what was trained and on what, and `metrics.jsonl`."""

import dataclasses
import json
from pathlib import Path

from ml_collections import ConfigDict

from g2gan_jax.config import complete
from g2gan_jax.domains import Domains
from g2gan_jax.errors import UserError
from g2gan_jax.storage import write_text

FORMAT_VERSION = 1  # Of config.json and the checkpoints together.
FILE_NAME = "config.json"
METRICS_FILE = "metrics.jsonl"


@dataclasses.dataclass(frozen=True)
class Record:
    """The config with its sizes, batch and steps filled in, the domains, and a digest of the training pictures."""

    config: ConfigDict
    domains: Domains
    data_digest: str

    def write(self, workdir: Path) -> None:
        labels = {"attributes": self.domains.attributes, "exclusive": self.domains.exclusive}
        own = {"domains": self.domains.names, "labels": labels, "data_digest": self.data_digest}
        contents = {"format_version": FORMAT_VERSION} | own | self.config.to_dict()
        write_text(workdir / FILE_NAME, json.dumps(contents, indent=2))


def read_record(workdir: Path) -> Record | None:
    """None if no run was started in the folder."""
    path = workdir / FILE_NAME
    if not path.is_file():
        return None
    try:
        values = json.loads(path.read_bytes())
        version = values.pop("format_version")
        if version <= FORMAT_VERSION:
            labels, digest = values.pop("labels"), values.pop("data_digest")
            domains = Domains(
                tuple(values.pop("domains")), labels["attributes"], tuple(map(tuple, labels["exclusive"]))
            )
            return Record(complete(values), domains, digest)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged, or belongs to another program ({error!r}). Check the folder.") from error
    raise UserError(f"{workdir} is in format {version}, from a later release. Upgrade g2gan-jax to open it.")


def read_metrics(workdir: Path, last_step: int) -> list[dict[str, float]]:
    """The logged lines up to a step. A line that a kill cut short is left out."""
    path = workdir / METRICS_FILE
    lines = path.read_bytes().splitlines() if path.exists() else []
    return [line for line in (json.loads(text) for text in lines if text.endswith(b"}")) if line["step"] <= last_step]
