"""The networks and their losses. Importing any of them registers the built-in architectures."""

from g2gan_jax.model.discriminators import multi_head, patchgan, projected  # noqa: F401
from g2gan_jax.model.generators import guided, resnet, unet  # noqa: F401
