"""Weight files, ours and other programs'. Reading one runs no code from it."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from g2gan_jax.errors import UserError
from g2gan_jax.io import torch_legacy
from g2gan_jax.io.storage import Location


def encode_weights(params: dict[str, Any]) -> bytes:
    """Nested arrays as safetensors, with a checksum in the header."""
    flat = {name: np.asarray(x, order="C") for name, x in traverse_util.flatten_dict(params, sep="/").items()}
    return safetensors.numpy.save(flat, {"crc32": _checksum(flat)})


def read_weights(path: Location) -> dict[str, Any]:
    """What `encode_weights` made. A file that another program has saved has no checksum, and is taken as it is."""
    try:
        flat = safetensors.numpy.load(contents := path.read_bytes())
    except (OSError, safetensors.SafetensorError) as error:
        raise UserError(f"{path} is missing or cut short ({error}). Copy it again.") from error
    header = json.loads(contents[8 : 8 + int.from_bytes(contents[:8], "little")])
    if (wanted := header.get("__metadata__", {}).get("crc32")) and wanted != _checksum(flat):
        raise UserError(f"{path} is damaged: its values do not match its checksum. Copy it again.")
    return traverse_util.unflatten_dict(flat, sep="/")


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].ravel().view(np.uint8).data, crc)
    return f"{crc:08x}"


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    """A safetensors file, or a PyTorch state_dict. The names in nested ones are joined by dots."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    try:
        return safetensors.numpy.load_file(path) if path.suffix.lower() == ".safetensors" else _read_pytorch(path)
    except ImportError:
        raise UserError(f"{path} is a PyTorch file. Reading it needs PyTorch: pip install torch") from None
    except Exception as error:  # Either library reports a damaged file with many kinds of exception.
        raise UserError(
            f"{path} is incomplete, or neither safetensors nor a PyTorch state_dict ({type(error).__name__}). "
            "Fetch it again, or move it away."
        ) from error


def _read_pytorch(path: Path) -> dict[str, np.ndarray]:
    if zipfile.is_zipfile(path):
        import torch

        saved = torch.load(path, "cpu", weights_only=True)
        saved = jax.tree.map(lambda x: x.detach().float().numpy() if isinstance(x, torch.Tensor) else x, saved)
    else:
        saved = torch_legacy.load(path)
    flat = traverse_util.flatten_dict(dict(saved)).items()
    return {".".join(map(str, keys)): x.astype(np.float32) for keys, x in flat if isinstance(x, np.ndarray)}
