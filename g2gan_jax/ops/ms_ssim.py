"""Multi-scale structural similarity (Wang, Simoncelli and Bovik, 2003): Eq. 3 to 5 of the paper."""

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.ops.pooling import downsample

_WINDOW = 11
_SIGMA = 1.5
_C1, _C2 = 0.01**2, 0.03**2
_EXPONENTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
_FLOOR = 1e-6  # A term may be negative, which has no fractional power, and zero has no finite slope.


@jax.jit
def ms_ssim(a: jax.Array, b: jax.Array) -> jax.Array:
    """The MS-SSIM of two batches of NHWC images in [0, 1]: one value an image, 1 for equal images.

    Each channel is scored on its own, then the channels are averaged. All five scales need a shorter side over 160
    pixels; smaller images use the scales that fit, with their exponents renormalised.

    >>> grey = jnp.full((1, 64, 64, 3), 0.5)
    >>> ms_ssim(grey, grey).round(3)
    Array([1.], dtype=float32)
    """
    if a.ndim != 4 or a.shape != b.shape or min(a.shape[1:3]) < _WINDOW:
        raise ValueError(
            f"ms_ssim needs two NHWC batches of one shape, at least {_WINDOW} px a side; got {a.shape} and {b.shape}."
        )
    if not all(jnp.issubdtype(images.dtype, jnp.floating) for images in (a, b)):
        raise ValueError(f"ms_ssim needs floats in [0, 1]; got {a.dtype} and {b.dtype}. Divide 8-bit images by 255.")
    exponents = np.array([e for scale, e in enumerate(_EXPONENTS) if min(a.shape[1:3]) > (_WINDOW - 1) * 2**scale])
    if len(exponents) < len(_EXPONENTS):
        exponents /= exponents.sum()

    a, b = a.astype(jnp.float32), b.astype(jnp.float32)
    terms = []
    for scale in range(len(exponents)):
        luminance, contrast_structure = _compare(a, b)
        coarsest = scale == len(exponents) - 1
        terms.append((luminance * contrast_structure if coarsest else contrast_structure).mean((2, 3)))
        a, b = downsample(a), downsample(b)
    powers = jnp.maximum(jnp.stack(terms, -1), _FLOOR) ** exponents.astype(np.float32)
    return jnp.minimum(powers.prod(-1).mean(-1), 1)


def _compare(a: jax.Array, b: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Eq. 4 in every window, as NCHW maps: l, and c times s, which is one fraction when C3 is half of C2."""
    # Variances are differences of squares, so they keep more digits when taken about the image's own mean.
    a, b = a.transpose(0, 3, 1, 2), b.transpose(0, 3, 1, 2)
    centre_a, centre_b = (jax.lax.stop_gradient(x.mean((2, 3), keepdims=True)) for x in (a, b))
    a, b = a - centre_a, b - centre_b
    mean_a, mean_b, squares, product = _blur(jnp.stack([a, b, a * a + b * b, a * b]))
    contrast_structure = (2 * (product - mean_a * mean_b) + _C2) / (squares - mean_a**2 - mean_b**2 + _C2)
    mean_a, mean_b = mean_a + centre_a, mean_b + centre_b
    return (2 * mean_a * mean_b + _C1) / (mean_a**2 + mean_b**2 + _C1), contrast_structure


@jax.custom_vjp
def _blur(maps: jax.Array) -> jax.Array:
    """The Gaussian window over the last two axes, without padding."""
    weights = np.exp(-((np.arange(_WINDOW) - _WINDOW // 2) ** 2) / (2 * _SIGMA**2))
    weights = (weights / weights.sum()).astype(np.float32)
    for axis in (-2, -1):
        length = maps.shape[axis] - _WINDOW + 1
        shifts = [jax.lax.slice_in_dim(maps, i, i + length, axis=axis) for i in range(_WINDOW)]
        maps = sum(
            (weight * shift for weight, shift in zip(weights[1:], shifts[1:], strict=True)), weights[0] * shifts[0]
        )
    return maps


def _blur_backward(_: None, grad: jax.Array) -> tuple[jax.Array]:
    """The window is symmetric, so its transpose is the same blur of a padded map: one pass, not one for each tap."""
    return (_blur(jnp.pad(grad, [(0, 0)] * (grad.ndim - 2) + [(_WINDOW - 1, _WINDOW - 1)] * 2)),)


_blur.defvjp(lambda maps: (_blur(maps), None), _blur_backward)
