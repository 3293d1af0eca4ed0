"""g2gan translate: translate pictures, videos or folders of them, with a trained model"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from g2gan_jax.errors import UserError
from g2gan_jax.io.storage import local_path

if TYPE_CHECKING:
    from g2gan_jax.inference.model import Model
    from g2gan_jax.inference.options import Style

_MOST_VARIATIONS = 1000
MODEL_HELP = "a run folder, one of its checkpoints, an exported model, or hf://OWNER/NAME"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="+", help="pictures, videos, or folders to search at any depth"
    )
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
    parser.add_argument("--seed", type=int, metavar="N", help="pick one of the target's styles")
    parser.add_argument(
        "--variations", type=int, metavar="N", help="make so many, with the seeds from --seed on, as <name>-seed<N>"
    )
    parser.add_argument("--reference", metavar="PICTURE", help="take this picture's look")
    parser.add_argument("--mask", metavar="PICTURE", help="change only where this is white")
    parser.add_argument("--sheet", metavar="FILE.png", help="also draw the first 32 inputs beside all their results")
    parser.add_argument(
        "--scale",
        type=int,
        metavar="PX",
        help="work at this shorter side (default: the trained one, or a finer one where a large picture is repainted)",
    )
    parser.add_argument("--native", action="store_true", help="work on the input's own pixels, not on a smaller copy")


def sheet_path(name: str | None) -> Path | None:
    if name and not name.lower().endswith(".png"):
        raise UserError(f"--sheet takes the name of a .png file to write, not '{name}'.")
    return local_path(name) if name else None


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.inference.files import Job, translate_files
    from g2gan_jax.inference.masks import read_mask
    from g2gan_jax.inference.options import Options
    from g2gan_jax.inference.saved import open_model
    from g2gan_jax.io.run_folder import refuse_in_training_data

    output, sheet = local_path(options.output), sheet_path(options.sheet)
    model, workdir, _ = open_model(options.model)
    refuse_in_training_data(workdir, {"--output": output, "--sheet": sheet})
    if options.source is not None:
        model.labels.parse(options.source)
    wanted = [name for to in options.to for name in (model.domains if to.lower() == "all" else [to])]
    targets = list(dict.fromkeys(model.labels.parse(name)[0] for name in wanted))
    mask = None if options.mask is None else read_mask(local_path(options.mask))
    chosen = Options(options.native, options.scale, _styles(model, options), mask)
    job = Job(model, targets, list(dict.fromkeys(options.strength or [1])), chosen, options.source)
    inputs = [local_path(path) for path in options.inputs]
    done, failures = translate_files(job, inputs, output, options.format, sheet)
    folders = ", ".join(dict.fromkeys(variant.folder for variant in job.variants))
    print(f"Translated {done:,} of {done + len(failures):,} files into {folders}, in {output}")
    if failures:
        raise UserError("These were not translated:" + "".join(f"\n  {failure}" for failure in failures))


def _styles(model: "Model", options: argparse.Namespace) -> list["Style"]:
    reference = None if options.reference is None else local_path(options.reference)
    if options.variations is None:
        return [model.steered(options.seed, reference)]
    if not 1 <= options.variations <= _MOST_VARIATIONS or reference:
        raise UserError(f"--variations must be from 1 to {_MOST_VARIATIONS:,}, and not come with --reference.")
    return [model.steered((options.seed or 0) + i) for i in range(options.variations)]
