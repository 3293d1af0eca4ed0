"""Facades: photos of buildings and their label maps, used without their pairing."""

from ml_collections import ConfigDict

from g2gan_jax.configs import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.data = "data/facades"
    config.data_help = (
        "The CMP Facade Database, as pix2pix prepared it, is at\n"
        "http://efrosgans.eecs.berkeley.edu/pix2pix/datasets/facades.tar.gz"
    )
    config.domain_names = "photo,label"  # For CycleGAN's copy, where they are A and B.
    config.discriminator.count = 2  # As in the rows of Tables 2 and 3.
    return config
