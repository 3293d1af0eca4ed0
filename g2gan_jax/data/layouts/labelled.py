"""Pictures with tables beside them, such as the `metadata.csv` of a Hugging Face image folder."""

import collections
import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from g2gan_jax.data.layouts.folders import own_folders
from g2gan_jax.data.layouts.listing import Example, LayoutOptions, Listing
from g2gan_jax.data.layouts.parquet import read_metadata
from g2gan_jax.data.layouts.splits import images_by_split, name_bucket, split_of_file, stricter
from g2gan_jax.data.layouts.table import Table, choose_labels
from g2gan_jax.data.layouts.table_files import read_table
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.decoding import SUFFIXES
from g2gan_jax.io.scan import Folder

_ANY_TABLE = r"(?!.*(submission|prediction)).*\.(csv|tsv|jsonl)|metadata\.parquet|(labels|train|test|val)\.txt"
_HOLDS_OUT = re.compile(rb"(?<![a-z])(test|val)", re.IGNORECASE)
_MOST_TABLES = 20  # In one folder. More are one for each picture.

Locator = Callable[[str], str | None]


def labelled(root: Folder, options: LayoutOptions) -> Listing | None:
    """A table in CSV, TSV, JSON lines or Parquet, with a column of file names and one of classes.

    Where the folders are domains already, they stay so, and a table only says which pictures are held out.
    """
    tables, failures = [], []
    for path in find_tables(root, _ANY_TABLE):
        try:
            tables.append(read_metadata(path) if path.lower().endswith(".parquet") else read_table(path))
        except UserError as error:
            if ", line " in str(error) and _HOLDS_OUT.search(
                os.fsencode(os.path.basename(path)) + Path(path).read_bytes()
            ):
                raise
            failures.append(error)
    chosen = options.layout == "table" or options.class_column or options.attributes
    if (tables or failures) and not chosen:
        plain = None
        with contextlib.suppress(UserError):
            plain = own_folders(root, options)
        if plain:
            return _with_tables(plain, root, tables)
    if faulty := [error for error in failures if ", line " in str(error) or (chosen and not tables)]:
        raise faulty[0]
    tables = [table for table in tables if chosen or table.named_classes() or table.classes() or table.attributes()]
    tables.sort(key=lambda table: split_of_file(table.path, root) != "train")
    return from_tables(root, tables, options) if tables else None


def from_tables(
    root: Folder, tables: Sequence[Table], options: LayoutOptions, *, of_attributes: bool = False
) -> Listing:
    """The pictures that the tables' rows name, anywhere below the root."""
    tables = [dataclasses.replace(table, learnt=options.attributes) for table in tables]
    domains, column = choose_labels(tables, options, of_attributes=of_attributes)
    tables = [table for table in tables if not column or column in table.columns]
    examples: dict[str, Example] = {}
    notes, by_folder = [f"The domains are from the column {column}."] if column else [], dict(images_by_split(root))
    for table in tables:
        labels, splits = table.labels(domains, column), table.splits(split_of_file(table.path, root))
        files = _locate_rows(root, table, alone=len(tables) == 1)
        for row, (file, row_labels) in enumerate(zip(files, labels, strict=True)):
            if file and row_labels is not None:
                known = examples.setdefault(file, Example(file, row_labels, by_folder[file]))
                if known.labels != row_labels:
                    raise table.error(row, f"{table.files[row]} was listed before with other values. Keep one row.")
                examples[file] = known._replace(split=stricter(known.split, splits[row]))
        if table.split_columns:
            notes.append(f"The split is from the column {', '.join(table.split_columns)} of {table.path}.")
        if absent := files.count(None):
            notes.append(f"{absent:,} rows of {table.path} have no picture.")
    if not examples:
        raise UserError(f"None of the pictures that {tables[0].path} lists is in {root.path}.")
    return Listing(
        domains, [examples[file] for file in sorted(examples)], lambda e: name_bucket(e.path, root), (*notes,)
    )


