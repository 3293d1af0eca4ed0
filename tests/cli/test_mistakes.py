"""Misuse from Python and from the shell, and uses that should simply work."""

import json
import shutil

import numpy as np
import pytest

import g2gan_jax
from g2gan_jax import UserError
from tests.helpers.configs import tiny_config
from tests.helpers.pictures import picture, write_tree


@pytest.mark.parametrize(
    "misuse",
    [
        lambda model: model.translate(picture(0), to=3),
        lambda model: model.translate(picture(0), to=None),
        lambda model: model.translate(picture(0), to={"cat": "1"}),
        lambda model: model.translate(picture(0), to=["cat"]),
        lambda model: model.translate(picture(0), "cat", strength="1"),
        lambda model: model.translate(None, "cat"),
        lambda model: model.translate([[1, 2]], "cat"),
        g2gan_jax.load,
        lambda model: g2gan_jax.load_config(3),
        lambda model: g2gan_jax.read_image(3),
        lambda model: g2gan_jax.export("runs/pets", "out"),
        lambda model: g2gan_jax.export(model, None),
        lambda model: g2gan_jax.train("fast", "out"),
        lambda model: g2gan_jax.train(tiny_config(**{"translator.width": 0}), "out"),
        lambda model: g2gan_jax.evaluate(model, output="out"),
        lambda model: g2gan_jax.evaluate("run", output=None),
        lambda model: setattr(g2gan_jax.load_config().loss, "cycle", "8"),
        lambda model: setattr(g2gan_jax.load_config(), "seed", "one"),
    ],
)
def test_misuse_raises_user_error(finished_run, misuse):
    with pytest.raises(UserError):
        misuse(g2gan_jax.load(finished_run))


@pytest.mark.parametrize("change", [{"width": 0}, {"width": "2"}, {"halvings": -1}, {"architecture": "other"}])
def test_a_description_with_impossible_sizes_is_refused(finished_run, tmp_path, change):
    path = shutil.copytree(finished_run / "checkpoints/4/model", tmp_path / "model") / "model.json"
    description = json.loads(path.read_text())
    description["generator"] |= change
    path.write_text(json.dumps(description))
    with pytest.raises(UserError, match="Cannot read the model"):
        g2gan_jax.load(path.parent)


def test_a_path_a_list_and_a_checkpoint_simply_work(finished_run, pets, tmp_path):
    config = g2gan_jax.load_config()
    config.data = pets
    assert config.data == str(pets)

    model, path = g2gan_jax.load(finished_run), write_tree(tmp_path, ["a.png"]) / "a.png"
    first, second = model.translate([path, g2gan_jax.read_image(path)], "cat")
    np.testing.assert_array_equal(first, second)

    def weights(name):
        return np.array(g2gan_jax.load(finished_run / name).params["decoder"]["colours"])

    for name in ("checkpoints", "checkpoints/4", "checkpoints/4/model", "checkpoints/4/model/model.safetensors"):
        np.testing.assert_array_equal(weights(name), weights("."))
    assert (weights("checkpoints/2") != weights(".")).any()


@pytest.mark.parametrize("command", ["translate m i --to=a --output=o", "inspect", "study score a b"])
def test_an_unknown_flag_shows_its_own_commands_usage(g2gan, capsys, command):
    with pytest.raises(SystemExit):
        g2gan(*command.split(), "--colour=red")
    message = capsys.readouterr().err
    assert (message.startswith(f"usage: g2gan {command.split()[0]} "), "--colour=red" in message) == (True, True)


def test_a_home_that_cannot_be_written_names_the_cache_dir(g2gan, pets, tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    status, output = g2gan("train", f"--data={pets}", f"--workdir={tmp_path / 'run'}")
    assert (status, "--config.cache_dir=DIR" in output) == (1, True)
