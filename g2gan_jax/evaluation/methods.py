"""A method is whatever is being judged: a list of translations, and a way to get each one's pixels."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.real import RealPictures
from g2gan_jax.inference.model import Model
from g2gan_jax.io.storage import Location
from g2gan_jax.ops.likeness import at_size

_LARGEST = 2048


class Translation(NamedTuple):
    """One picture to judge.

    Attributes:
        source: The real picture that it was made from, and `domain` that one's domain, where they are known.
        stored: Which of the method's stored pictures it is, if it has any.
    """

    target: str
    source: int | None = None
    domain: str | None = None
    stored: int = 0


@dataclasses.dataclass(frozen=True)
class Run:
    """What is known of a method that was trained here. Runs with equal `experiment` differ only in their seed."""

    workdir: Location
    step: int
    seed: int
    parameters: int
    experiment: str


@dataclasses.dataclass(frozen=True)
class Method:
    """`draw` gives a uint8 square of the real pictures' size. No translation is into its source's own domain.

    If the method has styles, `vary` gives such a square for a seed.
    """

    name: str
    translations: list[Translation]
    draw: Callable[[Translation], np.ndarray]
    notes: tuple[str, ...] = ()
    run: Run | None = None
    vary: Callable[[Translation, int], np.ndarray] | None = None


def of_model(name: str, model: Model, real: RealPictures, run: Run | None) -> Method:
    """Every test picture in every other domain. The model works at its own scale."""
    try:
        for target in real.targets:
            model.labels.parse(target)
    except UserError as error:
        raise UserError(f"{name} does not fit the domains of {real.source.data}. {error}") from None

    def draw(each: Translation, seed: int | None = None) -> np.ndarray:
        assert each.source is not None
        pixels = real.pixels(each.source, min(model.scale, _LARGEST))
        return at_size(model.translate(pixels, each.target, seed=seed), real.size)

    return Method(name, _all_translations(real), draw, run=run, vary=draw if model.has_styles else None)


def return_the_input(real: RealPictures) -> Method:
    """The baseline that changes nothing. Its stored pictures are the real ones."""
    return Method("return the input", _all_translations(real), lambda each: real.pixels(each.stored))


def real_images(real: RealPictures) -> Method:
    """The baseline that answers with the target's own test pictures. Where data is paired, they are true answers."""
    translations = [
        Translation(target, next(iter(real.answers(index).values()), None), stored=index)
        for target in real.targets
        for index in real.members(real.test, target)
    ]
    return Method("real images", translations, lambda each: real.pixels(each.stored))


def _all_translations(real: RealPictures) -> list[Translation]:
    return [
        Translation(target, index, real.domain(index), stored=index)
        for index in real.test.tolist()
        for target, has in real.targets.items()
        if not has[index]
    ]
