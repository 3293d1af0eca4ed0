"""Animated GIF and WebP files."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
from PIL import Image, ImageSequence

from g2gan_jax.io.clips import Change
from g2gan_jax.io.decoding import decode, naming_failures
from g2gan_jax.io.images import pixels_of
from g2gan_jax.io.raster import check_size

_MILLISECOND = Fraction(1, 1000)
_UNSET_DURATION = 100  # As browsers show a frame that has none.
_CLEAR = 255  # The last entry of a GIF's palette.
_WORSE = 1.3  # A palette is kept until it fits a frame so many times worse than its first.

Timed = tuple[Image.Image, int]  # A frame and its milliseconds.


class Animation:
    def __init__(self, path: Path) -> None:
        self._path = path
        with naming_failures(path), Image.open(path) as image:
            check_size(*image.size)
            self._is_gif, self._loop = image.format == "GIF", image.info.get("loop")
            self.length: int | None = image.n_frames  # type: ignore[attr-defined]
            if self._is_gif and _last_byte(path) != b";":
                raise EOFError("it is cut off")

    def frames(self) -> Iterator[np.ndarray]:
        return (pixels for pixels, _ in self._timed())

    def write(self, file: IO[bytes], change: Change) -> None:
        frames = ((Image.fromarray(change(pixels)()).convert("RGBA"), duration) for pixels, duration in self._timed())
        if self._is_gif:
            _write_gif(file, frames, self._loop)
        else:
            lazy = _Lazy(frames, self.length or 1)
            lazy.save(file, "WEBP", save_all=True, duration=lazy.durations, loop=self._loop or 0, quality=95)

    def _timed(self) -> Iterator[tuple[np.ndarray, int]]:
        """Each frame, and its milliseconds."""
        with naming_failures(self._path), Image.open(self._path) as image:
            for frame in ImageSequence.Iterator(image):
                frame.load()
                yield pixels_of(decode(frame.convert("RGBA"))), round(frame.info.get("duration") or _UNSET_DURATION)


class _Lazy(Image.Image):
    """Frames that are made only as Pillow's WebP encoder comes to them."""

    def __init__(self, frames: Iterator[Timed], count: int) -> None:
        super().__init__()
        self._frames, self.n_frames = frames, count
        self.durations: list[int] = []
        self.seek(0)

    def seek(self, frame: int) -> None:
        if frame == len(self.durations):
            image, duration = next(self._frames)
            self.im, self._mode, self._size = image.im, image.mode, image.size
            self.durations.append(duration)


def _write_gif(file: IO[bytes], frames: Iterator[Timed], loop: int | None) -> None:
    """With PyAV, since Pillow would hold every frame."""
    (width, height), palette, start = (first := next(frames))[0].size, _Palette(), 0
    with av.open(file, "w", "gif", {"loop": str(-1 if loop is None else loop)}) as output:
        video: Any = output.add_stream(
            "gif", None, {"gifflags": "0"}, time_base=_MILLISECOND, width=width, height=height
        )
        video.codec_context.pix_fmt = "pal8"
        for image, duration in itertools.chain([first], frames):
            frame = palette.frame(image)
            frame.pts, frame.time_base = start, _MILLISECOND
            for packet in video.encode(frame):  # The encoder holds no frame back, and passes no duration on.
                packet.duration = round(duration * _MILLISECOND / packet.time_base)
                output.mux(packet)
            start += duration


class _Palette:
    """A GIF's colours. New ones for every frame would flicker."""

    def __init__(self) -> None:
        self._colours: Image.Image | None = None
        self._error = 0.0

    def frame(self, image: Image.Image) -> av.VideoFrame:
        indices, error = self._fitted(rgb := image.convert("RGB"))
        if error > _WORSE * self._error:
            self._colours = rgb.quantize(_CLEAR)
            indices, self._error = self._fitted(rgb)
        colours = np.array(indices.getpalette(), np.uint8).reshape(-1, 3)[:_CLEAR]
        argb = np.zeros((256, 4), np.uint8)
        argb[: len(colours), 1:], argb[:_CLEAR, 0] = colours, 255
        shown = np.where(np.asarray(image.getchannel("A")) < 128, _CLEAR, np.asarray(indices))
        return av.VideoFrame.from_ndarray((shown, argb), "pal8")

    def _fitted(self, rgb: Image.Image) -> tuple[Image.Image, float]:
        if self._colours is None:
            return rgb, np.inf
        indices = rgb.quantize(palette=self._colours, dither=Image.Dither.NONE)
        return indices, float(np.abs(np.asarray(indices.convert("RGB"), np.int16) - np.asarray(rgb)).mean())


def _last_byte(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1024))
        return file.read().rstrip(b"\0\r\n ")[-1:]
