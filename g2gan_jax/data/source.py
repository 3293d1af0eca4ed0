"""Where a run's pictures are, and where copies of them may go."""

import dataclasses
import os
from pathlib import Path

from ml_collections import ConfigDict

from g2gan_jax.config import part_of
from g2gan_jax.data import buckets
from g2gan_jax.data.layouts import list_folder, prepared
from g2gan_jax.data.layouts.listing import LayoutOptions, Listing
from g2gan_jax.errors import UserError
from g2gan_jax.io.storage import (
    Location,
    in_bucket,
    local_cache,
    local_path,
    location,
    make_cache_folder,
    name_for,
    refuse_inside,
)


@dataclasses.dataclass(frozen=True)
class DataSource:
    """The config's keys that say where the data is, and how to read it."""

    data: str
    data_help: str
    cache_dir: str
    skip_unreadable: bool
    options: LayoutOptions

    @classmethod
    def from_config(cls, config: ConfigDict) -> "DataSource":
        return part_of(config, cls, options=part_of(config, LayoutOptions))

    @property
    def folder(self) -> Path:
        """Where the data is on this machine. If it is not there, the error says how to get it."""
        if self.data.startswith(prepared.PREFIX):
            return prepared.folder_of(self.data)
        if in_bucket(self.data):
            return buckets.copy_of(self.data, self.cache_dir)
        if not self.data:
            raise UserError("Give --data=DIR, a folder with one folder of images for each domain. Or try: g2gan demo")
        path = Path(os.path.abspath(local_path(self.data)))
        if not path.is_dir() or not any(path.iterdir()):
            problem = "is empty" if path.is_dir() else "is not a folder" if path.exists() else "does not exist"
            advice = f"{self.data_help}\nUnpack it into {path}, or name" if self.data_help else "Name"
            raise UserError(f"The data folder {path} {problem}.\n{advice} the folder of your images with --data=DIR.")
        return path

    @property
    def name(self) -> str:
        """`data` in a form that holds in any working directory."""
        return str(location(self.data) if in_bucket(self.data) else self.folder)

    def list_pictures(self) -> Listing:
        if in_bucket(self.data):
            buckets.download(location(self.data), make_cache_folder(self.folder))
        return list_folder(self.folder, self.options)

    def cache_folder(self, side: int) -> Path:
        """The place for what is made from the data at a shorter side. Its subfolders are prepared copies."""
        cache = local_cache(self.cache_dir).resolve()
        self.refuse_inside(location(self.cache_dir) if in_bucket(self.cache_dir) else cache, "--config.cache_dir")
        return make_cache_folder(cache / f"{name_for(self.folder.resolve())}-{side}px")

    def refuse_inside(self, path: Location, flag: str) -> None:
        refuse_inside(path, self.name, flag)
