"""PyTorch's file format from before 1.6, in which StarGAN's generators and FID's Inception were published.

PyTorch itself reads it only by running the code in it. Here a file can name nothing but tensors and dictionaries.
"""

import collections
import math
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

_HEADERS = 3  # A magic number, a version, and the writer's byte order, which is always little-endian in the data.
_TYPES = {"Half": "<f2", "Float": "<f4", "Double": "<f8", "BFloat16": "bfloat16"}
_TYPES |= {"Bool": "?", "Byte": "u1", "Char": "i1", "Short": "<i2", "Int": "<i4", "Long": "<i8"}


class _View(NamedTuple):
    """A tensor, in elements of the storage `key`."""

    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    types: dict[str, np.dtype]

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return collections.OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *parts: _View(*parts[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch" | "torch.cuda", _ if name.endswith("Storage"):
                return name.removesuffix("Storage")
        raise pickle.UnpicklingError(f"{module}.{name} is not a tensor")

    def persistent_load(self, storage: Any) -> str:
        _, kind, key, _, _, window = storage
        if window:
            raise pickle.UnpicklingError("a storage is a part of another")
        self.types[key] = np.dtype(_TYPES[kind])
        return key


def load(path: Path) -> Any:
    """What was saved, with arrays for its tensors."""
    types: dict[str, np.dtype] = {}

    def next_pickle() -> Any:
        unpickler = _Unpickler(file, encoding="utf-8")
        unpickler.types = types
        return unpickler.load()

    def array(view: Any) -> Any:
        if not isinstance(view, _View):
            return view
        values, size = storages[view.key], types[view.key].itemsize
        if math.prod(view.shape) > len(values):
            raise pickle.UnpicklingError("a tensor is larger than its storage")
        strides = [size * each for each in view.strides]
        return np.ndarray(view.shape, values.dtype, values.view(np.uint8), size * view.offset, strides or None)

    with path.open("rb") as file:
        *_, saved, keys = (next_pickle() for _ in range(_HEADERS + 2))
        data, storages, at = file.read(), {}, 0
    for key in keys:
        storages[key] = np.frombuffer(data, types[key], int.from_bytes(data[at : at + 8], "little"), at + 8)
        at += 8 + storages[key].nbytes
    return jax.tree.map(array, saved, is_leaf=lambda x: isinstance(x, _View))
