"""Runs from start to end, in this process."""

import itertools
import json
import shutil

import jax
import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import g2gan_jax
from g2gan_jax.io.run_folder import latest_step
from g2gan_jax.io.storage import lock
from g2gan_jax.runtime import checkpoints, dispatch, recorder
from tests.helpers.configs import tiny_config, tiny_flags
from tests.helpers.pictures import picture, snapshot, write_tree
from tests.helpers.runs import metrics


def test_the_run_folder(finished_run):
    config = json.loads((finished_run / "config.json").read_text())
    assert {key: config[key] for key in ("format_version", "domains", "batch_size", "num_steps")} == {
        "format_version": 3, "domains": ["cat", "Dog"], "batch_size": 1, "num_steps": 4
    }  # fmt: skip
    lines = metrics(finished_run)
    assert [line["step"] for line in lines] == [1, 2, 3, 4]
    assert [line["learning_rate"] for line in lines] == pytest.approx([2e-4, 2e-4, 2e-4, 1e-4])
    losses = {
        "d_adversarial",
        "d_classification",
        "g_adversarial",
        "g_classification",
        "g_cycle",
        "g_ms_ssim",
        "g_identity",
    }
    assert set(lines[0]) == {"step", "seconds_per_step", "learning_rate", *losses}
    assert sorted(path.name for path in (finished_run / "checkpoints").iterdir()) == ["2", "4"]
    with Image.open(finished_run / "samples/step-0000004.png") as grid:
        assert (grid.width // 128, grid.height // 128) == (3, 8)
    board = EventAccumulator(str(finished_run)).Reload()
    assert [event.value for event in board.Scalars("g_cycle")] == pytest.approx([line["g_cycle"] for line in lines])
    assert board.Images("samples")[0].encoded_image_string == (finished_run / "samples/step-0000004.png").read_bytes()


def test_a_run_starts_by_saying_what_it_is(g2gan, pets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output = g2gan("--config=paper", f"--data={pets}", *tiny_flags(num_steps=None, num_epochs=1, batch_size=3))
    assert status == 0
    rows = [line.split() for line in output.splitlines()]
    assert ["cat", "5", "1"] in rows
    assert "Devices: 1 x cpu" in output
    generator = 49 * 5 * 2 + 2 * 16 * (2 * 4 + 4 * 8) + 49 * 2 * 3 + 2 * (2 + 4 + 8 + 4 + 2)
    assert f"Parameters: {2 * generator + 16 * 3 * 4 + 4 + 9 * 4 + 64 * 4 * 2:,}" in output
    assert metrics(tmp_path / "runs/pets")[-1]["step"] == 4  # Ten pictures in batches of three.


def test_a_resume_drops_what_was_written_after_the_checkpoint(g2gan, unfinished_run, finished_run):
    with (unfinished_run / "metrics.jsonl").open("a") as file:
        file.write('{"step": 5, "seco')
    status, output = g2gan("train", f"--workdir={unfinished_run}")
    assert (status, "Resuming from step 2." in output) == (0, True)
    assert [line["g_cycle"] for line in metrics(unfinished_run)] == [line["g_cycle"] for line in metrics(finished_run)]
    assert [event.step for event in EventAccumulator(str(unfinished_run)).Reload().Scalars("g_cycle")] == [1, 2, 3, 4]


@pytest.mark.parametrize("gone", ["_CHECKPOINT_METADATA", "state/_METADATA", "**/*"])
def test_a_kill_while_an_old_checkpoint_is_being_removed_does_no_harm(finished_run, tmp_path, gone):
    workdir = shutil.copytree(finished_run, tmp_path / "run")
    for path in [path for path in (workdir / "checkpoints/2").glob(gone) if path.is_file()]:
        path.unlink()
    assert g2gan_jax.load(workdir).domains == ("cat", "Dog")
    checkpoints.save(workdir, 6, {"step": np.array(6)}, lambda _: None, keep=2)
    assert sorted(path.name for path in (workdir / "checkpoints").iterdir()) == ["4", "6"]


def test_a_damaged_checkpoint_is_named(g2gan, unfinished_run):
    shutil.rmtree(unfinished_run / "checkpoints/2/state")
    status, output = g2gan("train", f"--workdir={unfinished_run}")
    assert (status, "Every checkpoint of the run is damaged" in output) == (1, True)


def test_a_finished_run_says_how_to_go_on_and_touches_nothing(g2gan, finished_run, pets, tmp_path):
    workdir = shutil.copytree(finished_run, tmp_path / "run")
    command = ["train", "--config=paper", f"--data={pets}", f"--workdir={workdir}", *tiny_flags()]
    before = snapshot(workdir)
    status, output = g2gan(*command)
    assert (status, snapshot(workdir)) == (0, before)
    assert "--extend --config.num_steps=8" in output
    assert g2gan(*command, "--extend", "--config.num_steps=8")[0] == 0
    assert [line["step"] for line in metrics(workdir)] == list(range(1, 9))
    assert sorted(path.name for path in (workdir / "checkpoints").iterdir()) == ["6", "8"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--config.translator.width=3"], "translator.width is 2 there, and 3 now"),
        (["--config.seed=1", "--extend"], "seed is 0 there"),
        (["--config.batch_size=2"], "batch_size is 1 there"),
        (["--config.num_steps=9"], "add --extend"),
        (["--config.num_steps=3", "--extend"], "num_steps is 4 there"),
        (["--config=scratch"], "translator.architecture is resnet there"),
        (["--data=birds"], "trained on the domains (cat, Dog), but the data has (hen, owl)"),
    ],
)
def test_a_contradicting_config_is_refused(g2gan, unfinished_run, pets, flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tree(tmp_path / "birds", ["hen/1.png", "owl/1.png"])
    before = snapshot(unfinished_run)
    status, output = g2gan("train", f"--workdir={unfinished_run}", f"--data={pets}", *flags)
    assert (status, snapshot(unfinished_run)) == (1, before)
    assert message in output


def test_a_resume_notices_changed_pictures_but_not_moved_ones(g2gan, unfinished_run, pets, tmp_path):
    moved = shutil.copytree(pets, tmp_path / "moved")
    assert "have changed" not in g2gan("train", f"--workdir={unfinished_run}", f"--data={moved}")[1]
    shutil.rmtree(unfinished_run / "checkpoints/4")
    picture(99).save(moved / "train/cat/0.png")
    assert "have changed" in g2gan("train", f"--workdir={unfinished_run}", f"--data={moved}")[1]


def test_another_dataset_with_the_same_domains_does_not_take_over_a_run(g2gan, unfinished_run, tmp_path):
    others = write_tree(tmp_path / "others", ["cat/x.png", "Dog/x.png"])
    before = snapshot(unfinished_run)
    status, output = g2gan("train", f"--workdir={unfinished_run}", f"--data={others}")
    assert (status, "holds other pictures" in output, snapshot(unfinished_run)) == (1, True, before)


def test_a_start_that_saved_nothing_binds_nothing(g2gan, backbone, unfinished_run, pets, monkeypatch):
    shutil.rmtree(unfinished_run / "checkpoints")
    monkeypatch.setattr("g2gan_jax.runtime.run.run_steps", lambda *_: None)
    output = g2gan("train", f"--workdir={unfinished_run}", f"--data={pets}", "--config.batch_size=10")[1]
    assert "20 minutes of batch 10 at 32 px" in output


def test_a_second_trainer_is_refused(g2gan, unfinished_run):
    before = snapshot(unfinished_run)
    with lock(unfinished_run / ".lock"):
        status, output = g2gan("train", f"--workdir={unfinished_run}")
    assert (status, snapshot(unfinished_run)) == (1, before)
    assert "Another trainer" in output


@pytest.mark.parametrize("name", ["config.json", "metrics.jsonl", "checkpoints/7/weights"])
def test_another_programs_folder_is_left_alone(g2gan, pets, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text('{"theirs": 1}')
    before = snapshot(tmp_path)
    assert g2gan("train", f"--data={pets}", f"--workdir={tmp_path}")[0] == 1
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("spoilt", "message"), [("labels", "losses .* at step 3"), ("weights", "weights .* at step 4")]
)
def test_a_diverging_run_stops_and_keeps_the_last_good_checkpoint(pets, tmp_path, monkeypatch, spoilt, message):
    real_batches, real_tree = g2gan_jax.runtime.run.batches, recorder.as_checkpoint

    def batches(*arguments):
        for step, (pixels, labels) in enumerate(real_batches(*arguments), 1):
            yield pixels, labels * np.nan if step == 3 else labels

    def as_checkpoint(state, buffers):
        overflowed = jax.tree.map(lambda x: x * np.inf, state.generators)
        return real_tree(state.replace(generators=overflowed) if state.step == 4 else state, buffers)

    monkeypatch.setattr(
        *(
            ("g2gan_jax.runtime.run.batches", batches)
            if spoilt == "labels"
            else (recorder, "as_checkpoint", as_checkpoint)
        )
    )
    with pytest.raises(g2gan_jax.DivergedError, match=f"{message}. The last good checkpoint, of step 2"):
        g2gan_jax.train(tiny_config(data=str(pets)), tmp_path)
    assert latest_step(tmp_path) == 2
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(g2gan_jax.load(tmp_path).params))
    assert "NaN" not in (tmp_path / "metrics.jsonl").read_text()


def test_every_bad_file_is_named_before_training_starts(g2gan, pets, tmp_path):
    data = shutil.copytree(pets, tmp_path / "data")
    (data / "train/cat/empty.jpg").touch()
    (data / "test/Dog/cut.png").write_bytes((data / "test/Dog/a.png").read_bytes()[:90])
    command = ["train", "--config=paper", f"--data={data}", f"--workdir={tmp_path / 'run'}", *tiny_flags()]
    status, output = g2gan(*command)
    assert (status, "empty.jpg" in output, "cut.png" in output) == (1, True, True)
    assert not (tmp_path / "run/metrics.jsonl").exists()
    assert g2gan(*command, "--config.skip_unreadable=true")[0] == 0


def test_nothing_is_written_among_the_pictures(g2gan, pets, tmp_path):
    before = snapshot(pets)
    for flags in ([f"--workdir={pets}/run"], [f"--workdir={tmp_path}", f"--config.cache_dir={pets}/cache"]):
        status, output = g2gan("train", f"--data={pets}", *flags)
        assert (status, "inside the data folder" in output) == (1, True)
    assert snapshot(pets) == before


def test_a_run_without_a_buffer_resumes(pets, tmp_path):
    config = tiny_config(data=str(pets), buffer_size=0)
    whole = g2gan_jax.train(config, tmp_path).params
    shutil.rmtree(tmp_path / "checkpoints/4")
    jax.tree.map(np.testing.assert_array_equal, g2gan_jax.train(config, tmp_path).params, whole)
    assert config.batch_size is None  # The caller's config is not changed.


def test_the_demo_learns_the_seasons(g2gan, tmp_path, monkeypatch):
    """With a quarter of the pixels and a part of the steps, on the tuned convolutions."""
    monkeypatch.setitem(dispatch._COMPILER_OPTIONS, "xla_backend_optimization_level", 3)
    flags = {"image_size": 32, "num_steps": 600}
    status, output = g2gan("demo", f"--workdir={tmp_path}", *(f"--config.{k}={v}" for k, v in flags.items()))
    assert status == 0
    assert output.splitlines()[-1].endswith(str(tmp_path / "seasons.png"))

    model = g2gan_jax.load(tmp_path)
    truth = np.array(
        [[g2gan_jax.read_image(p) for p in sorted((tmp_path / "data/test" / s).iterdir())] for s in model.domains]
    )
    errors, right = [], []
    for source, target in itertools.permutations(range(4), 2):
        to_each = np.abs(model.translate(truth[source], model.domains[target]).astype(int) - truth).mean((2, 3, 4))
        errors.append(to_each[target])
        right.append(to_each.argmin(0) == target)
    assert np.mean(right) > 0.95  # Nearer to the wanted season than to any other.
    assert np.mean(errors) < 24  # A third of the distance between seasons.
