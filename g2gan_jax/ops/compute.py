"""How the networks compute. No choice here changes their parameters, or their values beyond rounding."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
from ml_collections import ConfigDict

_AMPERE = 8  # Its compute capability.
_LARGE = 512  # The image size from which memory is scarcer than time.


@dataclasses.dataclass(frozen=True)
class ComputeOptions:
    """The config's `convolutions`, `precision` and `rematerialise`, settled for the hardware.

    Attributes:
        tuned: Take the convolutions that are fast on a CPU.
        bfloat16: Round what goes into and comes out of XLA's convolutions. Everything else stays float32.
        rematerialise: Compute each `stage` again for its gradient, instead of keeping its inner values.
    """

    tuned: bool
    bfloat16: bool = False
    rematerialise: bool = False

    @classmethod
    def from_config(cls, config: ConfigDict) -> "ComputeOptions":
        bfloat16 = config.precision == "bfloat16" or (config.precision == "auto" and gains_from_bfloat16())
        rematerialise = config.image_size >= _LARGE if config.rematerialise is None else config.rematerialise
        return cls(is_tuned(config.convolutions) and not bfloat16, bfloat16, rematerialise)

    @classmethod
    def plain(cls) -> "ComputeOptions":
        """In float32, with the convolutions that suit the hardware."""
        return cls(is_tuned("auto"))

    def for_translation(self, *, deep: bool) -> "ComputeOptions":
        """For pictures of eight bits, bfloat16 is exact enough, and an accelerator gains from it."""
        return dataclasses.replace(self, bfloat16=not (deep or self.tuned) and gains_from_bfloat16())

    def __str__(self) -> str:
        kind = f"{'tuned' if self.tuned else 'stock'} convolutions in {'bfloat16' if self.bfloat16 else 'float32'}"
        return f"{kind}, rematerialised" if self.rematerialise else kind

    def precision(self) -> contextlib.AbstractContextManager:
        """Within it, float32 means float32. JAX would otherwise take TF32 on a GPU, and bfloat16 on a TPU."""
        return contextlib.nullcontext() if self.bfloat16 else jax.default_matmul_precision("float32")


def is_tuned(choice: str) -> bool:
    """Reads the config's `convolutions`: `auto` takes the rewrites on a CPU only."""
    return choice == "tuned" or (choice == "auto" and jax.default_backend() == "cpu")


def gains_from_bfloat16() -> bool:
    """A TPU does, and an NVIDIA GPU from Ampere on. A CPU loses more by its rounding and converting than it saves."""
    device = jax.local_devices()[0]
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]  # AMD's are names, such as gfx942.
    return device.platform == "tpu" or (major.isdigit() and int(major) >= _AMPERE)


def stage(method: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    """Marks a module's method of a number and arrays as one piece to rematerialise, if its `compute` says so."""

    def call(module: Any, number: int, *arrays: jax.Array) -> jax.Array:
        def numbered(module: nn.Module, *arrays: jax.Array) -> jax.Array:
            return method(module, number, *arrays)

        return (nn.remat(numbered) if module.compute.rematerialise else numbered)(module, *arrays)

    return call
