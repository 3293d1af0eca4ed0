"""The one tfds builder: any layout's pictures, resized once and stored as lossless records."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from g2gan_jax.data.layouts.listing import Listing
from g2gan_jax.data.survey import Finding, survey

_SPLIT = "pictures"  # Splits and labels stay in the listing, so choosing others needs no new copy.


class Pictures(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Record `i` is the listing's example `i`. An unreadable one is a blank, marked as such in the findings."""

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

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator[Any]]:
        return {_SPLIT: self._generate_examples()}

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        findings = self.info.metadata["findings"] = []
        # tfds sorts in buckets that divide 128 bits evenly. Small keys would all land in one, and so in memory.
        spacing = 2**128 // len(self._listing.examples)
        for index, (finding, pixels) in enumerate(survey(self._listing, self._side)):
            findings.append(finding)
            yield index * spacing, {"image": pixels}
