"""pix2pix's Facades: `train/1.jpg`, with the photo on the left and its label map on the right."""

import contextlib
import itertools
import os
import re

from g2gan_jax.data.layouts.listing import Example, LayoutOptions, Listing, renamed, unwrap
from g2gan_jax.data.layouts.splits import images_by_split, name_bucket, split_named
from g2gan_jax.domains import Domains
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.raster import UnreadableImageError
from g2gan_jax.io.scan import Folder


def pix2pix(root: Folder, options: LayoutOptions) -> Listing | None:
    """Files of two squares side by side, in split folders or in one flat folder.

    Unless the layout is asked for, they must be numbered as pix2pix's are.
    """
    root = unwrap(root)
    train = next((folder for folder in root.folders if split_named(folder.name) == "train"), root)
    numbered = bool(train.images) and not train.folders and all(map(_is_numbered, train.images))
    if not (numbered or options.layout == "pix2pix") or not _holds_pairs(train):
        return None
    # The sets with names such as 1_AB.jpg have other things on either side.
    left, right = ("photo", "label") if numbered and "_" not in os.path.basename(train.images[0]) else ("A", "B")
    examples = [
        example
        for path, split in images_by_split(root)
        if train is root or split != "train" or path.startswith(train.path + os.sep)
        for example in (Example(path, (left,), split, "left"), Example(path, (right,), split, "right"))
    ]
    return renamed(Listing(Domains((left, right)), examples, lambda e: name_bucket(e.path, train)), options)


def _is_numbered(path: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+(_ab)?\.\w+", os.path.basename(path), re.IGNORECASE))


def _holds_pairs(folder: Folder) -> bool:
    """Judged by the first readable file. Preparation checks the others."""
    for path in itertools.islice(folder.all_images(), 16):
        with contextlib.suppress(UnreadableImageError):
            width, height = decode(path, at_least=1).size
            return width == 2 * height
    return False
