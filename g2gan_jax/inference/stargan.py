"""Reading the generator checkpoints of StarGAN and AsymmetricGAN. Their layers are those of our `resnet`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from flax import traverse_util

from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.saved import assemble
from g2gan_jax.io.tensors import read_tensors
from g2gan_jax.model.generators.base import Design

_RUNNING_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")  # Those tools never use them.


def read_stargan(path: Path, names: Sequence[str], image_size: int) -> Model:
    """`names` are the domains in the order of the label vector that it was trained with."""
    if not 16 <= image_size <= 2048:
        raise UserError(f"--image_size must be from 16 to 2048, not {image_size}.")
    theirs = {
        key.removeprefix("module."): x for key, x in read_tensors(path).items() if not key.endswith(_RUNNING_STATISTICS)
    }
    foreign = f"{path} is not a generator of StarGAN or AsymmetricGAN, such as 200000-G.ckpt"
    if any(key.startswith(("mapping_network.", "style_encoder.")) for key in theirs):
        raise UserError(
            f"{path} is a checkpoint of StarGAN v2, whose networks are others. Only the first StarGAN's fit."
        )
    if np.shape(theirs.get("main.0.weight", ()))[2:] != (7, 7):
        raise UserError(f"{foreign}: it does not start with a 7x7 layer main.0.")
    width, inputs = theirs["main.0.weight"].shape[:2]
    if len(names) != inputs - 3 or len({fold(name) for name in names if name}) != len(names):
        raise UserError(f"{path} has {inputs - 3} labels. Give --domains that many different names, in its order.")

    blocks = sum(key.endswith(".main.0.weight") for key in theirs)
    keys = dict(_keys(blocks))
    if odd := sorted(set(keys.values()) ^ set(theirs)):
        raise UserError(f"{foreign}: it {'has' if odd[0] in theirs else 'lacks'} {odd[0]}.")
    # PyTorch's OIHW becomes HWIO. A transposed layer has its channels the other way round in both.
    weights = {
        ours: theirs[key].transpose(2, 3, 1, 0) if theirs[key].ndim == 4 else theirs[key] for ours, key in keys.items()
    }
    try:
        design = Design.for_size(image_size, "resnet", width, blocks)
        return assemble(design, traverse_util.unflatten_dict(weights, sep="/"), Domains(tuple(names)), image_size)
    except ValueError as error:
        raise UserError(f"{foreign}: {error}.") from None


def _keys(blocks: int) -> Iterator[tuple[str, str]]:
    """Our name for each array, and theirs. A layer's norm has the next index."""
    layers = [("encoder/stem", "main", 0), ("encoder/down0", "main", 3), ("encoder/down1", "main", 6)]
    for i in range(blocks):
        layers += [(f"encoder/block{i}a", f"main.{9 + i}.main", 0), (f"encoder/block{i}b", f"main.{9 + i}.main", 3)]
    layers += [("decoder/up0", "main", 9 + blocks), ("decoder/up1", "main", 12 + blocks)]
    for ours, parent, index in layers:
        yield ours, f"{parent}.{index}.weight"
        yield f"{ours}_norm/scale", f"{parent}.{index + 1}.weight"
        yield f"{ours}_norm/offset", f"{parent}.{index + 1}.bias"
    yield "decoder/colours", f"main.{15 + blocks}.weight"
