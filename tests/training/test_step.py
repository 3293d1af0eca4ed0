import jax
import numpy as np
import pytest
import torch

from benchmarks.torch_g2gan import Trainer, TunedTrainer
from benchmarks.torch_scratch import ScratchTrainer, TunedScratchTrainer
from g2gan_jax.domains import Domains
from g2gan_jax.model.networks import Networks, Seen
from g2gan_jax.training.batch import Batch
from g2gan_jax.training.image_buffer import Fakes, ImageBuffer
from g2gan_jax.training.objectives import discriminator_loss
from g2gan_jax.training.optimizers import Length, schedule
from g2gan_jax.training.state import initial_state
from g2gan_jax.training.step import picture_keys
from g2gan_jax.training.targets import Label, target_label
from tests.helpers.configs import tiny_config
from tests.helpers.networks import noise, one_step, scratch
from tests.helpers.pictures import picture

DOMAINS = Domains(("a", "b", "c"))


def in_torch_order(generators, discriminator):
    """Our arrays, laid out and ordered as the PyTorch modules' parameters are."""

    def layers(part, names):
        return [
            leaf for name in names for leaf in (part[name], *(part[f"{name}_norm"][k] for k in ("scale", "offset")))
        ]

    arrays = []
    for parts in (generators["translator"], generators["reconstructor"]):
        if "encoder" in parts:
            arrays += layers(parts["encoder"], ["stem", "down0", "down1", "block0a", "block0b"])
        if "decoder" in parts:
            arrays += [*layers(parts["decoder"], ["up0", "up1"]), parts["decoder"]["colours"]]
    for _, d in sorted(discriminator.items()):
        arrays += [d[name] for name in sorted(d) if name.startswith("down")] + [d["realness"], d["classifier"]]
    return [np.array(array).transpose(3, 2, 0, 1) if array.ndim == 4 else np.array(array) for array in arrays]


@pytest.mark.parametrize(
    ("sharing", "layers", "convolutions"),
    [("none", (3,), "tuned"), ("partial", (3, 3), "stock"), ("full", (3,), "stock")],
)
def test_whole_steps_equal_pytorch(sharing, layers, convolutions):
    sizes = {f"{net}.{key}": n for net in ("translator", "reconstructor") for key, n in (("width", 4), ("blocks", 1))}
    sizes |= {"discriminator.layers": 3, "discriminator.count": len(layers)}
    config = tiny_config(
        image_size=64, num_steps=100, buffer_size=50, sharing=sharing, convolutions=convolutions, **sizes
    )
    networks = Networks.from_config(config, DOMAINS)
    state, buffers = initial_state(config, networks, devices=1)
    # Weights far from their start, so that no norm is neutral and the discriminator's output is not nearly zero.
    rng = np.random.default_rng(0)
    moved = jax.tree.map(lambda x: x + rng.normal(0, 0.1, x.shape).astype("f"), (state.generators, state.discriminator))
    state = state.replace(generators=moved[0], discriminator=moved[1])

    peer = Trainer(3, 64, width=4, blocks=1, layers=layers, sharing=sharing)
    torch.nn.ModuleList([peer.generators, peer.discriminators]).double()  # An exact reference.
    tensors = [*peer.generators.parameters(), *peer.discriminators.parameters()]
    adam_states = [peer.generators_adam.state, peer.discriminators_adam.state]
    train_step = one_step(networks, config)
    moments, errors = [0] * len(tensors), []
    for step in range(5):
        before = in_torch_order(state.generators, state.discriminator)
        for tensor, array in zip(tensors, before, strict=True):
            tensor.data.copy_(torch.tensor(array))
        pixels = np.stack([picture(2 * step + i, (64, 64)) for i in range(2)])
        source = np.eye(3, dtype=np.float32)[[0, 2]]
        target = np.array(target_label(DOMAINS, source, picture_keys(config.seed, step, 0, 2)[0]).request)

        state, buffers, losses = train_step(state, buffers, pixels[None], source[None])
        real = torch.tensor(pixels).double().permute(0, 3, 1, 2) / 127.5 - 1
        expected = peer.step(real, torch.tensor(source).double(), torch.tensor(target).double())
        assert {k: float(v) for k, v in losses.items()} == pytest.approx(
            {k: v.item() for k, v in expected.items()}, rel=1e-4
        )

        # Adam's first moment is half of this step's gradient plus half of its old self, so it gives the gradient away.
        ours = in_torch_order(state.generator_optimizer["adam"].mu, state.discriminator_optimizer["adam"].mu)
        theirs = [next(adam[t] for adam in adam_states if t in adam)["exp_avg"].numpy().copy() for t in tensors]
        moments, old_moments = [np.array(pair) for pair in zip(ours, theirs, strict=True)], moments
        gradients = [2 * new - old for new, old in zip(moments, old_moments, strict=True)]
        errors.append([np.linalg.norm(actual - wanted) / np.linalg.norm(wanted) for actual, wanted in gradients])
        after = in_torch_order(state.generators, state.discriminator)
        for tensor, old, new in zip(tensors, before, after, strict=True):
            assert np.median(np.abs(new - tensor.detach().numpy())) <= 5e-2 * np.median(np.abs(new - old))

    # Now and then a value lies within rounding of a ReLU's kink, which moves that step's gradients by about 1%.
    assert np.max(errors) < 0.1
    assert np.min(errors, axis=0).max() < 3e-4


