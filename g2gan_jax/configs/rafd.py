"""RaFD: eight facial expressions, from five cameras and with three directions of gaze."""

from ml_collections import ConfigDict

from g2gan_jax.configs import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.data = "data/rafd"
    config.data_help = (
        "The Radboud Faces Database is free for non-commercial research at universities. Ask for it at\n"
        "https://rafd.socsci.ru.nl"
    )
    config.layout = "rafd"
    config.crop = "centre"
    config.discriminator.count = 2  # As in the rows of Tables 2 and 3.
    return config
