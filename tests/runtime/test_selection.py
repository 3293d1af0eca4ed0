"""A run's model is its latest, unless an earlier one was clearly better on the validation pictures."""

import dataclasses
import shutil

import jax
import numpy as np
import pytest

import g2gan_jax
from g2gan_jax.config import part_of
from g2gan_jax.data.pipeline import Sampling, batches
from g2gan_jax.evaluation.held_out import HeldOutScore
from g2gan_jax.runtime.checkpoints import restore
from tests.helpers.configs import tiny_config
from tests.helpers.datasets import prepared
from tests.helpers.pictures import write_tree


@pytest.mark.parametrize(("scores", "chosen"), [((0.5, 0.9, 0.8), 6), ((0.9, 0.8, 0.3), 4), ((0.9, 0.2, 0.3), 2)])
def test_a_run_that_gets_clearly_worse_keeps_its_earlier_model_through_a_resume(tmp_path, monkeypatch, scores, chosen):
    data = write_tree(
        tmp_path / "data", [f"{split}/{d}/{i}.png" for split in ("train", "test") for d in "ab" for i in range(12)]
    )
    given = iter([*scores, scores[-1]])
    monkeypatch.setattr(HeldOutScore, "__call__", lambda *_: {"heldout_score": next(given)})
    config = tiny_config(data=str(data), num_steps=6, sample_every_steps=2, validation_pictures=5, keep_checkpoints=3)
    workdir = tmp_path / "run"
    for _ in range(2):
        model = g2gan_jax.train(config, workdir)
        jax.tree.map(np.testing.assert_array_equal, model.params, restore(workdir, chosen)["generators"]["translator"])
        shutil.rmtree(workdir / "checkpoints/6")


def test_validation_pictures_come_from_train_and_are_in_no_batch(tmp_path):
    names = [
        f"{split}/{d}/{i}.png"
        for split in ("train", "test")
        for d, count in (("a", 40), ("b", 15))
        for i in range(count)
    ]
    config = tiny_config(data=str(write_tree(tmp_path, names, (16, 16))), batch_size=120, flip=False)
    with prepared(config) as (read, whole):
        inventory = dataclasses.replace(whole, most_validating=3)
        drawn = {each.tobytes() for each in next(iter(batches(read, inventory, part_of(config, Sampling))))[0]}
        assert {i for i in inventory.readable["train"] if read(i).tobytes() not in drawn} == set(inventory.validation)
    assert inventory.labels[inventory.validation].sum(0).tolist() == [3, 1]
