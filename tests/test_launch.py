"""The launch scripts, against stand-ins for the services."""

import os
import signal
import subprocess
from pathlib import Path

import yaml

from g2gan_jax.cli import train
from g2gan_jax.main import run
from tests.helpers.processes import wait_until

LAUNCH = Path(__file__).parents[1] / "launch"
AWKWARD = "--data=gs://bucket/it's $(a) b"


def stand_ins(folder, **scripts):
    for name, script in scripts.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/usr/bin/env bash\n{script}\n")
        path.chmod(0o755)
    return {"cwd": folder, "env": os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}}


def test_the_tpu_workers_get_the_flags_as_they_were_typed(tmp_path):
    worker = {"g2gan-env/bin/g2gan": "printf '%s\\n' \"$@\""}
    gcloud = "[[ $6 != --command=* ]] || bash -c \"${6#--command=}\"$'\\nwait'"
    options = stand_ins(tmp_path, python3=":", gcloud=gcloud, **worker)
    subprocess.run([LAUNCH / "tpu.sh", "slice", "zone", AWKWARD, "--extend"], check=True, **options)
    assert (tmp_path / "g2gan.log").read_text().splitlines() == ["train", "--distributed", AWKWARD, "--extend"]


def test_slurm_requeues_only_once_the_tasks_have_saved(tmp_path):
    srun = "trap 'sleep 0.2; echo saved >>log; exit 143' TERM; echo $$ >pid; while :; do sleep 0.01; done"
    options = stand_ins(tmp_path, srun=srun, scancel='kill "$(<pid)"', scontrol='echo "$@" >>log')
    options["env"] |= {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "1"}
    with subprocess.Popen([LAUNCH / "slurm.sh"], stdout=subprocess.PIPE, **options) as job:
        wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text(), job)
        job.send_signal(signal.SIGUSR1)
    assert (job.returncode, (tmp_path / "log").read_text()) == (143, "saved\nrequeue 7\n")


def test_the_kubernetes_job_describes_one_whole_cluster(monkeypatch):
    service, job = yaml.safe_load_all((LAUNCH / "kubernetes.yaml").read_text())
    pod, name, parsed = job["spec"]["template"]["spec"], job["metadata"]["name"], []
    monkeypatch.setattr(train, "run", parsed.append)
    run([argument.replace("$(PROCESS_ID)", "1") for argument in pod["containers"][0]["args"]])
    assert parsed[0].num_processes == job["spec"]["completions"] == job["spec"]["parallelism"]
    assert parsed[0].coordinator.startswith(f"{name}-0.{pod['subdomain']}:")
    assert (service["metadata"]["name"], service["spec"]["selector"]) == (pod["subdomain"], {"job-name": name})
