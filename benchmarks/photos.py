"""Stand-in photos for the benchmarks."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

DOMAINS = 4


def photo(seed: int, size: int) -> Image.Image:
    """Noise with detail at every scale, so that it compresses about as badly as a photograph."""
    rng, total = np.random.default_rng(seed), np.zeros((size, size, 3))
    for side in (size >> halvings for halvings in range(size.bit_length() - 2)):
        coarse = Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8))
        total += (np.asarray(coarse.resize((size, size), Image.Resampling.BILINEAR)) - 127.5) * 0.6 / side**0.3
    return Image.fromarray((total + 127.5).clip(0, 255).astype(np.uint8))


def write_photos(root: Path, count: int, size: int, distinct: int) -> None:
    """`count` JPEG files in domain folders. Drawing is slow, so `distinct` pictures take turns."""
    encoded = []
    for index in range(count):
        path = root / f"domain{index % DOMAINS}" / f"{index:06d}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if index < distinct:
            photo(index, size).save(path, quality=90)
            encoded.append(path.read_bytes())
        else:
            path.write_bytes(encoded[index % distinct])


def write_video(path: Path, count: int, size: int) -> None:
    """A pan, so that every frame has to be translated anew."""
    scene = np.asarray(photo(0, size))
    write_frames(path, (np.roll(scene, 4 * index, 1) for index in range(count)), size)


def write_frames(path: Path, frames: Iterable[np.ndarray], size: int) -> None:
    import av

    with av.open(path, "w") as video:
        stream = video.add_stream("h264", 25, width=size, height=size)
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        video.mux(stream.encode())
