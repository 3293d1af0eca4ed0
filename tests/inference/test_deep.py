"""Deep pictures, from training to output."""

import json

import numpy as np
import png
import pytest
import tifffile

import g2gan_jax
from g2gan_jax import UserError
from g2gan_jax.config import part_of
from g2gan_jax.data.pipeline import Sampling, batches
from g2gan_jax.inference.source_levels import source_levels
from g2gan_jax.io.levels import Levels
from tests.helpers.configs import tiny_config
from tests.helpers.datasets import prepared

RAMP = np.linspace(0, 1, 256).reshape(16, 16)
CT, MR = Levels("int16", 1, -1000, 1000), Levels("float32", 3, 0, 255)


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """Picture 0 of each domain fills its range, and picture 1 the lower half."""
    root = tmp_path_factory.mktemp("scans")
    for split, ramp in (("train", RAMP), ("test", RAMP.T)):
        for i, share in enumerate((1, 0.5)):
            for name, values in (
                ("ct", np.int16(2000 * share * ramp - 1000)),
                ("mr", np.float32(np.dstack([255 * share * ramp] * 3))),
            ):
                (root / split / name).mkdir(parents=True, exist_ok=True)
                tifffile.imwrite(root / split / name / f"{i}.tif", values, photometric="rgb" if name == "mr" else None)
    return root


@pytest.fixture(scope="module")
def run(scans, tmp_path_factory):
    g2gan_jax.train(tiny_config(data=str(scans)), workdir := tmp_path_factory.mktemp("run"))
    return workdir


def test_the_networks_see_each_domains_whole_contrast_and_its_pictures_stay_comparable(scans):
    config = tiny_config(data=str(scans), batch_size=4, flip=False)
    with prepared(config) as (read, inventory):
        pixels, _ = next(iter(batches(read, inventory, part_of(config, Sampling))))
    assert inventory.levels == (CT, MR)
    by_brightness = np.array(sorted(pixels[..., 0], key=np.max))
    np.testing.assert_allclose(by_brightness, [127.5 * RAMP] * 2 + [255 * RAMP] * 2, atol=0.13)


def test_tiff_has_the_targets_range_type_and_channels_and_png_has_sixteen_bits(g2gan, scans, run, tmp_path):
    g2gan_jax.export(g2gan_jax.load(run), tmp_path / "model")
    assert g2gan_jax.load(tmp_path / "model").levels == (CT, MR)
    command = [
        "translate",
        tmp_path / "model",
        scans / "train/ct/1.tif",
        "--to=all",
        "--strength=0",
        f"--output={tmp_path}",
    ]
    assert (g2gan(*command, "--format=tiff")[0], g2gan(*command)[0]) == (0, 0)
    given = tifffile.imread(scans / "train/ct/1.tif")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "ct/1.tiff"), given, strict=True)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "mr/1.tiff"), np.dstack([127.5 * RAMP] * 3), atol=0.13)
    rows = np.array([*png.Reader(bytes=(tmp_path / "mr/1.png").read_bytes()).read()[2]])
    np.testing.assert_allclose(rows[:, ::3], (given + 1000) / 2000 * 65535, atol=1)


def test_a_translation_is_not_cut_to_eight_bits(run):
    model, given = g2gan_jax.load(run), np.int16(2000 * RAMP - 1000)
    pure = model.apply(model.params, np.dstack([given / 1000] * 3)[None], np.array([0]))[0].mean(-1)
    result = model.translate(given, "ct")
    assert result.dtype == np.int16
    np.testing.assert_allclose(result, 1000 * pure, atol=0.6)


def test_a_model_and_its_own_files_get_the_same_scores(g2gan, scans, run, pretrained, tmp_path):
    assert g2gan("translate", run, scans / "test", "--to=all", "--format=tiff", f"--output={tmp_path / 'made'}")[0] == 0
    flags = [
        f"--generated={tmp_path / 'made'}",
        "--features=dinov2-112",
        "--no-inception_score",
        f"--output={tmp_path}",
    ]
    assert g2gan("evaluate", run, *flags)[0] == 0
    model, files = (each["by_target"]["mr"] for each in json.loads((tmp_path / "metrics.json").read_text())["methods"])
    assert files["structure"] == pytest.approx(model["structure"], abs=0.1)
    assert files["fid"] == pytest.approx(model["fid"], rel=0.1)


def test_the_source_domain_is_told_by_its_values_its_folder_or_the_target_and_never_guessed():
    domains = {"a": Levels("uint16", 1, 0, 3000), "b": Levels("uint16", 1, 0, 4095), "c": Levels("uint16", 1, 0, 65535)}
    domains["photo"], dim = Levels(), Levels("uint16", 1, 0, 2000)
    assert source_levels(Levels("uint16", 1, 0, 50_000), domains, "abc", []) == domains["c"]
    assert source_levels(dim, domains, "abc", ["B"]) == source_levels(dim, domains, "a", []) == domains["b"]
    assert source_levels(Levels("uint16", 3, 0, 2000), domains, "a", []) is None
    for own, message in ((dim, "several"), (Levels("int16", 1, -900, 100), "none")):
        with pytest.raises(UserError, match=f"fits {message} .* --from=DOMAIN"):
            source_levels(own, domains, "abc", [])


@pytest.mark.parametrize("odd", [np.uint16(40 * RAMP), np.float32(255 * RAMP)])
def test_a_domain_of_mixed_units_is_refused(g2gan, tmp_path, odd):
    for split in ("train", "test"):
        for name, values in {"a/1": odd, **dict.fromkeys(("a/2", "a/3", "b/1"), np.float32(RAMP))}.items():
            (path := tmp_path / "data" / split / f"{name}.tif").parent.mkdir(parents=True, exist_ok=True)
            tifffile.imwrite(path, values)
    status, output = g2gan("train", "--config=scratch", f"--data={tmp_path / 'data'}", f"--workdir={tmp_path / 'run'}")
    assert (status, "the same type and units" in output) == (1, True)
