"""Pictures to try a model on."""

import contextlib
from pathlib import Path

from PIL import Image

from g2gan_jax.data.seasons import SEASONS, landscape
from g2gan_jax.errors import UserError
from g2gan_jax.io.images import read_image
from g2gan_jax.io.run_folder import read_record
from g2gan_jax.io.scan import scan
from g2gan_jax.io.storage import Location

_COUNT, _SIDE = 6, 768


def examples(workdir: "Location | None") -> list[Image.Image]:
    """From across a run's data, and its test pictures if it has any. Without that folder, drawn landscapes."""
    record, pictures = workdir and read_record(workdir), []
    if record and record.config.data and (data := Path(record.config.data)).is_dir():
        paths = [*scan(data).all_images()]
        paths = [path for path in paths if Path(path).relative_to(data).parts[0].lower().startswith("test")] or paths
        for path in paths[:: max(1, -(-len(paths) // _COUNT))]:
            with contextlib.suppress(UserError):
                pictures.append(Image.fromarray(read_image(path)))
                pictures[-1].thumbnail((_SIDE, _SIDE))
    return pictures or [landscape(scene, season, 256) for scene, season in enumerate(SEASONS)]
