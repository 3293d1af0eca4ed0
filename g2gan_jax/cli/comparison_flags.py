"""The flags that say what to judge and against which data, for `evaluate` and `study`."""

import argparse
from typing import TYPE_CHECKING

from g2gan_jax.cli import config_flags

if TYPE_CHECKING:
    from ml_collections import ConfigDict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", metavar="MODEL", nargs="*", help="run folders or exported models")
    parser.add_argument(
        "--generated", action="append", default=[], metavar="DIR",
        help="any tool's pictures, as DIR/<target>/<source>/<name> or DIR/<target>/<name>; may be repeated",
    )  # fmt: skip
    parser.add_argument("--output", required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument(
        "--size", type=int, metavar="N", help="compare at N x N pixels (default: the smallest of the methods' sizes)"
    )
    config_flags.add_arguments(parser, default="the first model's")


def data_config(options: argparse.Namespace) -> "ConfigDict":
    from g2gan_jax.evaluation.comparison import data_config

    return config_flags.chosen(options) if options.config else config_flags.apply(options, data_config(options.models))
