"""Which pictures the user's files and folders hold, and the name under which each one's outputs go."""

import collections
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.extras import has_extra
from g2gan_jax.io.clips import VIDEO_FORMATS, is_video
from g2gan_jax.io.outputs import read_ledger
from g2gan_jax.io.scan import scan


def output_names(inputs: Sequence[Path], written: Sequence[Path] = ()) -> dict[Path, Path]:
    """Each file's relative name without a suffix. No two of a kind are equal, even where letter case does not count.

    Earlier results are not inputs, unless they are given by themselves and are not among those to be `written` now.
    """
    names: dict[Path, Path] = {}
    videos = [*VIDEO_FORMATS] * has_extra("video")
    origins: dict[str, set[Path]] = collections.defaultdict(set)
    for given in (Path(os.path.abspath(path)) for path in inputs):
        if not given.exists():
            raise UserError(f"There is no file or folder {given}.")
        root, files = given.parent, [given]
        is_rewritten = any(path.resolve().is_relative_to(given.resolve()) for path in written)
        if given.is_dir():
            folder = scan(given, also=videos)
            if folder.results and not folder.has_images():
                if is_rewritten:  # A shell's * finds the output folder, once that exists.
                    continue
                folder = scan(given, with_results=True, also=videos)
            root, files = given, [*map(Path, folder.all_images())]
            for line in folder.describe_unread():
                print(line)
        elif is_rewritten and str(given) in read_ledger(root):
            continue
        if not files:
            raise UserError(f"There are no images in {given}.")
        for path in files:
            name = names.setdefault(path, path.relative_to(root))
            origins[_stem(name)].add(path.parent)
    if not names:
        raise UserError("The inputs are only this command's own results. Choose an --output apart from them.")
    if any(len(parents) > 1 for parents in origins.values()):  # Such as a/1.jpg and b/1.jpg: keep the a and the b.
        common = os.path.commonpath([path.parents[len(name.parts) - 1] for path, name in names.items()])
        names = {path: path.relative_to(common) for path in names}

    stems = collections.Counter(map(_stem, names.values()))
    taken = {stem for stem, count in stems.items() if count == 1}
    for path, name in names.items():
        if stems[_stem(name)] == 1:
            names[path] = name.with_suffix("")
        else:  # Such as 1.jpg and 1.png: keep the suffix, and number what is still equal.
            candidates = itertools.chain([str(name)], (f"{name}-{n}" for n in itertools.count(2)))
            names[path] = Path(next(candidate for candidate in candidates if fold(candidate) not in taken))
            taken.add(fold(str(names[path])))
    return names


def _stem(name: Path) -> str:
    """A video keeps its kind, so it never takes the name of a picture's result, as a Live Photo's would."""
    return fold(str(name if is_video(name) else name.with_suffix("")))
