"""pix2pix's Facades: `train/1.jpg`, with the photo on the left and its label map on the right."""

import contextlib
import os
import re

from ml_collections import ConfigDict

from g2gan_jax.data.layouts.listing import Example, Listing, renamed, unwrap
from g2gan_jax.data.layouts.splits import as_given, hold_out, name_bucket, split_named, split_of
from g2gan_jax.domains import Domains
from g2gan_jax.io.images import UnreadableImageError, open_image
from g2gan_jax.io.scan import Folder


def pix2pix(root: Folder, config: ConfigDict) -> Listing | None:
    """Numbered files of two squares side by side, in split folders or in one flat folder."""
    root = unwrap(root)
    train = next((folder for folder in root.folders if split_named(folder.name) == "train"), root)
    if train.folders or not (_holds_pairs(train) and all(map(_is_numbered, train.images))):
        return None
    # The sets with names such as 1_AB.jpg have other things on either side.
    left, right = ("A", "B") if "_" in os.path.basename(train.images[0]) else ("photo", "label")
    examples = [
        example
        for path in root.all_images()
        if train is root or split_of(path, root)
        for example in (Example(path, (left,), part="left"), Example(path, (right,), part="right"))
    ]
    given = as_given(examples, (split_of(example.path, root) for example in examples))
    examples = given or hold_out(examples, (name_bucket(example.path, train) for example in examples))
    return renamed(Listing(Domains((left, right)), examples), config)


def _is_numbered(path: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+(_ab)?\.\w+", os.path.basename(path), re.IGNORECASE))


def _holds_pairs(folder: Folder) -> bool:
    """Judged by the first readable file. Preparation checks the others."""
    for path in folder.images[:16]:
        with contextlib.suppress(UnreadableImageError):
            width, height = open_image(path, at_least=1)[1]
            return width == 2 * height
    return False
