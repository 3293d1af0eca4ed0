"""No command replaces or adds to files that are not its own, and each can be repeated."""

import errno
import json
import shutil
from pathlib import Path

import pytest

import g2gan_jax
from g2gan_jax.exporting import export
from g2gan_jax.inference.sizes import working_size
from tests.helpers.datasets import counts, listed
from tests.helpers.pictures import picture, snapshot, write_tree


@pytest.fixture
def translate(g2gan, finished_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: g2gan("translate", finished_run, "--to=cat", *arguments)


def pictures_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*.png"))


@pytest.mark.parametrize("theirs", ["1.png", "other.jpg", "deep/other.jpg"])
def test_a_folder_of_real_pictures_is_neither_overwritten_nor_joined(translate, tmp_path, theirs):
    before = snapshot(write_tree(tmp_path, ["photos/Dog/1.png", f"photos/cat/{theirs}"]))
    status, output = translate("photos/Dog", "--output=photos")
    assert (status, "Choose another --output" in output, snapshot(tmp_path)) == (1, True, before)


def test_nothing_is_written_into_the_runs_own_data(translate, pets):
    before = snapshot(pets)
    for flags in ([f"--output={pets}/more"], ["--output=out", f"--sheet={pets}/train/cat/sheet.png"]):
        assert "inside the data folder" in translate(pets / "test", *flags)[1]
    assert snapshot(pets) == before


def test_a_result_is_replaced_only_from_its_own_input_and_only_if_untouched(translate, tmp_path):
    write_tree(tmp_path, ["june/IMG_1.jpg", "july/IMG_1.jpg"])
    assert [translate("june", "--output=out", f"--strength={strength}")[0] for strength in (1, 0.5)] == [0, 0]
    before = snapshot(tmp_path / "out")
    status, output = translate("july", "--output=out")
    assert (status, "was not made from" in output, snapshot(tmp_path / "out")) == (1, True, before)

    picture(5).save("june/IMG_1.jpg")
    assert translate("june", "--output=out")[0] == 0
    assert translate(shutil.move("june", "moved"), "--output=out")[0] == 0
    picture(6).save("out/cat/IMG_1.png")
    assert "has been changed since" in translate("moved", "--output=out")[1]


@pytest.mark.parametrize("by_glob", [False, True])
def test_an_output_inside_the_input_is_not_read_back(translate, tmp_path, by_glob):
    write_tree(tmp_path, ["in/a/1.png", "in/b/2.png"])
    for _ in range(3):
        inputs = sorted(Path("in").glob("[!.]*")) if by_glob else ["in"]
        status, output = translate(*inputs, "--output=in/out", "--sheet=in/sheet.png")
        assert (status, "Translated 2 of 2" in output) == (0, True), output
    assert len(pictures_in("in/out")) == 2
    assert counts(listed(tmp_path / "in")) == {"a": (1, 0), "b": (1, 0)}
    assert "Translated 2 of 2" in translate("in/out", "--output=again")[1]


def test_a_sheet_replaces_only_a_sheet(g2gan, translate, pets, tmp_path):
    write_tree(tmp_path, ["me.png", "precious.png"])
    assert translate("me.png", "--output=out")[0] == 0
    before = snapshot(tmp_path)
    for sheet in ("precious.png", "out/cat/me.png"):
        assert translate("me.png", "--output=out", f"--sheet={sheet}")[0] == 1
        assert g2gan("inspect", f"--data={pets}", f"--sheet={sheet}")[0] == 1
    assert snapshot(tmp_path) == before
    assert [g2gan("inspect", f"--data={pets}", "--sheet=sheet.png")[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["metrics.json", "table.md", "report.html"])
def test_an_evaluation_replaces_no_other_report(g2gan, finished_run, tmp_path, name):
    (tmp_path / name).write_text("mine")
    status, output = g2gan("evaluate", finished_run, f"--output={tmp_path}")
    assert (status, name in output, (tmp_path / name).read_text()) == (1, True, "mine")


@pytest.mark.parametrize("theirs", ["data/cat/1.png", "data/test/spring/000.png", "seasons.png", "samples/1.png"])
def test_the_demo_leaves_the_users_files_alone(g2gan, tmp_path, theirs):
    before = snapshot(write_tree(tmp_path, [theirs], (64, 64)))
    status, output = g2gan("demo", f"--workdir={tmp_path}")
    assert (status, "Choose another --workdir" in output, snapshot(tmp_path)) == (1, True, before)


def test_a_full_disk_leaves_no_export_and_another_model_is_not_replaced(g2gan, finished_run, tmp_path, monkeypatch):
    whole_file, command = export.whole_file, ["export", finished_run, f"--output={tmp_path}"]

    def nearly_full(path):
        if path.suffix == ".safetensors":
            raise OSError(errno.ENOSPC, "No space left on device")
        return whole_file(path)

    with monkeypatch.context() as patch:
        patch.setattr(export, "whole_file", nearly_full)
        status, output = g2gan(*command)
    assert (status, "Make room" in output, [*tmp_path.iterdir()]) == (1, True, [])
    assert g2gan(*command)[0] == 0
    before = snapshot(tmp_path)
    assert (g2gan("export", finished_run / "checkpoints/2", command[2])[0], snapshot(tmp_path)) == (1, before)


def test_a_small_picture_takes_a_small_pass_whatever_its_shape_and_the_models_scale(translate, finished_run, tmp_path):
    write_tree(write_tree(tmp_path, ["in/a.png"], (250_000, 1)), ["in/b.png"])
    assert translate("in", "--output=out", "--sheet=sheet.png")[0] == 0
    status, output = translate("in", "--output=native", "--native")
    assert (status, "a.png: Native" in output, pictures_in("native")) == (1, True, ["cat/b.png"])

    g2gan_jax.export(model := g2gan_jax.load(finished_run), "model")
    for size, scale in (((250_000, 1), 64), ((20, 20), 8192), ((1, 9000), 4096)):
        width, height = working_size(size, scale, model.generator)
        assert width * height <= 8 * 512 * 512
    description = json.loads(Path("model/model.json").read_text())
    Path("model/model.json").write_text(json.dumps(description | {"scale": 10**6}))
    with pytest.raises(g2gan_jax.UserError, match="out of range"):
        g2gan_jax.load("model")


def test_results_beside_their_inputs_are_not_read_back_nor_joined_to_later_photos(translate, tmp_path):
    write_tree(tmp_path, ["1.png"])
    for _ in range(2):
        assert "Translated 1 of 1" in translate(*sorted(Path().glob("[!.]*")), "--output=.")[1]
    write_tree(tmp_path, ["cat/real.jpg"])
    assert "would be mixed with them" in translate("1.png", "--output=.")[1]
