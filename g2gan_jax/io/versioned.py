"""Reading the JSON files that are stamped with a format version."""

import json
from collections.abc import Callable
from typing import Any

from g2gan_jax.errors import UserError
from g2gan_jax.io.storage import Location


def read_versioned[Contents](path: Location, latest: int, parse: Callable[[dict[str, Any]], Contents]) -> Contents:
    """What `parse` makes of the file's values, if its `format_version` is at most `latest`."""
    try:
        values = json.loads(path.read_bytes())
        if (version := values["format_version"]) <= latest:
            return parse(values)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} is damaged, or belongs to another program ({error!r}). Check the folder, or copy it again."
        ) from error
    raise UserError(f"{path} is in format {version}, from a later release. Upgrade g2gan-jax to open it.")
