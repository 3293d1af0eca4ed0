"""A dataset that tfds has prepared already, with an image and a class label."""

import io
import os
import re
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds

from g2gan_jax.data.layouts.listing import Example, LayoutOptions, Listing
from g2gan_jax.data.layouts.splits import SPLIT_PATTERN
from g2gan_jax.domains import Domains
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder, scan

PREFIX = "tfds:"
_INFO = "dataset_info.json"


def folder_of(name: str) -> Path:
    """Where `tfds:NAME[/CONFIG][:VERSION]` is. It is looked for on this machine only."""
    data_dir = Path(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets")).expanduser()
    folder = data_dir / name.removeprefix(PREFIX).replace(":", "/")
    if not folder.is_dir() or not newest_version(scan(folder)):
        raise UserError(
            f"No prepared dataset is in {folder}. Name it as {PREFIX}NAME[/CONFIG][:VERSION], set TFDS_DATA_DIR, or "
            "prepare it with: tfds build NAME --file_format=array_record"
        )
    return folder


def newest_version(root: Folder) -> Folder | None:
    versions = [folder for folder in root.folders if re.fullmatch(r"\d+\.\d+\.\d+", folder.name)]
    needed = {_INFO, "features.json"}
    return next((f for f in (root, *reversed(versions)) if needed <= set(map(os.path.basename, f.others))), None)


def prepared(dataset: Folder, _: LayoutOptions) -> Listing | None:
    """The folder of a tfds dataset, or of one of its versions."""
    if not (root := newest_version(dataset)):
        return None
    info = os.path.join(root.path, _INFO)
    builder = tfds.builder_from_directory(root.path)
    if builder.info.file_format != tfds.core.FileFormat.ARRAY_RECORD:
        raise UserError(
            f"{root.path} is in a format that needs TensorFlow. Prepare it again with: "
            f"tfds build {builder.name} --file_format=array_record"
        )
    image, label = _feature(builder, tfds.features.Image, "image"), _feature(builder, tfds.features.ClassLabel, "label")
    names = tuple(builder.info.features[label].names)

    examples: list[Example] = []
    records: list[tuple[Any, int]] = []  # Example.record counts through the splits.
    for split in builder.info.splits:
        if match := re.match(SPLIT_PATTERN, split):  # Also trainA and trainB.
            source = builder.as_data_source(split, decoders={image: tfds.decode.SkipDecoding()})
            for index, record in enumerate(source):
                if record[label] >= 0:  # A test split without labels has -1.
                    examples.append(Example(info, (names[record[label]],), str(match.lastgroup), record=len(records)))
                    records.append((source, index))
    if not any(example.split == "train" for example in examples):
        raise UserError(f"{root.path} has no labelled train split, only {', '.join(builder.info.splits)}.")

    def source_of(example: Example) -> io.BytesIO:
        source, index = records[example.record or 0]
        return io.BytesIO(source[index][image])

    return Listing(Domains(names), examples, lambda example: (example.record or 0) % 10, source=source_of)


def _feature(builder: tfds.core.DatasetBuilder, kind: type, usual: str) -> str:
    keys = [key for key, feature in builder.info.features.items() if isinstance(feature, kind)]
    if usual not in keys and len(keys) != 1:
        raise UserError(f"{builder.data_dir} needs one {kind.__name__} feature, or one named '{usual}'; it has {keys}.")
    return usual if usual in keys else keys[0]
