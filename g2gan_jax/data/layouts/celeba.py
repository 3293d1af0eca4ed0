"""CelebA and CelebA-HQ, and any other pictures whose table is named as one of attributes."""

import dataclasses
import os

from g2gan_jax.data.layouts.labelled import find_tables, from_tables, stem
from g2gan_jax.data.layouts.listing import LayoutOptions, Listing
from g2gan_jax.data.layouts.table_files import read_table
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder

_AS_TEXT = r"\.(txt|csv|tsv)"
_LAST_TRAIN, _LAST_VALIDATION = 162770, 182637  # CelebA's own split goes by file number, and keeps people apart.


def celeba(root: Folder, options: LayoutOptions) -> Listing | None:
    """A table named list_attr_celeba, CelebAMask-HQ-attribute-anno or attributes, as text or CSV."""
    paths = [*find_tables(root, f"(list_attr_celeba|celebamask-hq-attribute-anno|attributes){_AS_TEXT}")]
    if not paths:
        return None
    listing = from_tables(root, [*map(read_table, paths)], options, of_attributes=True)
    if "celeba" not in os.path.basename(paths[0]).lower():
        return listing
    listing = dataclasses.replace(listing, examples=[example._replace(part="square") for example in listing.examples])
    return listing if any(example.split != "train" for example in listing.examples) else _by_person(root, listing)


def _by_person(root: Folder, listing: Listing) -> Listing:
    stems = [stem(example.path) for example in listing.examples]
    if path := next(find_tables(root, f"list_eval_partition{_AS_TEXT}"), None):
        parts = _numbers(path, stems)
    elif path := next(find_tables(root, f"identity_celeba{_AS_TEXT}"), None):
        people = dict(zip(stems, _numbers(path, stems), strict=True))
        return dataclasses.replace(listing, bucket=lambda example: people[stem(example.path)] % 10)
    elif all(name.isdecimal() for name in stems) and max(map(int, stems)) > _LAST_VALIDATION:
        parts = [(int(name) > _LAST_TRAIN) + (int(name) > _LAST_VALIDATION) for name in stems]
    else:
        note = "Without list_eval_partition or identity_CelebA, a person may be in both train and test."
        return dataclasses.replace(listing, notes=(*listing.notes, note))
    splits = ({1: "val", 2: "test"}.get(part, "train") for part in parts)
    examples = [example._replace(split=split) for example, split in zip(listing.examples, splits, strict=True)]
    return dataclasses.replace(listing, examples=examples, bucket=lambda _: 0)


def _numbers(path: str, stems: list[str]) -> list[int]:
    table = read_table(path)
    try:
        values = dict(zip(map(stem, table.files), next(iter(table.columns.values()), ()), strict=True))
        return [int(values[name]) for name in stems]
    except (KeyError, ValueError) as error:
        raise UserError(f"{path} must give a whole number for every picture; it fails at {error}.") from None
