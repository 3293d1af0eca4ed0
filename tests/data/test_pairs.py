"""`--paired`. Here a picture's true answer is its negative."""

import json

import jax
import numpy as np
import pytest
from PIL import ImageOps

from g2gan_jax.data.inspection import inspect, read_square
from g2gan_jax.data.pairs import training_pairs
from g2gan_jax.data.pipeline import Sampling, batches
from g2gan_jax.data.source import DataSource
from g2gan_jax.training.batch import new_batch
from g2gan_jax.training.objectives import generator_loss, translate
from tests.helpers.configs import tiny_config, tiny_flags
from tests.helpers.networks import noise, scratch
from tests.helpers.pictures import picture, write_tree


def write_pairs(root, paired=16, alone=0):
    for domain in "ab":
        (root / "train" / domain).mkdir(parents=True)
    for i in range(paired + alone):
        picture(i, (32, 32)).save(root / f"train/a/{i}.png")
        ImageOps.invert(picture(i, (32, 32))).save(root / f"train/b/{i if i < paired else -i}.bmp")
    return root


def test_partners_get_one_crop_and_flip_and_the_others_still_train(tmp_path):
    source = DataSource.from_config(tiny_config(data=str(write_pairs(tmp_path, 3, 9))))
    inventory, sampling = inspect(source.list_pictures(), 32), Sampling(0, 16, 64, 1, True, 1.5, "random", True)
    stream = batches(lambda i: read_square(inventory, i, 32), inventory, sampling, pairs=training_pairs(inventory))
    pixels, labels = next(iter(stream))
    known = labels[:, -1] > 0
    assert 0.4 < known.mean() < 0.9
    np.testing.assert_allclose(pixels[known, ..., 3:], 255 - pixels[known, ..., :3], atol=1)
    np.testing.assert_array_equal(labels[:, 2:4], labels[:, 1::-1])


def test_the_loss_is_the_error_of_the_translations_that_have_an_answer():
    config, networks, (generators, discriminator) = scratch(paired=True, own_domain_share=0.0)
    pixels, keys = np.uint8(127 + 127 * noise(2, 16, 16, 6)), jax.random.split(jax.random.key(0))
    labels = np.float32([[1, 0, 0, 0, 0, 1, 1], [0, 1, 0, 1, 0, 0, 0]])  # Its own, the other, and whether it is known.

    @jax.jit
    def measure():
        batch = new_batch(networks, config, pixels, labels, keys, keys)
        translation = translate(generators, networks, config, batch)
        terms = generator_loss(generators, translation, networks, config, batch, discriminator)[1]
        return batch.target.request, translation.output, terms["g_paired"]

    targets, outputs, loss = measure()
    np.testing.assert_array_equal(targets, labels[:, 3:6])
    assert loss == pytest.approx(np.abs(outputs[0] - (pixels[0, ..., 3:] / 127.5 - 1)).mean() / 2, 1e-4)


def test_inspect_suggests_the_flag_for_pairs_but_not_for_folders_that_are_only_numbered_alike(g2gan, tmp_path):
    numbered = write_tree(tmp_path / "numbered", [f"train/{domain}/{i}.png" for domain in "ab" for i in range(24)])
    for data, expected in ((write_pairs(tmp_path / "pairs", 24), True), (numbered, False)):
        assert ("--paired" in str(json.loads(g2gan("inspect", f"--data={data}", "--json")[1])["notes"])) == expected


@pytest.mark.parametrize(("name", "message"), [("2", "No training picture has a namesake"), ("1", "cropped alike")])
def test_pictures_that_cannot_be_paired_are_refused(g2gan, tmp_path, name, message):
    write_tree(tmp_path / "data", ["train/a/1.png"])
    write_tree(tmp_path / "data", [f"train/b/{name}.png"], (20, 40))
    flags = "--config=paper", f"--data={tmp_path}/data", f"--workdir={tmp_path}/run", "--paired"
    status, said = g2gan("train", *flags, *tiny_flags())
    assert status != 0
    assert message in said
