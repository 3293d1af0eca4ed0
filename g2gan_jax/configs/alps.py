"""Alps: mountain photos in four seasons."""

from ml_collections import ConfigDict

from g2gan_jax.configs import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.data = "data/alps"
    config.data_help = (
        "The Alps seasons dataset comes from the authors of ComboGAN, with the download script at\n"
        "https://github.com/AAnoosheh/ComboGAN"
    )
    config.discriminator.count = 2  # As in the rows of Tables 2 and 3.
    return config
