"""Parquet files as Hugging Face publishes them: a column of encoded pictures, and others with their labels."""

import bisect
import collections
import contextlib
import functools
import io
import itertools
import json
import threading
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from g2gan_jax.data.layouts.listing import Example, LayoutOptions, Listing
from g2gan_jax.data.layouts.splits import split_of_file
from g2gan_jax.data.layouts.table import Table, choose_labels
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder

_GROUPS_KEPT = 3


def parquet(root: Folder, options: LayoutOptions) -> Listing | None:
    """Parquet files with one column of pictures, and one of classes or several of attributes."""
    paths = [path for path in root.all_others() if path.lower().endswith(".parquet")]
    try:
        columns = {path: column for path in paths if (column := _picture_column(path))}
    except UserError:
        if root.has_images():  # Then the file is not the data.
            return None
        raise
    if not columns:
        return None
    tables = sorted(map(_table, columns), key=lambda table: split_of_file(table.path, root) != "train")
    domains, class_column = choose_labels(tables, options)
    examples = [
        Example(table.path, labels, split, record=row)
        for table in tables
        if not class_column or class_column in table.columns
        for row, (labels, split) in enumerate(
            zip(table.labels(domains, class_column), table.splits(split_of_file(table.path, root)), strict=True)
        )
        if labels is not None
    ]
    notes = (f"The domains are from the column {class_column}.",) if class_column else ()
    turns: dict[tuple[str, ...], Iterator[int]] = collections.defaultdict(lambda: itertools.cycle(range(10)))
    buckets = {example: next(turns[example.labels]) for example in examples}  # Rows may take the classes in turn.
    return Listing(domains, examples, buckets.__getitem__, notes, source=_Pictures(columns).read)


def read_metadata(path: str) -> Table:
    """A table that names its pictures in the column `file_name`."""
    table = _table(path)
    if "file_name" not in table.columns:
        raise UserError(f"{path} has no column file_name.")
    return Table(path, table.lines, table.columns.pop("file_name"), table.columns)


class _Pictures:
    """Parquet is read a group of rows at a time, so the last few groups are kept."""

    def __init__(self, columns: dict[str, str]) -> None:
        self._columns, self._lock = columns, threading.Lock()
        self._starts = functools.cache(_group_starts)
        self._group = functools.lru_cache(_GROUPS_KEPT)(self._read_group)

    def read(self, example: Example) -> io.BytesIO:
        row, starts = example.record or 0, self._starts(example.path)
        group = bisect.bisect_right(starts, row) - 1
        with self._lock:
            value = self._group(example.path, group)[row - starts[group]].as_py()
        return io.BytesIO((value["bytes"] if isinstance(value, dict) else value) or b"")

    def _read_group(self, path: str, group: int) -> pa.ChunkedArray:
        with _opened(path) as file:
            return file.read_row_group(group, [self._columns[path]]).column(0)


def _group_starts(path: str) -> list[int]:
    with _opened(path) as file:
        return [0, *itertools.accumulate(file.metadata.row_group(i).num_rows for i in range(file.num_row_groups))]


def _picture_column(path: str) -> str | None:
    def holds_bytes(kind: pa.DataType) -> bool:
        return "bytes" in kind.names if pa.types.is_struct(kind) else kind in (pa.binary(), pa.large_binary())

    with _opened(path) as file:
        names = [field.name for field in file.schema_arrow if holds_bytes(field.type)]
    if len(names) > 1 and "image" not in names:
        raise UserError(f"{path} has several columns of pictures ({', '.join(names)}), and none is named image.")
    return "image" if "image" in names else next(iter(names), None)


def _table(path: str) -> Table:
    """The plain columns as text. Class numbers get the names that the file gives them."""
    with _opened(path) as file:
        schema = file.schema_arrow
        plain = [f.name for f in schema if not pa.types.is_nested(f.type) and "binary" not in str(f.type)]
        values, rows = file.read(plain).to_pydict(), file.metadata.num_rows
        features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    columns = {}
    for name, cells in values.items():
        names = dict(enumerate(features.get(name, {}).get("names", ())))
        columns[name] = ["" if cell is None else names.get(cell, str(cell)) for cell in cells]
    return Table(path, range(1, rows + 1), [""] * rows, dict(columns))


@contextlib.contextmanager
def _opened(path: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise UserError(
            f"Cannot read {path}: {error}\nIf it is a Git LFS pointer, or cut short, fetch it again."
        ) from None
