"""A network's weights as one nested dict: Flax's `params`, with its `frozen` collection as one more entry."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax

from g2gan_jax.errors import UserError
from g2gan_jax.ops.compute import ComputeOptions

Params = dict[str, Any]
FROZEN = "frozen"


def run(network: nn.Module, params: Params, *inputs: Any, **options: Any) -> Any:
    return network.apply({"params": params, FROZEN: params.get(FROZEN, {})}, *inputs, **options)


def fresh(network: nn.Module, key: jax.Array, *inputs: jax.ShapeDtypeStruct) -> Params:
    """Random weights."""
    return as_params(_stock(network).lazy_init(key, *inputs))


def trained_shapes(network: nn.Module, frozen: Params, *inputs: jax.ShapeDtypeStruct) -> Params:
    """The shapes of the weights that train. It is given the frozen ones, so it does not fetch them."""

    def init(frozen: Params, *inputs: jax.Array) -> Params:
        _, made = _stock(network).apply({FROZEN: frozen}, *inputs, rngs=jax.random.key(0), mutable="params")
        return made["params"]

    return jax.eval_shape(init, frozen, *inputs)


def as_params(variables: Mapping[str, Any]) -> Params:
    if others := sorted(set(variables) - {"params", FROZEN}):
        raise UserError(
            f"A network may have params and frozen variables, but no {others[0]}. Use a norm without state."
        )
    return dict(variables.get("params", {})) | {name: variables[name] for name in variables if name == FROZEN}


def _stock(network: nn.Module) -> nn.Module:
    """The stock convolutions have the same weights, and are quicker to trace."""
    return network.clone(compute=ComputeOptions(tuned=False))
