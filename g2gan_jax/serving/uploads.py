"""The pictures that a page has sent. They are held in memory only, so none outlives the server."""

import collections
import functools
import io
import secrets
import threading

import numpy as np

from g2gan_jax.inference.masks import read_mask
from g2gan_jax.inference.model import Model
from g2gan_jax.io.decoding import decode
from g2gan_jax.io.images import eight_bit, over_white, resize, size_of

_KEPT, _PREVIEW_SIDE = 6, 1280


class ForgottenError(KeyError):
    """The page then sends the file again."""


class Upload:
    """A file, in whichever forms are asked of it."""

    def __init__(self, model: Model, contents: bytes) -> None:
        self._model, self._contents = model, contents
        self.copy = functools.cache(lambda side: model.copy(over_white(self.pixels), side))

    @functools.cached_property
    def pixels(self) -> np.ndarray:
        return self._model.pixels(decode(io.BytesIO(self._contents)), [], None, "")

    @functools.cached_property
    def preview(self) -> np.ndarray:
        width, height = size_of(self.pixels)
        shrinking = min(1, _PREVIEW_SIDE / max(width, height))
        size = max(1, round(width * shrinking)), max(1, round(height * shrinking))
        return eight_bit(resize(over_white(self.pixels), size))

    @functools.cached_property
    def mask(self) -> np.ndarray:
        return read_mask(io.BytesIO(self._contents))

    @functools.cached_property
    def style(self) -> np.ndarray:
        return self._model.style_of(io.BytesIO(self._contents))


class Uploads:
    """The few that were used last, under keys that cannot be guessed."""

    def __init__(self) -> None:
        self._by_key: collections.OrderedDict[str, Upload] = collections.OrderedDict()
        self._lock = threading.Lock()

    def add(self, upload: Upload) -> str:
        with self._lock:
            self._by_key[key := secrets.token_urlsafe()] = upload
            if len(self._by_key) > _KEPT:
                self._by_key.popitem(last=False)
        return key

    def __getitem__(self, key: str) -> Upload:
        with self._lock:
            if key not in self._by_key:
                raise ForgottenError(key)
            self._by_key.move_to_end(key)
            return self._by_key[key]
