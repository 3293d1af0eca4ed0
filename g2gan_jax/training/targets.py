"""Drawing the labels to translate into."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from g2gan_jax.domains import Domains


class Label(NamedTuple):
    """A label vector as the generators are given it, and as the classifier should see it in their output.

    The two are equal for plain domains. For attributes, `request` is 1 for on, -1 for off and 0 for keep. If
    the run has styles, `style` goes with the request.
    """

    request: jax.Array
    outcome: jax.Array
    style: jax.Array | None = None


def target_label(domains: Domains, labels: jax.Array, keys: jax.Array, own_share: float | None = None) -> Label:
    """z_y, from one key for each picture.

    A domain is uniform over all of them, the picture's own included, unless `own_share` gives that one's chance. An
    attribute, or an exclusive group of them, is kept half of the time; otherwise it is turned on or off, or one of the
    group is turned on, with equal chances. Before that, `own_share` of the pictures keep all their attributes.
    """
    count = len(domains.names)
    if not domains.attributes:
        if own_share is None:
            drawn = jax.vmap(lambda key: jax.random.randint(key, (), 0, count))(keys)
        else:
            chances = jnp.where(labels > 0, own_share, (1 - own_share) / (count - 1))
            drawn = jax.vmap(jax.random.categorical)(keys, jnp.log(chances))
        target = jax.nn.one_hot(drawn, count)
        return Label(target, target)
    rivals = domains.rivals()
    group = rivals | np.eye(count, dtype=bool)
    leader, place, size = group.argmax(1), np.tril(rivals).sum(1), group.sum(1)
    chance = jax.vmap(lambda key: jax.random.uniform(key, (count,), minval=-1))(keys)[:, leader]
    if own_share:
        keep_all = jax.vmap(lambda key: jax.random.bernoulli(jax.random.fold_in(key, 1), own_share, (1,)))(keys)
        chance = jnp.where(keep_all, -1, chance)
    choice = jnp.floor(chance * np.maximum(size, 2))  # Negative means keep.
    request = jnp.where(choice == place, 1.0, jnp.where((size == 1) & (choice == 1), -1.0, 0.0))
    return Label(request, jnp.where(choice < 0, labels, request > 0))


def source_label(domains: Domains, labels: jax.Array, target: Label) -> Label:
    """z_x, the way back. Of attributes, it asks only for those that `target` named.

    The others must then come through both generators by themselves, so the cycle loss teaches what "keep" means.
    """
    if not domains.attributes:
        return Label(labels, labels)
    rivals = domains.rivals()
    named = jnp.abs(target.request) @ (rivals | np.eye(len(rivals), dtype=bool)) > 0
    implied = labels @ rivals > 0  # Turning one attribute of a group on already turns the others off.
    return Label(named * jnp.where(labels > 0, 1.0, jnp.where(implied, 0.0, -1.0)), labels)
