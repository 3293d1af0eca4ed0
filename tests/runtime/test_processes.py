"""The program as a process of its own: signals, several devices, and what importing it does."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import g2gan_jax
from g2gan_jax.cli.process import _keep_compiled_code, _use_huge_pages
from g2gan_jax.io.run_folder import latest_step
from tests.helpers.configs import FEWER_LOSSES, tiny_config, tiny_flags
from tests.helpers.processes import PROGRAM, run_python, wait_until
from tests.helpers.runs import metrics, saved_state


def test_a_run_stopped_in_every_way_equals_an_uninterrupted_one_bit_for_bit(pets, tmp_path):
    changes = {"num_steps": 600, "checkpoint_every_steps": 100, "batch_size": 2, "convolutions": "tuned"} | FEWER_LOSSES
    g2gan_jax.train(tiny_config(data=str(pets), **changes), tmp_path / "whole")
    workdir = tmp_path / "broken"
    command = [*PROGRAM, "--config=paper", f"--data={pets}", f"--workdir={workdir}", *tiny_flags(**changes)]

    def logged():
        return (workdir / "metrics.jsonl").exists() and (workdir / "metrics.jsonl").read_bytes().count(b"\n")

    def saving():
        return [path for path in (workdir / "checkpoints").glob("*") if not path.name.isdecimal()]

    for number, ready in ((signal.SIGINT, logged), (signal.SIGTERM, lambda: logged() > 120), (signal.SIGKILL, saving)):
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            try:
                wait_until(ready, process)
                process.send_signal(number)
                output = process.communicate(timeout=120)[0]
            finally:
                process.kill()
        assert process.returncode in (-number, 128 + number), output
        assert "Traceback" not in output
        if number != signal.SIGKILL:
            assert latest_step(workdir) == metrics(workdir)[-1]["step"] < 600

    g2gan_jax.train(tiny_config(data=str(pets), **changes), workdir)
    resumed, whole = saved_state(workdir), saved_state(tmp_path / "whole")
    networks = {"generators", "discriminator", "generators_adam", "discriminator_adam", "ema"}
    assert set(whole) == {"step", "buffers", *networks}
    jax.tree.map(np.testing.assert_array_equal, resumed, whole)
    untimed = [[line | {"seconds_per_step": 0} for line in metrics(run)] for run in (workdir, tmp_path / "whole")]
    assert untimed[0] == untimed[1]
    assert not saving()


ON_FOUR_DEVICES = """
import jax, numpy as np, g2gan_jax
from g2gan_jax.runtime import recorder
from tests.helpers.configs import tiny_config

as_checkpoint = recorder.as_checkpoint

def checked(state, buffers):
    for leaf in jax.tree.leaves(state):
        copies = [np.asarray(shard.data) for shard in leaf.addressable_shards]
        assert len(copies) == 4 and all(np.array_equal(copy, copies[0]) for copy in copies)
    print("replicas agree")
    return as_checkpoint(state, buffers)

recorder.as_checkpoint = checked
g2gan_jax.train(tiny_config(data={data!r}, buffer_size=16, convolutions="tuned"), {workdir!r})
try:
    g2gan_jax.train(tiny_config(data={data!r}, batch_size=6), {workdir!r})
except g2gan_jax.UserError as error:
    print(error)
"""


def test_four_devices_agree_with_each_other_and_with_one(pets, tmp_path):
    four, one = tmp_path / "four", tmp_path / "one"
    output = run_python(ON_FOUR_DEVICES.format(data=str(pets), workdir=str(four)), JAX_NUM_CPU_DEVICES="4")
    assert output.count("replicas agree") == 2
    assert "does not divide among 4 devices" in output
    buffers = saved_state(four)["buffers"]
    assert buffers["count"].tolist() == [4] * 4
    assert len({images.tobytes() for images in buffers["images"]}) == 4

    def losses(workdir):
        return np.array([[value for name, value in line.items() if name[1] == "_"] for line in metrics(workdir)])

    g2gan_jax.train(tiny_config(data=str(pets), buffer_size=16, batch_size=4), one)
    assert losses(four) == pytest.approx(losses(one), rel=1e-3)

    # The run goes on with one device, at its own batch of four.
    (four / "checkpoints/4").rename(tmp_path / "unsaved")
    g2gan_jax.train(tiny_config(data=str(pets), buffer_size=16), four)
    assert losses(four) == pytest.approx(losses(one), rel=1e-3)
    assert saved_state(four)["buffers"]["count"].tolist() == [16]


def test_the_compilation_cache_is_mended_and_left_off_where_it_cannot_be_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    (tmp_path / "g2gan").touch()
    _keep_compiled_code()
    assert "JAX_COMPILATION_CACHE_DIR" not in os.environ

    (tmp_path / "g2gan").unlink()
    (folder := tmp_path / "g2gan/compiled").mkdir(parents=True)
    for name in ("whole-cache", "whole-atime", "cut-cache"):
        (folder / name).touch()
    _keep_compiled_code()
    assert os.environ["JAX_COMPILATION_CACHE_DIR"] == str(folder)
    assert sorted(path.name for path in folder.iterdir()) == ["whole-atime", "whole-cache"]


def test_imports_run_downwards():
    layers = [
        "cli",
        "serving",
        "exporting",
        "runtime",
        "evaluation",
        "training",
        "inference",
        "data",
        "model",
        "features",
        "ops",
        "io",
    ]
    for depth, layer in enumerate(layers):
        source = "".join(path.read_text() for path in (Path(g2gan_jax.__file__).parent / layer).rglob("*.py"))
        assert not set(re.findall(r"from g2gan_jax\.(\w+)", source)) & set(layers[:depth])


def test_help_needs_no_jax_and_importing_changes_no_setting():
    output = run_python("""
import os, sys
environment = dict(os.environ)
from g2gan_jax.main import run
try:
    run(["train", "--help"])
except SystemExit:
    assert not {"jax", "numpy"} & set(sys.modules) and environment == dict(os.environ)
""")
    assert "--workdir" in output


def test_loading_imports_neither_tfds_nor_training(finished_run):
    output = run_python(f"import sys, g2gan_jax; g2gan_jax.load({str(finished_run)!r}); print(*sys.modules)")
    assert not {"tensorflow_datasets", "orbax", "g2gan_jax.training", "g2gan_jax.data"} & set(output.split())


@pytest.mark.parametrize(
    ("command", "restarts"),
    [(["bin/g2gan"], True), (["-X", "dev", "-m", "g2gan_jax.main"], True), (["script.py"], False), (["-"], False)],
)
def test_only_our_own_program_is_started_again_and_only_once(monkeypatch, command, restarts):
    started = []
    monkeypatch.setattr(os, "execve", lambda _, arguments, environment: started.append((arguments, environment)))
    monkeypatch.setattr(sys, "argv", ["program", "train"])
    monkeypatch.setattr(sys, "orig_argv", ["python", *command, "train"])
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.check=0")
    _use_huge_pages()
    assert len(started) == restarts
    for arguments, environment in started[:]:
        assert arguments == [sys.executable, *command, "train"]
        assert environment["GLIBC_TUNABLES"] == "glibc.malloc.check=0:glibc.malloc.hugetlb=1"
        monkeypatch.setenv("GLIBC_TUNABLES", environment["GLIBC_TUNABLES"])
        _use_huge_pages()
        assert len(started) == 1
