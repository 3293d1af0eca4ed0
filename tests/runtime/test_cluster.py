"""Two real processes on loopback."""

import contextlib
import os
import shutil
import signal
import subprocess

import jax
import numpy as np
import psutil
import pytest

import g2gan_jax
from g2gan_jax.io.run_folder import latest_step
from tests.helpers.configs import FEWER_LOSSES, tiny_flags
from tests.helpers.processes import PROGRAM, free_port, wait_until
from tests.helpers.runs import metrics, saved_state

STEPS = 160
FLAGS = tiny_flags(
    num_steps=STEPS, checkpoint_every_steps=140, log_every_steps=10, steps_per_dispatch=4, batch_size=4, **FEWER_LOSSES
)


@contextlib.contextmanager
def started(*flags_of_each):
    cluster = [f"--coordinator=127.0.0.1:{free_port()}", f"--num_processes={len(flags_of_each)}"]
    with contextlib.ExitStack() as stack:
        processes = []
        for index, flags in enumerate(flags_of_each):
            command = [*PROGRAM, "--config=paper", *cluster, f"--process_id={index}", *FLAGS, *flags]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield processes


def ends(processes):
    outputs = [process.communicate(timeout=200)[0] for process in processes]
    return [process.returncode for process in processes], outputs


def test_two_processes_stop_together_resume_exactly_and_match_two_devices(pets, tmp_path):
    workdir, single = tmp_path / "cluster", tmp_path / "single"
    flags = [f"--data={pets}", f"--workdir={workdir}"]

    def logged(step):
        return lambda: (
            (workdir / "metrics.jsonl").exists() and f'"step": {step},' in (workdir / "metrics.jsonl").read_text()
        )

    with started(flags, flags) as (leader, follower):
        wait_until(logged(10), leader)
        sockets = [each for process in (leader, follower) for each in psutil.Process(process.pid).net_connections()]
        follower.send_signal(signal.SIGTERM)
        statuses, outputs = ends([leader, follower])
    assert {end.ip.removeprefix("::ffff:") for each in sockets for end in (each.laddr, each.raddr) if end} == {
        "127.0.0.1"
    }
    assert statuses == [143, 143], outputs
    assert ["Devices: 2 x cpu in 2 processes" in output for output in outputs] == [True, False]
    stopped = latest_step(workdir)
    assert stopped == metrics(workdir)[-1]["step"] < 110

    with started(flags, flags) as (leader, follower):
        wait_until(logged(stopped // 10 * 10 + 20), leader)
        follower.kill()
        statuses, outputs = ends([leader])
    assert (statuses, "when another process dies" in outputs[0]) == ([1], True), outputs
    assert stopped <= saved_state(workdir)["step"] < STEPS

    with started(flags, flags) as processes:
        statuses, outputs = ends(processes)
    assert statuses == [0, 0], outputs

    command = [*PROGRAM, "--config=paper", *FLAGS, f"--data={pets}", f"--workdir={single}"]
    subprocess.run(command, env=os.environ | {"JAX_NUM_CPU_DEVICES": "2"}, check=True, capture_output=True)
    jax.tree.map(np.testing.assert_array_equal, saved_state(workdir), saved_state(single))
    assert metrics(workdir)[-1] | {"seconds_per_step": 0} == metrics(single)[-1] | {"seconds_per_step": 0}

    # One device loads the model, and takes the run on.
    jax.tree.map(np.testing.assert_array_equal, g2gan_jax.load(workdir).params, g2gan_jax.load(single).params)
    config = g2gan_jax.io.run_folder.read_record(workdir).config
    config.num_steps += 1
    g2gan_jax.train(config, workdir, extend=True)
    assert saved_state(workdir)["buffers"]["count"].tolist() == [3]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("--data={tmp}/missing", "missing does not exist"),
        ("--data={tmp}/fewer", "the pictures' digest is"),
        ("--workdir={tmp}/other", "is not shared with process 0"),
    ],
)
def test_a_mistake_in_one_process_ends_both_with_its_cause(pets, tmp_path, mistake, message):
    (shutil.copytree(pets, tmp_path / "fewer") / "train/cat/0.png").unlink()
    flags = [f"--data={pets}", f"--workdir={tmp_path / 'run'}"]
    with started(flags, [*flags, mistake.format(tmp=tmp_path)]) as processes:
        statuses, outputs = ends(processes)
    assert statuses == [1, 1], outputs
    assert all(message in output and "Traceback" not in output for output in outputs), outputs


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--num_processes=2", "all of --coordinator"),
        ("--coordinator=127.0.0.1 --num_processes=2 --process_id=0", "takes HOST:PORT"),
        ("--coordinator=127.0.0.1:1234 --num_processes=2 --process_id=2", "below --num_processes"),
        ("--distributed", "found no cluster"),
    ],
)
def test_bad_cluster_flags_are_named(g2gan, monkeypatch, flags, message):
    monkeypatch.setattr("jax._src.clusters.ClusterEnv._cluster_types", [])
    status, output = g2gan("train", *flags.split())
    assert (status, message in output) == (1, True)
