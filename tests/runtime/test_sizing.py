"""How a run sizes itself."""

import itertools
import json
import shutil
import time

import jax
import numpy as np
import pytest

import g2gan_jax
from g2gan_jax.runtime.pace import UNSETTLED, Pace
from g2gan_jax.runtime.plan import settle
from g2gan_jax.runtime.summaries import Summaries
from tests.helpers.configs import tiny_config, tiny_flags
from tests.helpers.datasets import listed
from tests.helpers.pictures import write_tree
from tests.helpers.runs import metrics, saved_state

TWO_CORES = 0.0034  # What the probe takes there.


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


@pytest.mark.parametrize(
    ("minutes", "speed", "side", "expected"),
    [
        (1, 1, 300, (128, 24)),
        (20, 1, 300, (128, 24)),
        (60, 1, 300, (256, 24)),
        (20, 30, 250, (256, 48)),
        (60, 1, 178, (128, 24)),
        (20, 1, 10, (32, 24)),
    ],
)
def test_the_sizes_suit_the_time_the_speed_and_the_pictures(tmp_path, minutes, speed, side, expected):
    config = g2gan_jax.load_config()
    config.minutes, probe = minutes, TWO_CORES / speed
    write_tree(tmp_path, ["a/1.png", "b/1.png"], size=(2 * side, side))
    (tmp_path / "a/broken.png").touch()
    chosen = settle(config, listed(tmp_path), 1, None, probe)
    assert (chosen.image_size, chosen.reconstructor.width) == expected

    config.translator.width, config.minutes, config.num_epochs = 7, None, 8
    chosen = settle(config, listed(tmp_path), 1, None, probe)
    assert (chosen.translator.width, chosen.reconstructor.width, chosen.num_steps < 10) == (7, 7, True)


@pytest.mark.parametrize(("pace", "later"), [(0.1, 0.1), (0.1, 0.13), (0.2, 0.1), (7, 7), (0.002, 0.002)])
def test_the_steps_fill_the_minutes_and_are_final_before_the_rate_falls(monkeypatch, pace, later):
    config, clock = tiny_config("scratch", num_steps=UNSETTLED), [30.0]
    monkeypatch.setattr("g2gan_jax.runtime.pace.monotonic", lambda: clock[0])
    keeper, step = Pace(config, deadline=600), 0
    while step < config.num_steps:
        assert keeper.settled or step <= 0.7 * config.num_steps
        step, clock[0] = step + 1, clock[0] + (pace if clock[0] < 200 else later)
        if step < config.num_steps:
            keeper.update(step, step + 1, final=False)
    assert clock[0] == pytest.approx(600, rel=0.1)


def test_a_run_by_minutes_equals_one_of_its_steps_and_keeps_them(g2gan, pets, tmp_path, monkeypatch):
    monkeypatch.setattr("g2gan_jax.runtime.pace.monotonic", itertools.count(time.monotonic()).__next__)
    command = ["train", "--config=paper", f"--data={pets}", f"--workdir={tmp_path / 'timed'}", "--minutes=0.5"]
    flags = [flag for flag in tiny_flags(checkpoint_every_steps=20) if "num_steps" not in flag]
    assert "Run: 0.5 minutes" in g2gan(*command, *flags)[1]
    steps = json.loads((tmp_path / "timed/config.json").read_text())["num_steps"]
    assert 20 < steps == metrics(tmp_path / "timed")[-1]["step"] < 30
    g2gan_jax.train(tiny_config(data=str(pets), num_steps=steps, checkpoint_every_steps=20), tmp_path / "counted")
    shutil.rmtree(tmp_path / f"timed/checkpoints/{steps}")
    assert f"Run: {steps} steps" in g2gan(*command, *flags)[1]
    jax.tree.map(np.testing.assert_array_equal, saved_state(tmp_path / "timed"), saved_state(tmp_path / "counted"))

    monkeypatch.setattr("g2gan_jax.runtime.pace.monotonic", itertools.count(time.monotonic()).__next__)
    assert g2gan("train", command[3], "--extend", "--minutes=0.25")[0] == 0
    assert 5 < metrics(tmp_path / "timed")[-1]["step"] - steps < 15
