"""What a model's labels mean, and how users name them."""

import dataclasses
import numbers
import re
import sys
import unicodedata
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from g2gan_jax.errors import UserError

Target = str | Mapping[str, float]

_NOT = "not_"


def fold(name: str) -> str:
    """The form in which names are compared: letter case and Unicode spelling do not count."""
    return unicodedata.normalize("NFC", name).casefold()


def folder_name(target: str) -> str:
    """Names from a table may hold anything, so what cannot be in one folder's name is percent-encoded."""
    unsafe = r'[\0-\x1f<>:"/\\|?*%]|^\.|[. ]$' if sys.platform == "win32" else r"[/\0]|^\.|%(?=2[EF5]|00)"
    return re.sub(unsafe, lambda match: f"%{ord(match[0]):02X}", target)


@dataclasses.dataclass(frozen=True)
class Domains:
    """The entries of a label vector.

    Attributes:
        names: One for each entry.
        attributes: Whether a picture can have any number of them, instead of exactly one. A translator's label is
            then a request: 1 turns an attribute on, -1 turns it off, and 0 keeps it as the picture has it.
        exclusive: Groups of attributes in which turning one on turns the others off.
    """

    names: tuple[str, ...]
    attributes: bool = False
    exclusive: tuple[tuple[str, ...], ...] = ()

    def __str__(self) -> str:
        return ", ".join([*self.names, *(f"exclusive: {'+'.join(group)}" for group in self.exclusive)])

    def to_json(self) -> dict[str, Any]:
        return {"domains": self.names, "labels": {"attributes": self.attributes, "exclusive": self.exclusive}}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Domains":
        labels = values["labels"]
        return cls(tuple(values["domains"]), labels["attributes"], tuple(map(tuple, labels["exclusive"])))

    def rivals(self) -> np.ndarray:
        """(m, m): true where two different attributes are in one exclusive group."""
        member = np.array([[name in group for name in self.names] for group in self.exclusive], bool)
        member = member.reshape(-1, len(self.names))
        return (member.T @ member) & ~np.eye(len(self.names), dtype=bool)

    def targets(self) -> dict[str, tuple[int, int]]:
        """What can be asked for by name: its entry, and 1 or -1. An attribute without rivals can also be turned off."""
        on = {name: (i, 1) for i, name in enumerate(self.names)}
        alone = [self.attributes and not rivals.any() for rivals in self.rivals()]
        return on | {_NOT + name: (i, -1) for name, (i, _) in on.items() if alone[i] and _NOT + name not in on}

    def parse(self, target: Target) -> tuple[str, np.ndarray]:
        """A target as users give it -> its proper spelling and its label vector.

        The parts of a mix may have weights. Domains without one share what is left of 1; attributes take 1 each.

        >>> Domains(("Male", "Young"), attributes=True).parse("young+not_male")
        ('Young+not_Male', array([-1.,  1.], dtype=float32))
        >>> Domains(("spring", "summer", "autumn")).parse("spring:0.25+autumn")
        ('spring:0.25+autumn', array([0.25, 0.  , 0.75], dtype=float32))
        """
        meanings, rivals = self.targets(), self.rivals()
        if not isinstance(target, str) and not _is_mix(target):
            raise UserError(f"A target is one of {', '.join(meanings)}, or a dict of weights for them, not {target!r}.")
        spellings = {fold(name): name for name in meanings} | {name: name for name in meanings}
        parts = _parts(target, spellings) if isinstance(target, str) else list(target.items())
        weights = [weight for _, weight in parts if weight is not None]
        rest = 1 if self.attributes else (1 - sum(weights)) / max(1, len(parts) - len(weights))
        if not parts or not all(0 <= (rest if weight is None else weight) <= 1 for _, weight in parts):
            raise UserError(f"The weights in {target!r} must be from 0 to 1, and leave a share for parts without one.")

        vector, named, spelt = np.zeros(len(self.names), np.float32), np.zeros(len(self.names), bool), []
        for part, weight in parts:
            name = spellings.get(part) or spellings.get(fold(part.strip()))
            if name is None:
                raise UserError(f"The model has no target '{part}'. It has: {', '.join(meanings)}.")
            index, sign = meanings[name]
            if named[index] or named[rivals[index]].any():
                raise UserError(f"In '{target}', {name} repeats or contradicts an earlier part. Name only one of them.")
            vector[index], named[index] = sign * (rest if weight is None else weight), True
            spelt.append(name if weight is None else f"{name}:{weight:g}")
        # Several ones are how an imported StarGAN takes its attributes.
        if not self.attributes and abs(vector.sum() - 1) > 0.02 and not (vector[named] == 1).all():
            raise UserError(f"The weights in {target!r} must add up to 1. For a weaker change, give a strength.")
        return "+".join(spelt), vector


def _is_mix(target: object) -> bool:
    return isinstance(target, Mapping) and all(
        isinstance(k, str) and isinstance(v, numbers.Real) for k, v in target.items()
    )


def _parts(text: str, names: Container[str]) -> list[tuple[str, float | None]]:
    """Splits `a:0.3+b`, unless what would be split is itself a name."""
    parts: list[tuple[str, float | None]] = []
    for part in [text] if fold(text) in names else text.split("+"):
        weighted = None if fold(part.strip()) in names else re.fullmatch(r"(.+):\s*(-?\d*\.?\d+)\s*", part)
        parts.append((weighted[1], float(weighted[2])) if weighted else (part, None))
    return parts
