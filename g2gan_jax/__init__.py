"""G²GAN: multi-domain unpaired image-to-image translation, in JAX and Flax.

The public names load on first use, so that `g2gan --help` does not wait for JAX, nor `load` for the training code.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from g2gan_jax.config import load_config
    from g2gan_jax.errors import DivergedError, UserError
    from g2gan_jax.evaluation.run import evaluate
    from g2gan_jax.exporting.export import export
    from g2gan_jax.inference.clips import translate_video
    from g2gan_jax.inference.model import Model
    from g2gan_jax.inference.saved import load
    from g2gan_jax.io.images import read_image
    from g2gan_jax.model.discriminators.base import Discriminator
    from g2gan_jax.model.generators.base import Generator, Half
    from g2gan_jax.model.losses import HINGE, LSGAN, AdversarialLoss, Verdict
    from g2gan_jax.model.networks import LossInputs
    from g2gan_jax.ops.ms_ssim import ms_ssim
    from g2gan_jax.registry import register_callback, register_discriminator, register_generator, register_loss
    from g2gan_jax.runtime.callbacks import Callback
    from g2gan_jax.runtime.run import train

__version__ = "0.1.0.dev0"
__all__ = [
    "HINGE",
    "LSGAN",
    "AdversarialLoss",
    "Callback",
    "Discriminator",
    "DivergedError",
    "Generator",
    "Half",
    "LossInputs",
    "Model",
    "UserError",
    "Verdict",
    "evaluate",
    "export",
    "load",
    "load_config",
    "ms_ssim",
    "read_image",
    "register_callback",
    "register_discriminator",
    "register_generator",
    "register_loss",
    "train",
    "translate_video",
]

_HOMES = {
    "AdversarialLoss": "model.losses",
    "Callback": "runtime.callbacks",
    "Discriminator": "model.discriminators.base",
    "DivergedError": "errors",
    "Generator": "model.generators.base",
    "HINGE": "model.losses",
    "Half": "model.generators.base",
    "LSGAN": "model.losses",
    "LossInputs": "model.networks",
    "Model": "inference.model",
    "UserError": "errors",
    "Verdict": "model.losses",
    "evaluate": "evaluation.run",
    "export": "exporting.export",
    "load": "inference.saved",
    "load_config": "config",
    "ms_ssim": "ops.ms_ssim",
    "read_image": "io.images",
    "register_callback": "registry",
    "register_discriminator": "registry",
    "register_generator": "registry",
    "register_loss": "registry",
    "train": "runtime.run",
    "translate_video": "inference.clips",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
