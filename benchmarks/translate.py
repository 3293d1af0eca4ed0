"""Translation with the paper's generator at 256 px, against PyTorch with the same weights.

    python -m benchmarks.translate

Each figure is the median of several processes, which take turns with the other side's. PyTorch runs in inference mode,
in whichever memory layout is faster, and for the folder it reads and writes in threads, with a tuned malloc. The calls
are timed with either malloc.
"""

import functools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import TUNED_MALLOC, describe_machine, run_for_memory
from benchmarks.photos import photo, write_photos

SIZE, DOMAINS, FILES = 256, "abcdefg", 60
TURNS = 3
G2GAN = [sys.executable, "-m", "g2gan_jax.main"]


def median_seconds(call: Callable[[], object]) -> float:
    seconds = []
    for _ in range(9):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[2:])


def save_weights(root: str) -> None:
    import torch

    from benchmarks.torch_g2gan import Generator

    generator = Generator(len(DOMAINS), 64, 6)
    torch.save(generator.state_dict(), f"{root}/peer.pt")
    torch.save(generator.as_stargan(), f"{root}/G.ckpt")


def pytorch_translator(root: str, channels_last: bool) -> Callable[[np.ndarray], np.ndarray]:
    import torch

    from benchmarks.torch_g2gan import Generator

    generator, layout = (
        Generator(len(DOMAINS), 64, 6),
        torch.channels_last if channels_last else torch.contiguous_format,
    )
    generator.load_state_dict(torch.load(f"{root}/peer.pt"))
    generator.to(memory_format=layout).eval()

    @torch.inference_mode()
    def translate(pixels: np.ndarray) -> np.ndarray:
        images = torch.tensor(pixels).permute(2, 0, 1)[None].contiguous(memory_format=layout) / 127.5 - 1
        output = generator(images, torch.eye(len(DOMAINS))[:1])[0].permute(1, 2, 0)
        return ((output + 1) * 127.5).round().byte().numpy()

    return translate


def pytorch_call(root: str, channels_last: bool) -> None:
    print(median_seconds(functools.partial(pytorch_translator(root, channels_last), np.array(photo(0, SIZE)))))


def pytorch_folder(root: str, channels_last: bool) -> None:
    translate, paths = pytorch_translator(root, channels_last), sorted(Path(root, "photos").rglob("*.jpg"))
    with ThreadPoolExecutor(2) as pool:
        for path, pixels in zip(paths, pool.map(lambda path: np.array(Image.open(path)), paths), strict=True):
            pool.submit(Image.fromarray(translate(pixels)).save, f"{root}/{path.stem}.png", compress_level=1)


def our_calls(root: str) -> None:
    import jax

    import g2gan_jax

    model, pixels = g2gan_jax.load(f"{root}/model"), np.array(photo(0, SIZE))
    apply, images = jax.jit(model.apply), np.float32(pixels[None] / 127.5 - 1)
    print(median_seconds(lambda: model.translate(pixels, "a")))
    print(median_seconds(lambda: apply(model.params, images, np.zeros(1, int)).block_until_ready()))


def timed(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    start = time.perf_counter()
    _, memory = run_for_memory(command, environment)
    return time.perf_counter() - start, memory


def main() -> None:
    with tempfile.TemporaryDirectory() as root:

        def python(function: str, *arguments: object) -> list[str]:
            return [sys.executable, "-c", f"from benchmarks.translate import *; {function}({root!r}, *{arguments})"]

        def shell(source: str, *flags: str) -> tuple[float, float]:
            command = [*G2GAN, "translate", f"{root}/model", f"{root}/{source}", "--to=a", f"--output={root}/out"]
            return timed([*command, *flags], {"XDG_CACHE_HOME": f"{root}/cache"})

        write_photos(Path(root, "photos"), FILES, SIZE, distinct=8)
        photo(0, SIZE).save(f"{root}/one.jpg")
        photo(0, 1024).resize((4000, 3000)).save(f"{root}/large.jpg", quality=90)
        run_for_memory(python("save_weights"))
        names = f"--domains={','.join(DOMAINS)}"
        run_for_memory([*G2GAN, "import", f"{root}/G.ckpt", names, f"--image_size={SIZE}", f"--output={root}/model"])

        def calls(settings: dict[str, str]) -> list[float]:
            commands = python("pytorch_call", False), python("pytorch_call", True), python("our_calls")
            return [float(text) for command in commands for text in run_for_memory(command, settings)[0].split()]

        rows = []
        for malloc, settings in (("usual", {}), ("tuned", TUNED_MALLOC)):
            *peers, translate, apply = np.median([calls(settings) for _ in range(TURNS)], 0)
            peer, layout = min(zip(peers, (False, True), strict=True))
            rows += [
                (f"model.translate, {malloc} malloc", peer, translate),
                (f"jit(apply), {malloc} malloc", peer, apply),
            ]
        alone = {}
        for name, file in (("one picture", "one.jpg"), ("4000x3000", "large.jpg")):
            alone |= {f"{name}, first time": shell(file), name: np.median([shell(file) for _ in range(TURNS)], 0)}
        folders = [(timed(python("pytorch_folder", layout), TUNED_MALLOC)[0], shell("photos")[0]) for _ in range(TURNS)]
        rows.append((f"{FILES} files from the shell", *np.median(folders, 0)))

    print(describe_machine("jax", "torch"), "\n| seconds for | PyTorch | ours | speed-up |\n|---|---|---|---|")
    for name, theirs, ours in rows:
        print(f"| {name} | {theirs:.3g} | {ours:.3g} | {theirs / ours:.2f}x |")
    print("\n| from the shell | seconds | peak GB |\n|---|---|---|")
    for name, (seconds, memory) in alone.items():
        print(f"| {name} | {seconds:.1f} | {memory:.1f} |")


if __name__ == "__main__":
    main()
