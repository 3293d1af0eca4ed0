"""Writing files so that neither a kill nor a second process can damage them."""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from g2gan_jax.errors import UserError

PathLike = str | os.PathLike[str]


def local_path(path: PathLike) -> Path:
    """The path with `~` expanded. An address is refused, since it would quietly become a folder named `gs:`."""
    if re.match(r"\w+://", os.fspath(path)):
        raise UserError(f"{path} is an address. Give a local path; a bucket can be mounted as one.")
    return Path(path).expanduser()


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A file to write that takes its name only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """A whole UTF-8 file. The stray bytes that a file's name may hold are spelt out."""
    with whole_file(path) as file:
        file.write(text.encode(errors="backslashreplace"))


@contextlib.contextmanager
def lock(path: Path, *, shared: bool = False, wait: bool = False) -> Iterator[None]:
    """A lock that also ends with the process. Unless it may `wait`, it raises BlockingIOError when taken."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield
