"""g2gan study: build a "real or fake" study for participants, and score their answers"""

import argparse
import json
import shlex

from g2gan_jax.cli import comparison_flags, config_flags
from g2gan_jax.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(title="steps", dest="step", metavar="STEP", required=True)
    build = steps.add_parser("build", help="write a page for each method, and the key", allow_abbrev=False)
    comparison_flags.add_arguments(build)
    config_flags.add_plugin(build)
    build.set_defaults(parser=build)
    build.add_argument(
        "--to", action="append", default=[], metavar="DOMAIN", help="only this target; may be repeated (default: all)"
    )
    build.add_argument(
        "--seconds", type=float, default=1, metavar="S", help="how long a pair is shown; 0 for no limit (default: 1)"
    )
    score = steps.add_parser("score", help="say how often each method fooled its participants", allow_abbrev=False)
    score.set_defaults(parser=score)
    score.add_argument("study", metavar="STUDY", help="the --output of build")
    score.add_argument("answers", metavar="ANSWERS", nargs="+", help="the participants' files, or folders of them")
    score.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(options: argparse.Namespace) -> None:
    (_build if options.step == "build" else _score)(options)


def _build(options: argparse.Namespace) -> None:
    from g2gan_jax.evaluation.comparison import compare
    from g2gan_jax.evaluation.study.build import TRIALS, build_study, check_request
    from g2gan_jax.io.storage import local_path

    output, config = local_path(options.output), comparison_flags.data_config(options)
    check_request(output, options.seconds)
    real, methods = compare(options.models, options.generated, config, output, size=options.size, paired=False)
    for path, page in build_study(real, methods, output, to=options.to, seconds=options.seconds).items():
        short = f" (its pictures are enough for only {page.trials} of the {TRIALS} trials)"
        print(f"{page.method}: {path}{short if page.trials < TRIALS else ''}")
    print("Send each participant one page, and keep key.json to yourself. When their files come back:")
    print(f"  g2gan study score {shlex.quote(str(output))} ANSWERS")


def _score(options: argparse.Namespace) -> None:
    from g2gan_jax.evaluation.study.score import as_table, score_study
    from g2gan_jax.io.markdown import format_table
    from g2gan_jax.io.storage import local_path

    results, failures = score_study(local_path(options.study), [local_path(path) for path in options.answers])
    if results:
        print(json.dumps(results, indent=2) if options.json else format_table(as_table(results)))
    if failures:
        raise UserError("These files were not counted:" + "".join(f"\n  {failure}" for failure in failures))
