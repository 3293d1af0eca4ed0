"""The `g2gan` program. With no command it trains."""

import argparse
import signal
import sys
from collections.abc import Sequence

from g2gan_jax import __version__
from g2gan_jax.cli import (
    capacity,
    cluster_flags,
    config_flags,
    demo,
    evaluate,
    export,
    import_,
    inspect,
    process,
    serve,
    study,
    train,
    translate,
)
from g2gan_jax.errors import UserError, expected_errors
from g2gan_jax.io.storage import FULL_DISK

_COMMANDS = {
    "demo": demo,
    "train": train,
    "inspect": inspect,
    "translate": translate,
    "serve": serve,
    "export": export,
    "import": import_,
    "evaluate": evaluate,
    "study": study,
    "capacity": capacity,
}


_TRAINING, _READING_DATA = ("demo", "train"), ("demo", "train", "inspect", "evaluate", "study")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="g2gan", description="G²GAN: multi-domain unpaired image-to-image translation. With no command, it trains."
    )
    parser.add_argument("--version", action="version", version=f"g2gan-jax {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition(": ")[2]
        module.add_arguments(
            command := commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )
        command.set_defaults(parser=command)
        if name not in ("study", "import"):
            config_flags.add_plugin(command)

    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version")):
        arguments = ["train", *arguments]
    options, unknown = parser.parse_known_args(config_flags.gather_overrides(arguments))
    if unknown:  # The command's own parser shows its own usage.
        getattr(options, "parser", parser).error(f"unrecognized arguments: {' '.join(unknown).replace('KEY=', '')}")
    return options


def run(arguments: Sequence[str]) -> int:
    """Carries out a command line, and returns its exit status."""
    return _carry_out(parse(arguments))


def _carry_out(options: argparse.Namespace) -> int:
    try:
        if sys.platform == "win32" and options.command in _READING_DATA and getattr(options, "step", "") != "score":
            raise UserError(f"{options.command} needs Linux or macOS, since ArrayRecord has no Windows build. Use WSL.")
        config_flags.run_plugins(options)
        _COMMANDS[options.command].run(options)
    except expected_errors() as error:
        full = getattr(error, "errno", None) in FULL_DISK
        advice = "\nWhat was saved before is whole. Make room, and run the same command again." if full else ""
        print(f"g2gan: {error}{advice}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def main() -> None:
    process.set_up()
    options = parse(sys.argv[1:])
    process.set_up_jax(trains=options.command in _TRAINING, in_cluster=cluster_flags.are_given(options))
    sys.exit(_carry_out(options))


if __name__ == "__main__":
    main()
