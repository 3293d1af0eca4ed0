"""Which of a deep picture's values are black and white to the networks."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

_STRAY_SHARE, _STRAY_DISTANCE = 1e-4, 0.5  # So few values, so many spans from the rest, are dead or hot pixels.
_FILL_DISTANCE, _FEW_VALUES = 2, 8
_USUAL_WHITES = {"u": (4095, 65535), "i": (), "f": (1, 255)}  # By NumPy's kinds of type.


@dataclasses.dataclass(frozen=True)
class Levels:
    """The type, channels and range of a picture's or a domain's values. By default, those of an 8-bit photo."""

    dtype: str = "uint8"
    channels: int = 3
    low: float = 0
    high: float = 255

    def __post_init__(self) -> None:
        if np.dtype(self.dtype).kind not in "uif" or self.channels not in (1, 3) or not 0 <= self.span < math.inf:
            raise ValueError(f"{self!r} are no levels of a picture")

    def __str__(self) -> str:
        return f"{'grey' if self.channels == 1 else 'RGB'} {self.dtype} from {self.low:g} to {self.high:g}"

    @property
    def deep(self) -> bool:
        return self.dtype != "uint8"

    @property
    def span(self) -> float:
        return self.high - self.low

    @classmethod
    def measure(cls, values: np.ndarray) -> "Levels":
        """Those of one picture (H, W, C), leaving out stray values, fill values and those that are not finite."""
        if values.dtype == np.uint8:
            return cls(channels=values.shape[-1])
        finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values.ravel()
        if not finite.size:
            return cls(values.dtype.name, values.shape[-1], 0, 0)
        finite = _without_fill(finite)
        strays = math.ceil(finite.size * _STRAY_SHARE) + 1 if finite.size > 100 else 0
        places = [0, strays, finite.size - 1 - strays, finite.size - 1]
        least, low, high, most = np.partition(finite, places)[places].tolist()
        reach = _STRAY_DISTANCE * (high - low) or math.inf
        low, high = least if low - least <= reach else low, most if most - high <= reach else high
        return cls(values.dtype.name, values.shape[-1], low, high)

    @classmethod
    def spanning(cls, pictures: Sequence["Levels"]) -> "Levels":
        """Those of a domain: they hold all its deep pictures."""
        channels = max((each.channels for each in pictures), default=3)
        if not (deep := [each for each in pictures if each.deep]):
            return cls(channels=channels)
        dtype = np.result_type(*{each.dtype for each in deep}).name
        return cls(dtype, channels, min(each.low for each in deep), max(each.high for each in deep))

    def widened(self) -> "Levels":
        """For a picture of no known domain: the usual range that holds these values, such as 12 bits, if one does."""
        whites = _USUAL_WHITES[np.dtype(self.dtype).kind] if self.deep else ()
        slack = 1 + (0.1 if np.dtype(self.dtype).kind == "f" else 0)  # Filtering leaves floats a little outside.
        white = next((white for white in whites if (1 - slack) * white <= self.low <= self.high <= slack * white), None)
        return dataclasses.replace(self, low=0, high=white) if white else self

    def share_of(self, other: "Levels") -> float:
        """How much of the other's range lies within this one."""
        inside = min(self.high, other.high) - max(self.low, other.low)
        return max(0, inside / other.span) if other.span else float(inside >= 0)

    def to_pixels(self, values: np.ndarray) -> np.ndarray:
        """Deep values -> float32 from 0 to 255. What is not a number is black."""
        pixels = np.subtract(values, self.low, dtype=np.result_type(values.dtype, np.float32))
        pixels.clip(0, self.span, out=pixels)
        pixels *= 255 / (self.span or 1)
        return np.nan_to_num(pixels.clip(max=255, out=pixels), copy=False).astype(np.float32, copy=False)

    def from_pixels(self, pixels: np.ndarray) -> np.ndarray:
        """RGB from 0 to 255 -> (H, W) or (H, W, 3) of this type, in this range."""
        kind = np.result_type(self.dtype, np.float32)
        values = pixels.mean(-1, kind) if self.channels == 1 else pixels.astype(kind)
        values = (values * (self.span / 255) + self.low).clip(self.low, self.high)
        return (values if np.dtype(self.dtype).kind == "f" else values.round()).astype(self.dtype)


def _without_fill(values: np.ndarray) -> np.ndarray:
    """A least or greatest value that is far from all the others, such as -9999, marks places without data."""
    least, most = values.min(), values.max()
    others = values[(values != least) & (values != most)]
    if len(np.unique(others[:: len(others) // 4096 + 1])) <= _FEW_VALUES:  # Such as a map of classes.
        return values
    low, high = float(others.min()), float(others.max())
    for extreme, gap in ((least, low - float(least)), (most, float(most) - high)):
        if gap > _FILL_DISTANCE * (high - low):
            values = values[values != extreme]
    return values
