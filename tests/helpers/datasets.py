"""Small trees with the file names of the real datasets."""

import collections
import contextlib
import itertools
import os
from pathlib import Path

from g2gan_jax import load_config
from g2gan_jax.config import prepared_side
from g2gan_jax.data.cache import prepared_pictures
from g2gan_jax.data.inspection import inspect
from g2gan_jax.data.inventory import Inventory
from g2gan_jax.data.seasons import landscape
from g2gan_jax.data.source import DataSource
from g2gan_jax.evaluation.real import RealPictures
from tests.helpers.configs import tiny_config
from tests.helpers.pictures import picture, write_tree

RAFD = ("angry", "contemptuous", "disgusted", "fearful", "happy", "neutral", "sad", "surprised")
ATTRIBUTES = ("5_o_Clock_Shadow", "Black_Hair", "Blond_Hair", "Brown_Hair", "Male", "Smiling", "Young")


def bu3dfe(root, people=("F0001", "F0005", "M0002")):
    poses = ["NE00", *(f"{code}0{level}" for code in ("AN", "DI", "FE", "HA", "SA", "SU") for level in range(1, 5))]
    names = [f"BU_3DFE/{p}/{p}_{pose}WH_{kind}.bmp" for p in people for pose in poses for kind in ("F2D", "F3D")]
    return write_tree(root, names)


def ar(root):
    write_tree(root, [f"{p}-{i:02d}.bmp" for p in ("M-001", "W-005") for i in range(1, 27)], (24, 18))
    for index in range(1, 6):
        (root / f"dbf{index}").mkdir()
        (root / f"dbf{index}/f-02-{index}.raw").write_bytes(
            b"".join(band.tobytes() for band in picture(index, (768, 576)).split())
        )
    return root


def rafd(root):
    people = ("01_Caucasian_female", "03_Moroccan_male", "38_Kid_male")
    parts = itertools.product(("Rafd000", "Rafd090"), people, RAFD, ("frontal", "left"))
    return write_tree(root, ["_".join(each) + ".jpg" for each in parts], (20, 30))


def facades(root):
    counts = {"train": 4, "val": 1, "test": 2}
    return write_tree(root, [f"facades/{split}/{i + 1}.jpg" for split, n in counts.items() for i in range(n)], (40, 20))


def alps(root):
    return write_tree(
        root, [f"{split}{s}/{i}.jpg" for split in ("train", "test") for s in (0, 1, 2, 10) for i in (1, 2)]
    )


def collection(root):
    for painter in ("monet", "cezanne", "ukiyoe", "vangogh"):
        write_tree(root, [f"{painter}2photo/{split}A/0000{i} (2).jpg" for split in ("train", "test") for i in (1, 2)])
        write_tree(
            root / f"{painter}2photo", [f"{s}B/2014-08-0{i} 17_41_55.jpg" for s in ("train", "test") for i in (1, 2, 3)]
        )
    return root


def celeba_rows(count=12):
    """Each picture's name and flags: the hair colours take turns, and the others follow the number's bits."""
    return [(f"{i + 1:06d}.jpg", [0, *(i % 4 == c for c in range(3)), i & 1, i & 2, i & 4]) for i in range(count)]


def celeba(root):
    rows = celeba_rows()
    write_tree(root, [f"img_align_celeba/img_align_celeba/{name}" for name, _ in rows], (18, 22))
    lines = [f"{name} " + " ".join(" 1" if flag else "-1" for flag in flags) for name, flags in rows]
    (root / "Anno").mkdir()
    (root / "Anno/list_attr_celeba.txt").write_text(
        "\r\n".join([str(len(rows)), " ".join(ATTRIBUTES) + " ", *lines, ""])
    )
    (root / "list_eval_partition.txt").write_text(
        "".join(f"{name} {max(0, i // 2 - 3)}\n" for i, (name, _) in enumerate(rows))
    )
    return root


ALL = {make.__name__: make for make in (bu3dfe, ar, rafd, facades, alps, collection, celeba)}


SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"


def listed(root, name="paper", **changes):
    config = load_config(name)
    config.update(data=str(root), **changes)
    return DataSource.from_config(config).list_pictures()


def counts(listing):
    """By domain: (train, test)."""
    tally = collections.Counter((name, example.split) for example in listing.examples for name in example.labels)
    return {name: (tally[name, "train"], tally[name, "test"]) for name in listing.domains.names}


def files(listing, split):
    return {os.path.basename(example.path) for example in listing.examples if example.split == split}


BU3DFE = dict.fromkeys(("angry", "disgusted", "fearful", "happy", "sad", "surprised"), (8, 4)) | {"neutral": (2, 1)}


EXPECTED = {
    "bu3dfe": ("bu3dfe", BU3DFE),
    "ar": ("ar", dict.fromkeys(("anger", "neutral", "scream", "smile"), (3, 2))),
    "rafd": ("rafd", dict.fromkeys(RAFD, (8, 4))),
    "facades": ("pix2pix", {"label": (4, 2), "photo": (4, 2)}),
    "alps": ("combogan", dict.fromkeys(("0", "1", "2", "10"), (2, 2))),
    "collection": ("collection", dict.fromkeys(("cezanne", "monet", "ukiyoe", "vangogh"), (2, 2)) | {"photo": (3, 3)}),
    "celeba": (
        "celeba",
        {"Black_Hair": (2, 0), "Blond_Hair": (2, 0), "Brown_Hair": (2, 1), "Male": (4, 1), "Young": (4, 0)},
    ),
}


SEASONS = ("summer", "winter")


def seasons(root, shift=0, scenes=12):
    """With a `shift`, equal names show different scenes."""
    for split, first in (("train", 0), ("test", 100)):
        for place, season in enumerate(SEASONS):
            (root / split / season).mkdir(parents=True)
            for i in range(scenes):
                landscape(first + i + shift * place, season).save(root / split / season / f"{i}.png")
    return root


@contextlib.contextmanager
def prepared(config):
    source = DataSource.from_config(config)
    with prepared_pictures(source, listing := source.list_pictures(), prepared_side(config)) as pictures:
        yield pictures.reader(), Inventory(listing, pictures.findings())


def stored(config):
    with prepared(config) as (read, inventory):
        return [read(index) for index in range(len(inventory.findings))]


def real_pictures(root, size, limit, paired):
    source = DataSource.from_config(tiny_config(data=str(root)))
    return RealPictures(source, inspect(source.list_pictures(), size), size, limit, paired)
