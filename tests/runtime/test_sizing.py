"""How a run sizes itself."""

import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest

import g2gan_jax
from g2gan_jax.data.source import DataSource
from g2gan_jax.runtime import sizing
from g2gan_jax.runtime.plan import settle
from g2gan_jax.runtime.summaries import Summaries
from tests.helpers.configs import tiny_config, tiny_flags
from tests.helpers.networks import SMALL
from tests.helpers.pictures import write_tree
from tests.helpers.runs import saved_state


@pytest.mark.parametrize(
    ("backend", "cores", "side", "copies", "expected"),
    [
        ("cpu", 2, 300, 400, (64, 24, 30_000)),
        ("cpu", 2, 300, 100, (64, 24, 12_000)),
        ("cpu", 32, 300, 400, (128, 24, 40_000)),
        ("gpu", 2, 250, 400, (256, 32, 100_000)),
        ("tpu", 2, 178, 1, (128, 32, 25_000)),
        ("cpu", 2, 10, 1, (32, 24, 7_500)),
    ],
)
def test_the_sizes_suit_the_hardware_and_the_pictures(tmp_path, monkeypatch, backend, cores, side, copies, expected):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    monkeypatch.setattr(sizing, "granted_cores", lambda: cores)
    config = g2gan_jax.load_config()
    config.data = str(write_tree(tmp_path, ["a/1.png", "b/1.png"], size=(2 * side, side)))
    (tmp_path / "a/broken.png").touch()
    listing = DataSource.from_config(config).list_pictures()
    examples = [example._replace(split="train") for example in listing.examples] * copies
    chosen = settle(config, dataclasses.replace(listing, examples=examples), 1, None)
    assert (chosen.image_size, chosen.discriminator.width, chosen.num_steps) == expected

    config.translator.width, config.num_epochs = 7, 8
    chosen = settle(config, DataSource.from_config(config).list_pictures(), 1, None)
    assert (chosen.image_size, chosen.translator.width, chosen.reconstructor.width) == (expected[0], 7, 7)
    assert chosen.num_steps < 10


def test_a_run_resumes_on_other_hardware_as_the_same_run(g2gan, pets, tmp_path, monkeypatch):
    sizes = {"image_size": 16, **{f"{net}.width": 2 for net in ("translator", "discriminator")}}
    monkeypatch.setattr("g2gan_jax.runtime.plan.suited_to_hardware", lambda _: sizes | {"num_steps": 4})
    flags = tiny_flags(**SMALL, **dict.fromkeys([*sizes, "reconstructor.width", "num_steps"]))
    command = ["train", "--config=fast", f"--data={pets}", f"--workdir={tmp_path}", *flags]
    assert "Chosen for this machine: --config.image_size=16 --config.translator.width=2" in g2gan(*command)[1]
    whole, record = saved_state(tmp_path), json.loads((tmp_path / "config.json").read_text())
    jax.tree.map(np.testing.assert_array_equal, g2gan_jax.load(tmp_path).params, whole["ema"])

    monkeypatch.undo()
    shutil.rmtree(tmp_path / "checkpoints/4")
    status, output = g2gan(*command)
    assert (status, "Chosen" in output, json.loads((tmp_path / "config.json").read_text())) == (0, False, record)
    jax.tree.map(np.testing.assert_array_equal, saved_state(tmp_path), whole)


@pytest.mark.parametrize(("steps", "forecast"), [(1201, "about 20 min more"), (18_001, "about 5.0 hours more")])
def test_a_run_says_once_how_long_it_will_take(tmp_path, monkeypatch, capsys, steps, forecast):
    monkeypatch.setattr("g2gan_jax.runtime.summaries.perf_counter", iter(range(9)).__next__)
    summaries = Summaries(tmp_path, 0, tiny_config(num_steps=steps))
    for step in (1, 2):
        summaries.count(step, [{"g_cycle": 1.0}])
        summaries.log(step, {})
    summaries.close()
    output = capsys.readouterr().out
    assert (forecast in output, output.count("At this pace")) == (True, 1)
