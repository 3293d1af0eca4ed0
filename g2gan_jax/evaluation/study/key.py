"""A study's `key.json`, which stays with whoever runs it."""

import json
from pathlib import Path
from typing import NamedTuple

from g2gan_jax.errors import UserError
from g2gan_jax.storage import write_text

FORMAT_VERSION = 1  # Of key.json and the answer files together.
FILE_NAME = "key.json"


class PageKey(NamedTuple):
    """One page: how many trials count, and for each of its pairs the target and the half (0 or 1) that is fake."""

    method: str
    trials: int
    targets: list[str]
    fakes: list[int]


def write_key(folder: Path, pages: dict[str, PageKey]) -> None:
    contents = {"format_version": FORMAT_VERSION, "pages": {name: page._asdict() for name, page in pages.items()}}
    write_text(folder / FILE_NAME, json.dumps(contents) + "\n")


def read_key(folder: Path) -> dict[str, PageKey]:
    path = folder / FILE_NAME
    if not path.is_file():
        raise UserError(f"{folder} has no {FILE_NAME}. Give the --output of g2gan study build.")
    try:
        contents = json.loads(path.read_bytes())
        if contents["format_version"] <= FORMAT_VERSION:
            return {name: PageKey(**page) for name, page in contents["pages"].items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged, or belongs to another program ({error!r}).") from error
    raise UserError(f"{path} is from a later release. Upgrade g2gan-jax to open it.")
