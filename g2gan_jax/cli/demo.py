"""g2gan demo: train on built-in landscapes for a few minutes, and draw each one in every season"""

import argparse

from g2gan_jax.cli import config_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workdir", default="runs/demo", metavar="DIR", help="the run folder (default: runs/demo)")
    config_flags.add_override(parser)


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.io.storage import local_path
    from g2gan_jax.runtime import demo

    workdir = local_path(options.workdir)
    model = demo.train_on_seasons(config_flags.apply(options, demo.demo_config()), workdir)
    translated, unchanged = demo.errors(model)
    print(
        f"Mean error against the true season, on scenes it never saw: {translated:.1f} of 255 "
        f"(for the unchanged input: {unchanged:.1f})"
    )
    demo.draw(model, workdir / demo.PICTURE)
    print(f"Open this picture: {(workdir / demo.PICTURE).resolve()}")
