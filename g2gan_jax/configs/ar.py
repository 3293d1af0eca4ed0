"""AR: four facial expressions."""

from ml_collections import ConfigDict

from g2gan_jax.configs import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.data = "data/ar"
    config.data_help = (
        "The AR Face Database is free for academic use, on request from its authors. See\n"
        "https://www2.ece.ohio-state.edu/~aleix/ARdatabase.html"
    )
    config.layout = "ar"
    config.image_size = 128
    config.crop = "centre"
    config.discriminator.count = 2  # As in the rows of Tables 2 and 3.
    return config
