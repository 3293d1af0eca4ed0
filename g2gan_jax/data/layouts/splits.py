"""Telling train from test: as the data says where it does, and otherwise by a stable rule."""

import dataclasses
import functools
import hashlib
import os
import re
from collections.abc import Iterator

from g2gan_jax.data.layouts.listing import Example, Listing
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder

SPLIT_PATTERN = r"(?:(?P<train>train(?:ing)?)|(?P<test>test(?:ing)?)|(?P<val>val(?:id(?:ation)?)?))"
_SYNONYMS = {"dev": "val", "eval": "val", "holdout": "test"}
_WORD = re.compile(rf"(?<![a-z])(?i:{SPLIT_PATTERN}|{'|'.join(_SYNONYMS)})(?![a-z])")
_ORDER = ("train", "val", "test")


def settle_splits(listing: Listing) -> Listing:
    """Leaves only `train` and `test`: `val` serves for a domain that has no `test`, and is otherwise left out.

    With neither, the lowest of the listing's buckets is held out, except where that would leave a domain nothing.
    """
    examples = listing.examples
    if all(example.split == "train" for example in examples):
        buckets = [*map(listing.bucket, examples)]
        lowest, pairs = min(buckets, default=0), [*zip(examples, buckets, strict=True)]
        trained = {name for labels in {e.labels for e, bucket in pairs if bucket != lowest} for name in labels}
        held = [e._replace(split="test") if b == lowest and trained.issuperset(e.labels) else e for e, b in pairs]
        return dataclasses.replace(listing, examples=held) if trained else listing

    def domain(example: Example) -> tuple[str, ...]:
        return () if listing.domains.attributes else example.labels

    tested = {domain(example) for example in examples if example.split == "test"}
    kept = (example for example in examples if example.split != "val" or domain(example) not in tested)
    return dataclasses.replace(listing, examples=[e._replace(split="test") if e.split == "val" else e for e in kept])


@functools.lru_cache(maxsize=1024)
def split_named(name: str) -> str | None:
    """`train`, `test` or `val` for a folder's name, or a table's cell, that means one of them."""
    match = re.fullmatch(SPLIT_PATTERN + r"(?:[ _-]?(?:set|data|images))?", name, re.IGNORECASE)
    return match.lastgroup if match else _SYNONYMS.get(name.lower())


def split_within(name: str) -> str | None:
    """That which a longer name has as a word, such as `testLabels` or `val2017`. None if it has several."""
    found = {split_named(match[0]) for match in _WORD.finditer(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))}
    return found.pop() if len(found) == 1 else None


def split_of_file(path: str, root: Folder) -> str:
    """That which a table's name or folders give, as in `train_labels.csv` or `test/0.parquet`."""
    *folders, name = path[len(root.path) :].split(os.sep)
    return stricter(*map(split_named, folders), split_within(name))


def stricter(*splits: str | None) -> str:
    """Whatever is held out by anything stays so."""
    return max(filter(None, splits), key=_ORDER.index, default="train")


def images_by_split(folder: Folder, split: str = "train") -> Iterator[tuple[str, str]]:
    """The image files at any depth, each with the split that the folders down to it name."""
    for path in folder.images:
        yield path, split
    named = _named_splits(folder)
    for child in folder.folders:
        yield from images_by_split(child, stricter(split, named.get(child.name)))


def split_folders(root: Folder) -> dict[str, Folder] | None:
    """The subfolders by their split. None unless `root` is divided that way."""
    filled, named = [folder for folder in root.folders if folder.has_images()], _named_splits(root)
    splits = {named[folder.name]: folder for folder in filled if folder.name in named}
    if [*named.values()].count("train") != 1 or (len(splits) == 1 and len(filled) > 1 and not splits["train"].folders):
        return None  # In the second case, `train` is a domain beside `bus` and `car`.
    if strays := [folder.name for folder in filled if folder not in splits.values()]:
        raise UserError(
            f"{root.path} has pictures in {', '.join(strays)} beside {splits['train'].name}, so it is unclear whether "
            f"its folders are splits or domains. Move those away, or give --data={splits['train'].path}."
        )
    return splits


def name_bucket(path: str, folder: Folder) -> int:
    """One of ten buckets, from a file's name within `folder`. Equal names in two domains stay on one side."""
    name = fold(os.path.splitext(path[len(folder.path) + 1 :])[0])
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:8]) % 10


def _named_splits(root: Folder) -> dict[str, str]:
    """By subfolder's name. A longer name counts where another differs only in its split, as `seg_train` does."""
    names = [folder.name for folder in root.folders if folder.has_images()]
    within = {name: split for name in names if (split := split_within(name))}
    rests = {split: {_WORD.sub("", name) for name in within if within[name] == split} for split in _ORDER}
    paired = rests["train"] & (rests["test"] | rests["val"])
    named = {name: split for name in names if (split := split_named(name))}
    return {name: split for name, split in within.items() if _WORD.sub("", name) in paired} | named
