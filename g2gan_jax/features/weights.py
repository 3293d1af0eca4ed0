"""Finding the feature networks' weights: in the files that the user names, or else on Hugging Face."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from g2gan_jax.errors import UserError
from g2gan_jax.features.hub import FILE, address, fetch
from g2gan_jax.io.tensors import read_tensors

_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")
_REPOSITORIES = {"inception": "timm/inception_v3.tv_in1k", "dinov2": "facebook/dinov2-small"}
_SIGNATURES = {
    "inception": ("Mixed_7c.branch_pool.conv.weight", (192, 2048, 1, 1)),
    "dinov2": ("encoder.layer.11.layer_scale2.lambda1", (384,)),
}
_KNOWN = {"9c452c63a67f": _REPOSITORIES["inception"], "ae1e99fcefd5": _REPOSITORIES["dinov2"]}  # By SHA-256.


@dataclasses.dataclass(frozen=True)
class Weights:
    """A checkpoint's tensors, the start of its file's SHA-256, and what to call it in a report."""

    tensors: dict[str, np.ndarray]
    digest: str
    name: str

    def fits(self, family: str) -> bool:
        key, shape = _SIGNATURES[family]
        return np.shape(self.tensors.get(key, ())) == shape


def read_given(paths: Sequence[Path]) -> dict[str, Weights]:
    """The weights in these files and folders, by the family of networks that they fit."""
    found: dict[str, Weights] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no file or folder {path}. Give --weights the networks' files, or their folder.")
        files = [file for file in sorted(path.rglob("*")) if _is_wanted(file)] if path.is_dir() else [path]
        fitting = [(family, each) for each in map(_read, files) for family in _SIGNATURES if each.fits(family)]
        if not fitting:
            raise UserError(f"{path} holds no weights of Inception v3 or DINOv2-small.\n{_advice(*_REPOSITORIES)}")
        for family, weights in fitting:
            if found.setdefault(family, weights).digest != weights.digest:
                raise UserError(f"Both {found[family].name} and {weights.name} fit. Give --weights only one of them.")
    return found


def download(family: str) -> Weights:
    """The published weights. Once they are in Hugging Face's cache, no connection is made."""
    return _read(fetch(_REPOSITORIES[family], 90, _advice(family)))


def _advice(*families: str) -> str:
    addresses = "".join(f"  {address(_REPOSITORIES[f])}\n" for f in families)
    return f"On a machine with a connection, save\n{addresses}and name the file or its folder with --weights=PATH."


def _is_wanted(file: Path) -> bool:
    """A copy of a repository holds the same weights in two forms. Hidden files are the file manager's."""
    twin = file.name == "pytorch_model.bin" and file.with_name(FILE).exists()
    return file.suffix.lower() in _SUFFIXES and file.is_file() and not file.name.startswith(".") and not twin


def _read(path: Path) -> Weights:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:12]
    return Weights(read_tensors(path), digest, _KNOWN.get(digest, f"{path.name}, SHA-256 {digest}"))
