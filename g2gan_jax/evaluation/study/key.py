"""A study's `key.json`, which stays with whoever runs it."""

import json
from pathlib import Path
from typing import NamedTuple

from g2gan_jax.errors import UserError
from g2gan_jax.io.storage import write_text
from g2gan_jax.io.versioned import read_versioned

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
    return read_versioned(
        path, FORMAT_VERSION, lambda key: {name: PageKey(**page) for name, page in key["pages"].items()}
    )
