import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2gan_jax.training.augmentation import add_noise, shift
from tests.helpers.networks import noise


@given(st.integers(0, 2**31 - 1))
def test_a_shift_is_a_crop_of_the_mirrored_picture(seed):
    images = noise(3, 8, 8, 3, seed=seed)
    moved = jax.jit(shift, static_argnums=2)(images, jax.random.split(jax.random.key(seed), 3), 0.25)
    for image, result in zip(np.pad(images, [(0, 0), (2, 2), (2, 2), (0, 0)], "reflect"), moved, strict=True):
        assert sum(np.array_equal(image[y : y + 8, x : x + 8], result) for y in range(5) for x in range(5)) == 1


def test_shifts_reach_every_place():
    images = np.broadcast_to(noise(8, 8, 3), (400, 8, 8, 3))
    assert len(np.unique(shift(images, jax.random.split(jax.random.key(0), 400), 0.25), axis=0)) == 25


def test_noise_has_its_deviation_and_follows_its_key():
    keys = jax.random.split(jax.random.key(0), 2)[np.array([0, 1, 0])]
    added = np.array(add_noise(np.ones((3, 64, 64, 3), "f"), keys, 0.1)) - 1
    assert (added.mean(), added.std()) == pytest.approx((0, 0.1), abs=2e-3)
    assert (np.array_equal(added[0], added[2]), np.array_equal(added[0], added[1])) == (True, False)
