"""g2gan capacity: count the parameters of StarGAN and of each level of sharing, as in the paper's Table 5"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", default="bu3dfe", metavar="FILE_OR_NAME", help="(default: %(default)s)")
    parser.add_argument("--num_domains", type=int, default=7, metavar="M", help="(default: %(default)s)")


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.evaluation.capacity import capacity_table
    from g2gan_jax.io.markdown import format_table

    print(format_table(capacity_table(options.config, options.num_domains)))
