import os
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch

from benchmarks import torch_features
from g2gan_jax import UserError, read_image
from g2gan_jax.features.extractor import Extractor, embed, extractors
from g2gan_jax.features.inception import Inception
from g2gan_jax.features.weights import read_given
from tests.helpers.datasets import SHARED_DATA
from tests.helpers.pictures import picture

pytestmark = pytest.mark.usefixtures("pretrained")


@pytest.fixture(scope="module")
def photos():
    """Real pictures where they are at hand."""
    paths = [min(SHARED_DATA.glob(f"{name}/*"), default=None) for name in ("facades/test/photo", "faces/test/smiling")]
    return np.stack([read_image(path or picture(i, (256, 256))) for i, path in enumerate(paths)])


def test_inception_equals_torchvision_with_either_convolutions(photos, pretrained):
    reference, head = torch_features.inception()
    expected = reference(torch.tensor(photos))
    for tuned in (True, False):
        network = Extractor(Inception(original=False, tuned=tuned), pretrained["inception"], "", "")
        features = network(photos)
        np.testing.assert_allclose(features, expected, rtol=0, atol=1e-3)
    np.testing.assert_allclose(network.logits(features), head(expected), rtol=0, atol=1e-3)


@pytest.mark.parametrize(("name", "side"), [("dinov2", 224), ("dinov2-112", 112)])
def test_dinov2_equals_transformers(photos, name, side):
    network, _ = extractors(name, {}, inception_score=False)
    np.testing.assert_allclose(network(photos), torch_features.dinov2(side)(torch.tensor(photos)), rtol=0, atol=1e-3)
    assert network.name == f"DINOv2-small at {side} px (facebook/dinov2-small)"


def test_a_file_in_the_form_of_the_2015_inception_runs_as_in_torch_fidelity(photos, tmp_path):
    """The published file is not on Hugging Face, so this one has torchvision's weights and eight more classes."""
    tensors, path = torch_features.inception_tensors(), tmp_path / "pt_inception-2015-12-05.pth"
    tensors |= {name: torch.cat([tensors[name], tensors[name][:8]]) for name in ("fc.weight", "fc.bias")}
    torch.save(tensors, path, _use_new_zipfile_serialization=False)
    torch.save(tensors, zipped := tmp_path / "zipped")
    reference = torch_features.torch_fidelity.FeatureExtractorInceptionV3("", ["2048", "logits_unbiased"], str(zipped))
    zipped.unlink()
    expected_features, expected_logits = reference(torch.tensor(photos).permute(0, 3, 1, 2))

    network, inception = extractors(None, read_given([tmp_path]), inception_score=True)
    features = network(photos)
    np.testing.assert_allclose(features, expected_features, rtol=0, atol=1e-3)
    np.testing.assert_allclose(inception.logits(features), expected_logits, rtol=0, atol=1e-3)
    assert network.name.startswith("Inception v3 of 2015-12-05 (pt_inception-2015-12-05.pth, SHA-256 ")


def test_weights_in_a_folder_choose_their_network_and_a_part_batch_changes_nothing(pretrained, tmp_path):
    (tmp_path / "copy").mkdir()
    safetensors.numpy.save_file(pretrained["dinov2"].tensors, tmp_path / "copy/model.safetensors")
    for litter in ("pytorch_model.bin", "._model.safetensors", "config.json"):
        (tmp_path / "copy" / litter).write_text("x")
    assert extractors(None, read_given([tmp_path]), inception_score=False)[0].name.startswith("DINOv2-small at 224 px")

    network, _ = extractors("dinov2-112", read_given([tmp_path]), inception_score=False)
    features = [each for (each,) in embed([network], lambda i: np.asarray(picture(i % 5, (16, 16))), 6, "")]
    assert len(features) == 6
    np.testing.assert_allclose(features[5], features[0], atol=1e-4)
    assert np.abs(features[4] - features[0]).max() > 0.1


class Payload:
    def __reduce__(self):
        return print, ("code ran",)


def test_files_that_are_not_weights_are_refused_and_never_run(tmp_path, capsys):
    torch.save({"x": Payload()}, tmp_path / "code.pth")
    (tmp_path / "short.safetensors").write_bytes(b"\x10\0\0\0\0\0\0\0{")
    safetensors.numpy.save_file({"x": np.ones(1)}, tmp_path / "other.safetensors")
    causes = {
        "code.pth": "incomplete",
        "short.safetensors": "incomplete",
        "other.safetensors": "holds no",
        "x": "no file",
    }
    for name, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            read_given([tmp_path / name])
    assert "code ran" not in capsys.readouterr().out


def test_offline_and_without_weights_it_says_what_to_fetch(pets, tmp_path):
    command = ["evaluate", f"--generated={pets}/test", f"--data={pets}", f"--output={tmp_path}/out"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    result = subprocess.run(
        [sys.executable, "-m", "g2gan_jax.main", *command], env=environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 1
    assert "https://huggingface.co/timm/inception_v3.tv_in1k/resolve/main/model.safetensors" in result.stderr
    assert "--weights" in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "out/metrics.json").exists()
