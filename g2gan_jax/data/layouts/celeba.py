"""CelebA, and any other pictures that come with a table of attributes."""

import collections
import os
import re
from collections.abc import Callable, Iterable, Sequence

from ml_collections import ConfigDict

from g2gan_jax.data.layouts.label_file import LabelFile
from g2gan_jax.data.layouts.listing import Example, Listing, hold_out, name_bucket
from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.scan import Folder

_USUAL = ("black_hair", "blond_hair", "brown_hair", "male", "young")  # StarGAN's five.
_HAIR_COLOURS = ("black_hair", "blond_hair", "brown_hair", "gray_hair")
_LAST_TRAIN, _LAST_VALIDATION = 162770, 182637  # CelebA's own split goes by file number, and keeps people apart.


def celeba(root: Folder, config: ConfigDict) -> Listing | None:
    """A `list_attr_celeba` or `attributes` table, as text or CSV, with the pictures anywhere below the root."""
    path = _find_table(root, "list_attr_celeba|attributes")
    if not path:
        return None
    table, locate = LabelFile(path), _locator(root)
    domains = _choose(table.attributes(), config)
    labels: dict[str, tuple[str, ...]] = {}
    kinds: dict[tuple[str, ...], tuple[str, ...]] = {}  # One tuple for all equal rows.
    absent = 0
    for line, name, row in table.flags(domains.names):
        if not (file := locate(name)):
            absent += 1
        elif labels.setdefault(file, kinds.setdefault(row, row)) != row:
            raise UserError(f"{path}, line {line}: {name} was listed before with other values. Keep one of the rows.")
    if not labels:
        raise UserError(f"None of the pictures that {path} lists is in {root.path}. Give the folder that holds both.")

    faces = "celeba" in os.path.basename(path).lower()
    examples = [Example(file, labels[file], part="square" if faces else "whole") for file in sorted(labels)]
    notes = [f"{absent:,} rows of {path} have no picture."] if absent else []
    if faces and (split := _split_by_person(root, examples)):
        return Listing(domains, split, tuple(notes))
    if faces:
        notes.append("Without list_eval_partition or identity_CelebA, a person may be in both train and test.")
    return Listing(domains, hold_out(examples, (name_bucket(e.path, root) for e in examples)), tuple(notes))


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
    if path := _find_table(root, "list_eval_partition"):
        parts = _first_values(path, stems)
    elif path := _find_table(root, "identity_celeba"):
        return hold_out(examples, (person % 10 for person in _first_values(path, stems)))
    elif all(stem.isdecimal() for stem in stems) and max(map(int, stems)) > _LAST_VALIDATION:
        parts = [(int(stem) > _LAST_TRAIN) + (int(stem) > _LAST_VALIDATION) for stem in stems]
    else:
        return None
    splits = {0: "train", 2 if 2 in parts else 1: "test"}
    return [e._replace(split=splits[part]) for e, part in zip(examples, parts, strict=True) if part in splits]


def _first_values(path: str, stems: list[str]) -> list[int]:
    try:
        values = {_stem(name): int(values[0]) for _, name, values in LabelFile(path).rows()}
        return [values[stem] for stem in stems]
    except (KeyError, IndexError, ValueError) as error:
        raise UserError(f"{path} must give a whole number for every picture; it fails at {error}.") from None


def _find_table(root: Folder, names: str) -> str | None:
    pattern = re.compile(rf"({names})\.(txt|csv|tsv)", re.IGNORECASE)
    return next((p for folder in root.walk() for p in folder.others if pattern.fullmatch(os.path.basename(p))), None)


def _locator(root: Folder) -> Callable[[str], str | None]:
    """Finds a row's picture by its name, whatever the suffix, and by its folders where the name is not enough."""
    aligned = [folder for folder in root.walk() if "img_align_celeba" in folder.name.lower() and folder.images]
    by_stem = collections.defaultdict(list)
    for path in max(aligned, key=lambda folder: len(folder.images)).images if aligned else root.all_images():
        by_stem[_stem(path)].append(path)

    def locate(name: str) -> str | None:
        name = name.replace("\\", "/").removeprefix("./")
        found = by_stem.get(_stem(name), [])
        if len(found) > 1:
            exact = [path for path in found if fold(path).endswith(fold(f"/{name.lstrip('/')}"))]
            if len(exact) != 1:
                raise UserError(f"The label file's {name} could be {' or '.join(found[:2])}. Give its folder there.")
            return exact[0]
        return found[0] if found else None

    return locate


def _stem(path: str) -> str:
    return fold(path.rpartition("/")[2].rpartition(".")[0])
