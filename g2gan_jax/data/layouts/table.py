"""A table with one row for each picture, and what its columns say: a class or attributes, and a split."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterable, Sequence

from g2gan_jax.data.layouts.listing import LayoutOptions
from g2gan_jax.data.layouts.splits import split_named, split_within, stricter
from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import natural_order

_CLASS = re.compile(r"(label|class|category|domain|target)(s|es|[ _]?name)?", re.IGNORECASE)
_SERIAL = re.compile(r"id|index|no\.?|unnamed: \d+", re.IGNORECASE)
_SPLIT = re.compile(r"(data[ _]?)?(split|partition)|usage", re.IGNORECASE)
_IS_IN_SPLIT = re.compile(r"is[ _]?(.+)|(train|test|val)", re.IGNORECASE)  # A bare `valid` means something else.
_PARTITIONS = {"0": "train", "1": "val", "2": "test"}  # As CelebA numbers them.
_WORDS = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
_UNLABELLED, _MINUS_ONE = ("", "na", "n/a", "nan", "null"), ("-1", "-1.0")
_USUAL = ("black_hair", "blond_hair", "brown_hair", "male", "young")  # StarGAN's five.
_HAIR_COLOURS = ("black_hair", "blond_hair", "brown_hair", "gray_hair")

Labels = tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Table:
    """For each row its line and its picture's name, and the cells of the other columns by their heading.

    The `learnt` columns were chosen as attributes, so they are no splits, whatever their names.
    """

    path: str
    lines: Sequence[int]
    files: Sequence[str]
    columns: dict[str, Sequence[str]]
    learnt: str = ""

    def error(self, row: int, problem: str) -> UserError:
        return UserError(f"{self.path}, line {self.lines[row]}: {problem}")

    def find(self, typed: str) -> str | None:
        return next((name for name in self.columns if fold(name) == fold(typed.strip())), None)

    @functools.cached_property
    def split_columns(self) -> dict[str, dict[str, str | None]]:
        """For each column that tells the split, what each of its values means."""
        found = {}
        for name, cells in self.columns.items():
            if fold(name) in (fold(each.strip()) for each in self.learnt.split(",")):
                continue
            if (match := _IS_IN_SPLIT.fullmatch(name)) and (split := split_within(match[1] or match[2])):
                sides = {True: split, False: "test" if split == "train" else "train", None: None}
                found[name] = {cell: sides[_flag(cell)] for cell in set(cells)}
            elif _SPLIT.fullmatch(name) or (any(cells) and all(map(split_named, filter(None, cells)))):
                others = {"": "train"} | (_PARTITIONS if fold(name) == "partition" else {})
                found[name] = {cell: split_within(cell) or others.get(cell) for cell in set(cells)}
        return found

    def splits(self, by_name: str) -> list[str]:
        """Each row's. `by_name` is what the table's name says, and counts only where no column does."""
        columns = [[meanings[cell] for cell in self.columns[name]] for name, meanings in self.split_columns.items()]
        for name, splits in zip(self.split_columns, columns, strict=True):
            if None in splits:
                row = splits.index(None)
                raise self.error(row, f"{name} is '{self.columns[name][row]}', which is none of train, val and test.")
        return [*map(stricter, *columns)] if columns else [by_name] * len(self.files)

    def named_classes(self) -> list[str]:
        return [name for name in self._label_columns() if _CLASS.fullmatch(name)]

    def attributes(self) -> list[str]:
        """The columns that mostly hold yes and no."""
        samples = {name: [*itertools.islice(filter(None, self.columns[name]), 100)] for name in self._label_columns()}
        return [name for name, cells in samples.items() if 2 * sum(_flag(c) is not None for c in cells) > len(cells)]

    def classes(self) -> list[str]:
        """The columns that could sort the pictures into domains: they have several values, and those repeat."""
        counts = {name: len(set(self.columns[name])) for name in self._label_columns()}
        return [name for name, count in counts.items() if 2 <= count <= len(self.files) / 2]

    def labels(self, domains: Domains, class_column: str | None) -> list[Labels | None]:
        """Each row's. None where its class is left open."""
        if class_column:
            spellings = {fold(name): (name,) for name in domains.names}
            return [spellings.get(fold(cell)) for cell in self.columns[class_column]]
        if missing := [name for name in domains.names if name not in self.columns]:
            raise UserError(f"{self.path} has no column {', '.join(missing)}. Give every table the same attributes.")
        flags = {name: [*map(_flag, self.columns[name])] for name in domains.names}
        for name, column in flags.items():
            if None in column:
                raise self.error(
                    row := column.index(None),
                    f"{name} is '{self.columns[name][row]}', neither yes (1) nor no (-1 or 0). Mend it, or choose "
                    "other columns with --attributes or --class_column.",
                )
        return [tuple(itertools.compress(domains.names, row)) for row in zip(*flags.values(), strict=True)]

    def _label_columns(self) -> list[str]:
        return [name for name in self.columns if name not in self.split_columns and not _SERIAL.fullmatch(name)]


