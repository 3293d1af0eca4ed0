"""The paper's Table 5, counted from the networks that the configs build."""

from g2gan_jax.config import load_config, unset_sizes
from g2gan_jax.domains import Domains
from g2gan_jax.errors import UserError
from g2gan_jax.io.markdown import Table
from g2gan_jax.model.networks import Networks

_MAX_DOMAINS = 10_000


def capacity_table(base: str, domains: int) -> Table:
    """StarGAN and the three levels of sharing, on the config `base` with one discriminator. Millions are cut off."""
    if not 2 <= domains <= _MAX_DOMAINS:
        raise UserError(f"--num_domains must be from 2 to {_MAX_DOMAINS:,}, not {domains}.")
    if unset := unset_sizes(load_config(base)):
        raise UserError(
            f"The config {base} leaves {', '.join(unset)} to the time and the machine. Give a config that sets them, "
            "or start `g2gan train`, which prints its count."
        )
    configs = {"StarGAN": load_config(f"stargan:{base}")}
    for sharing in ("full", "partial", "none"):
        config = configs[f"G²GAN, sharing={sharing}"] = load_config(base)
        config.sharing, config.discriminator.count = sharing, 1
    table = [["method", "models", f"parameters with m = {domains}", "in millions"]]
    for name, config in configs.items():
        count = Networks.from_config(config, Domains(tuple(map(str, range(domains))))).count_parameters()
        table.append([name, "1", f"{count:,}", f"{count // 10**5 / 10}M"])
    return table
