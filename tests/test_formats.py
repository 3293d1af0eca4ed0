"""What earlier releases saved must still open. Each folder in `fixtures` is made once, from the demo's data."""

import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import g2gan_jax
from g2gan_jax.data.seasons import write_dataset
from tests.helpers.runs import saved_state

FORMATS = pytest.mark.parametrize("saved", sorted((Path(__file__).parent / "fixtures").iterdir()), ids=lambda p: p.name)


@FORMATS
def test_saved_models_give_what_they_gave(saved):
    case, program = np.load(saved / "case.npz"), bytearray((saved / "model/model.stablehlo").read_bytes())
    for kind in ("run", "model"):
        model = g2gan_jax.load(saved / kind)
        assert model.domains == ("autumn", "spring", "summer", "winter")
        outputs = jax.jit(model.apply)(model.params, case["images"], case["labels"])
        np.testing.assert_allclose(outputs, case[kind], atol=1e-4)
        if "seeded" in case:
            outputs = model.apply(model.params, case["images"], case["labels"], model.random_style("winter", 3))
            np.testing.assert_allclose(outputs, case["seeded"], atol=1e-4)
    outputs = jax.export.deserialize(program).call(case["images"], case["labels"])
    np.testing.assert_allclose(outputs, case["model"], atol=1e-4)


@FORMATS
def test_a_saved_run_trains_on(g2gan, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dataset(Path("data"))
    workdir = shutil.copytree(saved / "run", tmp_path / "run")
    before = saved_state(workdir)
    assert g2gan("train", "--workdir=run", "--extend", "--config.num_steps=5")[0] == 0
    after = saved_state(workdir)
    assert (before["step"], after["step"], after["buffers"]["count"].tolist()) == (4, 5, [3])
    for network in ("generators", "discriminator"):
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-4), after[network], before[network])
