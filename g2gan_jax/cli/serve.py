"""g2gan serve: try a model in the browser, on this machine only"""

import argparse
import importlib.util
import os
import tempfile

from g2gan_jax.cli.translate import MODEL_HELP
from g2gan_jax.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--port", type=int, default=7860, metavar="N", help="(default: 7860)")


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.inference.saved import load

    if not 0 < options.port < 2**16:
        raise UserError(f"--port must be from 1 to 65535, not {options.port}.")
    if not importlib.util.find_spec("gradio"):
        raise UserError("serve needs Gradio. In the checkout, run: pip install '.[serve]'")
    model = load(options.model)
    with tempfile.TemporaryDirectory() as uploads:  # Gradio's own folder is open to other users, and outlives it.
        os.environ.update(GRADIO_TEMP_DIR=uploads, GRADIO_ANALYTICS_ENABLED="False")
        from g2gan_jax.inference.app import serve

        serve(model, options.port)
