"""Folders named `train<suffix>` and `test<suffix>`: CycleGAN's sets, ComboGAN's Alps, and the painting archives."""

import re

from ml_collections import ConfigDict

from g2gan_jax.data.layouts.folders import from_domain_folders
from g2gan_jax.data.layouts.listing import Listing, renamed, unwrap
from g2gan_jax.data.layouts.splits import SPLIT_PATTERN, split_named
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder

_Splits = tuple[dict[str, Folder], dict[str, Folder]]


def cyclegan(root: Folder, config: ConfigDict) -> Listing | None:
    """`trainA`, `trainB`, `testA`, `testB`."""
    splits = _by_suffix(root)
    return _named(splits, config) if splits and _is_pair(splits) else None


def combogan(root: Folder, config: ConfigDict) -> Listing | None:
    """The same with any other suffixes."""
    splits = _by_suffix(root)
    return _named(splits, config) if splits and not _is_pair(splits) else None


def collection(root: Folder, _: ConfigDict) -> Listing | None:
    """`<painter>2photo` archives side by side. Each repeats the photos, which are taken from the fullest one."""
    archives = {
        fold(match[1]): splits
        for folder in unwrap(root).folders
        if (match := re.fullmatch(r"(.+)2photo", folder.name, re.IGNORECASE))
        and (splits := _by_suffix(folder))
        and _is_pair(splits)
    }
    if len(archives) < 2:
        return None
    sources = {painter: (splits, "A") for painter, splits in archives.items()}
    sources["photo"] = max(archives.values(), key=lambda splits: len([*splits[0]["B"].all_images()])), "B"
    sources = dict(sorted(sources.items()))
    return from_domain_folders(
        {name: train[side] for name, ((train, _), side) in sources.items()},
        {name: test[side] for name, ((_, test), side) in sources.items() if side in test},
    )


def _by_suffix(root: Folder) -> _Splits | None:
    """The training and the test folders by suffix, unless there are pictures in folders of other names."""
    splits: dict[str, dict[str, Folder]] = {"train": {}, "test": {}, "val": {}}
    for folder in unwrap(root).folders:
        match = re.fullmatch(SPLIT_PATTERN + r"[ _-]*(?P<suffix>.+)", folder.name, re.IGNORECASE)
        if match and not split_named(folder.name):
            split, suffix = next(split for split in splits if match[split]), match["suffix"]
            splits[split][suffix.upper() if len(suffix) == 1 else suffix] = folder
        elif folder.has_images() and not split_named(folder.name):
            return None
    test = splits["test"] if any(folder.has_images() for folder in splits["test"].values()) else splits["val"]
    return (splits["train"], test) if splits["train"] else None


def _is_pair(splits: _Splits) -> bool:
    return sorted(splits[0]) == ["A", "B"]


def _named(splits: _Splits, config: ConfigDict) -> Listing:
    """The domains are the suffixes, or the config's `domain_names` in their order."""
    train, test = splits
    if len(train) < 2:
        raise UserError(f"{next(iter(train.values())).path} is the only domain, and translation needs at least two.")
    return renamed(from_domain_folders(train, test), config)
