"""Recognising how a folder of pictures is laid out.

A layout is a function from a scanned folder and the options to labelled files, or to None if the folder is not its
kind.
"""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from g2gan_jax.data.layouts import celeba, faces, folders, labelled, parquet, pix2pix, prepared, suffixed
from g2gan_jax.data.layouts.listing import LayoutOptions, Listing
from g2gan_jax.data.layouts.splits import settle_splits
from g2gan_jax.errors import UserError
from g2gan_jax.io.decoding import FORMATS
from g2gan_jax.io.scan import Folder, scan

_FACE_SETS = {face_set.name: face_set for face_set in (faces.bu3dfe, faces.ar, faces.rafd)}
# A later rank is tried only if none of an earlier one fits, since a dataset of any kind may come with a table.
_RANKS: tuple[dict[str, Callable[[Folder, LayoutOptions], Listing | None]], ...] = (
    {
        "cyclegan": suffixed.cyclegan,
        "combogan": suffixed.combogan,
        "collection": suffixed.collection,
        **_FACE_SETS,
        "celeba": celeba.celeba,
        "tfds": prepared.prepared,
        "parquet": parquet.parquet,
    },
    {"table": labelled.labelled},
    {"pix2pix": pix2pix.pix2pix},
)
LAYOUTS = {name: layout for rank in _RANKS for name, layout in rank.items()}


def list_folder(path: Path, options: LayoutOptions) -> Listing:
    """The folder's labelled pictures, in train and test. Where several layouts fit, the options must choose."""
    if options.layout not in ("auto", "folders", *LAYOUTS):
        raise UserError(f"There is no layout '{options.layout}'. Choose from: auto, folders, {', '.join(LAYOUTS)}.")
    root = scan(path)
    name, listing = _recognise(root, options)
    listing = settle_splits(listing)
    return dataclasses.replace(listing, layout=name, notes=(*listing.notes, *_unused(root, listing, name, options)))


def _recognise(root: Folder, options: LayoutOptions) -> tuple[str, Listing]:
    if options.layout == "folders":  # Faces in folders of the user's choosing are still split by person.
        as_faces = (face_set(root, options) for face_set in _FACE_SETS.values())
        return "folders", next(filter(None, as_faces), None) or _as_folders(root, options)
    if options.layout != "auto":
        if listing := _read_as(options.layout, root, options):
            return options.layout, listing
        if options.layout not in _FACE_SETS:  # Their configs also take a copy under other names, sorted into folders.
            wanted = (LAYOUTS[options.layout].__doc__ or "").partition("\n")[0]
            raise UserError(f"{root.path} does not fit --layout={options.layout}, which takes: {wanted}")
    for rank in _RANKS:
        found = {name: listing for name in rank if (listing := _read_as(name, root, options))}
        if len(found) > 1:
            raise UserError(f"{root.path} fits the layouts {' and '.join(found)}. Choose one with --layout=NAME.")
        if found:
            return found.popitem()
    return "folders", _as_folders(root, options)


def _as_folders(root: Folder, options: LayoutOptions) -> Listing:
    try:
        if not root.has_images():
            raise UserError(
                f"There are no images in {root.path}. It takes {', '.join(FORMATS)}, and Parquet or tfds datasets. "
                "Unpack archives first, and save arrays and scans as TIFF, which keeps their values."
            )
        return folders.own_folders(root, options)
    except UserError as error:
        raise UserError("\n".join([str(error), *root.describe_unread()])) from None


def _read_as(layout: str, root: Folder, options: LayoutOptions) -> Listing | None:
    try:
        listing = LAYOUTS[layout](root, options)
        if listing and len(listing.domains.names) < 2 and not listing.domains.attributes:
            raise UserError(f"{root.path} has fewer than two domains, and translation needs at least two.")
    except UserError as error:
        raise UserError(f"{error}\n(Read as {layout}. For plain domain folders, add --layout=folders.)") from None
    return listing


def _unused(root: Folder, listing: Listing, layout: str, options: LayoutOptions) -> list[str]:
    """Notes on the files and settings that play no part."""
    notes = []
    used = {example.path for example in listing.examples}
    if left_out := [path for path in root.all_images() if path not in used]:
        notes.append(f"The {layout} layout leaves out {len(left_out):,} of the images, such as {left_out[0]}.")
    if layout not in ("tfds", "parquet"):
        notes += root.describe_unread()
    if options.layout not in ("auto", layout):
        notes.append(f"The files do not have the names of {options.layout}, so they are read as {layout}.")
    if options.domain_names and {name.strip() for name in options.domain_names.split(",")} != {*listing.domains.names}:
        notes.append("The given domain names are not used: they are for folders such as trainA and trainB.")
    if (options.attributes or options.exclusive) and not listing.domains.attributes:
        raise UserError(f"Attributes were chosen, but {root.path} has no table of them.")
    if options.class_column and layout not in ("table", "parquet", "celeba"):
        raise UserError(f"A class column was chosen, but {root.path} is read as {layout}. Add --layout=table.")
    return notes
