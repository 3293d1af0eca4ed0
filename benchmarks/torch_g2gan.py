"""The paper's networks and step in PyTorch: the speed benchmark's peer and the tests' reference.

`Trainer` is written as PyTorch translators usually are: eager, default Adam, and a second translator pass for the
generators' update. `TunedTrainer` saves what it can. Neither shares code with the package.
"""

import itertools
import random
from collections.abc import Callable, Sequence

import pytorch_msssim
import torch
from torch import Tensor, nn
from torch.nn import functional

EXPONENTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def _normed(convolution: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [convolution, nn.InstanceNorm2d(convolution.out_channels, affine=True), nn.ReLU(inplace=True)]


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        first, second = (_normed(nn.Conv2d(channels, channels, 3, 1, 1, bias=False)) for _ in range(2))
        self.layers = nn.Sequential(*first, *second[:-1])

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class Generator(nn.Module):
    def __init__(self, domains: int, width: int, blocks: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            *_normed(nn.Conv2d(3 + domains, width, 7, 1, 3, bias=False)),
            *_normed(nn.Conv2d(width, 2 * width, 4, 2, 1, bias=False)),
            *_normed(nn.Conv2d(2 * width, 4 * width, 4, 2, 1, bias=False)),
            *(Block(4 * width) for _ in range(blocks)),
        )
        self.decoder = nn.Sequential(
            *_normed(nn.ConvTranspose2d(4 * width, 2 * width, 4, 2, 1, bias=False)),
            *_normed(nn.ConvTranspose2d(2 * width, width, 4, 2, 1, bias=False)),
            nn.Conv2d(width, 3, 7, 1, 3, bias=False),
            nn.Tanh(),
        )

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        planes = labels[:, :, None, None].expand(-1, -1, *images.shape[2:])
        return self.decoder(self.encoder(torch.cat([images, planes], 1)))

    def as_stargan(self) -> dict[str, Tensor]:
        """The weights under the names that StarGAN gives them."""
        named = nn.ModuleDict({"main": nn.Sequential(*self.encoder, *self.decoder)})
        return {key.replace("layers", "main"): value for key, value in named.state_dict().items()}


class PatchGAN(nn.Module):
    def __init__(self, domains: int, size: int, width: int, layers: int) -> None:
        super().__init__()
        channels = [3, *(width * 2**i for i in range(layers))]
        self.layers = nn.Sequential()
        for inputs, outputs in itertools.pairwise(channels):
            self.layers.extend([nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.01)])
        self.realness = nn.Conv2d(channels[-1], 1, 3, 1, 1, bias=False)
        self.classifier = nn.Conv2d(channels[-1], domains, size // 2**layers, bias=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.layers(images)
        return self.realness(features), self.classifier(features).flatten(1)


def ms_ssim(a: Tensor, b: Tensor) -> Tensor:
    """pytorch-msssim's MS-SSIM of NCHW images in [0, 1], one value an image."""
    if min(a.shape[2:]) > 160 and not a.is_cuda:  # It copies constants from the host, which would break a CUDA graph.
        return pytorch_msssim.ms_ssim(a, b, data_range=1, size_average=False)
    # It refuses smaller images whatever the number of scales, so take its single-scale terms for those that fit.
    from pytorch_msssim.ssim import _ssim

    exponents = [e for scale, e in enumerate(EXPONENTS) if min(a.shape[2:]) / 2**scale > 10]
    window = torch.softmax(-(torch.arange(-5, 6, device=a.device, dtype=a.dtype) ** 2) / (2 * 1.5**2), 0)
    window = window.repeat(a.shape[1], 1, 1, 1)
    product = a.new_ones(())
    for scale, exponent in enumerate(exponents, 1):
        full, contrast_structure = _ssim(a, b, data_range=1, win=window, size_average=False)
        term = full if scale == len(exponents) else contrast_structure
        product = product * term.clamp(min=1e-6) ** (exponent / sum(exponents))
        a, b = functional.avg_pool2d(a, 2), functional.avg_pool2d(b, 2)
    return product.mean(1)


def dissimilarity(back: Tensor, real: Tensor) -> Tensor:
    """The MS-SSIM loss of images in [-1, 1], in full precision even under autocast."""
    with torch.autocast(real.device.type, enabled=False):
        return 1 - ms_ssim((back.to(real.dtype) + 1) / 2, (real + 1) / 2).mean()


class Trainer:
    """G^t, G^r, the discriminators, their optimisers and the image buffer, at the paper's settings by default."""

    rate, betas = 2e-4, (0.5, 0.999)
    loss_weights = ("g_adversarial", 1), ("g_classification", 1), ("g_cycle", 10), ("g_ms_ssim", 1), ("g_identity", 0.5)

    def __init__(
        self,
        domains: int,
        size: int,
        width: int = 64,
        blocks: int = 6,
        layers: Sequence[int] = (6,),
        sharing: str = "none",
    ) -> None:
        self.translator = Generator(domains, width, blocks)
        self.reconstructor = self.translator if sharing == "full" else Generator(domains, width, blocks)
        if sharing == "partial":
            self.reconstructor.encoder = self.translator.encoder
        self.generators = nn.ModuleList([self.translator, self.reconstructor])
        self.discriminators = nn.ModuleList(PatchGAN(domains, size // 2**i, width, n) for i, n in enumerate(layers))
        for module in (*self.generators.modules(), *self.discriminators.modules()):
            if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.normal_(module.weight, 0, 0.02)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
        self.buffer: list[Tensor] = []
        self._set_up()

    def _set_up(self, **adam: bool) -> None:
        self.generators_adam = torch.optim.Adam(self.generators.parameters(), self.rate, self.betas, **adam)
        self.discriminators_adam = torch.optim.Adam(self.discriminators.parameters(), self.rate, self.betas, **adam)

    def step(self, real: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        """One update from NCHW images and one-hot labels. Returns the losses; the gradients stay in `.grad`."""
        with torch.no_grad():
            fake = self.translator(real, target)
        losses = self._update_discriminators(real, fake, source, target)
        return losses | self._update_generators(real, self.translator(real, target), source, target)

    def _update_discriminators(self, real: Tensor, fake: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        losses = self.discriminator_losses(real, self._buffered(fake), source, target)
        self.discriminators_adam.zero_grad()
        (losses["d_adversarial"] + losses["d_classification"]).backward()
        self.discriminators_adam.step()
        return losses

    def _update_generators(self, real: Tensor, fake: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        losses = self.generator_losses(real, fake, source, target)
        self.generators_adam.zero_grad()
        self.discriminators_adam.zero_grad()
        torch.stack([weight * losses[name] for name, weight in self.loss_weights]).sum().backward()
        self.generators_adam.step()
        return losses

    def discriminator_losses(self, real: Tensor, fake: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        on_real, on_fake = self._judge(real), self._judge(fake)
        return {
            "d_adversarial": on_real(lambda s, _: ((s - 1) ** 2).mean()) + on_fake(lambda s, _: (s**2).mean()),
            "d_classification": on_real(lambda _, logits: functional.cross_entropy(logits, source)),
        }

    def generator_losses(self, real: Tensor, fake: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        back, on_fake = self.reconstructor(fake, source), self._judge(fake)
        return {
            "g_adversarial": on_fake(lambda s, _: ((s - 1) ** 2).mean()),
            "g_classification": on_fake(lambda _, logits: functional.cross_entropy(logits, target)),
            "g_cycle": torch.stack([functional.l1_loss(back[:, c], real[:, c]) for c in range(3)]).sum(),
            "g_ms_ssim": dissimilarity(back, real),
            "g_identity": functional.l1_loss(self.reconstructor(real, source), real),
        }

    def _judge(self, images: Tensor) -> Callable[[Callable[[Tensor, Tensor], Tensor]], Tensor]:
        """Runs the discriminators; the result averages a loss of (realness, logits) over them."""
        verdicts = [d(functional.avg_pool2d(images, 2) if i else images) for i, d in enumerate(self.discriminators)]
        return lambda loss: torch.stack([loss(*verdict) for verdict in verdicts]).mean()

    def _buffered(self, fake: Tensor) -> Tensor:
        return torch.stack([self._exchange(image) for image in fake])

    def _exchange(self, image: Tensor) -> Tensor:
        if len(self.buffer) < 50:
            self.buffer.append(image)
        elif random.random() < 0.5:
            slot = random.randrange(50)
            image, self.buffer[slot] = self.buffer[slot], image
        return image


class TunedTrainer(Trainer):
    """Fused Adam, one translator pass, one discriminator pass for its update, and none of its gradients after that.

    `speed_up` adds the rest of what PyTorch offers.
    """

    layout, passes = torch.contiguous_format, ("translate", "discriminator_losses", "generator_losses")

    def speed_up(self, device: str, *, bfloat16: bool, compiled: bool) -> None:
        """Channels last, and on request autocast and `torch.compile`, which on a GPU also takes CUDA graphs."""
        self.layout = torch.channels_last
        for module in nn.ModuleList([self.generators, self.discriminators]).modules():
            if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                module.to(memory_format=self.layout)
        for name in self.passes:
            call = torch.autocast(device, torch.bfloat16, bfloat16)(getattr(self, name))
            setattr(
                self,
                name,
                torch.compile(call, mode="reduce-overhead" if device == "cuda" else None) if compiled else call,
            )

    def translate(self, real: Tensor, target: Tensor) -> Tensor:
        return self.translator(real, target)

    def _set_up(self, **adam: bool) -> None:
        super()._set_up(fused=True)

    def step(self, real: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        torch.compiler.cudagraph_mark_step_begin()
        real = real.contiguous(memory_format=self.layout)
        fake = self.translate(real, target).to(real.dtype)
        self.discriminators.requires_grad_(True)
        losses = self._update_discriminators(real, fake.detach().clone(), source, target)
        self.discriminators.requires_grad_(False)
        return losses | self._update_generators(real, fake, source, target)

    def discriminator_losses(self, real: Tensor, fake: Tensor, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        on_both, n = self._judge(torch.cat([real, fake])), len(real)
        return {
            "d_adversarial": on_both(lambda s, _: ((s[:n] - 1) ** 2).mean() + (s[n:] ** 2).mean()),
            "d_classification": on_both(lambda _, logits: functional.cross_entropy(logits[:n], source)),
        }
