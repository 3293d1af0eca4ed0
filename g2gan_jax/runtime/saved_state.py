"""The training state's form in a run folder, and its way from there to the devices."""

import functools
from typing import Any

import jax
import numpy as np
import optax
from ml_collections import ConfigDict

from g2gan_jax.inference.saved import Saved
from g2gan_jax.io.run_folder import FROZEN_FILE
from g2gan_jax.io.storage import Location, whole_file
from g2gan_jax.io.tensors import encode_weights, read_weights
from g2gan_jax.model.networks import Networks
from g2gan_jax.runtime import checkpoints, cluster
from g2gan_jax.runtime.warm_start import warmed
from g2gan_jax.training.image_buffer import Fakes, ImageBuffer, deal
from g2gan_jax.training.state import State, initial_state


def as_checkpoint(state: State, buffers: ImageBuffer) -> checkpoints.Tree:
    """Plain nested dicts, without the frozen weights. Orbax cannot store buffers of no capacity."""
    tree = {
        "step": state.step,
        "generators": state.generators,
        "discriminator": state.discriminator,
        "generators_adam": state.generator_optimizer["adam"]._asdict(),
        "discriminator_adam": state.discriminator_optimizer["adam"]._asdict(),
        "ema": state.ema,
    }
    if state.moments:
        tree["moments"] = {str(i): leaf for i, leaf in enumerate(jax.tree.leaves(state.moments))}
    if buffers.stored.images.size:
        tree["buffers"] = {**buffers.stored._asdict(), "count": buffers.count}
    return tree


def state_shapes(config: ConfigDict, networks: Networks) -> tuple[State, ImageBuffer]:
    """What `starting_state` returns, as shapes and placements only."""
    state, buffers = jax.eval_shape(functools.partial(initial_state, config, networks, jax.device_count()))

    def placed(tree: Any, *, split: bool) -> Any:
        sharding = cluster.placement(split=split)
        return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), tree)

    return placed(state, split=False), placed(buffers, split=True)


def starting_state(
    config: ConfigDict,
    networks: Networks,
    workdir: Location,
    step: int,
    shapes: tuple[State, ImageBuffer],
    init: Saved | None,
) -> tuple[State, ImageBuffer]:
    """On the devices: a start at step 0, afresh or from `init`, or else the checkpoint.

    A start writes any frozen weights.
    """
    if step:
        state, buffers = _restore(workdir, step, *shapes)
    else:
        state, buffers = initial_state(config, networks, jax.device_count())
        state = warmed(state, networks, init) if init else state
        if state.frozen and cluster.is_leader():
            with whole_file(workdir / FROZEN_FILE) as file:
                file.write(encode_weights(state.frozen))
    return cluster.place(state, split=False), cluster.place(buffers, split=True)


def _restore(workdir: Location, step: int, state: State, buffers: ImageBuffer) -> tuple[State, ImageBuffer]:
    """Takes shapes. The buffered images are dealt out anew if the number of devices has changed."""
    tree = _migrated(checkpoints.restore(workdir, step), buffers.stored.labels.shape[-1])
    checkpoints.refuse_other_shapes(workdir, tree, as_checkpoint(state, buffers), ("generators", "discriminator"))

    def optimizer(shapes: Any, adam: checkpoints.Tree) -> Any:
        counts = jax.tree.map(lambda _: np.array(step, np.int32), shapes["rate"])
        return type(shapes)(shapes, adam=optax.ScaleByAdamState(**adam), rate=counts)

    moments: Any = jax.tree.structure(state.moments)
    state = State(
        tree["step"],
        tree["generators"],
        tree["discriminator"],
        optimizer(state.generator_optimizer, tree["generators_adam"]),
        optimizer(state.discriminator_optimizer, tree["discriminator_adam"]),
        tree["ema"],
        jax.tree.unflatten(moments, [tree["moments"][str(i)] for i in range(moments.num_leaves)]),
        read_weights(workdir / FROZEN_FILE) if state.frozen else {},
    )
    if saved := tree.get("buffers"):
        return state, deal(ImageBuffer(Fakes(saved["images"], saved["labels"]), saved["count"]), jax.device_count())
    return state, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), buffers)


def _migrated(tree: checkpoints.Tree, labels: int) -> checkpoints.Tree:
    """Format 1 calls the EMA `averaged`. Its buffers have no labels, which its only discriminator did not read."""
    if "averaged" in tree:
        tree["ema"] = tree.pop("averaged")
        if "buffers" in tree:
            tree["buffers"]["labels"] = np.zeros((*tree["buffers"]["images"].shape[:2], labels), np.float32)
    return tree
