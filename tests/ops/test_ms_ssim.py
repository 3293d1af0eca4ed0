import jax
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import torch_g2gan
from g2gan_jax import ms_ssim, read_image
from g2gan_jax.ops.pooling import downsample
from tests.helpers.pictures import picture

value_and_gradients = jax.jit(jax.value_and_grad(lambda a, b: ms_ssim(a, b).sum(), (0, 1)))


def assert_equals_pytorch_msssim(a, b):
    tensors = [torch.tensor(x.transpose(0, 3, 1, 2), requires_grad=True) for x in (a, b)]
    expected = torch_g2gan.ms_ssim(*tensors)
    expected.sum().backward()
    np.testing.assert_allclose(ms_ssim(a, b), expected.detach(), rtol=0, atol=1e-4)
    for actual, tensor in zip(value_and_gradients(a, b)[1], tensors, strict=True):
        gradient = tensor.grad.permute(0, 2, 3, 1).numpy()
        np.testing.assert_allclose(actual, gradient, rtol=0, atol=5e-3 * np.abs(gradient).max())


@pytest.mark.parametrize("size", [(256, 176), (128, 128), (64, 64), (16, 16)], ids=str)
def test_equals_pytorch_msssim(size):
    a = np.stack([picture(seed, size) for seed in range(3)]).astype(np.float32) / 255
    noise = (
        np.random.default_rng(0).standard_normal(a.shape, np.float32)
        * np.float32([0.02, 0.1, 0.3])[:, None, None, None]
    )
    assert_equals_pytorch_msssim(a, (a + noise).clip(0, 1))


def test_equals_pytorch_msssim_on_real_faces(shared_data):
    files = ([*sorted((shared_data / "faces/test" / name).iterdir())][:2] for name in ("neutral", "smiling"))
    assert_equals_pytorch_msssim(*(np.stack([*map(read_image, paths)]).astype(np.float32) / 255 for paths in files))


@pytest.mark.parametrize("side", [37, 64, 128, 176])
def test_hostile_pairs_have_finite_values_and_gradients(side):
    x = np.random.default_rng(0).random((1, side, side, 3), np.float32)
    board = np.broadcast_to((np.indices((side, side)).sum(0) % 2)[None, ..., None], x.shape).astype(np.float32)
    black, white = np.zeros_like(x), np.ones_like(x)
    for a, b in [(x, 1 - x), (board, 1 - board), (black, white), (black, black), (white, white), (white, x), (x, x)]:
        value, gradients = value_and_gradients(a, b)
        assert 0 <= value <= 1
        assert np.isfinite(gradients).all()
        assert (value > 0.9999) == (a is b)


@given(st.integers(0, 2**32 - 1))
def test_is_symmetric_and_scores_each_image_alone(seed):
    a, b = np.random.default_rng(seed).random((2, 2, 24, 24, 3), np.float32)
    b = (a + b) / 2
    np.testing.assert_allclose(ms_ssim(a, b), ms_ssim(b, a), atol=1e-6)
    np.testing.assert_allclose(ms_ssim(a, b)[1:], ms_ssim(a[1:], b[1:]), atol=1e-6)


def test_an_odd_side_repeats_its_edge():
    assert downsample(np.arange(3, dtype=np.float32).reshape(1, 1, 3, 1)).ravel().tolist() == [0.5, 2]


@pytest.mark.parametrize(
    ("images", "message"), [(np.zeros((1, 8, 8, 3)), "11 px"), (np.zeros((1, 16, 16, 3), np.uint8), "255")]
)
def test_refuses_what_it_cannot_score(images, message):
    with pytest.raises(ValueError, match=message):
        ms_ssim(images, images)
