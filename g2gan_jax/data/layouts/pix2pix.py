"""pix2pix's Facades: `train/1.jpg`, with the photo on the left and its label map on the right."""

import contextlib
import os
import re

from ml_collections import ConfigDict

from g2gan_jax.data.layouts.listing import Example, Listing, hold_out, name_bucket, split_named, unwrap
from g2gan_jax.domains import Domains
from g2gan_jax.images import UnreadableImageError, open_image
from g2gan_jax.scan import Folder


def pix2pix(root: Folder, _: ConfigDict) -> Listing | None:
    """Numbered files of two squares side by side, in split folders or in one flat folder."""
    root = unwrap(root)
    splits = {split_named(folder.name): folder for folder in root.folders} if root.folders else {"train": root}
    train, test = splits.get("train"), splits.get("test") or splits.get("val")
    if not train or train.folders or not all(map(_is_numbered, train.images)) or not _holds_pairs(train):
        return None
    examples = [
        example
        for split, folder in (("train", train), ("test", test))
        for path in (folder.images if folder else ())
        for example in (Example(path, ("label",), split, "right"), Example(path, ("photo",), split, "left"))
    ]
    if not (test and test.images):
        examples = hold_out(examples, (name_bucket(example.path, train) for example in examples))
    return Listing(Domains(("label", "photo")), examples)


def _is_numbered(path: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+(_ab)?\.\w+", os.path.basename(path), re.IGNORECASE))


def _holds_pairs(folder: Folder) -> bool:
    """Judged by the first readable file. Preparation checks the others."""
    for path in folder.images:
        with contextlib.suppress(UnreadableImageError):
            width, height = open_image(path, at_least=1)[1]
            return width == 2 * height
    return False