def find_tables(root: Folder, pattern: str) -> Iterator[str]:
    wanted = re.compile(pattern, re.IGNORECASE)
    for folder in root.walk():
        paths = [path for path in folder.others if wanted.fullmatch(os.path.basename(path))]
        yield from paths if len(paths) <= _MOST_TABLES else ()


def stem(path: str, parts: int = 1) -> str:
    """The last parts of a path, without an image's suffix."""
    ending = fold("/".join(path.rsplit("/", parts)[-parts:]))
    return ending.rpartition(".")[0] if ending.endswith(SUFFIXES) else ending


def _with_tables(plain: Listing, root: Folder, tables: Sequence[Table]) -> Listing | None:
    """None if the tables add nothing. One whose classes are not the folders makes the data ambiguous."""
    examples = {example.path: example for example in plain.examples}
    for table in tables:
        is_metadata = os.path.basename(table.path).lower().startswith("metadata.") and len(table.classes()) == 1
        column = next(iter(table.named_classes() or (table.classes() if is_metadata else ())), None)
        splits = table.splits(split_of_file(table.path, root))
        holds_out = any(split != "train" for split in splits)
        try:
            files = _locate_rows(root, table, alone=False) if column or holds_out else []
        except UserError:
            if holds_out:
                raise
            continue  # The folders have pictures of one name, so they are what tells those apart.
        rows = [(row, examples[file]) for row, file in enumerate(files) if file in examples]
        pairs = {(example.labels, fold(table.columns[column][row])) for row, example in rows} if column else set()
        if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
            raise UserError(
                f"The column {column} of {table.path} sorts the pictures otherwise than the folders "
                f"({plain.domains}) do. Add --layout=table to learn the column."
            )
        examples |= {e.path: e._replace(split=stricter(e.split, splits[row])) for row, e in rows}
    changed = [*examples.values()]
    return None if changed == plain.examples else dataclasses.replace(plain, examples=changed)


def _locate_rows(root: Folder, table: Table, *, alone: bool) -> list[str | None]:
    """Each row's picture. Unless it is `alone`, a table speaks of its own folder, or of its own split's pictures."""
    home = next(folder for folder in root.walk() if table.path in folder.others)
    home = root if alone or not home.has_images() else home
    aligned = [folder for folder in home.walk() if "img_align_celeba" in folder.name.lower() and folder.images]
    paths = max(aligned, key=lambda folder: len(folder.images)).images if aligned else [*home.all_images()]
    if not alone and not aligned and not table.split_columns:
        own = split_of_file(table.path, root)
        in_split = [path for path, split in images_by_split(home) if split == own]
        paths = in_split if in_split and any(map(_locator(home, in_split), table.files[:10])) else paths
    return [*map(_locator(home, paths), table.files)]


def _locator(root: Folder, paths: list[str]) -> Locator:
    """Finds the picture whose path ends as a row's does, whatever the suffix."""

    @functools.cache
    def by_ending(parts: int) -> dict[str, list[str]]:
        index = collections.defaultdict(list)
        for path in paths:
            index[stem(path, parts)].append(path)
        return index

    def locate(name: str) -> str | None:
        name = name.replace("\\", "/").lstrip("./")
        depth = name.count("/") + 1
        found = by_ending(depth).get(stem(name, depth), [])
        while not found and (depth := depth - 1):  # The row may start further up than the root, where it once lay.
            whole = by_ending(depth).get(stem(name, depth), [])[:2]
            found = [path for path in whole if path.count("/", len(root.path.rstrip("/"))) == depth]
        exact = [path for path in found if fold(path).endswith(fold(name))] if len(found) > 1 else found
        if len(found) > 1 and len(exact) != 1:
            raise UserError(f"The table's {name} could be {' or '.join(found[:2])}. Give its folder there.")
        return exact[0] if exact else None

    return locate
