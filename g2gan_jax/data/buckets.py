"""Copying folders from and to a `gs://` bucket. Pictures are always read from a local copy."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
from tqdm import tqdm

from g2gan_jax.errors import UserError
from g2gan_jax.io.storage import Location, local_cache, location, lock, name_for

_CONNECTIONS = 16


def copy_of(address: str, cache_dir: str) -> Path:
    """Where this machine keeps its copy of a bucket's folder."""
    source = location(address)
    home = local_cache(cache_dir).resolve() / "buckets" / name_for(source)
    return home / (source.name.strip(".") or "data")


def download(source: Location, folder: Path) -> None:
    """Makes `folder` equal to `source`. It fetches only what is new or has changed, which it tells by the time."""
    bucket, prefix = fsspec.filesystem("gcs"), f"{str(source).removeprefix('gs://')}/"
    wanted = {
        folder / name.removeprefix(prefix): (name, round(details["mtime"].timestamp() * 1e6) * 1000)
        for name, details in bucket.find(prefix, detail=True).items()
        if name.startswith(prefix) and not {"", ".", ".."} & set(name.split("/"))  # Such names are no file's.
    }
    if not wanted:
        raise UserError(f"There is nothing in {source}. Check the address, and that you may read the bucket.")

    def fetch(path: Path) -> None:
        name, time = wanted[path]
        path.parent.mkdir(parents=True, exist_ok=True)
        bucket.get_file(name, str(path))
        os.utime(path, ns=(time, time))

    with lock(folder.parent / ".download.lock", wait=True), ThreadPoolExecutor(_CONNECTIONS) as pool:
        for path in sorted(folder.rglob("*"), reverse=True):
            if path.is_file() and path not in wanted:
                path.unlink()
            elif path.is_dir() and not any(path.iterdir()):
                path.rmdir()
        stale = [path for path, (_, time) in wanted.items() if not path.exists() or path.stat().st_mtime_ns != time]
        for _ in tqdm(pool.map(fetch, stale), "Downloading", len(stale), unit="file", leave=False, disable=None):
            pass


def upload(folder: Path, target: Location) -> None:
    bucket = fsspec.filesystem("gcs")
    for path in folder.rglob("*"):
        if path.is_file():
            bucket.put_file(str(path), str(target / path.relative_to(folder)))
