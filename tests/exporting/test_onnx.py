"""`export --onnx`, run by ONNX Runtime and by its build for the web."""

import functools
import http.server
import os
import shutil
import subprocess
import tarfile
import threading

import jax
import numpy as np
import onnx.reference
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper

import g2gan_jax
from g2gan_jax.exporting.onnx import onnx_file
from g2gan_jax.exporting.onnx.graph import Graph
from tests.helpers.networks import noise, with_random_weights

IN_THE_PAGE = """const [images, labels, done] = arguments;
import("./package/dist/ort.wasm.min.mjs").then(async (ort) => {
  const session = await ort.InferenceSession.create("model.onnx");
  const { outputs } = await session.run({
    images: new ort.Tensor("float32", images, [2, 21, 34, 3]),
    labels: new ort.Tensor("float32", labels, [2, 3]),
  });
  done([...outputs.data]);
}).catch((error) => done(String(error)));"""


@pytest.fixture(scope="module", params=["resnet", "unet", "guided"])
def converted(request):
    backbone = request.getfixturevalue("backbone") if request.param == "guided" else None
    model = with_random_weights(request.param, backbone)
    return model, onnx_file(model)


@pytest.fixture(scope="module")
def web_runtime(tmp_path_factory):
    if not shutil.which("npm") and "CI" not in os.environ:
        pytest.skip("npm is not installed")
    folder = tmp_path_factory.mktemp("web")
    subprocess.run(["npm", "pack", "--silent", "onnxruntime-web@1"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        archive.extractall(
            folder,
            [each for each in archive if "ort.wasm.min." in each.name or "simd-threaded." in each.name],
            filter="data",
        )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_it_equals_apply_at_any_batch_and_size(converted):
    model, file = converted
    onnx.checker.check_model(file)
    session = onnxruntime.InferenceSession(file)
    for count, *size in ((1, 16, 48), (3, 37, 21)):
        inputs = {"images": noise(count, *size, 3), "labels": np.eye(3, dtype="f")[:count]}
        inputs |= {"style": np.abs(noise(count, 125))} if model.has_styles and count > 1 else {}
        expected = jax.jit(model.apply)(model.params, **inputs)
        assert np.abs(expected - inputs["images"]).mean() > 0.05
        np.testing.assert_allclose(session.run(None, inputs)[0], expected, atol=2e-4)


def test_it_runs_in_a_browser(converted, browser, web_runtime):
    (_, file), (folder, address) = converted, web_runtime
    inputs = {"images": noise(2, 21, 34, 3), "labels": np.eye(3, dtype="f")[:2]}
    (folder / "model.onnx").write_bytes(file)
    browser.get(address)
    outputs = browser.execute_async_script(IN_THE_PAGE, *(each.ravel().tolist() for each in inputs.values()))
    assert isinstance(outputs, list), outputs
    np.testing.assert_allclose(outputs, onnxruntime.InferenceSession(file).run(None, inputs)[0].ravel(), atol=2e-4)


@given(st.integers(1, 500), st.integers(-40, 40), st.integers(2, 9))
def test_symbolic_dimensions_are_worked_out_as_python_would(size, offset, divisor):
    def lengths(h):
        return [(offset - h) // divisor, (h + offset) % divisor, 3 * h * h - h]

    graph = Graph()
    graph.dimensions["h"] = graph.constant(np.array([size]))
    nodes, constants = graph.needed_for(output := graph.integers(lengths(*jax.export.symbolic_shape("h"))))
    whole = helper.make_graph(nodes, "", [], [helper.make_tensor_value_info(output, TensorProto.INT64, [3])], constants)
    assert onnx.reference.ReferenceEvaluator(helper.make_model(whole)).run(None, {})[0].tolist() == lengths(size)


def test_the_command_writes_it_with_a_card_that_names_no_path(g2gan, finished_run, pets, tmp_path):
    assert g2gan("export", finished_run, f"--output={tmp_path}", "--onnx")[0] == 0
    card = (tmp_path / "README.md").read_text()
    assert all(text in card for text in ("| Dog ", "model.onnx", "## Scores", "## Licences"))
    assert not [
        path for path in tmp_path.iterdir() if bytes(pets.parents[1]) in path.read_bytes() or path.suffix == ".png"
    ]
    assert [each.name for each in onnxruntime.InferenceSession(tmp_path / "model.onnx").get_inputs()] == [
        "images",
        "labels",
    ]

    g2gan_jax.export(finished_run, tmp_path, pictures=[pets / "test/cat/a.png"])
    assert "(examples.png)" in (tmp_path / "README.md").read_text()
    (tmp_path / "README.md").write_text(mine := "Mine.\n" + card)
    assert "is kept" in g2gan("export", finished_run, f"--output={tmp_path}")[1]
    assert (tmp_path / "README.md").read_text() == mine


@pytest.mark.parametrize("extra", ["onnx", "serve", "buckets"])
def test_a_missing_extra_is_named(g2gan, styled_run, tmp_path, monkeypatch, extra):
    monkeypatch.setattr("g2gan_jax.extras.has_extra", lambda _: False)
    command = {
        "onnx": ["export", styled_run, f"--output={tmp_path}", "--onnx"],
        "serve": ["serve", styled_run],
        "buckets": ["export", "gs://never-reached/run", f"--output={tmp_path}"],
    }[extra]
    status, said = g2gan(*command)
    assert status == 1
    assert f"pip install 'g2gan-jax[{extra}]'" in said
