import jax
import numpy as np
import pytest
import scipy.fft

from g2gan_jax.model import equalized
from tests.helpers.networks import noise, scratch


def test_each_whitening_column_is_one_cosine_of_one_colour():
    patches = equalized._whitening().T.reshape(16, 3, 4, 4, 3)
    spectra = scipy.fft.dctn(patches, axes=(2, 3), norm="ortho").reshape(16, 3, 16, 3)
    assert ((np.abs(spectra).max(-1) > 1e-5) == np.eye(16, dtype=bool)[:, None]).all()
    assert np.linalg.matrix_rank(equalized._whitening()) == 48
    np.testing.assert_allclose(patches[0, 0], 0.5 / np.sqrt(48))  # Plain brightness has the least gain.


@pytest.mark.parametrize(("size", "maps"), [(16, [6]), (64, [6]), (100, [10]), (256, [30, 14, 6])])
def test_the_local_discriminator_keeps_small_patches_in_view_at_any_size(size, maps):
    _, networks, (_, params) = scratch(image_size=size)
    verdicts = jax.eval_shape(networks.discriminate, params, noise(1, size, size, 3))
    assert [verdict.realness.shape for verdict in verdicts] == [(1, n, n, 3) for n in maps]


def test_the_local_discriminator_cannot_tell_where_a_patch_lies():
    _, networks, (_, params) = scratch(image_size=64)
    wide = noise(1, 64, 72, 3)
    left, right = jax.jit(networks.discriminate)(params, np.concatenate([wide[:, :, :64], wide[:, :, 8:]]))[0].realness
    np.testing.assert_allclose(left[:, 1:], right[:, :-1], atol=1e-5)
    assert np.abs(left - right).mean() > 1e-3
