"""DINOv2-small (Oquab et al., 2023), up to its class token, which Hugging Face calls the pooled output."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.features.pretrained import Pretrained, Take, Tensors

_PATCH, _LAYERS, _HEADS = 14, 12, 6
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
_EMBEDDING = "embeddings.patch_embeddings.projection"


class DinoV2(Pretrained):
    """The network, on pictures resized to `side`, a multiple of 14."""

    side: int

    def features(self, pixels: jax.Array, take: Take) -> jax.Array:
        batch, grid = len(pixels), self.side // _PATCH
        pixels = jax.image.resize(pixels, (batch, self.side, self.side, 3), "bicubic").clip(0, 255)
        patches = ((pixels - _MEAN) / _STD).reshape(batch, grid, _PATCH, grid, _PATCH, 3).swapaxes(2, 3)
        kernel, positions = take("embeddings", functools.partial(_embeddings, grid))
        x = jnp.pad(_times(patches.reshape(batch, grid**2, -1), kernel), ((0, 0), (1, 0), (0, 0))) + positions

        for index in range(_LAYERS):
            # Of the last layer's output, only the class token is read.
            x = _layer(take, f"encoder.layer.{index}.", x, wanted=1 if index == _LAYERS - 1 else x.shape[1])
        return _norm(take, "layernorm", x)[:, 0]


def _layer(take: Take, prefix: str, x: jax.Array, wanted: int) -> jax.Array:
    def dense(name: str, x: jax.Array, scale: str = "") -> jax.Array:
        def fold(tensors: Tensors) -> tuple[jax.Array, jax.Array]:
            gain = tensors[f"{prefix}{scale}.lambda1"] if scale else 1
            return tensors[f"{prefix}{name}.weight"].T * gain, tensors[f"{prefix}{name}.bias"] * gain

        kernel, bias = take(prefix + name, fold)
        return _times(x, kernel) + bias

    def heads(name: str, x: jax.Array) -> jax.Array:
        return dense(f"attention.attention.{name}", x).reshape(*x.shape[:2], _HEADS, -1).swapaxes(1, 2)

    normal, x = _norm(take, f"{prefix}norm1", x), x[:, :wanted]
    query, key, value = heads("query", normal[:, :wanted]), heads("key", normal), heads("value", normal)
    attended = jax.nn.softmax(query / math.sqrt(query.shape[-1]) @ key.mT) @ value
    x += dense("attention.output.dense", attended.swapaxes(1, 2).reshape(x.shape), "layer_scale1")
    hidden = dense("mlp.fc1", _norm(take, f"{prefix}norm2", x))
    # jax.nn.gelu goes through erfc, which is several times slower on a CPU.
    return x + dense("mlp.fc2", hidden * (1 + jax.lax.erf(hidden / math.sqrt(2))) / 2, "layer_scale2")


def _times(x: jax.Array, kernel: jax.Array) -> jax.Array:
    return (x.reshape(-1, x.shape[-1]) @ kernel).reshape(*x.shape[:-1], -1)


def _norm(take: Take, name: str, x: jax.Array) -> jax.Array:
    scale, offset = take(name, lambda tensors: (tensors[f"{name}.weight"], tensors[f"{name}.bias"]))
    return jax.nn.standardize(x, variance=x.var(-1, keepdims=True), epsilon=1e-6) * scale + offset


def _embeddings(grid: int, tensors: Tensors) -> tuple[jax.Array, jax.Array]:
    """The patches' kernel, and what is added to each token: its position, and the class token or the kernel's bias."""
    kernel, positions = tensors[f"{_EMBEDDING}.weight"], tensors["embeddings.position_embeddings"][0]
    trained = math.isqrt(len(positions))
    matrix = _bicubic(trained, grid)
    resized = jnp.einsum("yi,ijd,xj->yxd", matrix, positions[1:].reshape(trained, trained, -1), matrix)
    tokens = [
        positions[:1] + tensors["embeddings.cls_token"][0],
        resized.reshape(grid**2, -1) + tensors[f"{_EMBEDDING}.bias"],
    ]
    return kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel)), jnp.concatenate(tokens)


def _bicubic(old: int, new: int) -> np.ndarray:
    """(new, old): PyTorch's bicubic resizing, whose kernel has a = -0.75, where JAX's has -0.5."""
    sources = np.arange(-2, old + 2)
    d = np.abs((np.arange(new)[:, None] + 0.5) * old / new - 0.5 - sources)
    weights = np.select([d <= 1, d < 2], [(1.25 * d - 2.25) * d**2 + 1, -0.75 * (((d - 5) * d + 8) * d - 4)])
    return (weights @ np.eye(old)[sources.clip(0, old - 1)]).astype(np.float32)
