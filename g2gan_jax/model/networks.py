"""The three networks of a config, and which parameters each of them uses."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from g2gan_jax.config import most_discriminator_layers
from g2gan_jax.domains import Domains
from g2gan_jax.model.discriminators.base import Discriminator, Verdict
from g2gan_jax.model.generators.base import Design, Generator
from g2gan_jax.ops.compute import ComputeOptions

Params = dict[str, Any]

_OWN_PARTS = {"none": ("encoder", "decoder"), "partial": ("decoder",), "full": ()}  # The reconstructor's, by sharing.


@dataclasses.dataclass(frozen=True)
class Networks:
    """G^t, G^r and D as pure functions.

    The generators' parameters are `{"translator": ..., "reconstructor": ...}`. A shared part is stored once, under
    the translator, so it gets the sum of its gradients and one update.
    """

    translator: Generator
    reconstructor: Generator
    discriminator: Discriminator
    domains: Domains
    sharing: str
    image_size: int

    @classmethod
    def from_config(cls, config: ConfigDict, domains: Domains) -> "Networks":
        compute, chosen = ComputeOptions.from_config(config), config.discriminator
        return cls(
            Generator(Design.for_size(config.image_size, **config.translator), compute),
            Generator(Design.for_size(config.image_size, **config.reconstructor), compute),
            Discriminator(
                chosen.architecture, chosen.width, _layers(config), len(domains.names), domains.attributes, compute
            ),
            domains,
            config.sharing,
            config.image_size,
        )

    def init(self, key: jax.Array) -> tuple[Params, Params]:
        """Fresh parameters: the generators' and the discriminator's."""
        images = jax.ShapeDtypeStruct((1, self.image_size, self.image_size, 3), jnp.float32)
        labels = jax.ShapeDtypeStruct((1, self.discriminator.num_labels), jnp.float32)
        keys = jax.random.split(key, 3)
        reconstructor = fresh(self.reconstructor, keys[1], images, labels) if _OWN_PARTS[self.sharing] else {}
        generators = {
            "translator": fresh(self.translator, keys[0], images, labels),
            "reconstructor": {part: reconstructor[part] for part in _OWN_PARTS[self.sharing]},
        }
        return generators, fresh(self.discriminator, keys[2], images)

    def shapes(self) -> tuple[Params, Params]:
        """What `init` returns, as shapes only."""
        return jax.eval_shape(self.init, jax.random.key(0))

    def count_parameters(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self.shapes()))

    def translate(self, generators: Params, images: jax.Array, labels: jax.Array) -> jax.Array:
        return run(self.translator, generators["translator"], images, labels)

    def reconstruct(self, generators: Params, images: jax.Array, labels: jax.Array) -> jax.Array:
        params = generators["translator"] | generators["reconstructor"]
        return run(self.reconstructor, params, images, labels)

    def discriminate(self, params: Params, images: jax.Array) -> list[Verdict]:
        return run(self.discriminator, params, images)


def run(network: nn.Module, params: Params, *inputs: jax.Array | None) -> Any:
    return network.apply({"params": params}, *inputs)


def fresh(network: nn.Module, key: jax.Array, *inputs: jax.ShapeDtypeStruct) -> Params:
    """Random parameters. The stock convolutions have the same ones, and are quicker to trace."""
    return dict(network.clone(compute=ComputeOptions(tuned=False)).lazy_init(key, *inputs)["params"])


def _layers(config: ConfigDict) -> tuple[int, ...]:
    """Each discriminator's depth. Where we choose it, the last map is at least 2x2, or about 8x8 if local."""
    chosen, usual = config.discriminator, most_discriminator_layers(config) - 1
    local = chosen.architecture == "local"
    first = chosen.layers or (usual if local else min(6, usual))
    return (first, min(first, usual if local else usual - 1))[: chosen.count]
