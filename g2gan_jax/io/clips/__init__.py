"""Videos and animations, read and written one frame at a time. They need PyAV, which is an extra."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Protocol

import numpy as np
from PIL import Image

from g2gan_jax.extras import require_extra

VIDEO_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".webm": "webm"}  # FFmpeg's names.
_ANIMATION_FORMATS = {".gif": "GIF", ".webp": "WEBP"}  # Pillow's.

Deferred = Callable[[], np.ndarray]  # Gives a changed frame's pixels. It may run in a thread while the next is begun.
Change = Callable[[np.ndarray], Deferred]


class Clip(Protocol):
    """Its frames are upright uint8 RGB or RGBA. `length` counts them, or is None if the file does not say."""

    length: int | None

    def frames(self) -> Iterator[np.ndarray]: ...

    def write(self, file: IO[bytes], change: Change) -> None:
        """The same kind of file, with the same timing and sound, and each frame changed."""


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_FORMATS


def is_clip(path: Path) -> bool:
    if path.suffix.lower() in _ANIMATION_FORMATS:
        # A damaged file is named when it is read as a picture.
        with contextlib.suppress(Exception), Image.open(path, formats=[*_ANIMATION_FORMATS.values()]) as image:
            return getattr(image, "is_animated", False)
    return is_video(path)


def open_clip(path: Path) -> Clip:
    require_extra("video", "A video or an animation")
    from g2gan_jax.io.clips.animation import Animation
    from g2gan_jax.io.clips.video import Video

    return Video(path) if is_video(path) else Animation(path)
