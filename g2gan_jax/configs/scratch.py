"""A small recipe that needs no download. It suits colours and local features. See docs/recipe.md."""

from ml_collections import ConfigDict

from g2gan_jax.configs import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.image_size = 64
    config.num_epochs = None  # The run takes `minutes`.
    config.balanced = True
    config.own_domain_share = 0.15

    config.device_batch_size = 4
    config.decay_fraction = 0.3
    config.beta1, config.beta2 = 0.0, 0.99
    config.average_steps = 300
    config.buffer_size = 0
    config.precision = "auto"

    config.sharing = "full"
    config.translator.update(architecture="unet", width=24, blocks=1)
    config.reconstructor.update(architecture=None, width=None, blocks=None)  # Unset: as the translator.
    config.discriminator.update(architecture="local", width=24, shift=0.25)
    config.loss.update(cycle=2.0, colour=False, feedback=0.25, identity=0.0, keep=1.5, change=0.03)
    return config
