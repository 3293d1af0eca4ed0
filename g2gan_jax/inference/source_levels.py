"""In which domain's levels a deep picture is read, since a picture to translate comes without a label."""

from collections.abc import Callable, Collection, Mapping

from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.levels import Levels

_MOSTLY, _NEARLY, _FAIR_SHARE = 0.5, 0.1, 1 / 8


def source_levels(
    own: Levels, domains: Mapping[str, Levels], targets: Collection[str], folders: Collection[str]
) -> Levels | None:
    """Those of the deep domain whose range holds the picture's `own`. None if no domain has pictures of its kind.

    Among several, it takes the one that a folder above the picture is named after, or else one that is no target, or
    else one whose range the picture fairly fills. If that still leaves ranges that differ, it refuses.
    """
    held = {name: each.share_of(own) for name, each in domains.items() if each.deep and each.channels >= own.channels}
    if not held:
        return None
    fitting = [name for name, share in held.items() if share >= max(_MOSTLY, max(held.values()) - _NEARLY)]
    preferences: list[Callable[[str], bool]] = [
        lambda name: domains[name].channels == own.channels,
        lambda name: fold(name) in map(fold, folders),
        lambda name: name not in targets,
        lambda name: own.span >= _FAIR_SHARE * domains[name].span,
    ]
    for prefer in preferences:
        fitting = [*filter(prefer, fitting)] or fitting
    if fitting and all(_alike(domains[fitting[0]], domains[name]) for name in fitting):
        return domains[fitting[0]]
    listed = "; ".join(f"{name} is {domains[name]}" for name in fitting or held)
    raise UserError(
        f"The picture is {own}, which fits {'several' if fitting else 'none'} of the domains ({listed}). "
        "Say which it is from with --from=DOMAIN, or in Python with source=."
    )


def _alike(a: Levels, b: Levels) -> bool:
    return max(abs(a.low - b.low), abs(a.high - b.high)) <= _NEARLY * a.span
