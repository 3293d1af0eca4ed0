"""Folders named `train<suffix>` and `test<suffix>`: CycleGAN's sets, ComboGAN's Alps, and the painting archives."""

import re

from g2gan_jax.data.layouts.folders import BySplit, from_domain_folders
from g2gan_jax.data.layouts.listing import LayoutOptions, Listing, renamed, unwrap
from g2gan_jax.data.layouts.splits import SPLIT_PATTERN, split_named
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder


def cyclegan(root: Folder, options: LayoutOptions) -> Listing | None:
    """`trainA`, `trainB`, `testA`, `testB`."""
    splits = _by_suffix(root)
    return _named(splits, options) if splits and _is_pair(splits) else None


def combogan(root: Folder, options: LayoutOptions) -> Listing | None:
    """Folders such as `train0` and `test0`, or `day_train` and `day_test`."""
    splits = _by_suffix(root)
    return _named(splits, options) if splits and not _is_pair(splits) else None


def collection(root: Folder, _: LayoutOptions) -> Listing | None:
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
    sources["photo"] = max(archives.values(), key=lambda splits: len([*splits["train"]["B"].all_images()])), "B"
    sources = dict(sorted(sources.items()))
    return from_domain_folders(
        {
            split: {name: splits[split][side] for name, (splits, side) in sources.items() if side in splits[split]}
            for split in ("train", "test", "val")
        }
    )


def _by_suffix(root: Folder) -> BySplit | None:
    """Each split's folders by suffix, unless there are pictures in folders of other names."""
    splits: BySplit = {"train": {}, "test": {}, "val": {}}
    named_first = False  # As in day_train. With one such name, as in seg_train, the domains lie below.
    for folder in unwrap(root).folders:
        match = re.fullmatch(SPLIT_PATTERN + r"[ _-]*(?P<suffix>.+)", folder.name, re.IGNORECASE)
        if not match:
            match = re.fullmatch(r"(?P<suffix>.+)[ _-]" + SPLIT_PATTERN, folder.name, re.IGNORECASE)
            named_first = named_first or bool(match)
        if match and not split_named(folder.name):
            split, suffix = next(split for split in splits if match[split]), match["suffix"]
            splits[split][suffix.upper() if len(suffix) == 1 else suffix] = folder
        elif folder.has_images() and not split_named(folder.name):
            return None
    return splits if len(splits["train"]) > (1 if named_first else 0) else None


def _is_pair(splits: BySplit) -> bool:
    return sorted(splits["train"]) == ["A", "B"]


def _named(splits: BySplit, options: LayoutOptions) -> Listing:
    """The domains are the suffixes, or the options' `domain_names` in their order."""
    train = splits["train"]
    if len(train) < 2:
        raise UserError(f"{next(iter(train.values())).path} is the only domain, and translation needs at least two.")
    return renamed(from_domain_folders(splits), options)
