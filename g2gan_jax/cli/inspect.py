"""g2gan inspect: show how a folder of pictures will be read, and what is wrong with it"""

import argparse
import json

from g2gan_jax.cli import config_flags
from g2gan_jax.cli.translate import sheet_path

_UNSET_SIZE = 256  # Any size finds the same problems.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    config_flags.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the findings as one JSON object")
    parser.add_argument("--sheet", metavar="FILE.png", help="write a contact sheet with some pictures of each domain")


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.config import check, prepared_side
    from g2gan_jax.data.inspection import advice_on_pairs, contact_sheet, inspect
    from g2gan_jax.data.source import DataSource
    from g2gan_jax.io.outputs import Outputs

    config = config_flags.chosen(options)
    check(config)
    config.image_size = config.image_size or _UNSET_SIZE
    source, sheet = DataSource.from_config(config), sheet_path(options.sheet)
    if sheet:
        source.refuse_inside(sheet, "--sheet")
        (outputs := Outputs(sheet.parent, "--sheet")).check(sheet)
    inventory = inspect(source.list_pictures(), prepared_side(config))
    listing, sizes, problems = inventory.listing, inventory.sizes(), inventory.problems()
    advice = advice_on_pairs(inventory)
    if sheet and sizes:
        outputs.write(sheet, contact_sheet(inventory))

    if options.json:
        report = {"layout": listing.layout, "domains": listing.domains.names, "counts": inventory.counts()}
        by_size = {f"{width}x{height}": count for (width, height), count in sizes.most_common()}
        print(
            json.dumps(report | {"sizes": by_size, "notes": [*listing.notes, *advice], "problems": problems}, indent=2)
        )
        return
    print("\n".join([inventory.describe(), *advice]))
    if sizes:
        common = ", ".join(f"{width}x{height} ({count:,})" for (width, height), count in sizes.most_common(4))
        sides = sorted({min(size) for size in sizes})
        more = f" and {len(sizes) - 4:,} more; shorter sides from {sides[0]} to {sides[-1]}" if len(sizes) > 4 else ""
        print(f"Sizes: {common}{more}")
    print("\n  ".join(["Problems:", *problems]) if problems else "No problems found.")
    if sheet and sizes:
        print(f"Contact sheet: {sheet}")
