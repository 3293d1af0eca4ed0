"""BU-3DFE: seven facial expressions of 100 people."""

from ml_collections import ConfigDict

from g2gan_jax.configs import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.data = "data/bu3dfe"
    config.data_help = (
        "BU-3DFE is licensed for non-profit research by Binghamton University. Ask for it at\n"
        "https://www.cs.binghamton.edu/~lijun/Research/3DFE/3DFE_Analysis.html"
    )
    config.layout = "bu3dfe"
    config.image_size = 128
    config.crop = "centre"
    config.balanced = True  # Each person has one neutral picture, and four of every other expression.
    config.discriminator.count = 2  # As in the rows of Tables 2 and 3.
    return config
