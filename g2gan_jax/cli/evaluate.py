"""g2gan evaluate: score models, or any tool's pictures, and write a report"""

import argparse

from g2gan_jax.cli import comparison_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    comparison_flags.add_arguments(parser)
    parser.add_argument(
        "--features", choices=("inception", "dinov2", "dinov2-112"),
        help="the network behind FID, KID and accuracy; DINOv2 judges small sets better (default: inception)",
    )  # fmt: skip
    parser.add_argument(
        "--weights", action="append", default=[], metavar="PATH",
        help="a file or folder with the networks' weights; may be repeated (default: from Hugging Face)",
    )  # fmt: skip
    parser.add_argument(
        "--max_images", type=int, metavar="N",
        help="the most real pictures to take of each domain and split (default: 10000)",
    )  # fmt: skip
    parser.add_argument(
        "--paired", action=argparse.BooleanOptionalAction,
        help="whether test pictures of one name show one scene (default: judged from the pictures)",
    )  # fmt: skip
    parser.add_argument(
        "--no-inception_score", dest="inception_score", action="store_false",
        help="leave it out, so that DINOv2 is the only network needed",
    )  # fmt: skip


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.evaluation.run import evaluate
    from g2gan_jax.io.storage import local_path

    passed = ("output", "generated", "features", "weights", "size", "max_images", "paired", "inception_score")
    evaluate(
        options.models, data=comparison_flags.data_config(options), **{key: getattr(options, key) for key in passed}
    )
    print(f"Open this page: {(local_path(options.output) / 'report.html').resolve()}")
