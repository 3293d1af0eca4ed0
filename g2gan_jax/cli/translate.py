"""g2gan translate: translate pictures, or folders of them, with a trained model"""

import argparse
from pathlib import Path

from g2gan_jax.errors import UserError
from g2gan_jax.io.storage import local_path

MODEL_HELP = "a run folder, one of its checkpoints, an exported model, or hf://OWNER/NAME"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="image files, or folders to search at any depth")
    parser.add_argument(
        "--to", required=True, action="append", metavar="DOMAIN",
        help="a domain, or all, or a mix such as spring:0.3+autumn or blond_hair+not_young; may be repeated",
    )  # fmt: skip
    parser.add_argument("--output", required=True, metavar="DIR", help="gets <domain>/<the input's relative path>")
    parser.add_argument(
        "--format",
        choices=("png", "jpg", "webp", "tiff"),
        default="png",
        help="tiff has the target's own range, type and channels (default: png)",
    )
    parser.add_argument(
        "--from",
        dest="source",
        metavar="DOMAIN",
        help="the domain in whose range 16-bit or float inputs are read (default: the one that their values fit)",
    )
    parser.add_argument(
        "--strength", type=float, action="append", metavar="S",
        help="from 0, which changes nothing, to 2 (default: 1); if repeated, the folders are <domain>@<strength>",
    )  # fmt: skip
    parser.add_argument("--sheet", metavar="FILE.png", help="also draw the first 32 inputs beside all their results")
    parser.add_argument(
        "--scale",
        type=int,
        metavar="PX",
        help="work at this shorter side (default: the trained one, or a finer one for a style on a large picture)",
    )
    parser.add_argument("--native", action="store_true", help="work on the input's own pixels, not on a smaller copy")


def sheet_path(name: str | None) -> Path | None:
    if name and not name.lower().endswith(".png"):
        raise UserError(f"--sheet takes the name of a .png file to write, not '{name}'.")
    return local_path(name) if name else None


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.inference.files import Job, translate_files
    from g2gan_jax.inference.saved import open_model
    from g2gan_jax.io.run_folder import refuse_in_training_data

    output, sheet = local_path(options.output), sheet_path(options.sheet)
    model, workdir, _ = open_model(options.model)
    refuse_in_training_data(workdir, {"--output": output, "--sheet": sheet})
    if options.source is not None:
        model.labels.parse(options.source)
    wanted = [name for to in options.to for name in (model.domains if to.lower() == "all" else [to])]
    targets = list(dict.fromkeys(model.labels.parse(name)[0] for name in wanted))
    job = Job(
        model, targets, list(dict.fromkeys(options.strength or [1])), options.native, options.source, options.scale
    )
    inputs = [local_path(path) for path in options.inputs]
    done, failures = translate_files(job, inputs, output, options.format, sheet)
    print(f"Translated {done:,} of {done + len(failures):,} pictures into {', '.join(job.names)}, in {output}")
    if failures:
        raise UserError("These were not translated:" + "".join(f"\n  {failure}" for failure in failures))
