"""The `g2gan` program. With no command it trains."""

import argparse
import signal
import sys
from collections.abc import Sequence

from g2gan_jax import __version__
from g2gan_jax.cli import (
    capacity,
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
from g2gan_jax.errors import DivergedError, UserError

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


def run(arguments: Sequence[str]) -> int:
    """Carries out a command line, and returns its exit status."""
    parser = argparse.ArgumentParser(
        prog="g2gan", description="G²GAN: multi-domain unpaired image-to-image translation. With no command, it trains."
    )
    parser.add_argument("--version", action="version", version=f"g2gan-jax {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition(": ")[2]
        module.add_arguments(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))

    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version")):
        arguments = ["train", *arguments]
    options = parser.parse_args(config_flags.gather_overrides(arguments))
    try:
        _COMMANDS[options.command].run(options)
    except (UserError, DivergedError, OSError) as error:
        print(f"g2gan: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def main() -> None:
    process.set_up()
    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
