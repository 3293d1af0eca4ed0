"""g2gan export: write the translator alone, with a model card, for use elsewhere"""

import argparse

from g2gan_jax.cli.translate import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--output", required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--onnx", action="store_true", help="also write model.onnx")
    parser.add_argument("--scores", metavar="DIR", help="put the figures of this output of evaluate in the card")
    parser.add_argument(
        "--picture",
        action="append",
        default=[],
        metavar="FILE",
        help="show it, translated, in the card; may be repeated",
    )


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.exporting.export import export

    export(options.model, options.output, onnx=options.onnx, scores=options.scores, pictures=options.picture)
    print(f"Exported the translator to {options.output}")
