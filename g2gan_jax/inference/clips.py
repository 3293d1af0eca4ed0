"""Translating a video or an animation, frame by frame."""

import functools
import itertools
import statistics
from typing import IO, Any

import numpy as np
from tqdm import tqdm

from g2gan_jax.domains import Target
from g2gan_jax.errors import UserError
from g2gan_jax.inference.masks import read_mask
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.options import Options
from g2gan_jax.inference.steadiness import Steady
from g2gan_jax.io.clips import Clip, Deferred, is_clip, open_clip
from g2gan_jax.io.images import eight_bit, over_white, size_of
from g2gan_jax.io.outputs import Outputs
from g2gan_jax.io.storage import PathLike, local_path

_TRIED, _APART = 3, 30  # The frames by which a clip's scale is chosen. The first alone may be black.


def translate_video(
    model: Model,
    video: PathLike,
    to: Target,
    output: PathLike,
    *,
    strength: float = 1,
    native: bool = False,
    scale: int | None = None,
    mask: Any = None,
    **style: Any,
) -> None:
    """Writes an MP4, MOV, WebM, GIF or animated WebP file's translation as the file `output`, of the same kind.

    The options are those of `Model.translate`. `style` is its `seed`, `reference` or `style`.
    """
    video, output = local_path(video), local_path(output)
    if not video.is_file() or not is_clip(video):
        raise UserError(f"{video} is not a video or an animation. For a picture, use model.translate.")
    if output.suffix.lower() != video.suffix.lower():
        raise UserError(f"The output is of the input's kind, so its name must end in {video.suffix}: {output}")
    options = Options(native, scale, (model.steered(**style),), None if mask is None else read_mask(mask))
    (outputs := Outputs(output.parent, "output")).check(output, video)
    clip = open_clip(video)
    with outputs.writing(output, video) as file:
        write_translation(model, clip, to, strength, options, file)


def write_translation(
    model: Model, clip: Clip, target: Target, strength: float, options: Options, file: IO[bytes]
) -> None:
    """In the options' one style, and at one scale."""
    options.check([strength])
    side, (style,) = options.scale or (model.scale if options.native else _scale(model, clip, target)), options.styles
    vector = model.random_style(target, style) if isinstance(style, int) else style
    steady = Steady(lambda pixels: model.draw(pixels, target, vector, native=options.native))
    finisher = functools.lru_cache(1)(options.finisher)

    def change(pixels: np.ndarray) -> Deferred:
        seen = over_white(pixels)
        before, after = steady(seen if options.native else model.copy(seen, side))
        bar.update()
        return lambda: eight_bit(next(finisher(size_of(pixels), (strength,))(pixels, before, after, False)))

    with tqdm(desc="Frames", total=clip.length, unit="frame", leave=False, disable=None) as bar:
        clip.write(file, change)


def _scale(model: Model, clip: Clip, target: Target) -> int:
    frames = map(over_white, itertools.islice(clip.frames(), 0, (_TRIED - 1) * _APART + 1, _APART))
    scales = [model.choose_scale(each, target, functools.partial(model.copy, each))[0] for each in frames]
    return statistics.median_high(scales or [model.scale])
