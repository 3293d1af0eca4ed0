"""The networks and step of `scratch` in PyTorch. Like the paper's, they share no code with the package."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.torch_g2gan import Trainer, TunedTrainer, dissimilarity


def _whitening() -> Tensor:
    """(4, 4, 3, 48): each pair of cosines in each of three colours, enlarged by its gain."""
    waves = [functional.normalize(torch.cos(math.pi * k * (torch.arange(4) + 0.5) / 4), dim=0) for k in range(4)]
    colours = functional.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]))
    patches = [
        min(6, gain * (0.5 + math.hypot(i, j))) * torch.einsum("y,x,c->yxc", waves[i], waves[j], colour)
        for i, j in itertools.product(range(4), repeat=2)
        for gain, colour in zip((1, 2.5, 4), colours, strict=True)
    ]
    return torch.stack(patches, -1)


def _activate(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, 0.2)


class _Scaled(nn.Module):
    """Weights at unit variance, under the package's names and with its layout, so that the tests can copy them."""

    def __init__(self, width: int, halvings: int) -> None:
        super().__init__()
        self.weights, self.whitening, self.halvings = nn.ParameterDict(), nn.Buffer(_whitening()), halvings
        self.channels = [width * min(2**level, 8) for level in range(halvings)]
        for level, pair in enumerate(itertools.pairwise([3, *self.channels])):
            self.weights[f"down{level}"] = torch.randn(4, 4, *pair)

    def convolve(self, name: str, x: Tensor, gain: float = 1.4, centred: bool = False) -> Tensor:
        kernel = self.weights[name] * (gain / math.sqrt(self.weights[name][..., 0].numel()))
        if name == "down0":
            kernel = self.whitening @ kernel.flatten(0, 2)
        elif centred:
            kernel = kernel - kernel.mean((0, 1, 2))
        return functional.conv2d(x, kernel.permute(3, 2, 0, 1), None, len(kernel) - 2, 1)


class UNet(_Scaled):
    def __init__(self, domains: int, size: int, width: int) -> None:
        super().__init__(width, size.bit_length() - 4)
        for name, n in (("block0a", self.channels[-1]), ("block0b", self.channels[-1]), ("detail", width)):
            self.weights[name] = torch.randn(3, 3, n, n)
        for level, (outputs, inputs) in enumerate(itertools.pairwise(self.channels)):
            self.weights[f"up{level}"] = torch.randn(3, 3, inputs, outputs)
        for (name, kernel), kind in itertools.product([*self.weights.items()], ("scale", "offset")):
            self.weights[f"{name}_{kind}"] = torch.zeros(kernel.shape[-1])
            self.weights[f"{name}_label_{kind}"] = 0.3 * (kind == "offset") * torch.randn(domains, kernel.shape[-1])
        self.weights.update({"paint": 0.2 * torch.randn(3, 3, width, 4), "paint_offset": torch.zeros(4)})

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        def layer(name: str, x: Tensor, gain: float = 1.4) -> Tensor:
            scale, offset = (
                torch.addmm(self.weights[f"{name}_{kind}"], labels, self.weights[f"{name}_label_{kind}"])
                for kind in ("scale", "offset")
            )
            return torch.addcmul(offset[..., None, None], self.convolve(name, x, gain), 1 + scale[..., None, None])

        maps, double = [images], nn.Upsample(scale_factor=2)
        for level in range(self.halvings):
            maps.append(_activate(layer(f"down{level}", maps[-1])))
        x = maps[-1].add(layer("block0b", _activate(layer("block0a", maps[-1])), 1), alpha=0.7)
        for level in reversed(range(self.halvings - 1)):
            x = _activate(layer(f"up{level}", double(x), 1).add(maps[level + 1], alpha=0.7))
        paint = self.convolve("paint", double(_activate(layer("detail", x))), 1)
        colours, mask = (paint + self.weights["paint_offset"][:, None, None]).split(3, 1)
        return torch.addcmul(colours, images, 1 - mask)


