"""Starting a new run from the weights of a model, which may have other domains, sizes or losses."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import traverse_util
from ml_collections import ConfigDict

from g2gan_jax.config import flatten, load_config
from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.inference.saved import Saved
from g2gan_jax.io.run_folder import read_frozen, read_record
from g2gan_jax.model.networks import Networks
from g2gan_jax.model.styles import STYLE_SIZE
from g2gan_jax.model.weights import BACKBONE, FROZEN, STYLES, Params
from g2gan_jax.runtime import checkpoints
from g2gan_jax.training.optimizers import learning_rates
from g2gan_jax.training.state import State

_RECIPES = {"guided": "fast", "unet": "scratch"}  # For an export, which does not say how it was trained.
_OF_THE_DATA = ("data", "data_help", "layout", "domain_names", "class_column", "attributes", "exclusive", "paired")
_OF_THE_RUN = ("batch_size", "num_steps", "minutes")


class _Labels(NamedTuple):
    """What the entries of a network's labels stand for: any style's, and then each domain."""

    styles: int
    domains: Sequence[str]


def config_for(saved: Saved) -> ConfigDict:
    """The default for a run that starts from that model: its own recipe, without its data and its length."""
    design = saved.model.generator.design
    if saved.workdir and (record := read_record(saved.workdir)):
        config, unset = record.config, flatten(load_config("paper").to_dict())
        config.update({key: unset[key] for key in (*_OF_THE_DATA, *_OF_THE_RUN)})
        for network in ("reconstructor", "discriminator"):  # A rate that followed the translator's does so still.
            rate, config[network].learning_rate = config[network].learning_rate, None
            if rate != learning_rates(config)[f"{network}.learning_rate"]:
                config[network].learning_rate = rate
        return config
    config = load_config(_RECIPES.get(design.architecture, "paper"))
    config.translator.update(architecture=design.architecture, width=design.width, blocks=design.blocks)
    config.image_size = saved.model.scale
    return config


def fit_config(config: ConfigDict, saved: Saved) -> None:
    """Gives the config the model's sizes where it leaves them unset, and refuses another translator."""
    own, (design, record) = (
        config.translator,
        (saved.model.generator.design, saved.workdir and read_record(saved.workdir)),
    )
    own.width, own.halvings = own.width or design.width, own.halvings or design.halvings
    config.image_size = config.image_size or (record.config.image_size if record else saved.model.scale)
    config.discriminator.width = config.discriminator.width or (
        record.config.discriminator.width if record else max(1, 2 * design.width // 3)
    )
    if different := [key for key, value in dataclasses.asdict(design).items() if own[key] != value]:
        theirs, ours = (
            ", ".join(f"{key} {each[key]}" for key in different) for each in (dataclasses.asdict(design), own)
        )
        raise UserError(
            f"The translator of {config.init} has {theirs}, and this config's has {ours}, so its weights do not fit. "
            "Leave out --config and those keys, or --init."
        )


def backbone_of(saved: Saved) -> Params | None:
    """As it was calibrated for the model, whose weights expect that."""
    return _frozen(saved).get(BACKBONE)


def describe_start(saved: Saved, domains: Domains, name: str) -> str:
    known, wanted = {*map(fold, saved.model.domains)}, {*map(fold, domains.names)}
    changes = {
        "New": [each for each in domains.names if fold(each) not in known],
        "Dropped": [each for each in saved.model.domains if fold(each) not in wanted],
    }
    return f"Starting from {name}." + "".join(f" {how}: {', '.join(each)}." for how, each in changes.items() if each)


def refuse_other_labels(saved: Saved, domains: Domains, name: str) -> None:
    if saved.model.labels.attributes != domains.attributes:
        kinds = ["domains", "attributes"][:: -1 if domains.attributes else 1]
        raise UserError(f"The data has {kinds[0]}, and {name} was trained on {kinds[1]}. Leave out --init.")


def warmed(state: State, networks: Networks, saved: Saved) -> State:
    """A fresh state, with each of the model's weights that fits. A run also gives its other networks."""
    model = saved.model
    translator = {name: part for name, part in model.params.items() if name != FROZEN}
    tree = checkpoints.restore(saved.workdir, saved.step) if saved.workdir else {}
    generators = tree.get("generators", {}) | {"translator": translator}
    generators["reconstructor"] = translator | generators.get("reconstructor", {})

    one_more = Domains((*networks.domains.names, ""), networks.domains.attributes)
    grown = dataclasses.replace(
        networks, domains=one_more, discriminator=networks.discriminator.clone(domains=one_more)
    ).shapes()
    old, new = (
        _Labels(STYLE_SIZE * model.has_styles, model.domains),
        _Labels(STYLE_SIZE * networks.styled, one_more.names[:-1]),
    )
    generators = _transferred(state.generators, generators, grown[0], old, new)
    discriminator = _transferred(
        state.discriminator, tree.get("discriminator", {}), grown[1], old._replace(styles=0), new._replace(styles=0)
    )
    frozen = {name: part for name, part in _frozen(saved).items() if name != STYLES}
    return dataclasses.replace(
        state,
        generators=generators,
        discriminator=discriminator,
        ema=jax.tree.map(np.array, generators["translator"]) if state.ema else {},
        frozen=_transferred(state.frozen, frozen, state.frozen, old, new),
    )


def _frozen(saved: Saved) -> Params:
    if saved.workdir:
        return read_frozen(saved.workdir)
    own = dict(saved.model.params.get(FROZEN, {}))
    return {name: own.pop(name) for name in (BACKBONE, STYLES) if name in own} | {"translator": own}


def _transferred(fresh: Params, source: Params, grown: Params, old: _Labels, new: _Labels) -> Params:
    """`grown` has the shapes for one more domain, which show where a weight goes by the labels."""
    known, larger = (traverse_util.flatten_dict(tree) for tree in (source, grown))

    def take(path: tuple[str, ...], weight: Any) -> Any:
        if path not in known or np.ndim(known[path]) != weight.ndim:
            return weight
        taken = np.asarray(known[path])
        for axis, (length, longer) in enumerate(zip(weight.shape, larger[path].shape, strict=True)):
            if longer > length:
                taken = _relabelled(taken.swapaxes(axis, 0), longer - length, old, new).swapaxes(axis, 0)
        return np.array(taken, order="C") if taken.shape == weight.shape else weight

    return jax.tree.map_with_path(lambda path, weight: take(tuple(each.key for each in path), weight), fresh)


def _relabelled(rows: np.ndarray, blocks: int, old: _Labels, new: _Labels) -> np.ndarray:
    """The last rows are so many `blocks` that go by the labels. A new domain starts as the mean of the old ones."""
    start = len(rows) - blocks * (old.styles + len(old.domains))
    if start < 0:
        return rows
    places, parts = {fold(name): i for i, name in enumerate(old.domains)}, [rows[:start]]
    for block in np.split(rows[start:], blocks):
        styles, domains = block[: old.styles], block[old.styles :]
        parts.append(styles if old.styles == new.styles else np.zeros((new.styles, *rows.shape[1:]), rows.dtype))
        parts.append(np.stack([domains[places[n]] if n in places else domains.mean(0) for n in map(fold, new.domains)]))
    return np.concatenate(parts)
