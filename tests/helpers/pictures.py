"""Pictures and folders for the tests."""

import os
import zlib

import numpy as np
from PIL import Image


def picture(seed, size=(20, 20)):
    """Smooth random colours, which survive JPEG and resizing."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR)


def write_tree(root, names, size=(20, 20)):
    """A different picture under each name."""
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        picture(zlib.crc32(os.fsencode(name)), size).save(path)
    return root


def snapshot(root):
    """What must stay equal if nothing in a folder is touched."""
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in root.rglob("*")}
