"""What a layout returns, and the splitting rules that the layouts share."""

import collections
import dataclasses
import hashlib
import os
import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.images import Source
from g2gan_jax.scan import Folder

SPLIT_PATTERN = r"(?:(?P<train>train(?:ing)?)|(?P<test>test(?:ing)?)|(?P<val>val(?:id(?:ation)?)?))"


class Example(NamedTuple):
    """One picture: a part of a file, or a record of a prepared dataset. `labels` names its domain or attributes."""

    path: str
    labels: tuple[str, ...]
    split: str = "train"
    part: Literal["whole", "square", "left", "right"] = "whole"
    record: int | None = None

    def __str__(self) -> str:
        return self.path if self.record is None else f"{self.path} record {self.record}"


@dataclasses.dataclass(frozen=True)
class Listing:
    """The labelled pictures of a folder, notes for the user, and how to get at a picture's bytes."""

    domains: Domains
    examples: list[Example]
    notes: tuple[str, ...] = ()
    source: Callable[[Example], Source] = lambda example: example.path
    layout: str = ""


def unwrap(folder: Folder) -> Folder:
    """Descends through folders that only wrap another one, as unpacked archives do."""
    while len(folder.folders) == 1 and folder.folders[0].has_images():
        folder = folder.folders[0]
    return folder


def split_named(name: str) -> str | None:
    """`train`, `test` or `val` for a folder's name that means one of them."""
    match = re.fullmatch(SPLIT_PATTERN + r"(?:[ _-]?(?:set|data|images))?", name, re.IGNORECASE)
    return match and match.lastgroup


def split_folders(root: Folder) -> dict[str, Folder] | None:
    """The `train` subfolder, and the `test` one or else `val`. None unless `root` is divided that way."""
    filled = [folder for folder in root.folders if folder.has_images()]
    splits = {split: folder for folder in filled if (split := split_named(folder.name))}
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


def from_domain_folders(train: dict[str, Folder], test: dict[str, Folder]) -> Listing:
    """Every picture below each domain's folder. With no test pictures, a tenth is held out by name."""
    if empty := [folder.path for folder in train.values() if not folder.has_images()]:
        raise UserError(f"There are no images in {', '.join(empty)}. Fill or remove each empty domain folder.")
    spellings = collections.defaultdict(list)
    for name in train:
        spellings[fold(name)].append(name)
    if clash := next((names for names in spellings.values() if len(names) > 1), None):
        raise UserError(f"{' and '.join(train[name].path for name in clash)} name one domain. Merge or rename them.")
    test = {name: folder for name, folder in test.items() if folder.has_images()}
    if unknown := [folder.path for name, folder in test.items() if fold(name) not in spellings]:
        raise UserError(f"{', '.join(unknown)}: no such domain in training ({', '.join(train)}). Rename or remove it.")

    examples = [Example(path, (name,)) for name, folder in train.items() for path in folder.all_images()]
    for name, folder in test.items():
        examples += [Example(path, (spellings[fold(name)][0],), "test") for path in folder.all_images()]
    if not test:
        examples = hold_out(examples, (name_bucket(example.path, train[example.labels[0]]) for example in examples))
    return Listing(Domains(tuple(train)), examples)
