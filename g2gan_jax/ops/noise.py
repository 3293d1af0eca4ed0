"""A fixed field of noise, from which a generator draws texture where its input is flat."""

import jax
import jax.numpy as jnp
import numpy as np

_SIDE = 97  # It repeats after so many places. Being prime, that falls in with no stride of a network's.


def noise_field(seed: int, height: int, width: int) -> jax.Array:
    """(height, width, 1) standard normal values. A larger field begins with a smaller one.

    A saved model has only the seeds, so this takes the one generator whose values NumPy promises never to change.
    """
    tile = np.random.RandomState(seed).randn(_SIDE, _SIDE).astype(np.float32)
    rows, columns = (jax.nn.one_hot(jnp.arange(length) % _SIDE, _SIDE) for length in (height, width))
    return (rows @ tile @ columns.T)[..., None]
