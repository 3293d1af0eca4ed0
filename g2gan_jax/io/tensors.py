"""Reading other programs' weight files, without running any code from them."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from g2gan_jax.errors import UserError


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    """A safetensors file, or a PyTorch state_dict."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    try:
        return safetensors.numpy.load_file(path) if path.suffix.lower() == ".safetensors" else _read_pytorch(path)
    except ImportError:
        raise UserError(f"{path} is a PyTorch file. Reading it needs PyTorch: pip install torch") from None
    except Exception as error:  # Either library reports a damaged file with many kinds of exception.
        raise UserError(
            f"{path} is incomplete, or neither safetensors nor a PyTorch state_dict ({type(error).__name__}). "
            "Fetch it again, or move it away."
        ) from error


def _read_pytorch(path: Path) -> dict[str, np.ndarray]:
    import torch

    return {name: value.detach().float().numpy() for name, value in torch.load(path, "cpu", weights_only=True).items()}
