"""g2gan translate: translate pictures, or folders of them, with a trained model"""

import argparse

from g2gan_jax.errors import UserError

MODEL_HELP = "a run folder, an exported model, or hf://OWNER/NAME"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="image files, or folders to search at any depth")
    parser.add_argument(
        "--to", required=True, action="append", metavar="DOMAIN",
        help="a domain, or all, or a mix such as spring:0.3+autumn or blond_hair+not_young; may be repeated",
    )  # fmt: skip
    parser.add_argument("--output", required=True, metavar="DIR", help="gets <domain>/<the input's relative path>")
    parser.add_argument("--format", choices=("png", "jpg", "webp"), default="png", help="(default: png)")
    parser.add_argument(
        "--strength", type=float, action="append", metavar="S",
        help="from 0, which changes nothing, to 2 (default: 1); if repeated, the folders are <domain>@<strength>",
    )  # fmt: skip
    parser.add_argument("--sheet", metavar="FILE.png", help="also draw the first 32 inputs beside all their results")
    parser.add_argument(
        "--native", action="store_true", help="work on the input's own pixels, not at the trained scale"
    )


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.inference.files import Job, translate_files
    from g2gan_jax.inference.saved import load
    from g2gan_jax.io.storage import local_path

    if options.sheet and not options.sheet.lower().endswith(".png"):
        raise UserError(f"--sheet takes the name of a .png file to write, not '{options.sheet}'.")
    model, output = load(options.model), local_path(options.output)
    wanted = [name for to in options.to for name in (model.domains if to.lower() == "all" else [to])]
    targets = list(dict.fromkeys(model.labels.parse(name)[0] for name in wanted))
    job = Job(model, targets, list(dict.fromkeys(options.strength or [1])), options.native)
    inputs, sheet = [local_path(path) for path in options.inputs], local_path(options.sheet) if options.sheet else None
    done, failures = translate_files(job, inputs, output, options.format, sheet)
    print(f"Translated {done:,} of {done + len(failures):,} pictures into {', '.join(job.names)}, in {output}")
    if failures:
        raise UserError("These were not translated:" + "".join(f"\n  {failure}" for failure in failures))
