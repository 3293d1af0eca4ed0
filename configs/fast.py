"""The default for your own pictures: small networks that follow their target early."""

from ml_collections import ConfigDict

from g2gan_jax.configs import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.image_size = 128
    config.balanced = True
    config.num_epochs = 50
    config.learning_rate = 1e-3
    config.sharing = "full"  # So the identity loss also teaches the translator to keep a picture's structure.
    config.loss.cycle = 3.0
    config.loss.identity = 5.0
    for generator in (config.translator, config.reconstructor):
        generator.width = 16
        generator.blocks = 2
        generator.conditioning = "norm"
        generator.upsampling = "resize"
    config.discriminator.width = 16
    config.discriminator.layers = 4
    return config
