"""g2gan export: write the translator alone, as safetensors and as a StableHLO program"""

import argparse

from g2gan_jax.cli.translate import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--output", required=True, metavar="DIR", help="the folder to write")


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.inference.export import export
    from g2gan_jax.inference.saved import open_model
    from g2gan_jax.io.run_folder import refuse_in_training_data
    from g2gan_jax.io.storage import location

    model, workdir, _ = open_model(options.model)
    refuse_in_training_data(workdir, {"--output": location(options.output)})
    export(model, options.output)
    print(f"Exported the translator for {', '.join(model.domains)} to {options.output}")
