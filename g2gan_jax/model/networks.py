"""The networks of a config, and which weights each of them uses."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from g2gan_jax.config import BUILT_IN_LOSSES
from g2gan_jax.domains import Domains
from g2gan_jax.errors import UserError
from g2gan_jax.features import backbone
from g2gan_jax.model.discriminators.base import MultiScale
from g2gan_jax.model.generators.base import Design, Generator
from g2gan_jax.model.losses import Verdict
from g2gan_jax.model.styles import STYLE_SIZE, condition
from g2gan_jax.model.weights import BACKBONE, FROZEN, STYLES, Params, as_params, fresh, frozen_of, run
from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.registry import DISCRIMINATORS, LOSSES

_OWN_PARTS = {"none": ("encoder", "decoder"), "partial": ("decoder",), "full": ()}  # The reconstructor's, by sharing.


class Seen(NamedTuple):
    """Images with their features in the backbone, if the run has one. It runs once for all that use it."""

    images: jax.Array
    features: backbone.Features = ()


class LossInputs(NamedTuple):
    """What a registered loss is given. Images are NHWC in [-1, 1], and labels are vectors (N, m).

    Attributes:
        fake: G^t(real, target).
        back: G^r(fake, source).
        keys: One random key for each picture, new at every step.
        encode: Gives the feature maps of the translator's encoder, for any images and labels.
    """

    real: jax.Array
    fake: jax.Array
    back: jax.Array
    source: jax.Array
    target: jax.Array
    keys: jax.Array
    encode: Callable[[jax.Array, jax.Array], list[jax.Array]]


class _PlainLoss(nn.Module):
    function: Callable[[LossInputs], jax.Array]

    def __call__(self, inputs: LossInputs) -> jax.Array:
        return self.function(inputs)


@dataclasses.dataclass(frozen=True)
class Networks:
    """G^t, G^r, D and any registered losses, as pure functions.

    The generators' parameters are `{"translator": ..., "reconstructor": ...}`, and those of any loss that has some,
    under `losses`. A shared part is stored once, under the translator, so it gets the sum of its gradients and one
    update.

    Attributes:
        styled: Whether the generators take a style.
        frozen: The weights that do not train, by the name of the network or loss that has them. Also the `backbone`,
            and the bank of `styles`.
    """

    translator: Generator
    reconstructor: Generator
    discriminator: MultiScale
    losses: dict[str, nn.Module]
    domains: Domains
    sharing: str
    image_size: int
    styled: bool
    frozen: Params = dataclasses.field(default_factory=dict)

    @classmethod
    def from_config(cls, config: ConfigDict, domains: Domains) -> "Networks":
        """The config's sizes must be set."""
        compute, size, translator = ComputeOptions.from_config(config), config.image_size, config.translator
        own = {key: translator[key] if (value := config.reconstructor[key]) is None else value for key in translator}
        if own["architecture"] != translator.architecture:
            own["halvings"] = config.reconstructor.halvings
        generators = (Design.for_size(size, **choices).build(compute) for choices in (translator, own))
        chosen, architecture = config.discriminator, DISCRIMINATORS[config.discriminator.architecture]
        if (layers := chosen.layers or architecture.depth(size)) > (most := architecture.max_depth(size)):
            raise UserError(
                f"{size} px can be halved {most} times here, so discriminator.layers cannot be {layers}. "
                "Lower it, or raise image_size."
            )
        depths = (layers, architecture.second_depth(size, layers))[: chosen.count]
        added = {name: LOSSES[name] for name, weight in config.loss.items() if weight and name not in BUILT_IN_LOSSES}
        return cls(
            next(generators),
            next(generators),
            MultiScale(architecture, chosen.width, depths, domains, compute),
            {name: loss() if isinstance(loss, type) else _PlainLoss(loss) for name, loss in added.items()},
            domains,
            config.sharing,
            size,
            bool(config.loss.style),
        )

    @property
    def use_backbone(self) -> bool:
        return any(
            each.uses_backbone for each in (self.translator, self.reconstructor, self.discriminator.architecture)
        )

    def init(self, key: jax.Array) -> tuple[Params, Params, Params]:
        """Fresh weights: the generators', the discriminator's, and the frozen ones."""
        images = jax.ShapeDtypeStruct((1, self.image_size, self.image_size, 3), jnp.float32)
        labels = jax.ShapeDtypeStruct((1, len(self.domains.names) + STYLE_SIZE * self.styled), jnp.float32)
        keys, own = jax.random.split(key, 3), _OWN_PARTS[self.sharing]
        seen = jax.eval_shape(self.see, images)
        weights = {
            "translator": fresh(self.translator, keys[0], self.frozen, images, labels, None, seen.features),
            "reconstructor": fresh(self.reconstructor, keys[1], self.frozen, images, labels, None, seen.features)
            if own
            else {},
            "discriminator": fresh(self.discriminator, keys[2], {}, *self._discriminator_inputs(seen)),
        }
        of_losses = jax.jit(self._init_losses)(jax.random.fold_in(key, 3), weights["translator"]) if self.losses else {}
        weights |= {f"loss_{name}": each for name, each in of_losses.items()}
        frozen = self.frozen | {name: each.pop(FROZEN) for name, each in weights.items() if FROZEN in each}
        reconstructor = {part: each for part, each in weights["reconstructor"].items() if part in own}
        generators = {"translator": weights["translator"], "reconstructor": reconstructor}
        if trained := {name: each for name, each in of_losses.items() if each}:
            generators["losses"] = trained
        return generators, weights["discriminator"], frozen

    def shapes(self) -> tuple[Params, Params]:
        """The weights that train, as shapes only."""
        return jax.eval_shape(self.init, jax.random.key(0))[:2]

    def count_parameters(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self.shapes()))

    def with_frozen(self, frozen: Params) -> "Networks":
        return dataclasses.replace(self, frozen=frozen)

    def whole(self, name: str, params: Params) -> Params:
        """A network's trained weights together with its frozen ones."""
        generator = {"translator": self.translator, "reconstructor": self.reconstructor}.get(name)
        frozen = frozen_of(name, self.frozen, uses_backbone=bool(generator and generator.uses_backbone))
        return params | {FROZEN: params.get(FROZEN, {}) | frozen} if frozen else params

    def see(self, images: jax.Array) -> Seen:
        if BACKBONE not in self.frozen:
            return Seen(images)
        return Seen(images, backbone.features(self.frozen[BACKBONE], images, self.translator.compute))

    def condition(self, labels: jax.Array, styles: jax.Array | None = None) -> jax.Array:
        """What the generators take as their labels."""
        return condition(self.frozen[STYLES], labels, styles) if self.styled else labels

    def translate(
        self, generators: Params, images: jax.Array, labels: jax.Array, features: backbone.Features = ()
    ) -> jax.Array:
        return run(self.translator, self.whole("translator", generators["translator"]), images, labels, None, features)

    def encode(self, generators: Params, images: jax.Array, labels: jax.Array) -> list[jax.Array]:
        params = self.whole("translator", generators["translator"])
        return run(self.translator, params, images, self.condition(labels), encode_only=True)

    def reconstruct(
        self, generators: Params, images: jax.Array, labels: jax.Array, features: backbone.Features = ()
    ) -> jax.Array:
        params = generators["translator"] | generators["reconstructor"]
        owner = "translator" if self.sharing == "full" else "reconstructor"
        return run(self.reconstructor, self.whole(owner, params), images, labels, None, features)

    def discriminate(self, params: Params, images: jax.Array, features: backbone.Features = ()) -> list[Verdict]:
        inputs = self._discriminator_inputs(Seen(images, features))
        return run(self.discriminator, self.whole("discriminator", params), *inputs)

    def registered_losses(self, generators: Params, inputs: LossInputs) -> dict[str, jax.Array]:
        params = generators.get("losses", {})
        terms = {
            name: run(loss, self.whole(f"loss_{name}", params.get(name, {})), inputs)
            for name, loss in self.losses.items()
        }
        if wrong := [name for name, value in terms.items() if value is None or jnp.shape(value)]:
            raise UserError(f"The loss {wrong[0]} must return one number: its mean over the batch.")
        return terms

    def _discriminator_inputs(self, seen: Seen) -> tuple[Any, ...]:
        if not self.discriminator.architecture.uses_backbone:
            return (seen.images,)
        return seen if seen.features else self.see(seen.images)

    def _init_losses(self, key: jax.Array, translator: Params) -> dict[str, Params]:
        encode = functools.partial(self.encode, {"translator": translator})
        images, labels = jnp.zeros((1, self.image_size, self.image_size, 3)), jnp.zeros((1, len(self.domains.names)))
        inputs = LossInputs(images, images, images, labels, labels, key[None], encode)
        return {name: as_params(loss.init(key, inputs)) for name, loss in self.losses.items()}