class Local(_Scaled):
    def __init__(self, domains: int, size: int, width: int) -> None:
        super().__init__(width, size.bit_length() - 4)
        self.first_judge = min(2, self.halvings - 1)
        for level, n in enumerate(self.channels):
            self.weights[f"down{level}_bias"] = torch.zeros(n)
            if level >= self.first_judge:
                self.weights[f"judge{level}_hidden"] = torch.randn(n, 2 * n)
                self.weights[f"judge{level}"] = torch.randn(2 * n, 1 + domains)
                self.weights[f"judge{level}_bias"] = torch.zeros(domains)

    def forward(self, x: Tensor) -> list[Tensor]:
        """For each judge, (N, patches, domains) scores, where -1 means fake and 1 real."""
        verdicts, weights = [], self.weights
        for level, n in enumerate(self.channels):
            x = self.convolve(f"down{level}", x, centred=True) + 0.2 * weights[f"down{level}_bias"][:, None, None]
            x = _activate(x * torch.rsqrt(x.square().mean(1, keepdim=True) + 0.01)) if level else x.abs()
            if level >= self.first_judge:
                patches, name = x[..., 1:-1, 1:-1].permute(0, 2, 3, 1).flatten(1, 2), f"judge{level}"
                hidden = _activate(patches @ (weights[f"{name}_hidden"] * (1.4 / n**0.5)))
                scores = hidden @ (weights[name] / (2 * n) ** 0.5)
                verdicts.append(scores[..., :1] + scores[..., 1:] + weights[f"{name}_bias"])
        return verdicts


def _squares(verdicts: list[Tensor], wanted: int, heads: Tensor) -> Tensor:
    errors = torch.stack([(scores - wanted).square().mean(1) for scores in verdicts]) / 4
    return ((errors * heads).sum(-1) / heads.sum(-1)).mean()


def shifted(images: Tensor, moves: Tensor) -> Tensor:
    """`moves` is (2, N, 1): each picture's rows and columns. The edges are mirrored."""
    last = images.shape[-1] - 1
    rows, columns = last - (last - (torch.arange(last + 1, device=images.device) + moves).abs()).abs()
    images = images.gather(2, rows[:, None, :, None].expand_as(images))
    return images.gather(3, columns[:, None, None].expand_as(images))


class ScratchTrainer(Trainer):
    """Eager, with default Adam and a second translator pass."""

    rate, betas = 0.01, (0.0, 0.99)
    loss_weights = (
        *(("g_adversarial", 1), ("g_classification", 1), ("g_cycle", 2)),
        *(("g_ms_ssim", 1), ("g_keep", 1.5), ("g_change", 0.03)),
    )

    def __init__(self, domains: int, size: int, width: int = 24, shift: float = 0.25) -> None:
        self.translator = self.reconstructor = UNet(domains, size, width)
        self.generators = nn.ModuleList([self.translator])
        self.discriminators = nn.ModuleList([Local(domains, size, width)])
        self.averaged = [weights.detach().clone() for weights in self.generators.parameters()]
        self.reach = round(shift * size)
        self._set_up()

    def step(self, real: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        self.moves = torch.randint(-self.reach, self.reach + 1, (2, len(real), 1), device=real.device)
        losses = super().step(real, source, target)
        with torch.no_grad():
            torch._foreach_lerp_(self.averaged, [*self.generators.parameters()], 1 / 300)
        return losses

    def discriminator_losses(self, real: Tensor, fake: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        both = self.discriminators[0](torch.cat([self._shifted(real), self._shifted(fake)]))
        on_real, on_fake = map(list, zip(*(scores.chunk(2) for scores in both), strict=True))
        return {
            "d_adversarial": _squares(on_real, 1, source) + _squares(on_fake, -1, target),
            "d_classification": _squares(on_real, -1, 1 - source),
        }

    def generator_losses(self, real: Tensor, fake: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        verdicts = self.discriminators[0](self._shifted(fake))
        back, moved = self.reconstructor(fake.detach().lerp(fake, 0.25), source), (fake - real).abs().mean(1)
        entropies = [-(scores.log_softmax(-1).mean(1) * target).sum(-1) for scores in verdicts]
        return {
            "g_adversarial": _squares(verdicts, 1, target),
            "g_classification": torch.stack(entropies).mean(),
            "g_cycle": functional.l1_loss(back, real),
            "g_ms_ssim": dissimilarity(back, real),
            "g_keep": (moved.mean((1, 2)) * (source * target).sum(-1)).mean(),
            "g_change": torch.log1p(moved / 0.03).mean(),
        }

    def _buffered(self, fake: Tensor) -> Tensor:
        return fake

    def _shifted(self, images: Tensor) -> Tensor:
        return shifted(images, self.moves)


class TunedScratchTrainer(ScratchTrainer, TunedTrainer):
    def _shifted(self, images: Tensor) -> Tensor:
        return super()._shifted(images).contiguous(memory_format=self.layout)
