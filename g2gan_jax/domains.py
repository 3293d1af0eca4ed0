"""What a model's labels mean, and how users name them."""

import dataclasses
import unicodedata

import numpy as np

from g2gan_jax.errors import UserError

_NOT = "not_"


def fold(name: str) -> str:
    """The form in which names are compared: letter case and Unicode spelling do not count."""
    return unicodedata.normalize("NFC", name).casefold()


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

    def rivals(self) -> np.ndarray:
        """(m, m): true where two different attributes are in one exclusive group."""
        member = np.array([[name in group for name in self.names] for group in self.exclusive], bool)
        member = member.reshape(-1, len(self.names))
        return (member.T @ member) & ~np.eye(len(self.names), dtype=bool)

    def parse(self, target: str) -> tuple[str, np.ndarray]:
        """A target as users type it -> its proper spelling and its label vector.

        >>> Domains(("Male", "Young"), attributes=True).parse("young+not_male")
        ('Young+not_Male', array([-1.,  1.], dtype=float32))
        """
        meanings = {name: (i, 1) for i, name in enumerate(self.names)}
        rivals = self.rivals()
        if self.attributes:
            meanings = {_NOT + name: (i, -1) for i, name in enumerate(self.names) if not rivals[i].any()} | meanings
        spellings = {fold(name): name for name in meanings} | {name: name for name in meanings}

        vector, spelt = np.zeros(len(self.names), np.float32), []
        for part in target.split("+") if self.attributes and fold(target) not in spellings else [target]:
            name = spellings.get(part) or spellings.get(fold(part.strip()))
            if name is None:
                joined = ", or several joined by +" if self.attributes else ""
                raise UserError(f"The model has no target '{part}'. It has: {', '.join(meanings)}{joined}.")
            index, sign = meanings[name]
            if vector[index] or vector[rivals[index]].any():
                raise UserError(f"In '{target}', {name} repeats or contradicts an earlier part. Name only one of them.")
            vector[index] = sign
            spelt.append(name)
        return "+".join(spelt), vector
