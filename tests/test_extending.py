"""docs/extending.md, as one config file."""

import json
import shutil

import jax
import numpy as np
import pytest
import safetensors.numpy
import torch

import g2gan_jax
from g2gan_jax import UserError, registry
from g2gan_jax.config import run_plugin
from tests.helpers.configs import tiny_config, tiny_flags
from tests.helpers.manual import ROOT, blocks
from tests.helpers.networks import noise
from tests.helpers.pictures import picture
from tests.helpers.runs import metrics, saved_state

REGISTRIES = (registry.GENERATORS, registry.DISCRIMINATORS, registry.LOSSES, registry.CALLBACKS)


@pytest.fixture
def forget():
    """Removes whatever the test has registered, when called and at its end."""
    import g2gan_jax.model  # noqa: F401

    before = [dict(each.entries) for each in REGISTRIES]

    def restore():
        for each, entries in zip(REGISTRIES, before, strict=True):
            each.entries.clear()
            each.entries.update(entries)

    yield restore
    restore()


@pytest.fixture
def mine(tmp_path, monkeypatch, forget):
    monkeypatch.chdir(tmp_path)
    settings = {"MODE": "offline", "ERROR_REPORTING": "false", "CONSOLE": "off", "X_DISABLE_STATS": "true"}
    folders = dict.fromkeys(("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"), str(tmp_path))
    for name, value in (settings | folders | {"X_DISABLE_META": "true"}).items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    (tmp_path / "mine.py").write_text("\n\n".join(blocks(ROOT / "docs/extending.md", "python")))
    return tmp_path / "mine.py"


def test_the_examples_train_resume_translate_and_evaluate(g2gan, mine, pets, forget, pretrained, tmp_path):
    workdir = tmp_path / "run"
    command = ["train", "--config=mine.py", f"--data={pets}", "--workdir=run", *tiny_flags()]
    status, output = g2gan(*command)
    assert (status, "has failed" in output) == (0, False), output
    assert {"g_brightness", "g_patchnce"} < set(metrics(workdir)[-1])
    logged = next(tmp_path.glob("wandb/offline-run-*"))
    assert b"g_patchnce" in next(logged.glob("*.wandb")).read_bytes()
    assert next(logged.rglob("samples*.png"))

    whole = saved_state(workdir)
    assert [*safetensors.numpy.load_file(workdir / "frozen.safetensors")] == ["discriminator/scale0/colours"]
    assert "colours" not in str(jax.tree.structure(whole))
    assert all(leaf.any() for leaf in jax.tree.leaves(whole["generators_adam"]["nu"]["losses"]["patchnce"]))
    shutil.rmtree(workdir / "checkpoints/4")
    assert g2gan(*command, "--config.callbacks=")[0] == 0
    jax.tree.map(np.testing.assert_array_equal, saved_state(workdir), whole)

    forget()
    picture(0, (31, 17)).save("me.png")
    assert "mine" not in "".join(path.read_text() for path in workdir.rglob("*.json"))
    for arguments in (
        ["translate", "run", "me.png", "--to=cat", "--output=out", "--native"],
        ["evaluate", "run", "--output=scores", "--features=dinov2-112", "--no-inception_score"],
        ["export", "run", "--output=exported"],
        ["train", "--workdir=run"],
    ):
        status, output = g2gan(*arguments)
        assert (status, "--plugin=FILE" in output) == (1, True), output
        status, output = g2gan(*arguments, "--plugin=mine.py")
        assert status == 0, output
        forget()
    assert g2gan_jax.read_image("out/cat/me.png").shape == (17, 31, 3)
    assert json.loads((tmp_path / "scores/metrics.json").read_text())["parameters"] > 0

    mine.write_text(mine.read_text().replace("nn.Conv(1, (3, 3))", "nn.Conv(1, (1, 1))"))
    status, output = g2gan(*command, "--extend", "--config.num_steps=5", "--config.callbacks=")
    assert (status, "The networks are not those" in output) == (1, True), output


