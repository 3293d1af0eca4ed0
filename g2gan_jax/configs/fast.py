"""The default for your own pictures, on pretrained features. docs/recipe.md says why each part is there."""

from ml_collections import ConfigDict

from g2gan_jax.configs import scratch


def get_config() -> ConfigDict:
    config = scratch.get_config()
    config.image_size = None  # This and the widths are chosen for the time and the machine.
    config.zoom_jitter = 1.3
    config.validation_pictures = 24
    config.beta1 = 0.5
    config.optimizer = "muon"
    config.average_steps = 200
    config.jitter = 3

    config.translator.update(architecture="guided", width=None)
    config.discriminator.update(architecture="projected", width=None, shift=0.0)
    config.loss.update(adversarial=0.7, classification=2.0, drift=0.2, ms_ssim=0.0, feedback=0.08, change=0.03)
    config.loss.update(overshoot=1.0, perceptual=0.5, self_similarity=3.0, moments=1.5, style=2.0)
    return config
