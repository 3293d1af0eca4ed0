"""Moving what the discriminator sees, so that it learns neither where things lie nor the generator's grid."""

import jax
import jax.numpy as jnp


def shift(images: jax.Array, keys: jax.Array, share: float) -> jax.Array:
    """Moves each square NHWC image by whole pixels, up to `share` of its side each way, mirroring it at the edges.

    It picks rows and columns by matrix products, whose gradient is far quicker than a gather's.
    """
    side = images.shape[1]
    if not (most := round(share * side)):
        return images
    for steps in jax.vmap(lambda key: jax.random.randint(key, (2,), -most, most + 1), out_axes=1)(keys):
        mirrored = side - 1 - jnp.abs(side - 1 - jnp.abs(jnp.arange(side) + steps[:, None]))
        rows = jax.nn.one_hot(mirrored, side, dtype=images.dtype) @ images.reshape(len(images), side, -1)
        images = rows.reshape(images.shape).swapaxes(1, 2)
    return images
