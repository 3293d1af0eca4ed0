"""Where prepared pictures are kept, and how several processes share them."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from g2gan_jax.data import buckets
from g2gan_jax.data.builder import Pictures
from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.data.source import DataSource
from g2gan_jax.io.storage import Location, in_bucket, location, lock, name_for

_IN_USE = "in-use.lock"


@contextlib.contextmanager
def prepared_pictures(source: DataSource, listing: Listing, side: int) -> Iterator[Pictures]:
    """The listing's prepared copy, made first if any of its files is new or has changed.

    One process prepares while the others wait. It also removes older copies of the same folder that no one is reading.
    """
    home = source.cache_folder(side)
    copy = home / _fingerprint(listing)

    with contextlib.ExitStack() as in_use:
        with lock(home / "preparing.lock", wait=True):
            pictures = Pictures(listing, side, copy)
            ready = pictures.is_prepared()
            for other in (path for path in home.iterdir() if path.is_dir()):
                if other != copy or not ready:  # Stale, or left by a kill.
                    with contextlib.suppress(BlockingIOError), lock(other / _IN_USE):
                        shutil.rmtree(other, ignore_errors=True)
            in_use.enter_context(lock(copy / _IN_USE, shared=True, wait=True))
            if in_bucket(source.cache_dir):
                pictures = _exchange(pictures, listing, side, copy, location(source.cache_dir))
            _prepare(pictures, listing, side, home)
        yield pictures


def _prepare(pictures: Pictures, listing: Listing, side: int, home: Path) -> None:
    if not pictures.is_prepared():
        print(f"Preparing {len(listing.examples):,} pictures at {side} px, once, in {home}", flush=True)
        pictures.prepare()


def _exchange(pictures: Pictures, listing: Listing, side: int, copy: Path, bucket: Location) -> Pictures:
    """Sees to it that the prepared pictures are both in the local `copy` and in the bucket, from whichever has them."""
    done = copy / f"in-{name_for(bucket)}"
    if done.exists():
        return pictures
    shared = bucket / f"{_contents(listing)}-{side}px-{Pictures.VERSION}"
    whole, local = shared / "whole", Path(pictures.data_dir)
    if not whole.exists():
        _prepare(pictures, listing, side, copy.parent)
        buckets.upload(local, shared / "records")
        whole.write_text("")
    elif not pictures.is_prepared():
        print(f"Fetching the prepared pictures from {shared}", flush=True)
        buckets.download(shared / "records", arriving := local.with_name("arriving"))
        arriving.rename(local)
        pictures = Pictures(listing, side, copy)  # A builder reads what is there only when it is made.
    done.touch()
    return pictures


def _contents(listing: Listing) -> str:
    """Stands for the files' bytes, so it is the same on any machine."""
    digest = hashlib.sha256()
    for example in listing.examples:
        digest.update(f"{example.part} {example.record}\0".encode())
        with contextlib.suppress(OSError):
            source = listing.source(example)
            digest.update(Path(source).read_bytes() if isinstance(source, str | os.PathLike) else source.read())
    return digest.hexdigest()[:32]


def _fingerprint(listing: Listing) -> str:
    """Changes with any file's name, size or times. The change time also catches a copy that keeps the old date."""
    digest = hashlib.sha256(str(Pictures.VERSION).encode())
    for example in listing.examples:
        try:
            status = os.stat(example.path)
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        except OSError:
            stamp = "unreadable"
        digest.update(os.fsencode(f"{example.path}\0{example.part} {example.record} {stamp}\0"))
    return digest.hexdigest()[:16]
