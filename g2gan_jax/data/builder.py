"""The one tfds builder: any layout's pictures, resized once and stored as lossless records."""

import contextlib
import functools
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.core import dataset_builder

from g2gan_jax.data.copies import SKETCH_BYTES
from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.data.survey import Finding, survey
from g2gan_jax.io.levels import Levels
from g2gan_jax.io.storage import plain_disk_errors

_SPLIT = "pictures"  # Splits and labels stay in the listing, so choosing others needs no new copy.
_SKETCHES = "sketches.bin"


class _Metadata(tfds.core.MetadataDict):
    """The findings as JSON. Their sketches would make that slow, so they are a file of their own."""

    def __init__(self) -> None:
        super().__init__()
        self.sketches = bytearray()

    def save_metadata(self, data_dir: Any) -> None:
        Path(data_dir, _SKETCHES).write_bytes(self.sketches)
        super().save_metadata(data_dir)


class Pictures(dataset_builder.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Record `i` is the listing's example `i`. An unreadable one is a blank, marked as such in the findings.

    It writes its shard directly. tfds's usual builder sorts the records first, and past 1 GB needs TensorFlow for that.
    """

    VERSION = tfds.core.Version("2.0.0")  # Raise it when the same file would give other pixels.

    def __init__(self, listing: Listing, side: int, folder: Path) -> None:
        self._listing, self._side = listing, side
        super().__init__(data_dir=folder, file_format="array_record")

    def prepare(self) -> None:
        """Writes the records, unless they are there. tfds gives them their final name only once they are complete."""
        tfds.disable_progress_bar()  # Its messages speak of downloading, and its bars have no end. Ours is in `survey`.
        try:
            with contextlib.redirect_stdout(io.StringIO()), plain_disk_errors(Path(self.data_dir)):
                self.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
        finally:
            tfds.enable_progress_bar()

    def findings(self) -> list[Finding]:
        sketches, levels = Path(self.data_dir, _SKETCHES).read_bytes(), functools.cache(Levels)
        return [
            Finding._make([*values, levels(*own), sketches[index * SKETCH_BYTES : (index + 1) * SKETCH_BYTES]])
            for index, (*values, own) in enumerate(self.info.metadata["findings"])
        ]

    def reader(self) -> Callable[[int], np.ndarray]:
        """Gives an example's pixels, as `read_example` did."""
        records: Any = self.as_data_source(_SPLIT)

        def read(index: int) -> np.ndarray:
            stored = records[index]["image"]
            return stored if stored.shape[-1] == 3 else stored.view(np.float32)

        return read

    def _info(self) -> tfds.core.DatasetInfo:
        # The pixels' plain bytes: decoding PNG would take most of the pipeline's time.
        image = tfds.features.Tensor(shape=(None, None, None), dtype=np.uint8, encoding=tfds.features.Encoding.BYTES)
        features = tfds.features.FeaturesDict({"image": image})
        return tfds.core.DatasetInfo(builder=self, features=features, metadata=_Metadata(), disable_shuffling=True)

    def _shard_iterators_per_split(self, dl_manager: tfds.download.DownloadManager) -> dict[str, list[Any]]:
        return {_SPLIT: [self._examples]}

    def _examples(self) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        metadata: Any = self.info.metadata
        findings = metadata["findings"] = []
        for index, (finding, pixels) in enumerate(survey(self._listing, self._side)):
            findings.append([*finding[:-2], [*vars(finding.levels).values()]])
            metadata.sketches += finding.sketch
            example = {"image": pixels.view(np.uint8)}
            yield index, example
            example.clear()  # It is written by now, but tfds holds on to every example in order to count them.
