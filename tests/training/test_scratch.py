"""The recipe `scratch`, against its PyTorch peer."""

import jax
import numpy as np
import pytest
import torch

from benchmarks.torch_scratch import ScratchTrainer, UNet
from g2gan_jax.training.state import initial_state
from g2gan_jax.training.step import picture_keys
from g2gan_jax.training.targets import target_label
from tests.helpers.networks import ONE_BLOCK, THREE, by_name, loaded, noise, one_step, scratch
from tests.helpers.pictures import picture


@pytest.mark.parametrize("convolutions", ["stock", "tuned"])
def test_the_unet_equals_pytorch(convolutions):
    _, networks, (generators, _) = scratch(image_size=32, convolutions=convolutions, **ONE_BLOCK)
    images, labels, peer = noise(2, 32, 48, 3), noise(2, 3), loaded(UNet(3, 32, 4), generators["translator"])
    expected = peer(torch.tensor(images).double().permute(0, 3, 1, 2), torch.tensor(labels).double())
    actual = jax.jit(networks.translate)(generators, images, labels)
    np.testing.assert_allclose(actual, expected.detach().permute(0, 2, 3, 1), atol=1e-4)


def test_a_whole_step_equals_pytorch():
    changes = {"discriminator.shift": 0.0, "own_domain_share": 0.5, "num_steps": 100}
    config, networks, (generators, discriminator) = scratch(image_size=64, convolutions="tuned", **ONE_BLOCK | changes)
    state, buffers = initial_state(config, networks, devices=1)
    state = state.replace(generators=generators, discriminator=discriminator)
    peer = ScratchTrainer(3, 64, width=4, shift=0)
    modules = loaded(peer.translator, generators["translator"]), loaded(peer.discriminators[0], discriminator)
    peer.averaged = [weights.double() for weights in peer.averaged]
    pixels, source = np.stack([picture(i, (64, 64)) for i in range(4)]), np.eye(3, dtype="f")[[0, 1, 2, 0]]
    target = np.array(target_label(THREE, source, picture_keys(config.seed, 0, 0, 4)[0], 0.5).request)
    assert 0 < (source * target).sum() < 4

    state, _, losses = one_step(networks, config)(state, buffers, pixels[None], source[None])
    real = torch.tensor(pixels).double().permute(0, 3, 1, 2) / 127.5 - 1
    expected = peer.step(real, torch.tensor(source).double(), torch.tensor(target).double())
    assert {k: float(v) for k, v in losses.items()} == pytest.approx(
        {k: v.item() for k, v in expected.items()}, rel=1e-3
    )
    # With a beta1 of 0, Adam's first moment is the gradient.
    moments = state.generator_optimizer["adam"].mu["translator"], state.discriminator_optimizer["adam"].mu
    for module, parts, adam in zip(modules, moments, (peer.generators_adam, peer.discriminators_adam), strict=True):
        for name, actual in by_name(parts).items():
            wanted = adam.state[module.weights[name]]["exp_avg"].numpy()
            assert np.linalg.norm(actual - wanted) <= 0.02 * np.linalg.norm(wanted), name


def test_the_averaged_weights_are_a_running_mean():
    config, networks, _ = scratch(average_steps=2, num_steps=100)
    state, buffers = initial_state(config, networks, 1)
    train_step, expected = one_step(networks, config), 0
    batch = np.uint8(127 * noise(1, 2, 16, 16, 3) + 128), np.eye(3, dtype="f")[None, :2]
    for weight in [*(10 / (10 + step) for step in range(10)), 0.5, 0.5, 0.5]:
        state, buffers, _ = train_step(state, buffers, *batch)
        expected += weight * (np.array(state.generators["translator"]["decoder"]["paint"]) - expected)
    np.testing.assert_allclose(state.ema["decoder"]["paint"], expected, atol=1e-6)
