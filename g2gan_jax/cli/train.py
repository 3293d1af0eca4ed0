"""g2gan train: train a model, or resume its run"""

import argparse
import shlex
import time
from pathlib import Path

from g2gan_jax.cli import cluster_flags, config_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    config_flags.add_arguments(parser)
    parser.add_argument("--workdir", metavar="DIR", help="the run folder (default: runs/<the data folder's name>)")
    parser.add_argument(
        "--minutes", metavar="N", help="how long the whole command takes (default: 20, or the config's length)"
    )
    parser.add_argument(
        "--extend", action="store_true", help="make an existing run longer: by --minutes, or to num_steps or num_epochs"
    )
    parser.add_argument(
        "--init", metavar="MODEL", help="start from this run's or exported model's weights, and by default its recipe"
    )
    parser.add_argument(
        "--paired", action="store_true", help="pictures of one name in different domains show one scene"
    )
    cluster_flags.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    started = time.monotonic()
    with cluster_flags.joined(options):
        _train(options, started)


def _train(options: argparse.Namespace, started: float) -> None:
    from g2gan_jax.data.source import DataSource
    from g2gan_jax.inference.saved import open_model
    from g2gan_jax.io.run_folder import read_record, saved_steps
    from g2gan_jax.io.storage import location
    from g2gan_jax.runtime.cluster import is_leader
    from g2gan_jax.runtime.run import train
    from g2gan_jax.runtime.warm_start import config_for

    if options.minutes is not None:
        options.overrides = ["num_steps=none", f"minutes={options.minutes}", *options.overrides]
    options.overrides += [f"init={options.init}"] * (options.init is not None) + ["paired=true"] * options.paired
    config = config_flags.chosen(options)
    workdir = location(options.workdir) if options.workdir else Path("runs", DataSource.from_config(config).folder.name)
    if not options.config and saved_steps(workdir) and (record := read_record(workdir)):  # It is its own default.
        if any(setting.startswith("num_epochs=") for setting in options.overrides):
            record.config.num_steps = record.config.minutes = None
        config = config_flags.apply(options, record.config)
    elif not options.config and config.init:
        config = config_flags.apply(options, config_for(open_model(config.init)))
    train(config, workdir, extend=options.extend, started=started)
    if is_leader():
        print(f"The samples are in {workdir / 'samples'}. To translate your own pictures:")
        print(f"  g2gan translate {shlex.quote(str(workdir))} PICTURES --to=all --output=translated")
