"""The feature networks in PyTorch, from their usual libraries: the tests' references and the benchmark's peers."""

import sys
import types
from collections.abc import Callable

import huggingface_hub
import safetensors.torch
import torch

# This module serves only torch.compile of detection operators, and cannot be imported beside a CPU-only torch.
sys.modules.setdefault("torchvision._meta_registrations", types.ModuleType("_meta_registrations"))

import torch_fidelity  # noqa: E402
import torchvision  # noqa: E402

__all__ = ["dinov2", "inception", "inception_tensors", "torch_fidelity"]

Network = Callable[[torch.Tensor], torch.Tensor]  # uint8 NHWC -> features.


def inception_tensors() -> dict[str, torch.Tensor]:
    return safetensors.torch.load_file(
        huggingface_hub.hf_hub_download("timm/inception_v3.tv_in1k", "model.safetensors")
    )


def inception(*, tuned: bool = False) -> tuple[Network, torch.nn.Module]:
    """torchvision's Inception v3, and its last layer. `tuned` folds the batch norms in and puts channels last."""
    network = torchvision.models.inception_v3(aux_logits=False, init_weights=False).eval()
    network.load_state_dict(inception_tensors())
    head, network.fc = network.fc, torch.nn.Identity()
    layout = torch.channels_last if tuned else torch.contiguous_format
    if tuned:
        for layer in [module for module in network.modules() if hasattr(module, "bn")]:
            layer.conv, layer.bn = torch.nn.utils.fuse_conv_bn_eval(layer.conv, layer.bn), torch.nn.Identity()
    network.to(memory_format=layout)

    @torch.inference_mode()
    def features(pixels: torch.Tensor) -> torch.Tensor:
        return network((_resize(pixels, 299, "bilinear") / 127.5 - 1).contiguous(memory_format=layout))

    return features, head.requires_grad_(False)


def dinov2(side: int) -> Network:
    import transformers

    network = transformers.AutoModel.from_pretrained("facebook/dinov2-small").eval()
    normalise = torchvision.transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))

    @torch.inference_mode()
    def features(pixels: torch.Tensor) -> torch.Tensor:
        return network(normalise(_resize(pixels, side, "bicubic").clamp(0, 255) / 255)).pooler_output

    return features


def _resize(pixels: torch.Tensor, side: int, mode: str) -> torch.Tensor:
    return torch.nn.functional.interpolate(pixels.permute(0, 3, 1, 2).float(), side, mode=mode, antialias=True)
