"""What is there for GPUs and TPUs, checked on the CPU."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

import g2gan_jax
from g2gan_jax.io.levels import Levels
from g2gan_jax.runtime.dispatch import runs_ahead, steps_per_dispatch
from tests.helpers.configs import tiny_config
from tests.helpers.networks import RESNET, SIZES, lowered, noise, scratch
from tests.helpers.pictures import picture
from tests.helpers.processes import run_python
from tests.helpers.runs import metrics, saved_state


def gradient(**changes):
    _, networks, (generators, _) = scratch(**SIZES | changes)

    def loss(params):
        return jnp.square(networks.translate(params, noise(2, 16, 16, 3), noise(2, 3))).mean()

    return np.array(ravel_pytree(jax.jit(jax.grad(loss))(generators))[0])


@pytest.mark.parametrize("architecture", [RESNET, {}], ids=["resnet", "unet"])
def test_bfloat16_and_rematerialisation_change_only_the_rounding(architecture):
    exact = gradient(**architecture)
    errors = [
        np.linalg.norm(gradient(**architecture, **change) - exact) / np.linalg.norm(exact)
        for change in ({"rematerialise": True}, {"precision": "bfloat16"})
    ]
    assert errors[0] < 1e-5 < errors[1] < 0.1


def test_only_the_convolutions_are_in_bfloat16():
    operations = re.findall(r"stablehlo\.(\w+)(.*)", lowered(precision="bfloat16").as_text())
    assert {name for name, rest in operations if "bf16" in rest} <= {"convolution", "convert", "reverse", "transpose"}
    assert all("bf16" in rest for name, rest in operations if name == "convolution")


@pytest.mark.parametrize(("levels", "exact"), [(Levels(), False), (Levels("uint16", 3, 0, 65535), True)])
def test_only_eight_bit_models_translate_in_bfloat16(monkeypatch, levels, exact):
    _, networks, (generators, _) = scratch(**RESNET | SIZES, convolutions="stock")
    model = g2gan_jax.Model(networks.translator, generators["translator"], networks.domains, 16, (levels,) * 3)
    pixels = np.asarray(picture(0, (16, 16)))
    in_float32 = model.draw(pixels, "a")
    monkeypatch.setattr("g2gan_jax.ops.compute.gains_from_bfloat16", lambda: True)
    assert np.array_equal(model.draw(pixels, "a"), in_float32) == exact


def test_from_512_px_a_step_is_rematerialised():
    _, networks, (generators, _) = scratch(image_size=512, **RESNET | SIZES)
    _, whole, _ = scratch(image_size=512, rematerialise=False, **RESNET | SIZES)

    def kept_for_the_gradient(networks):
        forward = functools.partial(networks.translate, images=noise(1, 512, 512, 3), labels=noise(1, 3))
        return sum(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(lambda: jax.vjp(forward, generators)[1])))

    assert kept_for_the_gradient(networks) < 0.5 * kept_for_the_gradient(whole)


def test_a_step_has_one_collective_for_each_update_and_one_for_its_losses():
    output = run_python(
        "from tests.helpers.networks import lowered; print(lowered(2).as_text())", JAX_NUM_CPU_DEVICES="2"
    )
    assert output.count("stablehlo.all_") == 3


def test_the_step_as_the_loop_compiles_it_updates_its_state_in_place():
    arguments = re.search(r"@main\((.*)\) ->", lowered().as_text())[1].split("%arg")[1:]
    assert ["donor" in each or "aliasing" in each for each in arguments].count(False) <= 5  # The work and the orders.


@pytest.mark.parametrize(("recipe", "size", "millions", "steps"), [("fast", 128, 2, 10), ("paper", 256, 60, 1)])
def test_a_cpu_takes_several_steps_a_dispatch_only_if_they_are_brief(recipe, size, millions, steps):
    config = tiny_config(recipe, image_size=size, batch_size=4, log_every_steps=50)
    assert (steps_per_dispatch(config, millions * 10**6), runs_ahead(config)) == (steps, False)


def test_several_steps_a_dispatch_give_the_same_run_and_can_be_profiled(pets, tmp_path):
    intervals = {"num_steps": 14, "log_every_steps": 5, "sample_every_steps": 2, "checkpoint_every_steps": 7}
    for most in (1, 3):
        changes = intervals | {"steps_per_dispatch": most, "profile_steps": most - 1, "keep_samples": 2}
        g2gan_jax.train(tiny_config(data=str(pets), **changes), tmp_path / str(most))
    one, several = tmp_path / "1", tmp_path / "3"
    differences = np.abs(np.subtract(*(ravel_pytree(saved_state(run))[0] for run in (one, several))))
    assert np.quantile(differences, 0.98) < 1e-5  # Where a gradient is all rounding, Adam takes full steps on it.
    assert [line["step"] for line in metrics(several)] == [2, 4, 5, 6, 8, 10, 12, 14]
    assert [line["g_cycle"] for line in metrics(several)] == pytest.approx([x["g_cycle"] for x in metrics(one)], 1e-4)
    assert sorted(path.name for path in (several / "checkpoints").iterdir()) == ["14", "7"]
    assert sorted(path.stem for path in (several / "samples").iterdir()) == ["step-0000008", "step-0000014"]
    assert [len(list(run.glob("plugins/profile/*/*.xplane.pb"))) for run in (one, several)] == [0, 1]
