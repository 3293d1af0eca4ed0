import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2gan_jax.training.image_buffer import Fakes, ImageBuffer, deal

exchange = jax.jit(ImageBuffer.exchange)


def labelled(images):
    """Each label is its image's value, negated."""
    return Fakes(images, -images[..., 0, 0])


def pass_through(capacity, count, seed=0):
    """Sends the one-pixel images 1, 2, ... through an empty buffer."""
    buffer = ImageBuffer(labelled(np.zeros((capacity, 1, 1, 1), np.float32)), np.int32(0))
    fakes = np.arange(1, count + 1, dtype=np.float32).reshape(-1, 1, 1, 1)
    buffer, returned = exchange(buffer, labelled(fakes), jax.random.split(jax.random.key(seed), count))
    for each in (returned, buffer.stored):
        np.testing.assert_array_equal(each.labels, labelled(each.images).labels)
    return buffer, np.ravel(returned.images)


def test_until_it_is_full_an_image_is_stored_and_returned():
    buffer, returned = pass_through(50, 50)
    assert returned.tolist() == buffer.stored.images.ravel().tolist() == list(range(1, 51))
    assert buffer.count == 50


def test_once_full_half_are_swapped_for_a_random_stored_one():
    buffer, returned = pass_through(50, 10_050)
    ages = (np.arange(1, 10_051) - returned)[50:]
    assert (ages > 0).mean() == pytest.approx(0.5, abs=0.02)
    # A slot is hit once in 100 images, so ages are geometric. First in, first out would have no such spread.
    assert (ages[ages > 0].mean(), ages[ages > 0].std()) == pytest.approx((100, 100), rel=0.1)
    assert buffer.count == 50


@given(st.integers(0, 2**31 - 1))
def test_no_image_is_lost_or_made_up(seed):
    buffer, returned = pass_through(5, 40, seed)
    assert sorted([*returned[5:], *np.ravel(buffer.stored.images)]) == list(range(1, 41))


def test_a_capacity_of_zero_returns_the_batch():
    assert pass_through(0, 3)[1].tolist() == [1, 2, 3]


@given(st.lists(st.integers(0, 4), min_size=1, max_size=4), st.integers(1, 5))
def test_dealing_to_other_devices_keeps_all_that_fits(counts, devices):
    images = np.arange(1, 4 * len(counts) + 1, dtype=np.float32).reshape(-1, 4, 1, 1, 1)
    dealt = deal(ImageBuffer(labelled(images), np.int32(counts)), devices)

    def held(images, counts):
        return [value for row, count in zip(np.array(images), counts, strict=True) for value in row[:count].ravel()]

    kept = held(dealt.stored.images, dealt.count)
    assert dealt.stored.images.shape == (devices, 4, 1, 1, 1)
    np.testing.assert_array_equal(dealt.stored.labels, labelled(dealt.stored.images).labels)
    assert len(set(kept)) == len(kept) == min(sum(counts), 4 * devices)
    assert set(kept) <= set(held(images, counts))
