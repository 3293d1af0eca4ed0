"""g2gan serve: try a model in the browser, on this machine only"""

import argparse
import os

from g2gan_jax.cli.translate import MODEL_HELP
from g2gan_jax.errors import UserError
from g2gan_jax.extras import require_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--port", type=int, default=7860, metavar="N", help="(default: 7860)")


def run(options: argparse.Namespace) -> None:
    if not 0 < options.port < 2**16:
        raise UserError(f"--port must be from 1 to 65535, not {options.port}.")
    require_extra("serve", "The page")
    from g2gan_jax.inference.saved import open_model
    from g2gan_jax.serving.app import serve
    from g2gan_jax.serving.examples import examples

    model, workdir, _ = open_model(options.model)
    name = os.path.basename(os.path.abspath(workdir or options.model))
    serve(model, name.encode(errors="replace").decode(), examples(workdir), options.port)
