"""Telling train from test: as the data says where it does, and otherwise by a stable rule."""

import functools
import hashlib
import os
import re
from collections.abc import Iterable

from g2gan_jax.data.layouts.listing import Example
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder

SPLIT_PATTERN = r"(?:(?P<train>train(?:ing)?)|(?P<test>test(?:ing)?)|(?P<val>val(?:id(?:ation)?)?))"


@functools.lru_cache(maxsize=1024)
def split_named(name: str) -> str | None:
    """`train`, `test` or `val` for a folder's name that means one of them."""
    match = re.fullmatch(SPLIT_PATTERN + r"(?:[ _-]?(?:set|data|images))?", name, re.IGNORECASE)
    return match and match.lastgroup


def split_folders(root: Folder) -> dict[str, Folder] | None:
    """The `train` subfolder, and the `test` one or else `val`. None unless `root` is divided that way."""
    filled = [folder for folder in root.folders if folder.has_images()]
    prefixes = {re.sub(r"[^ _-]*$", "", folder.name) for folder in filled}  # As in seg_train and seg_test.
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    named = ((split_named(folder.name) or split_named(folder.name.removeprefix(prefix)), folder) for folder in filled)
    splits = {split: folder for split, folder in named if split}
    if "train" not in splits or (len(splits) == 1 and len(filled) > 1 and not splits["train"].folders):
        return None  # In the second case, `train` is a domain beside `bus` and `car`.
    if strays := [folder.name for folder in filled if folder not in splits.values()]:
        raise UserError(
            f"{root.path} has pictures in {', '.join(strays)} beside {splits['train'].name}, so it is unclear whether "
            f"its folders are splits or domains. Move those away, or give --data={splits['train'].path}."
        )
    # A `test` that is not sorted by domain, as competitions have, gives way to a `val` that is.
    held_out = min((splits[s] for s in ("test", "val") if s in splits), key=lambda f: not f.folders, default=None)
    return {"train": splits["train"]} | ({"test": held_out} if held_out else {})


def name_bucket(path: str, folder: Folder) -> int:
    """One of ten buckets, from a file's name within `folder`. Equal names in two domains stay on one side."""
    name = fold(os.path.splitext(path[len(folder.path) + 1 :])[0])
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:8]) % 10


def hold_out(examples: list[Example], buckets: Iterable[int]) -> list[Example]:
    """Makes a test split of the lowest bucket in use, except where that would leave a domain nothing to train on."""
    buckets = list(buckets)
    lowest = min(buckets, default=0)
    pairs = list(zip(examples, buckets, strict=True))
    trained = {name for labels in {e.labels for e, bucket in pairs if bucket != lowest} for name in labels}
    return [
        example._replace(split="test") if bucket == lowest and trained.issuperset(example.labels) else example
        for example, bucket in pairs
    ]


def split_of(path: str, root: Folder) -> str | None:
    """The split that a file's folders below `root` name."""
    return next(filter(None, map(split_named, path[len(root.path) + 1 :].split(os.sep)[:-1])), None)


def as_given(examples: list[Example], splits: Iterable[str | None]) -> list[Example] | None:
    """The examples in their given splits, with `val` standing in for a missing `test`. None if both are missing."""
    splits = list(splits)
    held_out = next((split for split in ("test", "val") if split in splits), None)
    if not held_out:
        return None
    ours = {None: "train", "train": "train", held_out: "test"}
    return [example._replace(split=ours[s]) for example, s in zip(examples, splits, strict=True) if s in ours]
