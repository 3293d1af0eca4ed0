"""A network's weights as one nested dict: Flax's `params`, with its `frozen` collection as one more entry."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
from flax.core.partial_eval import lazy_init

from g2gan_jax.errors import UserError
from g2gan_jax.ops.compute import ComputeOptions

Params = dict[str, Any]
FROZEN, BACKBONE, STYLES = "frozen", "backbone", "styles"


def run(network: nn.Module, params: Params, *inputs: Any, **options: Any) -> Any:
    return network.apply({"params": params, FROZEN: params.get(FROZEN, {})}, *inputs, **options)


def fresh(network: nn.Module, key: jax.Array, frozen: Params, *inputs: Any) -> Params:
    """Random weights, from the inputs' shapes. It makes only the frozen ones that it is not given."""

    def init(key: jax.Array, *inputs: Any) -> Any:
        return _stock(network).apply({FROZEN: frozen}, *inputs, rngs=key, mutable=nn.DenyList("intermediates"))[1]

    made = as_params(lazy_init(init)(key, *inputs))
    own = {name: each for name, each in made.pop(FROZEN, {}).items() if name not in frozen}
    return made | {FROZEN: own} if own else made


def frozen_of(name: str, frozen: Params, *, uses_backbone: bool) -> Params:
    """One network's, from a run's frozen weights, which have the backbone and the bank of styles once."""
    shared = {BACKBONE: uses_backbone, STYLES: name == "translator"}
    return frozen.get(name, {}) | {key: frozen[key] for key, used in shared.items() if used and key in frozen}


def as_params(variables: Mapping[str, Any]) -> Params:
    if others := sorted(set(variables) - {"params", FROZEN}):
        raise UserError(
            f"A network may have params and frozen variables, but no {others[0]}. Use a norm without state."
        )
    return dict(variables.get("params", {})) | {name: variables[name] for name in variables if name == FROZEN}


def _stock(network: nn.Module) -> nn.Module:
    """The stock convolutions have the same weights, and are quicker to trace."""
    return network.clone(compute=ComputeOptions(tuned=False))
