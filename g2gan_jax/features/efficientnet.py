"""EfficientNet-Lite0 (Tan and Le, 2019), without its classifier, and with a gradient that is made for drawing.

The true gradient is mostly noise: it follows only the units that are already on, through some fifty layers. With a
smoothed slope, and more weight on the skip connections, it points towards whole shapes.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.ops.compute import ComputeOptions
from g2gan_jax.ops.convolutions import stock
from g2gan_jax.ops.depthwise import depthwise
from g2gan_jax.ops.winograd import convolve_patches

_STAGES = ((1, 1), (2, 2), (2, 2), (3, 2), (3, 1), (4, 2), (1, 1))  # Each one's blocks, and the first block's stride.
_TAPPED = (1, 2, 4, 6)
_RAMP = 4  # The slope of ReLU is taken to rise from 0 to 1 over so wide a range of inputs.
_BRANCH_GRADIENT = 0.7
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

Weights = dict[str, Any]


def fold(tensors: Mapping[str, np.ndarray]) -> Weights:
    """timm's tensors -> a kernel and a bias for each layer, with its batch norm folded in."""

    def layer(convolution: str, norm: str) -> Weights:
        scale = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        kernel = tensors[f"{convolution}.weight"].transpose(2, 3, 1, 0) * scale
        return {"kernel": kernel.squeeze(), "bias": tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale}

    weights = {"stem": layer("conv_stem", "bn1"), "head": layer("conv_head", "bn2")}
    for stage, block, _ in _blocks():
        ours = ("expand", "depthwise", "project") if stage else ("depthwise", "project")
        theirs, at = ("pw", "dw", "pwl") if stage else ("dw", "pw"), f"blocks.{stage}.{block}"
        weights[f"block{stage}_{block}"] = {
            name: layer(f"{at}.conv_{kind}", f"{at}.bn{i}")
            for i, (name, kind) in enumerate(zip(ours, theirs, strict=True), 1)
        }
    return weights


def feature_maps(weights: Weights, images: jax.Array, compute: ComputeOptions) -> list[jax.Array]:
    """NHWC images in [-1, 1] -> four maps, and the last layer's mean (N, 1, 1, 1280)."""
    x = ((images + 1) / 2 - _MEAN) / _DEVIATION
    x = (convolve_patches if compute.tuned else stock)(x, weights["stem"]["kernel"], 2)
    x, maps = jax.nn.relu6(x + weights["stem"]["bias"]), []
    for stage, block, stride in _blocks():
        layers, inner = weights[f"block{stage}_{block}"], x
        if "expand" in layers:
            inner = _relu6(_pointwise(inner, **layers["expand"]))
        inner = _relu6(depthwise(inner, layers["depthwise"]["kernel"], compute, stride) + layers["depthwise"]["bias"])
        inner = _pointwise(inner, **layers["project"])
        x = x + _damped(inner) if block else inner
        if stage in _TAPPED and block == _STAGES[stage][0] - 1:
            maps.append(x)
    return [*maps, _relu6(_pointwise(x, **weights["head"])).mean((1, 2), keepdims=True)]


@jax.custom_jvp
def _relu6(x: jax.Array) -> jax.Array:
    return jax.nn.relu6(x)


@jax.custom_jvp
def _damped(branch: jax.Array) -> jax.Array:
    return branch


_relu6.defjvps(lambda change, _, x: change * jnp.where(x < 6, (0.5 + x / _RAMP).clip(0, 1), 0))
_damped.defjvps(lambda change, *_: _BRANCH_GRADIENT * change)


def _pointwise(x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
    return (x.reshape(-1, x.shape[-1]) @ kernel + bias).reshape(*x.shape[:-1], -1)


def _blocks() -> Iterator[tuple[int, int, int]]:
    for stage, (blocks, stride) in enumerate(_STAGES):
        for block in range(blocks):
            yield stage, block, 1 if block else stride
