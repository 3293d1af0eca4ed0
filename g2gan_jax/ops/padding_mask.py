"""The part of a larger array that a picture fills. Layers that heed it compute what they would on the picture alone."""

import dataclasses

import jax
import jax.numpy as jnp


@dataclasses.dataclass(frozen=True, eq=False)
class PaddingMask:
    """The first `extent` rows and columns of arrays that are `height` high at full resolution. None is all of them."""

    extent: jax.Array | None
    height: int

    def inside(self, x: jax.Array) -> jax.Array | None:
        """A mask (H, W, 1) for an NHWC map at any resolution."""
        if self.extent is None:
            return None
        rows, columns = self.extent // (self.height // x.shape[1])
        return (jnp.arange(x.shape[1]) < rows)[:, None, None] & (jnp.arange(x.shape[2]) < columns)[:, None]

    def clear(self, x: jax.Array) -> jax.Array:
        """Zeros outside, which the next convolution takes for its padding."""
        return x if (inside := self.inside(x)) is None else jnp.where(inside, x, 0)
