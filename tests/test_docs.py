"""The manual's examples, in a folder that has what they speak of."""

import re
import shlex
import shutil

import pytest
import torch

from benchmarks.photos import write_video
from benchmarks.torch_g2gan import Generator
from g2gan_jax import main
from g2gan_jax.config import flatten, load_config
from tests.helpers.manual import ROOT, blocks
from tests.helpers.pictures import picture, write_tree

PAGES = pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
LONG_OR_ENDLESS = (
    "demo",
    "train",
    "evaluate",
    "study",
    "serve",
)  # They have their own tests, and here are only parsed.


@PAGES
def test_the_examples_run(page, g2gan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/fixtures/format-3/run", "runs/photos")
    write_tree(tmp_path, ["me.jpg", "mask.png", "photos/summer/1.jpg", "photos/winter/2.jpg"])
    (tmp_path / "holiday").mkdir()
    picture(0).save("holiday/1.png")
    write_video(tmp_path / "walk.mp4", 3, 32)
    torch.save(Generator(3, 2, 1).as_stargan(), "200000-G.ckpt")
    for name in LONG_OR_ENDLESS:
        monkeypatch.setattr(main._COMMANDS[name], "run", lambda _: None)
    monkeypatch.setattr("g2gan_jax.train", lambda *_: None)

    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line.startswith("g2gan ") and not re.search("runs/shirts|runs/mine|runs/scans|hf://", line):
            status, output = g2gan(*shlex.split(line, comments=True)[1:])
            assert status == 0, output
    if page.name != "extending.md":  # It has its own tests.
        exec("".join(blocks(page, "python")), {})


@PAGES
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@PAGES
def test_every_config_key_that_a_page_names_exists(page):
    keys, text = flatten(load_config("paper").to_dict()), page.read_text()
    flags = re.findall(r"--config\.([a-z_][\w.]*\w)", text)
    dotted = re.findall(r"`((?:loss|translator|reconstructor|discriminator)\.[a-z]\w*)[`=]", text)
    assert {*flags, *dotted} <= set(keys)


def test_every_config_key_that_a_message_or_a_script_names_exists():
    text = "".join(path.read_text() for path in (*ROOT.glob("g2gan_jax/**/*.py"), *ROOT.glob("launch/*")))
    named = {key for key in re.findall(r"--config\.([a-z_][\w.]*\w)", text) if key != "key"}
    assert named <= {*flatten(load_config("paper").to_dict()), "reconstructor"}
