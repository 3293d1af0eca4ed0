"""What the feature networks share: a checkpoint's tensors, under their PyTorch names, rearranged once for speed."""

import abc
from collections.abc import Callable, Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

Tensors = Mapping[str, Any]
Take = Callable[[str, Callable[[Tensors], Any]], Any]  # Gives a parameter, from its name and a way to make it.


class Pretrained(nn.Module, abc.ABC):
    """`init(key, pixels, tensors)` makes the parameters from the tensors. `apply` then needs only the pixels."""

    @nn.compact
    def __call__(self, pixels: jax.Array, tensors: Tensors | None = None) -> jax.Array:
        """uint8 squares (N, S, S, 3) of any size -> pooled features (N, D)."""
        with jax.default_matmul_precision("float32"):  # An accelerator would round the products' inputs.
            return self.features(
                pixels.astype(jnp.float32), lambda name, make: self.variable("params", name, make, tensors).value
            )

    @abc.abstractmethod
    def features(self, pixels: jax.Array, take: Take) -> jax.Array: ...
