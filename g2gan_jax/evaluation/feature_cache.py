"""The features of real pictures, kept between evaluations."""

import zipfile

import numpy as np

from g2gan_jax.evaluation.real import RealPictures
from g2gan_jax.features.extractor import Extractor, embed
from g2gan_jax.io.storage import name_for, whole_file

_VERSION = 1  # Raise it when the same pixels and weights would give other features.


def real_features(real: RealPictures, indices: list[int], network: Extractor) -> dict[int, np.ndarray]:
    """The features of these pictures. They are filed by a digest of the pixels, so only new pictures are run."""
    path = real.source.cache_folder(real.size) / f"features-{_VERSION}-{network.key}.npz"
    ranges = name_for(repr(real.inventory.levels))  # A deep picture's look also depends on its domain's range.
    digests = [each.digest + (ranges if each.levels.deep else "") for each in real.inventory.findings]
    try:
        with np.load(path) as file:
            known = dict(zip(file["digests"].tolist(), file["features"], strict=True))
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        known = {}
    known = {digest: known[digest] for digest in digests if digest in known}

    missing = list({digests[index]: index for index in indices if digests[index] not in known}.values())
    if missing:
        print(f"Running {network.name} on {len(missing):,} real pictures, once.", flush=True)
        stream = embed([network], lambda i: real.pixels(missing[i]), len(missing), "Real pictures")
        try:
            for index, (features,) in zip(missing, stream, strict=True):
                known[digests[index]] = features
        finally:  # An interrupted evaluation keeps what it has.
            with whole_file(path) as file:
                np.savez(file, digests=list(known), features=list(known.values()))
    return {index: known[digests[index]] for index in indices}
