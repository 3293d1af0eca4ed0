"""CelebA, and any other pictures that come with a table of attributes."""

import collections
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from ml_collections import ConfigDict

from g2gan_jax.data.layouts.label_file import LabelFile
from g2gan_jax.data.layouts.listing import Example, Listing
from g2gan_jax.data.layouts.splits import as_given, hold_out, name_bucket, split_of
from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder

_USUAL = ("black_hair", "blond_hair", "brown_hair", "male", "young")  # StarGAN's five.
_HAIR_COLOURS = ("black_hair", "blond_hair", "brown_hair", "gray_hair")
_LAST_TRAIN, _LAST_VALIDATION = 162770, 182637  # CelebA's own split goes by file number, and keeps people apart.


def celeba(root: Folder, config: ConfigDict) -> Listing | None:
    """`list_attr_celeba` or `attributes` tables, as text or CSV, with the pictures anywhere below the root."""
    tables = [LabelFile(path) for path in _tables(root, "list_attr_celeba|attributes")]
    if not tables:
        return None
    domains, notes = _choose(tables[0].attributes(), config), []
    labels: dict[str, tuple[str, ...]] = {}
    for table in tables:
        home = next(folder for folder in root.walk() if table.path in folder.others)
        pictures = home if len(tables) > 1 and home.has_images() else root  # As when each split has its own table.
        if absent := _add_rows(labels, table, domains, _locator(pictures)):
            notes.append(f"{absent:,} rows of {table.path} have no picture.")
    if not labels:
        raise UserError(f"None of the pictures that {tables[0].path} lists is in {root.path}.")

    faces = "celeba" in os.path.basename(tables[0].path).lower()
    examples = [Example(file, labels[file], part="square" if faces else "whole") for file in sorted(labels)]
    split = as_given(examples, (split_of(example.path, root) for example in examples))
    if faces and not split and not (split := _split_by_person(root, examples)):
        notes.append("Without list_eval_partition or identity_CelebA, a person may be in both train and test.")
    split = split or hold_out(examples, (name_bucket(example.path, root) for example in examples))
    return Listing(domains, split, tuple(notes))


def _add_rows(
    labels: dict[str, tuple[str, ...]], table: LabelFile, domains: Domains, locate: Callable[[str], str | None]
) -> int:
    """Enters each row's attributes under its picture's path, and returns how many rows have no picture."""
    absent = 0
    for line, name, row in table.flags(domains.names):
        if not (file := locate(name)):
            absent += 1
        elif labels.setdefault(file, row) != row:
            raise UserError(f"{table.path}, line {line}: {name} was listed before with other values. Keep one row.")
    return absent


def _choose(columns: Sequence[str], config: ConfigDict) -> Domains:
    """The config's attributes and groups. By default, StarGAN's five where the table has them, and otherwise all."""
    known = {fold(name): name for name in columns}
    if len(known) != len(columns):
        raise UserError(f"The label file names an attribute twice: {', '.join(columns)}.")

    def look_up(wanted: Iterable[str], among: dict[str, str]) -> tuple[str, ...]:
        names = [name.strip() for name in wanted if name.strip()]
        if unknown := [name for name in names if fold(name) not in among]:
            raise UserError(f"There is no attribute {', '.join(unknown)}. Choose from: {', '.join(among.values())}.")
        return tuple(dict.fromkeys(among[fold(name)] for name in names))

    names = look_up(config.attributes.split(","), known)
    names = names or (look_up(_USUAL, known) if set(_USUAL) <= set(known) else tuple(columns))
    chosen = {fold(name): name for name in names}
    groups = [look_up(group.split("+"), chosen) for group in config.exclusive.split(",")]
    if not config.exclusive:
        groups = [tuple(name for name in names if fold(name) in _HAIR_COLOURS)]
    members = [name for group in groups for name in group]
    if len(set(members)) != len(members):
        raise UserError(f"An attribute can be in only one exclusive group, unlike in '{config.exclusive}'.")
    return Domains(names, attributes=True, exclusive=tuple(group for group in groups if len(group) > 1))


def _split_by_person(root: Folder, examples: list[Example]) -> list[Example] | None:
    stems = [_stem(example.path) for example in examples]
    if path := next(_tables(root, "list_eval_partition"), None):
        parts = _first_values(path, stems)
    elif path := next(_tables(root, "identity_celeba"), None):
        return hold_out(examples, (person % 10 for person in _first_values(path, stems)))
    elif all(stem.isdecimal() for stem in stems) and max(map(int, stems)) > _LAST_VALIDATION:
        parts = [(int(stem) > _LAST_TRAIN) + (int(stem) > _LAST_VALIDATION) for stem in stems]
    else:
        return None
    return as_given(examples, map({1: "val", 2: "test"}.get, parts)) or examples


def _first_values(path: str, stems: list[str]) -> list[int]:
    try:
        values = {_stem(name): int(values[0]) for _, name, values in LabelFile(path).rows()}
        return [values[stem] for stem in stems]
    except (KeyError, IndexError, ValueError) as error:
        raise UserError(f"{path} must give a whole number for every picture; it fails at {error}.") from None


def _tables(root: Folder, names: str) -> Iterator[str]:
    pattern = re.compile(rf"({names})\.(txt|csv|tsv)", re.IGNORECASE)
    return (path for folder in root.walk() for path in folder.others if pattern.fullmatch(os.path.basename(path)))


def _locator(root: Folder) -> Callable[[str], str | None]:
    """Finds the picture whose path ends as a row's does, whatever the suffix. CelebA's aligned copy goes first."""
    aligned = [folder for folder in root.walk() if "img_align_celeba" in folder.name.lower() and folder.images]
    paths = max(aligned, key=lambda folder: len(folder.images)).images if aligned else [*root.all_images()]

    @functools.cache
    def by_ending(parts: int) -> dict[str, list[str]]:
        index = collections.defaultdict(list)
        for path in paths:
            index[_stem(path, parts)].append(path)
        return index

    def locate(name: str) -> str | None:
        name = name.replace("\\", "/").lstrip("./")
        depth = name.count("/") + 1
        found = by_ending(depth).get(_stem(name, depth), [])
        while not found and (depth := depth - 1):  # The row may start further up than the root, where it once lay.
            whole = by_ending(depth).get(_stem(name, depth), [])[:2]
            found = [path for path in whole if path.count("/", len(root.path.rstrip("/"))) == depth]
        exact = [path for path in found if fold(path).endswith(fold(name))] if len(found) > 1 else found
        if len(found) > 1 and len(exact) != 1:
            raise UserError(f"The label file's {name} could be {' or '.join(found[:2])}. Give its folder there.")
        return exact[0] if exact else None

    return locate


def _stem(path: str, parts: int = 1) -> str:
    """The last parts of a path, without the suffix."""
    return fold("/".join(path.rsplit("/", parts)[-parts:]).rpartition(".")[0])
