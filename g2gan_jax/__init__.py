"""G²GAN: multi-domain unpaired image-to-image translation, in JAX and Flax.

The public names load on first use, so that `g2gan --help` does not wait for JAX, nor `load` for the training code.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from g2gan_jax.config import load_config
    from g2gan_jax.errors import DivergedError, UserError
    from g2gan_jax.evaluation.run import evaluate
    from g2gan_jax.inference.export import export
    from g2gan_jax.inference.model import Model
    from g2gan_jax.inference.saved import load
    from g2gan_jax.io.images import read_image
    from g2gan_jax.ops.ms_ssim import ms_ssim
    from g2gan_jax.runtime.run import train

__version__ = "0.1.0.dev0"
__all__ = [
    "DivergedError",
    "Model",
    "UserError",
    "evaluate",
    "export",
    "load",
    "load_config",
    "ms_ssim",
    "read_image",
    "train",
]

_HOMES = {
    "DivergedError": "errors",
    "Model": "inference.model",
    "UserError": "errors",
    "evaluate": "evaluation.run",
    "export": "inference.export",
    "load": "inference.saved",
    "load_config": "config",
    "ms_ssim": "ops.ms_ssim",
    "read_image": "io.images",
    "train": "runtime.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
