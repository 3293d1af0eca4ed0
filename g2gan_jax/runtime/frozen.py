"""The frozen weights that a run makes from its pictures: the calibrated backbone, and the bank of styles."""

from collections.abc import Callable

import numpy as np
from ml_collections import ConfigDict

from g2gan_jax.data.inventory import Inventory, evenly
from g2gan_jax.features import backbone
from g2gan_jax.model.networks import Networks
from g2gan_jax.model.styles import new_bank
from g2gan_jax.model.weights import BACKBONE, STYLES, Params

_CALIBRATING, _BANKED, _FEWEST_BANKED = 96, 500, 16  # Pictures. The last is for each target.
_ON_FEATURES = ("perceptual", "self_similarity", "moments")  # The losses that need the backbone.


def shared_frozen(
    config: ConfigDict, networks: Networks, inventory: Inventory, picture: Callable[[int], np.ndarray], kept: Params
) -> Params:
    """Those that the config needs. It makes the ones that are not `kept` from before."""

    def new_backbone() -> Params:
        weights = backbone.published_weights(config.backbone_weights, config.cache_dir)
        return backbone.calibrated(weights, np.stack([*map(picture, evenly(inventory.trained.tolist(), _CALIBRATING))]))

    def new_styles() -> Params:
        chosen = inventory.sample(inventory.trained, max(_FEWEST_BANKED, _BANKED // len(inventory.targets)))
        return new_bank(map(picture, chosen), inventory.labels[chosen])

    frozen = {}
    if networks.use_backbone or any(config.loss[name] for name in _ON_FEATURES):
        frozen[BACKBONE] = kept.get(BACKBONE) or new_backbone()
    if networks.styled:
        frozen[STYLES] = kept.get(STYLES) or new_styles()
    return frozen
