"""Other systems and accelerators, by taking away or putting in what they differ in. None of this is the real thing."""

import importlib.metadata
import importlib.util
import os
import re
import sys
import tomllib
import types

import pytest

from g2gan_jax import UserError
from g2gan_jax.cli.process import set_up_jax
from g2gan_jax.domains import folder_name
from g2gan_jax.runtime import accelerators
from tests.helpers.configs import tiny_flags
from tests.helpers.manual import ROOT
from tests.helpers.networks import lowered
from tests.helpers.pictures import write_tree
from tests.helpers.processes import run_python

LIKE_WINDOWS = """
import ctypes, os, signal, sys
import jax, flax.linen, imagecodecs, tifffile, pillow_heif
del os.sched_getaffinity, signal.SIGHUP, ctypes.CDLL
os.process_cpu_count = os.cpu_count
sys.modules.update(dict.fromkeys(["fcntl", "resource", "grain", "array_record", "tensorflow_datasets"]))
from g2gan_jax.main import run
sys.platform = "win32"
os.chdir({folder!r})
assert run(["export", {run!r}, "--output=model"]) == 0
assert run(["translate", "model", "in", "--to=cat:0.5+dog", "--output=out", "--sheet=sheet.png"]) == 0
assert run(["train", "--data=in"]) == 1
"""

LIKE_MACOS = """
import os, sys
del os.sched_getaffinity
os.process_cpu_count = os.cpu_count
from g2gan_jax.main import run
assert run(["inspect", "--data={data}"]) == 0
assert run(["--config=paper", "--data={data}", "--workdir={folder}", *{flags}]) == 0
assert "g2gan_jax.runtime.distributed" not in sys.modules
"""


def test_loading_translating_and_exporting_need_nothing_that_windows_lacks(finished_run, tmp_path):
    write_tree(tmp_path, ["in/1.png"])
    run_python(LIKE_WINDOWS.format(folder=str(tmp_path), run=str(finished_run)))
    assert (tmp_path / "out/cat%3A0.5+Dog/1.png").exists()
    assert not [path for path in (ROOT / "g2gan_jax").rglob("*") if path.is_symlink()]


def test_training_needs_nothing_that_macos_lacks_and_no_private_jax(pets, tmp_path):
    run_python(LIKE_MACOS.format(data=pets, folder=tmp_path, flags=tiny_flags()))
    private = [path.name for path in (ROOT / "g2gan_jax").rglob("*.py") if "._src" in path.read_text()]
    assert private == ["distributed.py"]


def test_a_name_is_one_folder_on_windows_too(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert folder_name('..\\a:b?"c.') == "%2E.%5Ca%3Ab%3F%22c%2E"


@pytest.mark.parametrize("script", ["ablation.sh", "paper.sh", "tpu.sh"])
def test_the_scripts_for_a_laptop_need_nothing_that_bash_3_lacks(script):
    text = (ROOT / "launch" / script).read_text()
    assert not re.search(r"@Q|\[-\d\]|mapfile|declare -A|,,\}", text)
    assert not (re.search(r"^set -\w*u", text, re.MULTILINE) and "[@]" in text)


@pytest.mark.parametrize(
    ("seen", "shares"),
    [
        ([("a", "0123"), ("b", "0123")], [[0, 1, 2, 3]] * 2),
        ([("a", "01"), ("b", "01"), ("a", "01"), ("b", "01")], [[0], [0], [1], [1]]),
        ([("a", "2"), ("a", "3")], [[0], [0]]),
        ([("a", "0"), ("a", "0")], [[], []]),  # The scheduler has given each a GPU of its own, and calls each 0.
        ([("a", ""), ("a", "")], [[], []]),
    ],
)
def test_processes_on_one_machine_divide_its_gpus(seen, shares):
    assert [accelerators.share_of_gpus(seen, process) for process in range(len(seen))] == shares


def test_a_gpu_that_jax_could_not_load_stops_training(monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    accelerators.refuse_idle_gpus()
    assert "installed for the CPU only" in capsys.readouterr().out
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: [types.SimpleNamespace(name="xla_cuda13")])
    with pytest.raises(UserError, match="JAX_PLATFORMS=cpu"):
        accelerators.refuse_idle_gpus()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    accelerators.refuse_idle_gpus()


def test_a_cluster_keeps_no_compiled_code_and_translating_leaves_the_accelerator_to_training(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name == "libtpu")
    set_up_jax(trains=True, in_cluster=True)
    assert [*os.environ] == ["XDG_CACHE_HOME"]
    set_up_jax(trains=False, in_cluster=False)
    assert (os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"], os.environ["JAX_PLATFORMS"]) == ("false", "cpu")


def test_float32_is_not_rounded_on_accelerators():
    products = re.findall(r"stablehlo\.(?:convolution|dot_general).*", lowered().as_text())
    assert products
    assert all("HIGHEST" in line for line in products)


def test_the_gpu_extra_has_the_cuda_of_pytorchs_wheels_and_the_image_finds_the_driver():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["cuda"] == [
        "jax[cuda13]"
    ]
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in (ROOT / "launch/Dockerfile").read_text()
