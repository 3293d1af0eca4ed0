"""Recognising how a folder of pictures is laid out.

A layout is a function from a scanned folder and the config to labelled files, or to None if the folder is not its kind.
"""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path

from ml_collections import ConfigDict

from g2gan_jax.data import buckets
from g2gan_jax.data.layouts import celeba, faces, folders, pix2pix, prepared, suffixed
from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder, scan
from g2gan_jax.io.storage import in_bucket, local_path, location

LAYOUTS: dict[str, Callable[[Folder, ConfigDict], Listing | None]] = {
    "cyclegan": suffixed.cyclegan,
    "combogan": suffixed.combogan,
    "collection": suffixed.collection,
    "pix2pix": pix2pix.pix2pix,
    "bu3dfe": faces.bu3dfe,
    "ar": faces.ar,
    "rafd": faces.rafd,
    "celeba": celeba.celeba,
    "tfds": prepared.prepared,
}


def data_folder(config: ConfigDict) -> Path:
    """Where the config's `data` is. If it is not there, the error says how to get it."""
    if config.data.startswith(prepared.PREFIX):
        return prepared.folder_of(config.data)
    if in_bucket(config.data):
        return buckets.copy_of(config.data, config.cache_dir)
    if not config.data:
        raise UserError("Give --data=DIR, a folder with one folder of images for each domain. Or try: g2gan demo")
    path = Path(os.path.abspath(local_path(config.data)))
    if not path.is_dir() or not any(path.iterdir()):
        problem = "is empty" if path.is_dir() else "is not a folder" if path.exists() else "does not exist"
        advice = f"{config.data_help}\nUnpack it into {path}, or name" if config.data_help else "Name"
        raise UserError(f"The data folder {path} {problem}.\n{advice} the folder of your images with --data=DIR.")
    return path


def data_name(config: ConfigDict) -> str:
    """The config's `data` in a form that holds in any working directory."""
    return str(location(config.data) if in_bucket(config.data) else data_folder(config))


def list_pictures(config: ConfigDict) -> Listing:
    """The labelled pictures of the config's `data`. Where several layouts fit, the config's `layout` must choose."""
    if config.layout not in ("auto", "folders", *LAYOUTS):
        raise UserError(f"There is no layout '{config.layout}'. Choose from: auto, folders, {', '.join(LAYOUTS)}.")
    if in_bucket(config.data):
        buckets.download(location(config.data), data_folder(config))
    root = scan(data_folder(config))
    if not root.has_images() and not prepared.newest_version(root):
        raise UserError(f"There are no images in {root.path}. If they are in an archive, unpack it first.")

    name, listing = _recognise(root, config)
    return dataclasses.replace(listing, layout=name, notes=(*listing.notes, *_unused(root, listing, name, config)))


def _recognise(root: Folder, config: ConfigDict) -> tuple[str, Listing]:
    if config.layout == "folders":  # Faces in folders of the user's choosing are still split by person.
        as_faces = (face_set(root, config) for face_set in (faces.bu3dfe, faces.ar, faces.rafd))
        return "folders", next(filter(None, as_faces), None) or folders.own_folders(root, config)
    if config.layout != "auto" and (listing := _read_as(config.layout, root, config)):
        return config.layout, listing
    found = {name: listing for name in LAYOUTS if (listing := _read_as(name, root, config))}
    if len(found) > 1:
        raise UserError(f"{root.path} fits the layouts {' and '.join(found)}. Choose one with --layout=NAME.")
    return found.popitem() if found else ("folders", folders.own_folders(root, config))


def _read_as(layout: str, root: Folder, config: ConfigDict) -> Listing | None:
    try:
        listing = LAYOUTS[layout](root, config)
        if listing and len(listing.domains.names) < 2 and not listing.domains.attributes:
            raise UserError(f"{root.path} has fewer than two domains, and translation needs at least two.")
    except UserError as error:
        raise UserError(f"{error}\n(Read as {layout}. For plain domain folders, add --layout=folders.)") from None
    return listing


def _unused(root: Folder, listing: Listing, layout: str, config: ConfigDict) -> list[str]:
    """Notes on the files and settings that play no part."""
    notes = []
    used = {example.path for example in listing.examples}
    if left_out := [path for path in root.all_images() if path not in used]:
        notes.append(f"The {layout} layout leaves out {len(left_out):,} of the images, such as {left_out[0]}.")
    if layout != "tfds":
        notes += root.describe_others()
    if config.domain_names and {name.strip() for name in config.domain_names.split(",")} != {*listing.domains.names}:
        notes.append("The given domain names are not used: they are for folders such as trainA and trainB.")
    if (config.attributes or config.exclusive) and not listing.domains.attributes:
        raise UserError(f"Attributes were chosen, but {root.path} has no list_attr_celeba or attributes table.")
    return notes
