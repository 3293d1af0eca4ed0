"""Images a second from the prepared pipeline, against a PyTorch DataLoader on the same 1024 px JPEGs.

    python -m benchmarks.input_pipeline

Both deliver shuffled, flipped uint8 batches at 256 px and may use every core. The DataLoader decodes and resizes in
worker processes, as usual; a second row lets it decode the JPEGs at reduced size, which is its best.
"""

import itertools
import random
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.measure import describe_machine
from benchmarks.photos import write_photos
from g2gan_jax import load_config
from g2gan_jax.config import part_of
from g2gan_jax.data.cache import prepared_pictures
from g2gan_jax.data.inventory import Inventory
from g2gan_jax.data.pipeline import Sampling, batches
from g2gan_jax.data.source import DataSource
from g2gan_jax.io.cores import available_cores

FILES, SOURCE_SIZE, SIZE = 800, 1024, 256
WARM_UP, TIMED = 160, 1600  # Images.


class JpegFiles(torch.utils.data.Dataset):
    def __init__(self, root: Path, draft: bool) -> None:
        self.paths, self.draft = sorted(root.rglob("*.jpg")), draft

    def __len__(self) -> int:
        return WARM_UP + TIMED

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        with Image.open(self.paths[index % len(self.paths)]) as image:
            if self.draft:
                image.draft("RGB", (SIZE, SIZE))
            pixels = np.asarray(image.convert("RGB").resize((SIZE, SIZE), Image.Resampling.BILINEAR))
        return torch.tensor(pixels[:, :: random.choice((1, -1))].copy()), 0


def images_a_second(stream: Iterable[object], batch: int) -> float:
    iterator = iter(stream)
    list(itertools.islice(iterator, WARM_UP // batch))
    start = time.perf_counter()
    return sum(batch for _ in iterator) / (time.perf_counter() - start)


def main() -> None:
    print(describe_machine("torch", "pillow", "grain"))
    with tempfile.TemporaryDirectory() as scratch:
        root, config = Path(scratch, "data"), load_config("paper")
        write_photos(root, FILES, SOURCE_SIZE, distinct=32)
        print(f"{FILES} JPEGs of {sum(path.stat().st_size for path in root.rglob('*.jpg')) / FILES / 1000:.0f} kB each")
        peers = {}
        for batch, draft in itertools.product((1, 16), (False, True)):
            loader = torch.utils.data.DataLoader(JpegFiles(root, draft), batch, True, num_workers=available_cores())
            peers[batch, draft] = images_a_second(loader, batch)

        config.update(data=str(root), cache_dir=f"{scratch}/cache", image_size=SIZE)
        start, source = time.perf_counter(), DataSource.from_config(config)
        with prepared_pictures(source, listing := source.list_pictures(), config.image_size) as pictures:
            print(f"Prepared at {FILES / (time.perf_counter() - start):.0f} images a second")
            print("| batch | DataLoader | its images/s | ours | speed-up |\n|---|---|---|---|---|")
            for batch in (1, 16):
                config.update(batch_size=batch, num_steps=(WARM_UP + TIMED) // batch)
                ours = images_a_second(
                    batches(pictures.reader(), Inventory(listing, pictures.findings()), part_of(config, Sampling)),
                    batch,
                )
                for draft, name in ((False, "usual"), (True, "reduced-size decoding")):
                    peer = peers[batch, draft]
                    print(f"| {batch} | {name} | {peer:.0f} | {ours:.0f} | {ours / peer:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
