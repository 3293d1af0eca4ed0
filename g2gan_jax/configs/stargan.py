"""The paper's StarGAN baseline: `--config=stargan`, or `stargan:BASE` to start from a config such as `bu3dfe`.

It has StarGAN's one generator and its losses, but, as in the paper, G²GAN's least-squares objective and schedule.
"""

from ml_collections import ConfigDict

from g2gan_jax.config import load_config


def get_config(base: str = "paper") -> ConfigDict:
    config = load_config(base)
    config.sharing = "full"
    config.loss.update(colour=False, ms_ssim=0.0, identity=0.0, keep=0.0, change=0.0, feedback=1.0)
    return config
