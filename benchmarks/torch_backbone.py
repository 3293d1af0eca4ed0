"""EfficientNet-Lite0 in PyTorch, from the checkpoint's own names and shapes, with the smoothed gradient."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

REPOSITORY = "timm/efficientnet_lite0.ra_in1k"
CHANNELS = (24, 40, 112, 320, 1280)


class _Relu6(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.save_for_backward(x)
        return functional.relu6(x)

    @staticmethod
    def backward(context: Any, grad: Tensor) -> Tensor:
        (x,) = context.saved_tensors
        return grad * functional.hardsigmoid(1.5 * x).masked_fill_(x >= 6, 0)


class _Residual(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, branch: Tensor) -> Tensor:
        return x + branch

    @staticmethod
    def backward(_: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        return grad, 0.7 * grad


class Backbone(nn.Module):
    """Its batch norms are folded. Its maps are standardised with a mean and a gain of 0.1."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        super().__init__()

        def layer(conv: str, norm: str, stride: int = 1) -> nn.Conv2d:
            outputs, inputs, side, _ = (kernel := tensors[f"{conv}.weight"]).shape
            groups = outputs if inputs == 1 else 1
            module = nn.Conv2d(inputs * groups, outputs, side, stride, side // 2, groups=groups)
            mean, variance, *affine = (
                tensors[f"{norm}.{k}"] for k in ("running_mean", "running_var", "weight", "bias")
            )
            folded = nn.utils.fuse_conv_bn_weights(kernel, None, mean, variance, 1e-5, *affine)
            module.load_state_dict(dict(zip(("weight", "bias"), folded, strict=True)))
            return module

        self.stem, self.head, self.blocks = layer("conv_stem", "bn1", 2), layer("conv_head", "bn2"), nn.ModuleDict()
        for at in sorted({name[:10] for name in tensors if name.startswith("blocks.")}):
            kinds = ("pw", "dw", "pwl") if f"{at}.conv_pwl.weight" in tensors else ("dw", "pw")
            stride = 2 if at[7:] in ("1.0", "2.0", "3.0", "5.0") else 1
            self.blocks[at[7] + at[9]] = nn.ModuleList(
                layer(f"{at}.conv_{kind}", f"{at}.bn{i}", stride if kind == "dw" else 1)
                for i, kind in enumerate(kinds, 1)
            )
        self.colours = nn.Buffer(torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None])
        self.requires_grad_(False)

    def maps(self, images: Tensor) -> list[Tensor]:
        *_, last = maps = self.unpooled(images)
        return [*maps, _Relu6.apply(self.head(last)).mean((2, 3), keepdim=True)]

    def unpooled(self, images: Tensor) -> list[Tensor]:
        x, ends = functional.relu6(self.stem((images / 2 + 0.5 - self.colours[0]) / self.colours[1])), {}
        for name, (*hidden, last) in self.blocks.items():
            inner = x
            for layer in hidden:
                inner = _Relu6.apply(layer(inner))
            ends[name[0]] = x = last(inner) if name[1] == "0" else _Residual.apply(x, last(inner))
        return [ends[stage] for stage in "1246"]

    def forward(self, images: Tensor) -> list[Tensor]:
        return [(x - 0.1) * 0.1 for x in self.maps(images)]
