"""Models that leave and arrive: export, Hugging Face, and other tools' checkpoints."""

import functools
import hashlib
import http.server
import json
import shutil
import threading
from pathlib import Path

import jax
import numpy as np
import pytest
import torch

import g2gan_jax
from benchmarks.torch_g2gan import Generator
from tests.helpers.networks import THREE, noise, scratch
from tests.helpers.pictures import snapshot
from tests.helpers.processes import run_python


@pytest.fixture(scope="module")
def exported(finished_run, tmp_path_factory):
    g2gan_jax.export(finished_run, folder := tmp_path_factory.mktemp("exported"))
    return folder


def test_an_export_is_the_same_model_and_replaces_nothing(g2gan, exported, finished_run):
    before, models = snapshot(exported), [g2gan_jax.load(path) for path in (exported, finished_run)]
    assert sorted(path.name for path in before) == ["README.md", "model.json", "model.safetensors", "model.stablehlo"]
    assert b".py" not in (exported / "model.stablehlo").read_bytes()
    assert len({(model.labels, model.scale, model.generator) for model in models}) == 1
    jax.tree.map(np.testing.assert_array_equal, *(model.params for model in models))
    assert [g2gan("export", finished_run, f"--output={path}")[0] for path in (exported, finished_run)] == [0, 1]
    assert {path: path.read_bytes() for path in exported.iterdir()} == {
        path: kept for path, (_, kept) in before.items()
    }


WITHOUT_THE_PACKAGE = """
import pathlib, sys, jax, numpy as np
folder = pathlib.Path({folder!r})
program = jax.export.deserialize(bytearray((folder / "model.stablehlo").read_bytes()))
case = np.load(folder / "case.npz")
np.testing.assert_allclose(program.call(case["images"], case["labels"]), case["expected"], atol=1e-5)
assert not {{"g2gan_jax", "flax"}} & set(sys.modules)
"""


@pytest.mark.parametrize("architecture", ["resnet", "unet"])
def test_the_stablehlo_program_runs_alone_at_another_size(finished_run, tmp_path, architecture):
    _, networks, (generators, _) = scratch(image_size=32, convolutions="tuned")
    unet = g2gan_jax.Model(networks.translator, generators["translator"], THREE, 32)
    model = unet if architecture == "unet" else g2gan_jax.load(finished_run)
    g2gan_jax.export(model, tmp_path)
    images, labels = noise(2, 24, 40, 3), np.abs(noise(2, len(model.domains)))
    np.savez(
        tmp_path / "case", images=images, labels=labels, expected=jax.jit(model.apply)(model.params, images, labels)
    )
    run_python(WITHOUT_THE_PACKAGE.format(folder=str(tmp_path)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "later release"),
        ({"domains": ["a", "b", "c"]}, "encoder/stem does not fit"),
        ({"generator": {"architecture": "resnet", "width": 2, "blocks": 10**9, "halvings": 2}}, "out of range"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(exported, tmp_path, change, message):
    path = shutil.copytree(exported, tmp_path / "model") / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(g2gan_jax.UserError, match=message):
        g2gan_jax.load(path.parent)


class Hub(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("ETag", f'"{hashlib.sha1(Path(self.path).name.encode()).hexdigest()}"')
        self.send_header("X-Repo-Commit", "a" * 40)
        super().end_headers()


FROM_THE_HUB = """
import g2gan_jax
print(g2gan_jax.load("hf://owner/pets").domains)
try:
    g2gan_jax.load("hf://owner/absent")
except g2gan_jax.UserError as error:
    print(error)
"""


def test_a_model_loads_from_a_hugging_face_repository(exported, tmp_path):
    for revision in ("main", "a" * 40):
        shutil.copytree(exported, tmp_path / "owner/pets/resolve" / revision)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Hub, directory=tmp_path)) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        home = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE"), str(tmp_path / "home"))
        output = run_python(FROM_THE_HUB, HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}", HF_HUB_OFFLINE="0", **home)
        hub.shutdown()
    assert "('cat', 'Dog')\nCannot fetch hf://owner/absent" in output


def stargan(blocks):
    """Our PyTorch generator, and its checkpoint as StarGAN would save it."""
    torch.manual_seed(0)
    generator = Generator(3, 6, blocks).eval()
    for parameter in generator.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    statistics = {"main.1.running_mean": torch.rand(6), "main.1.num_batches_tracked": torch.tensor(9)}
    return generator, generator.as_stargan() | statistics


@pytest.mark.parametrize(("blocks", "prefix"), [(6, ""), (1, "module.")])
def test_an_imported_checkpoint_equals_pytorch(g2gan, tmp_path, blocks, prefix):
    generator, weights = stargan(blocks)
    assert blocks != 6 or {"main.14.main.4.bias", "main.15.weight", "main.19.bias", "main.21.weight"} < set(weights)
    torch.save({prefix + key: value for key, value in weights.items()}, tmp_path / "G.ckpt")
    assert g2gan("import", tmp_path / "G.ckpt", "--domains=z,b,c", "--image_size=64", f"--output={tmp_path}")[0] == 0
    model, images, labels = g2gan_jax.load(tmp_path), noise(2, 64, 64, 3), np.float32([[1, 0, 0], [0, 1, 1]])
    expected = generator(torch.tensor(images).permute(0, 3, 1, 2), torch.tensor(labels)).permute(0, 2, 3, 1).detach()
    np.testing.assert_allclose(jax.jit(model.apply)(model.params, images, labels), expected, atol=1e-4)
    assert (model.domains, model.scale) == (("z", "b", "c"), 64)


@pytest.mark.parametrize(
    ("change", "domains", "message"),
    [
        ({}, "a,b", "has 3 labels"),
        ({}, "a,b,A", "different names"),
        ({"main.0.bias": torch.zeros(6)}, "a,b,c", "it has main.0.bias"),
        ({"main.0.weight": torch.zeros(6, 3, 4, 4)}, "a,b,c", "not a generator"),
        ({"main.3.weight": torch.zeros(5, 6, 4, 4)}, "a,b,c", "does not fit"),
        ({"code": Path("anything")}, "a,b,c", "neither safetensors nor a PyTorch state_dict (UnpicklingError)"),
    ],
)
def test_another_checkpoint_is_refused(g2gan, tmp_path, change, domains, message):
    torch.save(stargan(1)[1] | change, path := tmp_path / "G.ckpt")
    status, output = g2gan("import", path, f"--domains={domains}", "--image_size=64", f"--output={tmp_path / 'out'}")
    assert (status, message in output, (tmp_path / "out").exists()) == (1, True, False), output


def test_stargan_v2_is_called_by_its_name(g2gan, tmp_path):
    parts = ("generator", "mapping_network", "style_encoder")
    torch.save({part: torch.nn.Linear(2, 2).state_dict() for part in parts}, path := tmp_path / "100000_nets_ema.ckpt")
    status, output = g2gan("import", path, "--domains=a,b", "--image_size=256", f"--output={tmp_path / 'out'}")
    assert (status, "checkpoint of StarGAN v2" in output) == (1, True)
