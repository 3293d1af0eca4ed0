"""The manual's examples, in a folder that has what they speak of."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import torch

from benchmarks.torch_g2gan import Generator
from g2gan_jax import main
from tests.helpers.pictures import picture, write_tree

ROOT = Path(__file__).parents[1]
PAGES = pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
LONG_OR_ENDLESS = (
    "demo",
    "train",
    "evaluate",
    "study",
    "serve",
)  # They have their own tests, and here are only parsed.


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@PAGES
def test_the_examples_run(page, g2gan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/fixtures/format-1/run", "runs/photos")
    write_tree(tmp_path, ["me.jpg", "photos/summer/1.jpg", "photos/winter/2.jpg"])
    (tmp_path / "holiday").mkdir()
    picture(0).save("holiday/1.png")
    torch.save(Generator(3, 2, 1).as_stargan(), "200000-G.ckpt")
    for name in LONG_OR_ENDLESS:
        monkeypatch.setattr(main._COMMANDS[name], "run", lambda _: None)
    monkeypatch.setattr("g2gan_jax.train", lambda *_: None)

    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line.startswith("g2gan ") and not re.search("runs/shirts|hf://", line):
            status, output = g2gan(*shlex.split(line, comments=True)[1:])
            assert status == 0, output
    exec("".join(blocks(page, "python")), {})


@PAGES
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
