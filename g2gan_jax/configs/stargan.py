"""The paper's StarGAN baseline: `--config=stargan`, or `stargan:BASE` to start from a config such as `bu3dfe`.

It has StarGAN's one generator, one discriminator and losses, but, as in the paper, G²GAN's LSGAN loss and schedule.
"""

from ml_collections import ConfigDict

from g2gan_jax.config import load_config


def get_config(base: str = "paper") -> ConfigDict:
    config = load_config(base)
    config.sharing = "full"
    config.discriminator.count = 1
    config.loss.update(colour=False, ms_ssim=0.0, identity=0.0, keep=0.0, change=0.0, feedback=1.0)
    config.loss.update(perceptual=0.0, self_similarity=0.0, moments=0.0)
    return config
