"""Paths on a disk or in a bucket, and writing files so that neither a kill nor a second process can damage them."""

import contextlib
import errno
import functools
import hashlib
import io
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

import platformdirs

from g2gan_jax.errors import UserError
from g2gan_jax.extras import require_extra

if TYPE_CHECKING:
    from etils import epath

PathLike = str | os.PathLike[str]
type Location = Path | epath.Path  # The second is in a bucket.
FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_address(path: PathLike) -> bool:
    return bool(re.match(r"\w+://", _as_text(path)))


def in_bucket(path: PathLike) -> bool:
    return _as_text(path).startswith("gs://")


def _as_text(path: PathLike) -> str:
    if not isinstance(path, str | os.PathLike):
        raise UserError(f"A folder is given as a string or a Path, not as {type(path).__name__}.")
    return os.fspath(path)


def location(path: PathLike) -> Location:
    """A `gs://` address, or a local path."""
    return _reachable(os.fspath(path)) if in_bucket(path) else local_path(path)


@functools.lru_cache
def _reachable(address: str) -> Location:
    if not re.fullmatch(r"gs://[^/][^*?#[\]]*", address):  # Deleting would take those signs for wildcards.
        raise UserError(f"{address} must be gs://BUCKET/FOLDER, without any of * ? # [ ] in it.")
    require_extra("buckets", "A gs:// address")
    # Its experimental back end needs further permissions and services, and is not the one that we test.
    os.environ.setdefault("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")
    import fsspec.config
    from etils import epath

    # Other processes write to the bucket too, so gcsfs must not remember what it has listed.
    fsspec.config.conf.setdefault("gcs", {}).setdefault("use_listings_cache", False)
    try:
        (path := epath.Path(address)).exists()
    except Exception as error:  # gcsfs and the libraries under it have no common one.
        raise UserError(f"Cannot reach {address}: {error}\nTry: gcloud auth application-default login") from error
    return path


def local_path(path: PathLike) -> Path:
    """The path with `~` expanded. An address is refused, since it would quietly become a folder named `gs:`."""
    if is_address(path):
        raise UserError(f"{path} is an address. Give a local path: only runs, data and the cache may be on gs://.")
    return Path(path).expanduser()


def local_cache(cache_dir: str = "") -> Path:
    """The config's `cache_dir` if that is on this machine, and otherwise g2gan in the user's cache folder."""
    return local_path(cache_dir if cache_dir and not in_bucket(cache_dir) else platformdirs.user_cache_dir("g2gan"))


def make_cache_folder(folder: Path) -> Path:
    """Creates a folder in the cache, or says how to choose another place."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(
            f"Cannot write to the cache folder {folder}: {error.strerror}. Choose another with --config.cache_dir=DIR."
        ) from error
    return folder


def refuse_inside(path: Location, data: str, flag: str) -> None:
    """Nothing is ever written among the training pictures, which are in the folder or at the address `data`."""
    if isinstance(path, Path):
        inside = not is_address(data) and path.resolve().is_relative_to(Path(data).resolve())
    else:
        inside = f"{path}/".startswith(f"{data}/")
    if inside:
        raise UserError(f"{path} lies inside the data folder {data}. Choose a place outside it with {flag}.")


def name_for(path: PathLike) -> str:
    """A short file name that stands for a path or an address."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def names_in(folder: Location) -> list[str]:
    """The folder's entries. It need not exist."""
    return [path.name for path in folder.iterdir()] if folder.is_dir() else []


@contextlib.contextmanager
def whole_file(path: Location) -> Iterator[IO[bytes]]:
    """A file to write that takes its name only once it is complete."""
    if not isinstance(path, Path):
        yield (contents := io.BytesIO())
        path.write_bytes(contents.getvalue())
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(8)}")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def plain_disk_errors(path: Location) -> Iterator[None]:
    """Turns a full disk back into an OSError. Orbax, TensorStore and ArrayRecord each wrap it in their own."""
    try:
        yield
    except Exception as error:
        for number in FULL_DISK:
            if os.strerror(number) in str(error):
                raise OSError(number, os.strerror(number), str(path)) from None
        raise


def write_text(path: Location, text: str) -> None:
    """A whole UTF-8 file. The stray bytes that a file's name may hold are spelt out."""
    with whole_file(path) as file:
        file.write(text.encode(errors="backslashreplace"))


class Journal:
    """A file that grows from `start`. An object in a bucket cannot, so there it is written anew at each `flush`."""

    def __init__(self, path: Location, start: bytes = b"") -> None:
        self._path, self._held = path, bytearray(start)
        with whole_file(path) as file:
            file.write(start)

    def write(self, contents: bytes) -> None:
        if isinstance(self._path, Path):
            with self._path.open("ab") as file:
                file.write(contents)
        else:
            self._held += contents

    def flush(self) -> None:
        if not isinstance(self._path, Path):
            self._path.write_bytes(bytes(self._held))


@contextlib.contextmanager
def lock(path: Path, *, shared: bool = False, wait: bool = False) -> Iterator[None]:
    """A lock that also ends with the process. Unless it may `wait`, it raises BlockingIOError when taken."""
    import fcntl  # Windows lacks it, and only training locks anything.

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield
