"""Collection: photos, and paintings by Cézanne, Monet, Van Gogh and the ukiyo-e school."""

from ml_collections import ConfigDict

from g2gan_jax.configs import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.data = "data/collection"
    config.data_help = (
        "It takes four of CycleGAN's archives: cezanne2photo, monet2photo, ukiyoe2photo and vangogh2photo, from\n"
        "http://efrosgans.eecs.berkeley.edu/cyclegan/datasets/"
    )
    config.balanced = True  # 400 Van Goghs stand beside 6,287 photos.
    config.discriminator.count = 2  # As in the rows of Tables 2 and 3.
    return config
