"""The one tfds builder: any layout's pictures, resized once and stored as lossless records."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.core import dataset_builder

from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.data.survey import Finding, survey

_SPLIT = "pictures"  # Splits and labels stay in the listing, so choosing others needs no new copy.


class Pictures(dataset_builder.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Record `i` is the listing's example `i`. An unreadable one is a blank, marked as such in the findings.

    It writes its shard directly. tfds's usual builder sorts the records first, and past 1 GB needs TensorFlow for that.
    """

    VERSION = tfds.core.Version("1.0.0")  # Raise it when the same file would give other pixels.

    def __init__(self, listing: Listing, side: int, folder: Path) -> None:
        self._listing, self._side = listing, side
        super().__init__(data_dir=folder, file_format="array_record")

    def prepare(self) -> None:
        """Writes the records, unless they are there. tfds gives them their final name only once they are complete."""
        tfds.disable_progress_bar()  # Its messages speak of downloading, and its bars have no end. Ours is in `survey`.
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                self.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
        finally:
            tfds.enable_progress_bar()

    def findings(self) -> list[Finding]:
        return [Finding(*values) for values in self.info.metadata["findings"]]

    def records(self) -> Any:
        """A sequence of `{"image": uint8 array}`."""
        return self.as_data_source(_SPLIT)

    def _info(self) -> tfds.core.DatasetInfo:
        # Plain pixels: decoding PNG would take most of the pipeline's time.
        image = tfds.features.Tensor(shape=(None, None, 3), dtype=np.uint8, encoding=tfds.features.Encoding.BYTES)
        features = tfds.features.FeaturesDict({"image": image})
        return tfds.core.DatasetInfo(
            builder=self, features=features, metadata=tfds.core.MetadataDict(), disable_shuffling=True
        )

    def _shard_iterators_per_split(self, dl_manager: tfds.download.DownloadManager) -> dict[str, list[Any]]:
        return {_SPLIT: [self._examples]}

    def _examples(self) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        findings = self.info.metadata["findings"] = []
        for index, (finding, pixels) in enumerate(survey(self._listing, self._side)):
            findings.append(finding)
            example = {"image": pixels}
            yield index, example
            example.clear()  # It is written by now, but tfds holds on to every example in order to count them.
