"""Damaged checkpoints, full disks, and runs that meet other pictures."""

import os
import shutil
import subprocess

import jax
import numpy as np
import pytest
from gcsfs.retry import HttpError
from PIL import Image

import g2gan_jax
from g2gan_jax.evaluation.comparison import compare, data_config
from g2gan_jax.io.storage import Journal
from tests.helpers.configs import tiny_config, tiny_flags
from tests.helpers.datasets import files, listed
from tests.helpers.pictures import picture, snapshot, write_tree
from tests.helpers.processes import PROGRAM
from tests.helpers.runs import saved_state


def largest(folder):
    return max((path for path in folder.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)


def zero_the_end(path):
    path.write_bytes(path.read_bytes()[:-200] + bytes(200))


DAMAGES = {
    "no marker": lambda folder: (folder / "commit_success.txt").unlink(),
    "truncated": lambda folder: os.truncate(largest(folder / "state"), 100),
    "zeroed state": lambda folder: zero_the_end(largest(folder / "state")),
    "zeroed model": lambda folder: zero_the_end(folder / "model/model.safetensors"),
    "emptied": lambda folder: [path.unlink() for path in [*folder.rglob("*")] if path.is_file()],
    "truncated, without checksums": lambda folder: (
        (folder / "checksums.json").unlink(),
        os.truncate(largest(folder / "state/ocdbt.process_0"), 100),
    ),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_resume_goes_on_from_the_last_whole_checkpoint(g2gan, finished_run, tmp_path, damage):
    workdir = shutil.copytree(finished_run, tmp_path / "run")
    DAMAGES[damage](workdir / "checkpoints/4")
    status, output = g2gan("train", f"--workdir={workdir}")
    assert (status, "step 4 is damaged" in output, "Resuming from step 2." in output) == (0, True, True), output
    jax.tree.map(np.testing.assert_array_equal, saved_state(workdir), saved_state(finished_run))
    assert sorted(path.name for path in (workdir / "checkpoints").iterdir()) == ["2", "4"]
    assert (workdir / "damaged-checkpoints/4").is_dir()


def test_damaged_weights_never_load(finished_run, tmp_path, capsys):
    workdir = shutil.copytree(finished_run, tmp_path / "run")
    DAMAGES["zeroed model"](workdir / "checkpoints/4")
    jax.tree.map(
        np.testing.assert_array_equal, *(g2gan_jax.load(p).params for p in (workdir, workdir / "checkpoints/2"))
    )
    assert "that of step 2 is used" in capsys.readouterr().err
    with pytest.raises(g2gan_jax.UserError, match="checksum"):
        g2gan_jax.load(workdir / "checkpoints/4")


def test_a_checkpoint_that_finds_no_room_gives_a_short_message_and_loses_nothing(g2gan, unfinished_run):
    """A limit on the size of files fails the same writes as a full disk does."""
    limit = largest(unfinished_run / "checkpoints/2/state").stat().st_size // 2
    code = (
        f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({limit}, {limit})); import g2gan_jax.main as m; m.main()"
    )
    command = [PROGRAM[0], "-B", "-c", code, f"--workdir={unfinished_run}"]
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (result.returncode, len(result.stderr.splitlines()), "Make room" in result.stderr) == (1, 2, True), (
        result.stderr
    )
    assert [path.name for path in (unfinished_run / "checkpoints").iterdir()] == ["2"]
    assert g2gan("train", f"--workdir={unfinished_run}")[0] == 0


def test_metrics_that_a_bucket_refuses_do_not_prevent_the_save(g2gan, unfinished_run, monkeypatch):
    def refuse(_):
        raise HttpError({"code": 429, "message": "Too many requests"})

    monkeypatch.setattr(Journal, "flush", refuse)
    status, output = g2gan("train", f"--workdir={unfinished_run}")
    assert (status, "Too many requests" in output, saved_state(unfinished_run)["step"]) == (0, True, 4)


def test_a_finished_run_is_not_given_for_other_pictures(g2gan, pets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(pets, "a/photos")
    write_tree(tmp_path, [f"b/photos/{kind}/other{i}.png" for kind in ("cat", "Dog") for i in range(3)])
    assert g2gan("train", "--config=paper", "--data=a/photos", *tiny_flags())[0] == 0
    before = snapshot(tmp_path / "runs")
    status, output = g2gan("train", "--data=b/photos")
    assert (status, "holds other pictures" in output) == (1, True)

    picture(99).save("a/photos/train/cat/new.png")
    assert "have changed" in g2gan("train", "--data=a/photos")[1]
    shutil.rmtree("a/photos")
    shutil.move("b/photos", "a")
    status, output = g2gan("train", "--data=a/photos")
    assert (status, "other pictures than any" in output, snapshot(tmp_path / "runs")) == (1, True, before)


def test_what_a_run_has_ever_trained_on_is_never_scored(tmp_path):
    data, workdir = (
        write_tree(tmp_path / "data", [f"{d}/{i}.png" for d in "ab" for i in range(1, 7)], (64, 64)),
        tmp_path / "run",
    )
    g2gan_jax.train(tiny_config(data=str(data)), workdir)
    held_out = len(files(listed(data), "test") - {"1.png", "2.png"}) * 2
    for domain in "ab":
        for path in sorted((data / domain).iterdir()):
            (folder := data / ("train" if path.stem in "12" else "test") / domain).mkdir(parents=True, exist_ok=True)
            Image.open(path).save(folder / f"old{path.stem}.jpg", quality=90)
        shutil.rmtree(data / domain)
    write_tree(data, ["test/a/new.png", "test/b/new.png"], (64, 64))
    g2gan_jax.train(tiny_config(data=str(data), num_steps=5), workdir, extend=True)

    real, _ = compare([workdir], [], data_config([workdir]), tmp_path / "out", size=48)
    scored = [os.path.basename(real.listing.examples[index].path) for index in real.test]
    assert (scored.count("new.png"), len(scored)) == (2, 2 + held_out)
