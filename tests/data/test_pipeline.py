"""Preparing pictures, and the batches made of them."""

import concurrent.futures
import os
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from g2gan_jax import read_image
from g2gan_jax.config import part_of
from g2gan_jax.data import survey
from g2gan_jax.data.pipeline import Sampling, batches
from tests.helpers.configs import tiny_config
from tests.helpers.datasets import prepared, stored
from tests.helpers.pictures import picture, snapshot, write_tree

NAMES = [f"train/{kind}/{i}.png" for kind, count in (("few", 2), ("many", 10)) for i in range(count)] + [
    "test/few/a.png"
]


@pytest.fixture
def config(tmp_path):
    write_tree(tmp_path / "data", NAMES, size=(16, 16))
    return tiny_config(data=str(tmp_path / "data"), cache_dir=str(tmp_path / "cache"), batch_size=1, flip=False)


def stream(config, first_step=0, **changes):
    config.update(changes)
    with prepared(config) as (read, inventory):
        return [
            np.concatenate(parts)
            for parts in zip(*batches(read, inventory, part_of(config, Sampling), first_step), strict=True)
        ]


def test_records_are_the_files_pixels_and_the_folder_is_untouched(config, tmp_path):
    before = snapshot(tmp_path / "data")
    np.testing.assert_array_equal(stored(config), [read_image(tmp_path / "data" / name) for name in NAMES])
    assert snapshot(tmp_path / "data") == before


@pytest.mark.parametrize(
    ("size", "shape"), [((64, 32), (16, 32)), ((4, 6), (24, 16)), ((1, 1), (16, 16)), ((3000, 2), (16, 128))]
)
def test_pictures_are_resized_by_their_shorter_side(config, tmp_path, size, shape):
    picture(0, size).save(tmp_path / "data" / NAMES[0])
    assert stored(config)[0].shape[:2] == shape


def test_a_large_jpeg_is_prepared_as_if_decoded_in_full(config, tmp_path):
    picture(0, (1001, 667)).save(path := tmp_path / "data/train/few/0.jpg")
    full = Image.fromarray(read_image(path)).resize((24, 16), Image.Resampling.BICUBIC)
    assert np.abs(stored(config)[0] - np.int16(full)).mean() < 1.5


def test_preparation_does_not_hold_the_pictures_in_memory(config, tmp_path):
    write_tree(tmp_path / "data", [f"train/many/more/{i}.png" for i in range(400 + 8 * survey.available_cores())])
    config.image_size = 256
    stored(tiny_config(data=config.data, cache_dir=config.cache_dir))  # Whatever tfds imports late is imported now.
    tracemalloc.start()
    with prepared(config) as (_, inventory):
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < (len(inventory.findings) - 300) * 256 * 256 * 3


def test_each_epoch_has_every_training_picture_once_in_a_new_order(config, tmp_path):
    pixels, labels = stream(config, num_steps=6, batch_size=4)
    originals = [read_image(tmp_path / "data" / name).tobytes() for name in NAMES]
    order = [originals.index(each.tobytes()) for each in pixels]
    assert sorted(order[:12]) == sorted(order[12:]) == list(range(12))
    assert order[:12] != order[12:]
    assert labels.tolist() == [[index < 2, index >= 2] for index in order]
    assert (stream(config, seed=1)[0] != pixels).any()


def test_balanced_sampling_draws_domains_equally(config):
    pixels, labels = stream(config, num_steps=40, balanced=True)
    assert labels.sum(0).tolist() == [20, 20]
    assert len({each.tobytes() for each in pixels}) == 12


@pytest.mark.parametrize("balanced", [False, True])
def test_a_stream_can_start_at_any_step(config, balanced):
    whole = stream(config, num_steps=20, batch_size=3, zoom=1.5, flip=True, balanced=balanced)
    for first_step in (1, 7, 19):
        for rest, everything in zip(stream(config, first_step), whole, strict=True):
            np.testing.assert_array_equal(rest, everything[3 * first_step :])


def test_crops_and_flips(config, tmp_path):
    for name in NAMES:  # Red is the column's number.
        Image.fromarray(np.dstack([np.tile(np.arange(20, dtype=np.uint8), (16, 1))] * 3)).save(tmp_path / "data" / name)

    def ends(**changes):
        return {(each[0, 0, 0], each[0, -1, 0]) for each in stream(config, num_steps=120, **changes)[0]}

    assert ends() == {(left, left + 15) for left in range(5)}
    assert ends(crop="centre") == {(2, 17)}
    assert ends(flip=True) == {(2, 17), (17, 2)}


def test_changes_are_noticed_and_old_copies_removed(config, tmp_path, capsys):
    path = tmp_path / "data/train/few/0.bmp"
    picture(1, (16, 16)).save(path)
    stored(config)
    assert "Preparing" in capsys.readouterr().out
    stored(config)
    assert "Preparing" not in capsys.readouterr().out

    dates = path.stat()
    picture(2, (16, 16)).save(path)
    os.utime(path, ns=(dates.st_atime_ns, dates.st_mtime_ns))  # The same size and date, with other pixels.
    np.testing.assert_array_equal(stored(config)[0], picture(2, (16, 16)))
    path.unlink()
    assert len(stored(config)) == len(NAMES)
    assert len([*(tmp_path / "cache").rglob("dataset_info.json")]) == 1


def test_a_copy_in_use_is_not_removed(config, tmp_path):
    with prepared(config) as (read, _):
        (tmp_path / "data" / NAMES[0]).unlink()
        assert len(stored(config)) == len(NAMES) - 1
        assert read(len(NAMES) - 1).shape == (16, 16, 3)


def test_several_starts_at_once_prepare_once(config, monkeypatch):
    reads, read = [], survey.read_example
    monkeypatch.setattr(survey, "read_example", lambda *arguments: reads.append(1) or read(*arguments))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert [len(result) for result in pool.map(stored, [config] * 4)] == [len(NAMES)] * 4
    assert len(reads) == len(NAMES)


def test_preparation_survives_being_killed(config, tmp_path):
    code = f"""
import os, signal
from g2gan_jax.data import builder
from tests.helpers.configs import tiny_config
from tests.helpers.datasets import stored
builder.tfds.core.MetadataDict.save_metadata = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
stored(tiny_config(data={config.data!r}, cache_dir={config.cache_dir!r}))
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGKILL
    assert len([*(tmp_path / "cache").rglob("*.array_record*")]) == 1
    assert len(stored(config)) == len(NAMES)
    assert len([*(tmp_path / "cache").rglob("*.array_record*")]) == 1


def test_jittered_crops_run_from_the_whole_picture_to_its_enlarged_part(config, tmp_path):
    for name in NAMES:
        Image.fromarray(np.tile(np.arange(0, 240, 10, dtype=np.uint8), (24, 1))).save(tmp_path / "data" / name)
    pixels, _ = stream(config, num_steps=200, zoom_jitter=1.5)
    spans = pixels[:, 0, -1, 0] - pixels[:, 0, 0, 0]
    assert (pixels.shape[1:], spans.min(), spans.max()) == ((16, 16, 3), 150, pytest.approx(225, abs=3))
