"""The demo: a small model learns the seasons of drawn landscapes, and is marked against the true answers."""

import itertools
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.config import load_config
from g2gan_jax.data.seasons import SEASONS, SIZE, TEST_SCENES, landscape, write_dataset
from g2gan_jax.errors import UserError
from g2gan_jax.inference.model import Model
from g2gan_jax.io.grid import draw_grid
from g2gan_jax.io.run_folder import read_record
from g2gan_jax.io.storage import whole_file
from g2gan_jax.runtime.claim import refuse_foreign
from g2gan_jax.runtime.run import train

PICTURE = "seasons.png"


def demo_config() -> ConfigDict:
    """The recipe that needs no download, with what docs/recipe.md advises for flat drawings."""
    config = load_config("scratch")
    config.discriminator.noise = 0.1
    config.loss.update(feedback=0.5, change=0.0)
    config.update(optimizer="muon", beta1=0.5)
    config.image_size = SIZE
    config.num_steps = 2500
    config.log_every_steps = 100
    return config


def train_on_seasons(config: ConfigDict, workdir: Path) -> Model:
    refuse_foreign(workdir)
    record = read_record(workdir)
    if record and (set(record.domains.names) != set(SEASONS) or Path(record.config.data).name != "data"):
        raise UserError(f"{workdir} holds a run on other pictures. Choose another --workdir for the demo.")
    if not record and (workdir / PICTURE).exists():
        raise UserError(f"The demo would overwrite {workdir / PICTURE}. Choose another --workdir.")
    write_dataset(workdir / "data")
    config.data = str(workdir / "data")
    return train(config, workdir)


def errors(model: Model) -> tuple[float, float]:
    """The mean absolute error of the test scenes in every other season: of the translations, and of the inputs."""
    truth = {season: np.stack([np.asarray(landscape(scene, season)) for scene in TEST_SCENES]) for season in SEASONS}
    pairs = [
        [
            np.abs(output - truth[target].astype(float)).mean()
            for output in (model.translate(truth[source], target), truth[source])
        ]
        for source, target in itertools.permutations(SEASONS, 2)
    ]
    translated, unchanged = np.mean(pairs, 0)
    return translated, unchanged


def draw(model: Model, path: Path) -> None:
    """A test scene from each season, beside its translation into all four."""
    inputs = np.stack(
        [np.asarray(landscape(scene, season)) for scene, season in zip(TEST_SCENES, SEASONS, strict=False)]
    )
    with whole_file(path) as file:
        file.write(draw_grid([("input", inputs), *((season, model.translate(inputs, season)) for season in SEASONS)]))
