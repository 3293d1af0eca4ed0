"""The arithmetic of FID, KID and the Inception Score, in float64, on features (N, D)."""

import functools

import numpy as np

_BLOCK = 2048  # Rows of a kernel matrix that are held at once.


class Features:
    """One set's features. What the distances need of it is worked out once, however many sets it is compared with."""

    def __init__(self, features: np.ndarray) -> None:
        self.values = np.asarray(features, np.float64)

    @functools.cached_property
    def root(self) -> np.ndarray:
        """R with RᵀR equal to the covariance, in at most D rows. One picture has no spread."""
        centred = (self.values - self.values.mean(0)) / np.sqrt(max(len(self.values) - 1, 1))
        return np.asarray(np.linalg.qr(centred, "r")) if len(centred) > centred.shape[1] else centred

    @functools.cached_property
    def within(self) -> float:
        """The kernel's mean over pairs of different pictures. One picture has only itself."""
        count, diagonal = len(self.values), _kernel(np.square(self.values).mean(1)).sum()
        return (_kernel_sum(self.values, self.values) - diagonal) / (count * (count - 1)) if count > 1 else diagonal


def fid(a: Features, b: Features) -> float:
    """The Fréchet distance (Heusel et al., 2017): |μa - μb|² + tr(Σa + Σb - 2 (Σa Σb)^½).

    The last trace is the sum of the singular values of Ra Rbᵀ. Unlike a matrix square root, that is exact and real
    with fewer pictures than dimensions.

    >>> fid(Features(np.array([[0.0], [2.0]])), Features(np.array([[3.0], [5.0]])))
    9.0
    """
    shared = np.linalg.svdvals(a.root @ b.root.T).sum()
    apart = np.square(a.values.mean(0) - b.values.mean(0)).sum()
    return float(max(apart + np.square(a.root).sum() + np.square(b.root).sum() - 2 * shared, 0))


def kid(a: Features, b: Features) -> float:
    """The unbiased MMD² under the kernel (x·y / D + 1)³ (Bińkowski et al., 2018). It can be a little below zero.

    It takes every pair of pictures, which is what the usual mean over random subsets estimates.
    """
    return float(a.within + b.within - 2 * _kernel_sum(a.values, b.values) / (len(a.values) * len(b.values)))


def inception_score(logits: np.ndarray) -> float:
    """exp of the mean KL divergence of each picture's classes from the set's (Salimans et al., 2016), in one split."""
    logits = np.asarray(logits, np.float64)
    each = logits - np.logaddexp.reduce(logits, 1, keepdims=True)
    overall = np.logaddexp.reduce(each, 0) - np.log(len(each))
    return float(np.exp((np.exp(each) * (each - overall)).sum(1).mean()))


def _kernel(mean_products: np.ndarray) -> np.ndarray:
    shifted = mean_products + 1
    return shifted * shifted * shifted


def _kernel_sum(a: np.ndarray, b: np.ndarray) -> float:
    return sum(_kernel(a[start : start + _BLOCK] @ b.T / a.shape[1]).sum() for start in range(0, len(a), _BLOCK))
