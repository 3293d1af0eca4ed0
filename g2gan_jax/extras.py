"""Features whose libraries are installed only on request."""

import importlib.util

from g2gan_jax.errors import UserError

_MODULES = {"buckets": "gcsfs", "onnx": "onnx", "serve": "uvicorn", "video": "av"}


def has_extra(name: str) -> bool:
    return importlib.util.find_spec(_MODULES[name]) is not None


def require_extra(name: str, purpose: str) -> None:
    if not has_extra(name):
        raise UserError(f"{purpose} needs the extra '{name}'. Install it with: pip install 'g2gan-jax[{name}]'")