@pytest.mark.parametrize(
    ("kinds", "sizes"),
    [((Trainer, TunedTrainer), {"blocks": 1, "layers": (3,)}), ((ScratchTrainer, TunedScratchTrainer), {})],
)
def test_the_benchmarks_tuned_peer_takes_the_plain_ones_step(kinds, sizes):
    losses = []
    for kind in kinds:
        torch.manual_seed(0)
        peer, real = kind(3, 32, width=4, **sizes), torch.rand(2, 3, 32, 32) * 2 - 1
        last = [peer.step(real, torch.eye(3)[:2], torch.eye(3)[1:]) for _ in range(3)][-1]
        losses.append({name: value.item() for name, value in last.items()})
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)


def test_the_step_donates_its_state_and_stays_on_the_device():
    config = tiny_config()
    networks = Networks.from_config(config, DOMAINS)
    train_step = one_step(networks, config)
    black_and_white = np.uint8([0, 255]).reshape(1, 2, 1, 1, 1) * np.ones((16, 16, 3), np.uint8)
    batch = black_and_white, np.eye(3, dtype=np.float32)[None, :2]
    first = train_step(*initial_state(config, networks, devices=1), *batch)
    assert "callback" not in jax.jit(train_step).lower(*first[:2], *batch).as_text()
    second = train_step(*first[:2], *batch)
    assert all(leaf.is_deleted() for leaf in jax.tree.leaves(first[:2]))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(second))
    assert (second[0].step, second[1].count[0]) == (2, 3)


def test_the_rate_is_constant_then_falls_linearly_to_zero():
    rate = schedule(config := tiny_config(num_steps=200), Length.from_config(config))
    assert [rate(step) for step in (0, 99, 100, 150, 200)] == pytest.approx([2e-4, 2e-4, 2e-4, 1e-4, 0], abs=1e-10)
    config = tiny_config(decay_fraction=0.0)
    assert schedule(config, Length.from_config(config))(3) == pytest.approx(2e-4)


def test_the_discriminator_trains_on_what_the_buffer_returns_with_its_own_labels():
    config, networks, (generators, params) = scratch(buffer_size=1, **{"discriminator.shift": 0.0})
    state, _ = initial_state(config, networks, devices=1)
    state = state.replace(generators=generators, discriminator=params)
    pixels, labels = np.stack([picture(i, (16, 16)) for i in range(8)]), np.eye(3, dtype="f")[[0] * 8]
    full = ImageBuffer(Fakes(noise(1, 16, 16, 3), np.eye(3, dtype="f")[[0]]), np.int32(1))

    target_keys, buffer_keys, keys = picture_keys(config.seed, 0, 0, 8)
    target = target_label(DOMAINS, labels, target_keys, config.own_domain_share)
    batch = Batch(Seen(np.float32(pixels / 127.5 - 1)), Label(labels, labels), target, keys)
    fresh = Fakes(jax.jit(networks.translate)(generators, batch.real.images, target.request), target.outcome)
    _, buffered = full.exchange(fresh, buffer_keys)
    loss = jax.jit(
        lambda fakes: discriminator_loss(params, Seen(fakes.images), fakes.labels, networks, config, batch)[1][
            "d_adversarial"
        ]
    )
    wanted, *wrong = map(loss, (buffered, fresh, buffered._replace(labels=fresh.labels)))

    _, _, losses = one_step(networks, config)(state, jax.tree.map(lambda x: x[None], full), pixels[None], labels[None])
    assert float(losses["d_adversarial"]) == pytest.approx(float(wanted), rel=1e-5)
    assert all(abs(other / wanted - 1) > 1e-3 for other in wrong)
