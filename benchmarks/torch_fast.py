"""The default recipe's step in PyTorch. It shares every pass that ours shares, and no code."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.torch_backbone import CHANNELS, Backbone
from benchmarks.torch_fast_networks import Guided, Projected
from benchmarks.torch_g2gan import TunedTrainer
from benchmarks.torch_scratch import shifted

WEIGHTS = {
    "d_adversarial": 0.7,
    "d_classification": 2,
    "d_drift": 0.2,
    "g_adversarial": 0.7,
    "g_classification": 2,
    "g_cycle": 2,
    "g_keep": 1.5,
    "g_change": 0.03,
    "g_overshoot": 1,
    "g_perceptual": 0.5,
    "g_self_similarity": 3,
    "g_moments": 1.5,
    "g_style": 2,
}


class Seen(NamedTuple):
    images: Tensor
    features: list[Tensor]
    statistics: list[Tensor]


def _palette(images: Tensor) -> Tensor:
    colours = functional.avg_pool2d(images, 4).flatten(2)[..., None]
    levels = torch.linspace(-1, 1, 5, device=images.device, dtype=images.dtype)
    red, green, blue = torch.softmax(-(((colours - levels) / 0.4) ** 2), -1).unbind(1)
    return ((red[..., None] * green[..., None, :]).flatten(2).mT @ blue).flatten(1) / red.shape[1]


def _style(seen: Seen) -> Tensor:
    return seen.statistics[-1] * torch.rsqrt(seen.statistics[-1] + 1e-3)


def _places(x: Tensor) -> Tensor:
    return x.flatten(2).mT


def _likenesses(x: Tensor) -> Tensor:
    x = _places(x) - _places(x).mean(1, keepdim=True)
    x = x * torch.rsqrt(x.square().sum(-1, keepdim=True) + 0.01)
    return x @ x.mT


def _decorrelation(a: Tensor, b: Tensor) -> Tensor:
    a, b = ((x - x.mean((2, 3), keepdim=True)).flatten(1) for x in (a, b))
    return 1 - functional.cosine_similarity(a, b, eps=0.1)


def _by_head(costs: Iterable[Tensor], heads: Tensor) -> Tensor:
    return ((torch.stack([cost.mean((2, 3)) for cost in costs]) * heads).sum(-1) / heads.sum(-1)).mean()


class Muon:
    """Fused Adam for vectors and thin layers, and orthogonalised momentum for the other kernels."""

    def __init__(self, module: nn.Module, gain: float, decay: float) -> None:
        def is_wide(name: str, x: Tensor) -> bool:
            return "_label_" not in name and x.ndim > 1 and min(x.shape[-1], x[..., 0].numel()) >= 16

        self.module, self.gain, self.decay, self.update = module, gain, decay, self._update
        self.kernels = [x for name, x in module.named_parameters() if is_wide(name, x)]
        self.momenta = [torch.zeros_like(x) for x in self.kernels]
        self.adam = torch.optim.Adam(
            [x for name, x in module.named_parameters() if not is_wide(name, x)], 0.01, (0.5, 0.99), fused=True
        )

    def descend(self, losses: dict[str, Tensor]) -> None:
        self.module.zero_grad()
        sum(WEIGHTS[name] * value for name, value in losses.items()).backward()
        self.adam.step()
        with torch.no_grad():
            self.update([x.grad for x in self.kernels])

    def _update(self, grads: list[Tensor]) -> None:
        torch._foreach_lerp_(self.momenta, grads, 0.5)
        for kernel, momentum in zip(self.kernels, self.momenta, strict=True):
            x = momentum.flatten(0, -2)
            x = (x.T if (is_flat := len(x) < x.shape[1]) else x) / (x.norm() + 1e-12)
            gram, product = x.T @ x, None
            for _ in range(4):
                factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
                factor.diagonal().add_(3.4445)
                gram, product = factor @ gram @ factor, factor if product is None else product @ factor
            step = (x @ product).T if is_flat else x @ product
            kernel.mul_(1 - 0.01 * self.decay).sub_(step.reshape(kernel.shape), alpha=0.01 * self.gain * len(x) ** 0.5)


class FastTrainer(TunedTrainer):
    passes = ("see", "translate", "discriminator_losses", "generator_losses")

    def __init__(
        self, domains: int, width: int, backbone: Mapping[str, Tensor], dtype: torch.dtype = torch.float32
    ) -> None:
        self.translator, self.discriminator = Guided(125 + domains, width), Projected(domains, 2 * width // 3)
        self.backbone = Backbone(backbone)
        self.generators = nn.ModuleList([self.translator, self.backbone]).to(dtype)
        self.discriminators = nn.ModuleList([self.discriminator]).to(dtype)
        self.optimizers = Muon(self.translator, 3, 0.05), Muon(self.discriminator, 1, 0.02)
        self.averaged = [weights.detach().clone() for weights in self.translator.parameters()]
        self.styles = torch.rand(domains, 125, dtype=dtype)  # One for each domain, which is also its mean.
        sizes = [CHANNELS[4] + sum(CHANNELS[:3]), *((n + 1) ** 2 for n in CHANNELS[:3]), 125, 1]
        self.sums = [[torch.zeros(domains, n, dtype=dtype) for n in sizes] for _ in ("real", "fake")]

    def speed_up(self, device: str, *, bfloat16: bool, compiled: bool) -> None:
        super().speed_up(device, bfloat16=bfloat16, compiled=compiled)
        for optimizer in self.optimizers if compiled else ():
            optimizer.update = torch.compile(optimizer.update)

    def step(
        self, real: Tensor, source: Tensor, target: Tensor, styled: Tensor | None = None, moves: Tensor | None = None
    ) -> dict[str, Tensor]:
        """`styled` is (N, 1), true where a style is asked for, and `moves` is the jitter. Unset, they are drawn."""
        torch.compiler.cudagraph_mark_step_begin()
        moved = 1 - (source * target).sum(-1, keepdim=True)
        styled = (torch.rand_like(moved) < 0.5) * moved if styled is None else styled
        self.moves = torch.randint(-3, 4, (2, len(real), 1), device=real.device) if moves is None else moves
        seen = self.see(real.contiguous(memory_format=self.layout))
        output, fake = self.translate(seen, functional.pad(target, (125, 0)))
        fixed = Seen(fake.images.detach(), *([x.detach() for x in part] for part in fake[1:]))

        self.discriminator.requires_grad_(True)
        self.optimizers[1].descend(losses := self.discriminator_losses(seen, fixed, source, target))
        self.discriminator.requires_grad_(False)
        for sums, each, groups, memory in zip(
            self.sums, (seen, fixed), (source, target * moved), (500, 20), strict=True
        ):
            fading = (1 - 1 / memory) ** groups.sum(0)[:, None]
            for total, x in zip(sums, [*each.statistics, torch.ones_like(moved)], strict=True):
                total.mul_(fading).addmm_(groups.T, x.to(total.dtype))
        self.optimizers[0].descend(more := self.generator_losses(seen, output, fake, source, target, styled))
        with torch.no_grad():
            torch._foreach_lerp_(self.averaged, [*self.translator.parameters()], 1 / 200)
        return losses | more

    def see(self, images: Tensor) -> Seen:
        *fine, _, pooled = features = self.backbone(images)
        means = torch.cat([pooled.flatten(1), *(2 * x.mean((2, 3)) for x in fine)], 1)
        places = [functional.pad(_places(x), (0, 1), value=1) for x in fine]
        return Seen(images, features, [means, *((x.mT @ x).flatten(1) / x.shape[1] for x in places), _palette(images)])

    def translate(self, real: Seen, labels: Tensor) -> tuple[Tensor, Seen]:
        output = self.translator(real.images, labels, real.features)
        return output, FastTrainer.see(
            self, shifted(output.clamp(-1, 1), self.moves).contiguous(memory_format=self.layout)
        )

    def discriminator_losses(self, real: Seen, fake: Seen, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        features = [torch.cat(pair) for pair in zip(real.features, fake.features, strict=True)]
        both = self.discriminator(torch.cat([real.images, fake.images]), features)
        on_real, on_fake = zip(*(scores.chunk(2) for scores in both), strict=True)
        on_own = _by_head(((1 - s).relu() for s in on_real), source)
        return {
            "d_adversarial": on_own + _by_head(((1 + s).relu() for s in on_fake), target),
            "d_classification": _by_head(((1 + s).relu() for s in on_real), 1 - source),
            "d_drift": _by_head(((-1 - s).relu().square() for s in on_fake), target),
        }

    def generator_losses(
        self, real: Seen, output: Tensor, fake: Seen, source: Tensor, target: Tensor, styled: Tensor
    ) -> dict[str, Tensor]:
        reals, fakes = ([total / sums[-1].clamp(min=1e-6) for total in sums[:-1]] for sums in self.sums)
        same = (source * target).sum(-1)
        near = (0.24 / (((source - target) @ reals[0]).square().mean(-1).sqrt() + 1e-6)).pow(3).clamp(1, 8)
        near = torch.where(same > 0, 1, near)
        scores = self.discriminator(fake.images, fake.features)
        logits = 4 * torch.stack([each.mean((2, 3)) for each in scores]).mean(0)
        labels = torch.cat([0.5 * (_style(real) - source @ self.styles) * styled, source], 1)
        back = self.translator(
            fake.images.detach().lerp(fake.images, 0.08), labels, [x.detach() for x in fake.features]
        )
        pairs, original = [*zip(fake.features[1:3], real.features[1:3], strict=True)], shifted(real.images, self.moves)

        *gaps, colours = ((f - r) * (self.sums[0][-1] > 0) for f, r in zip(fakes, reals, strict=True))
        pulls = [gap / gap.shape[1] / (gap.square().mean(1, keepdim=True).sqrt() + 0.05) for gap in gaps]
        pulls.append(0.5 * colours / (fakes[-1] + reals[-1] + 0.004))
        along = sum(x @ pull.T - (r * pull).sum(1) for x, r, pull in zip(fake.statistics, reals, pulls, strict=True))
        return {
            "g_adversarial": _by_head((-each for each in scores), target),
            "g_classification": (functional.cross_entropy(logits, target, reduction="none") / near**1.5).mean(),
            "g_cycle": functional.l1_loss(back, original),
            "g_keep": ((output - real.images).abs().mean((1, 2, 3)) * same).mean(),
            "g_change": (torch.log1p((fake.images - original).abs().mean(1) / 0.03).mean((1, 2)) * near).mean(),
            "g_overshoot": functional.l1_loss(output, output.clamp(-1, 1)),
            "g_perceptual": sum((_decorrelation(a, b) * near).mean() for a, b in pairs) / 2,
            "g_self_similarity": sum(functional.l1_loss(_likenesses(a), _likenesses(b)) for a, b in pairs) / 2,
            "g_moments": ((along * target).sum(1) * (1 - same)).mean(),
            "g_style": (((_style(fake) - target @ self.styles).square().sum(1) + 1e-3).sqrt() * styled[:, 0]).mean(),
        }
