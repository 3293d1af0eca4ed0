"""MP4, MOV and WebM files. The pictures are encoded anew, and the sound is copied."""

import collections
import contextlib
import itertools
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation

from g2gan_jax.io.clips import VIDEO_FORMATS, Change, Deferred
from g2gan_jax.io.decoding import naming_failures, refuse_hdr
from g2gan_jax.io.raster import UnreadableImageError, check_size

_H264 = "libx264", {"crf": "18", "preset": "veryfast"}
_VP9 = "libvpx-vp9", {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
_BT709, _UNSPECIFIED = 1, 2  # As ITU-T H.273 numbers matrices.
_ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_AHEAD = 3  # So many frames or packets of sound may await the thread that writes them.
_MISSING_SECONDS = 0.25  # A file's stated length may exceed its packets' by so much.


class Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as (container, stream):
            with naming_failures(path):
                check_size(stream.codec_context.width, stream.codec_context.height)
                refuse_hdr(stream.codec_context.color_trc)
            self.length: int | None = stream.frames or None
            _refuse_cut_off(container, stream)

    def frames(self) -> Iterator[np.ndarray]:
        with self._opened() as (container, stream):
            yield from map(_upright, container.decode(stream))

    def write(self, file: IO[bytes], change: Change) -> None:
        kind = VIDEO_FORMATS[self._path.suffix.lower()]
        with self._opened() as (source, stream), av.open(file, "w", kind) as output, ThreadPoolExecutor(1) as writer:
            first, pixels = self._first()
            video = _add_video(output, stream, pixels, turned=first.rotation % 180 != 0)
            sounds = {
                each: output.add_stream_from_template(each) for each in source.streams.audio if each.codec_context
            }
            pending: collections.deque[Future[None]] = collections.deque()
            for packet in source.demux(stream, *sounds):
                if packet.stream is stream:
                    for frame in packet.decode():
                        pending.append(writer.submit(_write_frame, output, video, frame, change(_upright(frame))))
                elif packet.dts is not None:
                    packet.stream = sounds[packet.stream]
                    pending.append(writer.submit(output.mux, packet))
                while len(pending) > _AHEAD:
                    pending.popleft().result()
            for each in pending:
                each.result()
            output.mux(video.encode())

    def _first(self) -> tuple[Any, np.ndarray]:
        with self._opened() as (container, stream):
            for frame in itertools.islice(container.decode(stream), 1):
                return frame, _upright(frame)
        raise UnreadableImageError(self._path, "it has no frames")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        """Only those containers are tried. A playlist under a video's name would have FFmpeg open other files."""
        try:
            with self._path.open("rb") as file, av.open(file, "r", options={"format_whitelist": "mov,webm"}) as source:
                stream = source.streams.best("video")
                if stream is None or stream.codec_context is None:
                    raise UnreadableImageError(self._path, "it has no video that can be decoded")
                yield source, stream
        except (av.FFmpegError, EOFError) as error:
            raise UnreadableImageError(self._path, "it is cut off, damaged, or not a video") from error


def _refuse_cut_off(container: Any, stream: Any) -> None:
    """FFmpeg would take the end of the file for the end of the video."""
    end, count = 0.0, 0
    for packet in container.demux():
        if packet.is_corrupt:
            raise EOFError
        if packet.pts is not None:
            end = max(end, (packet.pts + (packet.duration or 0)) * packet.time_base)
            count += packet.stream is stream
    slack = _MISSING_SECONDS + end / max(count, 1)
    if end < (container.duration or 0) / av.time_base - slack:
        raise EOFError


def _upright(frame: Any) -> np.ndarray:
    """Untagged colours are read as players read them: BT.709 from 720 rows on, and BT.601 below."""
    guessed = Colorspace.ITU709 if min(frame.width, frame.height) >= 720 else Colorspace.ITU601
    matrix = guessed if frame.colorspace == _UNSPECIFIED else None
    pixels = frame.to_ndarray(format="rgb24", src_colorspace=matrix, interpolation=_ACCURATE)
    if display := frame.side_data.get("DISPLAYMATRIX"):
        a, b, _, c, d = np.frombuffer(display, np.int32)[:5]  # It takes (x, y) to (a x + c y, b x + d y).
        pixels, across, down = (pixels.swapaxes(0, 1), c, b) if abs(b) > abs(a) else (pixels, a, d)
        pixels = pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.ascontiguousarray(pixels)


def _add_video(output: Any, source: Any, pixels: np.ndarray, *, turned: bool) -> Any:
    codec, options = _VP9 if output.format.name == "webm" else _H264
    video = output.add_stream(codec, source.guessed_rate, options, time_base=source.time_base)
    encoder = video.codec_context
    encoder.height, encoder.width, _ = pixels.shape
    encoder.pix_fmt = "yuv444p" if codec == _H264[0] and (encoder.height % 2 or encoder.width % 2) else "yuv420p"
    encoder.colorspace, encoder.color_range = _BT709, ColorRange.MPEG
    encoder.color_primaries, encoder.color_trc = source.codec_context.color_primaries, source.codec_context.color_trc
    if ratio := source.sample_aspect_ratio:
        encoder.sample_aspect_ratio = 1 / ratio if turned else ratio
    return video


def _write_frame(output: Any, video: Any, original: Any, finish: Deferred) -> None:
    frame = av.VideoFrame.from_ndarray(finish(), "rgb24").reformat(
        format=video.codec_context.pix_fmt,
        dst_colorspace=Colorspace.ITU709,
        dst_color_range=ColorRange.MPEG,
        interpolation=_ACCURATE,
    )
    frame.pts, frame.duration, frame.time_base = original.pts, original.duration, original.time_base
    output.mux(video.encode(frame))
