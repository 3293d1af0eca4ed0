"""Muon (Jordan et al., 2024): a kernel moves equally far in every direction that its gradient has.

Adam follows the few strongest directions, so a short run with Muon learns much more. It is written around Optax's Adam,
whose first moment is its momentum, so that a checkpoint has the same form with either.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

_FEWEST = 16  # A layer with fewer inputs or outputs, like any vector or FiLM's tables, is left to Adam.
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 4


class Muon(NamedTuple):
    """`gain` is the typical size of a kernel's step, where Adam's is 1. `decay` stops kernels from growing."""

    gain: float
    decay: float

    def around(self, adam: optax.GradientTransformation) -> optax.GradientTransformation:
        def direction(path: Any, by_adam: jax.Array, momentum: jax.Array, weights: jax.Array) -> jax.Array:
            is_embedding = "_label_" in jax.tree_util.keystr(path)
            if is_embedding or momentum.ndim < 2 or min(momentum.shape[-1], math.prod(momentum.shape[:-1])) < _FEWEST:
                return by_adam
            matrix = momentum.reshape(-1, momentum.shape[-1])
            step = self.gain * math.sqrt(max(matrix.shape)) * orthogonalised(matrix)
            return step.reshape(momentum.shape) + self.decay * weights

        def update(grads: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
            by_adam, state = adam.update(grads, state, params)
            return jax.tree.map_with_path(direction, by_adam, state.mu, params), state

        return optax.GradientTransformation(adam.init, update)


def orthogonalised(matrix: jax.Array) -> jax.Array:
    """The matrix with all but its faintest singular values brought near 1, by Newton and Schulz's iteration."""
    if len(matrix) < matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x, (a, b, c) = matrix / (jnp.linalg.norm(matrix) + 1e-12), _QUINTIC
    # Each iteration multiplies x by a polynomial of its small Gram matrix, so only those need be followed.
    gram, product, identity = x.T @ x, None, jnp.eye(x.shape[1])
    for _ in range(_ITERATIONS):
        factor = a * identity + b * gram + c * gram @ gram
        gram, product = factor @ gram @ factor, factor if product is None else product @ factor
    return x @ product
