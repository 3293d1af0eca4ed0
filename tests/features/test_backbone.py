import huggingface_hub
import jax
import numpy as np
import safetensors.torch
import torch
from torch.nn import functional

from g2gan_jax.features import backbone as backbones
from g2gan_jax.features import efficientnet
from g2gan_jax.ops.compute import ComputeOptions
from tests.helpers.pictures import picture


def in_pytorch(tensors, images):
    """From the checkpoint's own names and shapes, with its batch norms as they are."""

    def layer(x, conv, norm, stride=1):
        kernel = tensors[f"{conv}.weight"]
        x = functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2, groups=x.shape[1] // kernel.shape[1])
        return functional.batch_norm(
            x, *(tensors[f"{norm}.{k}"] for k in ("running_mean", "running_var", "weight", "bias"))
        )

    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    x, ends = functional.relu6(layer((images / 2 + 0.5 - mean) / deviation, "conv_stem", "bn1", 2)), {}
    for block in sorted({name[:10] for name in tensors if name.startswith("blocks.")}):
        convs, inner = [c for c in ("pw", "dw", "pwl") if f"{block}.conv_{c}.weight" in tensors], x
        for i, conv in enumerate(convs if len(convs) == 3 else convs[::-1], 1):
            halves = conv == "dw" and block[7:] in ("1.0", "2.0", "3.0", "5.0")
            inner = layer(inner, f"{block}.conv_{conv}", f"{block}.bn{i}", 2 if halves else 1)
            inner = functional.relu6(inner) if i < len(convs) else inner
        ends[block[7]] = x = inner + x if inner.shape == x.shape else inner
    return [
        *(ends[stage] for stage in "1246"),
        functional.relu6(layer(x, "conv_head", "bn2")).mean((2, 3), keepdim=True),
    ]


def test_the_maps_and_their_gradient_equal_pytorchs(backbone):
    tensors = safetensors.torch.load_file(
        huggingface_hub.try_to_load_from_cache(backbones.REPOSITORY, "model.safetensors")
    )
    images = np.float32([picture(i, (72, 50)) for i in range(2)]) / 127.5 - 1
    theirs = torch.tensor(images).permute(0, 3, 1, 2).requires_grad_()
    expected = in_pytorch(tensors, theirs)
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