def test_the_patchnce_example_is_a_cross_entropy_over_the_places(mine):
    run_plugin(mine)
    real, fake, key = noise(2, 3, 3, 5), noise(2, 3, 3, 5, seed=1), jax.random.key(0)
    inputs = g2gan_jax.LossInputs(real, fake, None, None, None, key[None], lambda images, _: [images])
    loss, variables = registry.LOSSES["patchnce"]().init_with_output(key, inputs)
    first, second = (jax.tree.map(lambda x: torch.tensor(np.array(x)), each) for each in variables["params"].values())

    def project(images):
        hidden = (torch.tensor(images).flatten(1, 2) @ first["kernel"] + first["bias"]).relu()
        return torch.nn.functional.normalize(hidden @ second["kernel"] + second["bias"], dim=-1)

    logits = (project(fake) @ project(real).mT / 0.07).flatten(0, 1)
    assert loss == pytest.approx(torch.nn.functional.cross_entropy(logits, torch.arange(9).repeat(2)).item(), rel=1e-4)


def test_a_generators_frozen_weights_are_written_once_and_exported(forget, pets, tmp_path):
    import flax.linen as nn

    fetched = []

    @g2gan_jax.register_generator("tinted")
    class Tinted(g2gan_jax.Generator):
        class Encoder(g2gan_jax.Half):
            @nn.compact
            def __call__(self, images, labels):
                tint = self.variable("frozen", "tint", lambda: fetched.append(1) or np.float32([0.5, 0, -0.5]))
                return [images * 0 + tint.value]

        class Decoder(g2gan_jax.Half):
            @nn.compact
            def __call__(self, maps, labels):
                return maps[0] + self.param("offset", nn.initializers.zeros, ())

    changes = {f"{net}.architecture": "tinted" for net in ("translator", "reconstructor")}
    g2gan_jax.train(tiny_config(data=str(pets), **changes), tmp_path / "run")
    assert [*safetensors.numpy.load_file(tmp_path / "run/checkpoints/4/model/model.safetensors")] == ["decoder/offset"]
    fetched.clear()
    g2gan_jax.export(g2gan_jax.load(tmp_path / "run/checkpoints/2"), tmp_path / "export")
    shutil.rmtree(tmp_path / "run")
    result = g2gan_jax.load(tmp_path / "export").translate(np.zeros((16, 16, 3), np.uint8), "cat")
    np.testing.assert_allclose(result[0, 0], [191.25, 127.5, 63.75], atol=1)
    assert not fetched


def test_a_failing_callback_costs_no_training(forget, pets, tmp_path, capsys):
    seen = []

    @g2gan_jax.register_callback("flaky")
    class Flaky(g2gan_jax.Callback):
        def on_metrics(self, step, values):
            seen.append({"step": step} | values)
            assert step < 2

    g2gan_jax.train(tiny_config(data=str(pets), callbacks="flaky"), tmp_path)
    assert (seen, len(metrics(tmp_path))) == (metrics(tmp_path)[:2], 4)
    assert "The callback flaky has failed" in capsys.readouterr().out


def test_mistakes_in_registering_are_named(forget, pets, tmp_path):
    with pytest.raises(UserError, match="built-in generator"):
        g2gan_jax.register_generator("unet")(object)
    with pytest.raises(UserError, match="takes a name"):
        g2gan_jax.register_loss(len)
    with pytest.raises(UserError, match="no callback 'absent'"):
        g2gan_jax.train(tiny_config(data=str(pets), callbacks="absent"), tmp_path)
    g2gan_jax.register_loss("each")(lambda inputs: inputs.fake.mean((1, 2)))
    config = tiny_config(data=str(pets))
    config.loss.each = 1
    with pytest.raises(UserError, match="must return one number"):
        g2gan_jax.train(config, tmp_path)
