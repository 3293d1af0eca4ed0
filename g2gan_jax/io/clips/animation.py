"""Animated GIF and WebP files. Pillow reads them, and PyAV writes them, since Pillow would hold every frame."""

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
        timed = self._timed()
        (height, width, _), palette = (first := next(timed))[0].shape, _Palette()
        loop = {"loop": str(-1 if self._loop is None else self._loop)}
        with av.open(file, "w", "gif" if self._is_gif else "webp", loop) as output:
            codec, options = ("gif", {"gifflags": "0"}) if self._is_gif else ("libwebp", {"quality": "95"})
            video: Any = output.add_stream(codec, None, options, time_base=_MILLISECOND, width=width, height=height)
            video.pix_fmt, start = "pal8" if self._is_gif else "bgra", 0
            for pixels, duration in itertools.chain([first], timed):
                changed = Image.fromarray(change(pixels)).convert("RGBA")
                frame = (
                    palette.frame(changed) if self._is_gif else av.VideoFrame.from_ndarray(np.asarray(changed), "rgba")
                )
                frame.pts, frame.duration, frame.time_base = start, duration, _MILLISECOND
                output.mux(video.encode(frame))
                start += duration
            output.mux(video.encode())

    def _timed(self) -> Iterator[tuple[np.ndarray, int]]:
        """Each frame, and its milliseconds."""
        with naming_failures(self._path), Image.open(self._path) as image:
            for frame in ImageSequence.Iterator(image):
                frame.load()
                yield pixels_of(decode(frame.convert("RGBA"))), round(frame.info.get("duration") or _UNSET_DURATION)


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
        colours = np.uint8(indices.getpalette()).reshape(-1, 3)[:_CLEAR]
        argb = np.zeros((256, 4), np.uint8)
        argb[: len(colours), 1:], argb[:_CLEAR, 0] = colours, 255
        shown = np.where(np.asarray(image.getchannel("A")) < 128, _CLEAR, np.asarray(indices))
        return av.VideoFrame.from_ndarray((shown, argb), "pal8")  # type: ignore[arg-type]

    def _fitted(self, rgb: Image.Image) -> tuple[Image.Image, float]:
        if self._colours is None:
            return rgb, np.inf
        indices = rgb.quantize(palette=self._colours, dither=Image.Dither.NONE)
        return indices, float(np.abs(np.int16(indices.convert("RGB")) - np.asarray(rgb)).mean())


def _last_byte(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1024))
        return file.read().rstrip(b"\0\r\n ")[-1:]
