"""Time and memory from a large folder to the first batch: at the first start, which prepares it, and at the second.

    python -m benchmarks.many_files

Each start is a process of its own and does all of training's work on the data. Importing is not counted.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import describe_machine, run_for_memory
from benchmarks.photos import write_photos
from g2gan_jax import load_config
from g2gan_jax.config import part_of
from g2gan_jax.data.cache import prepared_pictures
from g2gan_jax.data.inventory import Inventory
from g2gan_jax.data.pipeline import Sampling, batches
from g2gan_jax.data.source import DataSource


def seconds_to_first_batch(scratch: str, size: int) -> float:
    config = load_config("scratch")
    config.update(data=f"{scratch}/data", cache_dir=f"{scratch}/cache", image_size=size, batch_size=1, num_steps=1)
    start, source = time.perf_counter(), DataSource.from_config(config)
    with prepared_pictures(source, listing := source.list_pictures(), config.image_size) as pictures:
        inventory = Inventory(listing, pictures.findings(), most_tested=1000)
        for check in (inventory.unreadable, inventory.in_both_splits, inventory.describe, inventory.digest):
            check()
        next(iter(batches(pictures.reader(), inventory, part_of(config, Sampling))))
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--counts", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--size", type=int, default=64, help="the side of the files and of the training crops")
    options = parser.parse_args()

    print(describe_machine("tensorflow-datasets", "pillow"))
    print("| files | start | seconds | peak GB |\n|---|---|---|---|")
    for count in options.counts:
        with tempfile.TemporaryDirectory() as scratch:
            write_photos(Path(scratch, "data"), count, options.size, distinct=1000)
            code = f"from benchmarks.many_files import *; print(seconds_to_first_batch({scratch!r}, {options.size}))"
            for start in ("first", "second"):
                output, memory = run_for_memory([sys.executable, "-c", code])
                print(f"| {count:,} | {start} | {float(output.split()[-1]):.1f} | {memory:.2f} |", flush=True)


if __name__ == "__main__":
    main()
