import huggingface_hub
import jax
import numpy as np
import safetensors.torch
import torch

from benchmarks.torch_backbone import Backbone
from g2gan_jax.features import backbone as backbones
from g2gan_jax.features import efficientnet
from g2gan_jax.ops.compute import ComputeOptions
from tests.helpers.pictures import picture


def test_the_maps_and_their_gradient_equal_pytorchs(backbone):
    tensors = safetensors.torch.load_file(
        huggingface_hub.try_to_load_from_cache(backbones.REPOSITORY, "model.safetensors")
    )
    images = np.float32([picture(i, (72, 50)) for i in range(2)]) / 127.5 - 1
    theirs = torch.tensor(images).permute(0, 3, 1, 2).requires_grad_()
    expected = Backbone(tensors).maps(theirs)
    sum(x.square().mean() for x in expected).backward()

    def loss(images):
        maps = efficientnet.feature_maps(backbone, images, ComputeOptions(tuned=True))
        return sum((x * x).mean() for x in maps), maps

    gradient, maps = jax.jit(jax.grad(loss, has_aux=True))(images)
    for ours, wanted in zip([*maps, gradient], [*expected, theirs.grad], strict=True):
        wanted_array = wanted.detach().permute(0, 2, 3, 1).numpy()
        assert np.linalg.norm(ours - wanted_array) < 1e-3 * np.linalg.norm(wanted_array)


def test_weights_that_are_out_of_reach_or_wrong_say_what_to_do(g2gan, pets, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    (tmp_path / "other").write_bytes(b"other weights")
    for flags in ([], [f"--config.backbone_weights={tmp_path / 'other'}"]):
        status, output = g2gan("train", f"--data={pets}", f"--workdir={tmp_path / 'run'}", *flags)
        assert status == 1
        assert all(
            advice in output.splitlines()[-1] for advice in ("--config.backbone_weights=FILE", "--config=scratch")
        )