def choose_labels(
    tables: Sequence[Table], options: LayoutOptions, *, of_attributes: bool = False
) -> tuple[Domains, str | None]:
    """What to learn, and the class column that says it, or None for attributes. The first table decides."""
    first = tables[0]
    if not (column := _class_column(first, options, of_attributes)):
        return _choose_attributes(first.attributes(), options), None
    cells = dict.fromkeys(cell for table in tables for cell in table.columns.get(column, ()))
    names = {fold(cell): cell for cell in reversed(cells) if fold(cell) not in _UNLABELLED}
    if len(labelled := {key: name for key, name in names.items() if key not in _MINUS_ONE}) > 1:  # Or it is a class.
        names = labelled
    return Domains(tuple(sorted(names.values(), key=natural_order))), column


def _class_column(table: Table, options: LayoutOptions, of_attributes: bool) -> str | None:
    if options.class_column:
        if not (column := table.find(options.class_column)):
            raise UserError(f"{table.path} has no column {options.class_column}. It has: {', '.join(table.columns)}.")
        return column
    attributes, named = table.attributes(), table.named_classes()
    if attributes and (of_attributes or options.attributes):
        return None
    classes = named or [name for name in table.classes() if name not in attributes]
    if len(classes) == 1 and (named or not attributes):
        return classes[0]
    if classes:
        others = f", or learn {', '.join(attributes)} with --attributes" if attributes else ""
        raise UserError(f"In {table.path}, choose among {', '.join(classes)} with --class_column=NAME{others}.")
    if not attributes:
        raise UserError(
            f"{table.path} has no column of yes (1) and no (-1 or 0), and none of classes. "
            f"Name one with --class_column=NAME. It has: {', '.join(table.columns)}."
        )
    return None


def _choose_attributes(columns: Sequence[str], options: LayoutOptions) -> Domains:
    """The options' attributes and groups. By default, StarGAN's five where the table has them, and otherwise all."""
    known = {fold(name): name for name in columns}

    def look_up(wanted: Iterable[str], among: dict[str, str]) -> tuple[str, ...]:
        names = [name.strip() for name in wanted if name.strip()]
        if unknown := [name for name in names if fold(name) not in among]:
            raise UserError(f"There is no attribute {', '.join(unknown)}. Choose from: {', '.join(among.values())}.")
        return tuple(dict.fromkeys(among[fold(name)] for name in names))

    names = look_up(options.attributes.split(","), known)
    names = names or (look_up(_USUAL, known) if set(_USUAL) <= set(known) else tuple(columns))
    chosen = {fold(name): name for name in names}
    groups = [look_up(group.split("+"), chosen) for group in options.exclusive.split(",")]
    if not options.exclusive:
        groups = [tuple(name for name in names if fold(name) in _HAIR_COLOURS)]
    members = [name for group in groups for name in group]
    if len(set(members)) != len(members):
        raise UserError(f"An attribute can be in only one exclusive group, unlike in '{options.exclusive}'.")
    return Domains(names, attributes=True, exclusive=tuple(group for group in groups if len(group) > 1))


@functools.lru_cache(maxsize=256)
def _flag(cell: str) -> bool | None:
    text = cell.lower().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(float(_WORDS.get(text, text)))
    except ValueError:
        return None
