"""The flags that choose a config and change it, for the commands that take one."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from g2gan_jax.io.storage import local_path

if TYPE_CHECKING:
    from ml_collections import ConfigDict

_PREFIX, _OVERRIDE = "--config.", "--config.KEY"
_SHORTHANDS = {
    "data": ("--data", "DIR", "the pictures: one folder for each domain, or a dataset as downloaded, or tfds:NAME"),
    "domain_names": ("--domains", "A,B", "names for the domains of folders such as trainA and trainB"),
    "class_column": ("--class_column", "NAME", "the column of a table whose values are the domains"),
    "attributes": ("--attributes", "A,B", "the attributes to learn from a table"),
    "layout": ("--layout", "NAME", "how to read a folder that is ambiguous"),
}


def add_override(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        _OVERRIDE, dest="overrides", action="append", default=[], metavar="VALUE",
        help="change one key of the config, such as --config.image_size=128",
    )  # fmt: skip


def add_plugin(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin", dest="plugins", action="append", default=[], metavar="FILE",
        help="a Python file to run first, such as your config, for the networks and losses that it registers",
    )  # fmt: skip


def run_plugins(options: argparse.Namespace) -> None:
    for name in getattr(options, "plugins", ()):
        from g2gan_jax.config import run_plugin

        run_plugin(local_path(name))


def add_arguments(parser: argparse.ArgumentParser, default: str = "fast") -> None:
    for key, (flag, metavar, description) in _SHORTHANDS.items():
        parser.add_argument(flag, dest=key, metavar=metavar, help=description)
    parser.add_argument(
        "--config", metavar="FILE_OR_NAME", help=f"a config file, or a name such as paper (default: {default})"
    )
    add_override(parser)


def gather_overrides(arguments: Sequence[str]) -> list[str]:
    """Turns each `--config.key=value` and `--config.key value` into a use of the one flag that argparse knows."""
    gathered, remaining = [], iter(arguments)
    for argument in remaining:
        if argument.startswith(_PREFIX):
            setting = argument.removeprefix(_PREFIX)
            gathered.append(f"{_OVERRIDE}={setting if '=' in setting else setting + '=' + next(remaining, '')}")
        else:
            gathered.append(argument)
    return gathered


def chosen(options: argparse.Namespace) -> "ConfigDict":
    """The config that `--config` names, or the default one, changed as the other flags say."""
    from g2gan_jax.config import load_config

    return apply(options, load_config(options.config or "fast"))


def apply(options: argparse.Namespace, config: "ConfigDict") -> "ConfigDict":
    """Changes the config as the flags say."""
    from g2gan_jax.config import override

    for key in _SHORTHANDS:
        if (text := getattr(options, key, None)) is not None:
            override(config, key, text)
    for setting in options.overrides:
        override(config, *setting.split("=", 1))
    return config
