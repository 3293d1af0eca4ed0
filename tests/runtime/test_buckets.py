"""Runs, data and prepared pictures on gs://, against an emulator on loopback."""

import pytest
from gcp_storage_emulator.handlers import objects
from gcp_storage_emulator.server import create_server

from g2gan_jax import UserError
from g2gan_jax.io.storage import location
from tests.helpers.configs import tiny_flags
from tests.helpers.processes import free_port, run_python

# Whatever Google's libraries would ask of a cloud, they ask of the emulator or not at all.
PRELUDE = """
import fsspec.config, google.auth, google.auth.exceptions
fsspec.config.conf["gcs"] = {"token": "anon", "project": "test"}
def no_credentials(*_, **__):
    raise google.auth.exceptions.DefaultCredentialsError
google.auth.default = no_credentials
"""

A_RUN = """
import os, shutil, fsspec, g2gan_jax, jax, numpy as np
from g2gan_jax.main import run
from g2gan_jax.io.run_folder import latest_step
from g2gan_jax.io.storage import location
from g2gan_jax.runtime import loop

workdir = location("gs://bucket/runs/my pets")
fsspec.filesystem("gcs").put({pets!r}, "bucket/pets", recursive=True)
command = ["train", "--config=paper", "--data=gs://bucket/pets", f"--workdir={{workdir}}", *{flags!r}]
command.append("--config.cache_dir=gs://bucket/cache")
assert run([*command, "--workdir=gs://bucket/pets/run"]) == 1
assert run(command) == 0
whole = g2gan_jax.load(workdir).params

print("-- On another machine, after a kill during the last checkpoint")
shutil.rmtree(os.environ["XDG_CACHE_HOME"])
(workdir / "checkpoints/4/commit_success.txt").unlink()
assert latest_step(workdir) == 2
assert run(command) == 0
jax.tree.map(np.testing.assert_array_equal, g2gan_jax.load(workdir).params, whole)
assert len((workdir / "metrics.jsonl").read_text().splitlines()) == 4
assert (workdir / "samples/step-0000004.png").exists()

print("-- With a picture fewer, and a second trainer")
location("gs://bucket/pets/train/cat/0.png").unlink()
loop.release_freed_memory = lambda: (workdir / ".trainer").write_text("another's")
assert run([*command, "--extend", "--config.num_steps=8"]) == 1
assert latest_step(workdir) == 4
"""


@pytest.fixture
def emulator(tmp_path, monkeypatch):
    port, plain_download = free_port(), objects.download

    def download(request, response, storage, *_, **__):
        """With the header that the real service sends, and TensorStore needs."""
        plain_download(request, response, storage)
        if response.status < 300:
            stored = storage.get_file_obj(request.params["bucket_name"], request.params["object_id"])
            response["x-goog-generation"] = str(stored["generation"])

    monkeypatch.setattr(objects, "download", download)
    server = create_server("127.0.0.1", port, in_memory=True, default_bucket="bucket")
    server.start()
    urls = ("STORAGE_EMULATOR_HOST", "TENSORSTORE_GCS_HTTP_URL")
    hosts = ("GCE_METADATA_ROOT", "GCE_METADATA_HOST", "GCE_METADATA_IP")
    yield {
        **dict.fromkeys(urls, f"http://127.0.0.1:{port}"),
        **dict.fromkeys(hosts, f"127.0.0.1:{port}"),
        "GOOGLE_AUTH_TOKEN_FOR_TESTING": "token",
        "NO_GCE_CHECK": "true",
        "TENSORSTORE_GCS_BACKEND": "gcs",
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    server.stop()


@pytest.mark.parametrize("address", ["gs://", "gs://bucket/run*", "gs://bucket/run[1]", "s3://bucket/run"])
def test_an_address_that_cannot_be_used_is_refused(address):
    with pytest.raises(UserError, match="gs://"):
        location(address)


def test_a_run_in_a_bucket_resumes_on_another_machine_and_yields_to_a_newer_trainer(emulator, pets):
    output = run_python(PRELUDE + A_RUN.format(pets=str(pets), flags=tiny_flags()), **emulator)
    first, second, third = output.split("\n-- ")
    assert ["Preparing 12" in first, "Preparing" in second, "Preparing 11" in third] == [True, False, True]
    assert "Resuming from step 2" in second
