"""CelebA: faces with several attributes each. It is not among the paper's six; size and length are StarGAN's."""

from ml_collections import ConfigDict

from g2gan_jax.configs import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.data = "data/celeba"
    config.data_help = (
        "CelebA is free for non-commercial research. It takes img_align_celeba and list_attr_celeba.txt, from\n"
        "https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html"
    )
    config.image_size = 128
    config.crop = "centre"
    config.device_batch_size = 16
    config.num_epochs = 20
    return config
