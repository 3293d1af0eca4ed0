"""Configs that train in a moment."""

from g2gan_jax import load_config

TINY = {
    "image_size": 16,
    "num_steps": 4,
    "buffer_size": 3,
    "convolutions": "stock",  # They compile sooner. The tuned ones have their own tests, and the demo's.
    "discriminator.width": 4,
    "discriminator.layers": 1,
    "log_every_steps": 1,
    "checkpoint_every_steps": 2,
    **{
        f"{net}.{key}": value for net in ("translator", "reconstructor") for key, value in (("width", 2), ("blocks", 0))
    },
}
FEWER_LOSSES = {"loss.ms_ssim": 0, "loss.identity": 0, "loss.colour": False}  # Less to trace and compile.


def tiny_config(name="paper", **changes):
    config = load_config(name)
    config.update_from_flattened_dict(TINY | changes)
    return config


def tiny_flags(**changes):
    return [f"--config.{key}={value}" for key, value in (TINY | changes).items()]
