import json
import os
import shutil

import pytest
from PIL import Image

from g2gan_jax.data.inspection import inspect
from tests.helpers.datasets import listed
from tests.helpers.pictures import snapshot, write_tree


@pytest.fixture
def flawed(pets, tmp_path):
    data = shutil.copytree(pets, tmp_path / "data")
    (data / "train/cat/empty.png").touch()
    (data / "train/Dog/gone.jpg").symlink_to(tmp_path / "nowhere")
    (data / "train/Dog/photo.cr2").touch()
    with Image.open(data / "train/cat/1.png") as image:
        image.save(data / "test/cat/again.bmp")
    return data


def test_json(g2gan, flawed):
    before = snapshot(flawed.parent)
    status, output = g2gan("inspect", f"--data={flawed}", "--json")
    report = json.loads(output)
    assert (status, report["layout"], report["domains"]) == (0, "folders", ["cat", "Dog"])
    assert report["counts"] == {"train": {"cat": 5, "Dog": 5}, "test": {"cat": 2, "Dog": 1}}
    assert (report["sizes"], report["notes"]) == ({"24x20": 13}, ["Files not read as images: 1 .cr2."])
    assert [problem.replace(f"{flawed}/", "") for problem in report["problems"]] == [
        "train/cat/empty.png: it is empty, or not an image in a supported format",
        "train/Dog/gone.jpg: No such file or directory",
        "test/cat/again.bmp is a test picture that repeats train/cat/1.png",
    ]
    assert snapshot(flawed.parent) == before


def test_a_repeated_picture_is_not_held_out(flawed):
    inventory = inspect(listed(flawed), 16)
    assert [os.path.basename(inventory.listing.examples[i].path) for i in inventory.held_out()] == ["a.png", "a.png"]


def test_text_and_contact_sheet(g2gan, tmp_path):
    odd = ["猫 <b>%s{0}", "two\nlines", os.fsdecode(b"caf\xe9")]
    data = write_tree(tmp_path / "data", [f"{domain}/{i}.png" for domain in odd for i in range(3)])
    assert json.loads(g2gan("inspect", f"--data={data}", "--json", f"--sheet={tmp_path / 'sheet.png'}")[1])[
        "domains"
    ] == sorted(odd)
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert (sheet.width // 128, sheet.height // 128) == (3, 2)
    shutil.rmtree(data / odd[2])
    status, output = g2gan("inspect", f"--data={data}")
    assert status == 0
    assert all(part in output for part in ("Layout: folders", odd[0], "Sizes: 20x20 (6)", "No problems found."))
    assert "inside the data folder" in g2gan("inspect", f"--data={data}", f"--sheet={data / 'sheet.png'}")[1]


@pytest.mark.parametrize(("name", "train", "test"), [("facades", 800, 212), ("faces", 184, 20)])
def test_real_sets(g2gan, shared_data, name, train, test):
    report = json.loads(g2gan("inspect", f"--data={shared_data / name}", "--json")[1])
    assert [sum(report["counts"][split].values()) for split in ("train", "test")] == [train, test]
    assert report["problems"] == []
