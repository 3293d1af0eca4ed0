"""Each dataset's config trains on a tree in its original naming."""

import numpy as np
import pytest

import g2gan_jax
from tests.helpers import datasets
from tests.helpers.configs import FEWER_LOSSES, tiny_flags
from tests.helpers.datasets import EXPECTED
from tests.helpers.pictures import picture
from tests.helpers.runs import metrics

SOONER = FEWER_LOSSES | {"discriminator.count": 1, "loss.cycle": 0}


@pytest.mark.parametrize("name", datasets.ALL)
def test_a_dataset_config_trains_from_its_usual_place(g2gan, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    datasets.ALL[name](tmp_path / "data" / name)
    status, output = g2gan(f"--config={name}", *tiny_flags(**{} if name == "facades" else SOONER))
    assert status == 0, output
    assert len(metrics(tmp_path / "runs" / name)) == 4
    assert set(g2gan_jax.load(f"runs/{name}").domains) == set(EXPECTED[name][1])

    if name == "celeba":
        picture(0).save("me.png")
        assert g2gan("translate", "runs/celeba", "me.png", "--to=blond_hair+young", "--output=out")[0] == 0
        expected = g2gan_jax.load("runs/celeba").translate("me.png", "young+blond_hair")
        np.testing.assert_array_equal(g2gan_jax.read_image("out/Blond_Hair+Young/me.png"), expected)
