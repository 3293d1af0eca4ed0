"""Styles: which of a domain's many right answers a translation is.

A picture's style is its palette, as the square root of its colour histogram. So it has length 1, and the distance
between two is Hellinger's. Zeros are no style, and leave the choice to the generator.
"""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.model.weights import Params
from g2gan_jax.ops.histogram import BINS, histogram
from g2gan_jax.ops.pixels import to_floats

STYLE_SIZE = BINS
_RARE = 1e-3  # The square root's slope is bounded below this share of a picture.
_GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio.
_GAIN = 0.5
_MIXTURE = np.array([0.9, 0.1], np.float32)


def style_of(images: jax.Array) -> jax.Array:
    """NHWC in [-1, 1] -> (N, STYLE_SIZE)."""
    shares = histogram(images)
    return shares * jax.lax.rsqrt(shares + _RARE)


@jax.jit
def style_of_pixels(pixels: jax.Array) -> jax.Array:
    """Of one picture."""
    return style_of(to_floats(pixels)[None])[0]


def new_bank(pictures: Iterable[np.ndarray], labels: np.ndarray) -> Params:
    """The styles of some training pictures, with their label vectors. A seed picks one."""
    return {"styles": np.stack([*map(style_of_pixels, pictures)]), "labels": labels.astype(np.float32)}


@jax.jit
def pick(bank: Params, requests: jax.Array, places: jax.Array) -> jax.Array:
    """For each label vector, one of the styles that suit it best. Its place among them is from 0 to 1."""
    counts = _suited(bank, requests).cumsum(-1)
    return bank["styles"][(counts > jnp.minimum(places[:, None] * counts[:, -1:], counts[:, -1:] - 1)).argmax(-1)]


def seeded(bank: Params, request: np.ndarray, seed: int) -> np.ndarray:
    """Mostly one of the bank's styles, with a little of another. Consecutive seeds pick far apart."""
    places = np.array([seed * _GOLDEN % 2**64 / 2**64, np.random.default_rng(seed).random()], np.float32)
    return _MIXTURE @ np.asarray(pick(bank, np.stack([request] * 2), places))


@jax.jit
def condition(bank: Params, labels: jax.Array, styles: Any = None) -> jax.Array:
    """What a generator with styles takes as its labels: how a style differs from the target's mean, and the label."""
    styles = jnp.broadcast_to(0.0 if styles is None else styles, (labels.shape[0], STYLE_SIZE))
    suited = _suited(bank, labels)
    means = suited @ bank["styles"] / suited.sum(-1, keepdims=True)
    return jnp.concatenate([_GAIN * (styles - means) * styles.any(-1, keepdims=True), labels], -1)


def _suited(bank: Params, requests: jax.Array) -> jax.Array:
    fits = requests @ bank["labels"].T
    return fits == fits.max(-1, keepdims=True)
