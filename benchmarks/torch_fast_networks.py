"""The default recipe's two networks in PyTorch, with the package's names for the weights, for the tests to copy."""

import itertools
import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.torch_backbone import CHANNELS, Backbone


def _activate(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, 0.2)


def _unit(x: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().mean(1, keepdim=True) + 0.01)


def _double(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2, mode="bilinear")


def _with_edges(x: Tensor) -> Tensor:
    if not torch.compiler.is_compiling():  # The compiler fails on this padding's gradient in channels last.
        return functional.pad(x, (1,) * 4, "replicate")
    x = torch.cat([x[:, :, :1], x, x[:, :, -1:]], 2)
    return torch.cat([x[..., :1], x, x[..., -1:]], 3)


class _Scaled(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.ParameterDict()

    def convolve(self, name: str, x: Tensor, gain: float = 1.4, edges: bool = False) -> Tensor:
        kernel = self.weights[name] * (gain / math.sqrt(self.weights[name][..., 0].numel()))
        if kernel.ndim == 2:
            return functional.conv2d(x, kernel.T[..., None, None])
        x, padding = (_with_edges(x), 0) if edges else (x, 1)
        return functional.conv2d(x, kernel.permute(3, 2, 0, 1), None, len(kernel) - 2, padding)


class Guided(_Scaled):
    def __init__(self, labels: int, width: int) -> None:
        super().__init__()
        n = [width * factor for factor in (1, 2, 4, 6)]
        filmed = {f"down{i}": (4, 4, *pair) for i, pair in enumerate(itertools.pairwise([3, *n]))}
        filmed |= {f"block0{half}": (3, 3, n[3], n[3]) for half in "ab"} | {
            f"mix{i}": (3, 3, n[i], n[i]) for i in range(3)
        }
        plain = {f"up{i}": (n[i + 1], n[i]) for i in range(3)} | {"paint": (3, 3, width, 4)}
        plain |= {
            f"guide{at}": (c, n[int(at[0])]) for at, c in zip(("1_0", "2_0", "3_0", "3_1"), CHANNELS, strict=False)
        }
        self.weights.update({name: torch.randn(shape) for name, shape in (filmed | plain).items()})
        for (name, shape), kind in itertools.product(filmed.items(), ("scale", "offset")):
            self.weights[f"{name}_{kind}"] = torch.zeros(shape[-1])
            self.weights[f"{name}_label_{kind}"] = torch.zeros(labels, shape[-1])
        self.weights["paint_offset"] = torch.zeros(4)
        for level in range(3):
            self.weights[f"noise{level}"] = torch.zeros(n[level])
            field = np.tile(np.random.RandomState(level).randn(97, 97), (3, 3))  # Enough for 512 px.
            self.register_buffer(f"field{level}", torch.tensor(field, dtype=torch.float32))

    def forward(self, images: Tensor, labels: Tensor, features: list[Tensor]) -> Tensor:
        def layer(name: str, x: Tensor, gain: float = 1.4) -> Tensor:
            x = self.convolve(name, x, gain, edges=True)
            scale, offset = (
                torch.addmm(self.weights[f"{name}_{kind}"], labels, self.weights[f"{name}_label_{kind}"])[
                    ..., None, None
                ]
                for kind in ("scale", "offset")
            )
            return x * (1 + scale) + offset

        maps = [_activate(layer("down0", images))]
        for level in (1, 2, 3):
            x = layer(f"down{level}", maps[-1]) + self.convolve(f"guide{level}_0", features[level - 1], 0.7)
            maps.append(_activate(x + _double(self.convolve("guide3_1", features[3], 0.7)) if level == 3 else x))
        x = maps[-1].add(layer("block0b", _activate(layer("block0a", maps[-1])), 1), alpha=0.7)
        for level in (2, 1, 0):
            x = _double(self.convolve(f"up{level}", _unit(x), 1)).add(maps[level], alpha=0.7)
            field = getattr(self, f"field{level}")[: x.shape[2], : x.shape[3], None]
            x = x + (field * self.weights[f"noise{level}"]).permute(2, 0, 1).to(x.dtype)
            x = _activate(layer(f"mix{level}", _activate(x)))
        paint = self.convolve("paint", functional.interpolate(x, scale_factor=2), 1, edges=True)
        colours, mask = (paint + 0.2 * self.weights["paint_offset"][:, None, None]).split(3, 1)
        return colours + images * (1 - mask)


class GuidedTranslator(nn.Module):
    """A whole translator, from the tensors of an exported model and of the backbone's checkpoint. It takes no style."""

    def __init__(self, exported: Mapping[str, Tensor], backbone: Mapping[str, Tensor]) -> None:
        super().__init__()
        trained = {name.split("/")[1]: x for name, x in exported.items() if not name.startswith("frozen/")}
        self.unet, self.backbone = Guided(*trained["down0_label_scale"].shape), Backbone(backbone)
        self.unet.weights.load_state_dict(trained)
        self.means, self.gains = (
            nn.ParameterList(exported[f"frozen/backbone/{kind}{i}"][:, None, None] for i in range(4))
            for kind in ("mean", "gain")
        )

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        features = [(x - self.means[i]) * self.gains[i] for i, x in enumerate(self.backbone.unpooled(images))]
        return self.unet(images, functional.pad(labels, (125, 0)), features).clamp(-1, 1)


class Projected(_Scaled):
    def __init__(self, domains: int, width: int) -> None:
        super().__init__()
        shapes = {
            "pixels0": (4, 4, 3, width),
            "pixels1": (4, 4, width, 2 * width),
            "pixels2": (4, 4, 2 * width, 4 * width),
        }
        shapes["pixels_hidden"], heads = (4 * width, 8 * width), {"pixels": 8 * width}
        for i, (factor, *sides) in enumerate(((4, 4, 3), (8, 4, 3), (8, 3, 1), (8, 1, 1))):
            heads[f"map{i}"] = n = factor * width
            for j, (side, inputs) in enumerate(zip(sides, (CHANNELS[i], n), strict=True)):
                shapes[f"map{i}_{j}"] = (side, side, inputs, n) if side > 1 else (inputs, n)
        for name, shape in (shapes | {name: (n, 1 + domains) for name, n in heads.items()}).items():
            self.weights.update({name: torch.randn(shape), f"{name}_bias": torch.zeros(shape[-1] - (name in heads))})

    def forward(self, images: Tensor, features: list[Tensor]) -> list[Tensor]:
        """For each branch, (N, domains, rows, columns) scores."""

        def layer(name: str, x: Tensor, gain: float = 1.4) -> Tensor:
            x = self.convolve(name, x, gain)
            return x + 0.2 * self.weights[f"{name}_bias"][:, None, None].to(x.dtype)

        def scores(name: str, x: Tensor) -> Tensor:
            x = self.convolve(name, x, 1)
            return x[:, :1] + x[:, 1:] + self.weights[f"{name}_bias"][:, None, None]

        def two_layers(names: tuple[str, str], x: Tensor) -> Tensor:
            return _activate(_unit(layer(names[1], _activate(_unit(layer(names[0], x))))))

        x = two_layers(("pixels1", "pixels2"), layer("pixels0", images, 3).abs())
        on_pixels = scores("pixels", _activate(layer("pixels_hidden", x[..., 1:-1, 1:-1])))
        return [on_pixels, *(scores(f"map{i}", two_layers((f"map{i}_0", f"map{i}_1"), features[i])) for i in range(4))]
