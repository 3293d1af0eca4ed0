"""Translation at 256 px, against PyTorch and ONNX Runtime with the same weights.

    python -m benchmarks.translate
    python -m benchmarks.translate --config=paper

Each form of peer times its calls in a process of its own, with a tuned malloc. The fastest ones then
translate a folder and a video, as whole processes with their reading and writing in threads. Ours runs as it is
installed, with no variable set.
"""

import argparse
import functools
import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import TUNED_MALLOC, describe_machine, run_for_memory
from benchmarks.photos import photo, write_photos, write_video
from benchmarks.translators import DOMAINS, FORMS, SIZE, Translate

BATCH, FILES = 8, {"fast": 600, "paper": 60}
G2GAN = [sys.executable, "-m", "g2gan_jax.main"]


def time_calls(translate: Translate) -> None:
    """Prints the median seconds a picture, alone and in a batch, and then a sample of a result's values."""

    def median_seconds(count: int, calls: int) -> float:
        pixels, seconds = np.stack([photo(seed, SIZE) for seed in range(count)]), []
        for _ in range(1 + calls):
            start = time.perf_counter()
            translate(pixels)
            seconds.append(time.perf_counter() - start)
        return statistics.median(seconds[1:]) / count

    sample = translate(np.stack([photo(0, SIZE)])).ravel()[::97].tolist()
    print(json.dumps([median_seconds(1, 9), median_seconds(BATCH, 3), *sample]))


def our_calls(root: str) -> None:
    import g2gan_jax

    time_calls(functools.partial(g2gan_jax.load(f"{root}/model").translate, to="a"))


def timed(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """Seconds, and peak GB."""
    start = time.perf_counter()
    _, memory = run_for_memory(command, environment)
    return time.perf_counter() - start, memory


def python(code: str) -> list[str]:
    return [sys.executable, "-c", f"from benchmarks.translate import *; from benchmarks.translators import *; {code}"]


def save_model(root: str, config: str) -> None:
    """Ours, and the peers' files."""
    if config == "paper":
        run_for_memory(python(f"save_paper_weights({root!r})"))
        names = f"--domains={','.join(DOMAINS)}"
        run_for_memory([*G2GAN, "import", f"{root}/G.ckpt", names, f"--image_size={SIZE}", f"--output={root}/model"])
    else:
        from huggingface_hub import hf_hub_download

        from benchmarks.torch_backbone import REPOSITORY

        for index, domain in enumerate(DOMAINS * 2):
            Path(root, "data", domain).mkdir(parents=True, exist_ok=True)
            photo(index, SIZE).save(f"{root}/data/{domain}/{index}.jpg")
        settings = {"num_steps": 1, "image_size": SIZE, "translator.width": 24, "cache_dir": f"{root}/cache"}
        flags = [f"--config.{key}={value}" for key, value in settings.items()]
        run_for_memory([*G2GAN, "train", f"--data={root}/data", f"--workdir={root}/run", *flags])
        run_for_memory([*G2GAN, "export", f"{root}/run", f"--output={root}/model"])
        shutil.copy(hf_hub_download(REPOSITORY, "model.safetensors"), f"{root}/backbone.safetensors")
    run_for_memory(python(f"save_onnx({root!r})"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--config", choices=FILES, default="fast")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS, help="the peers (default: all)")
    options = parser.parse_args()
    config, forms = options.config, options.forms
    print(describe_machine("jax", "torch", "onnxruntime"))
    with tempfile.TemporaryDirectory() as scratch:
        root, files = f"{scratch}/{config}", FILES[config]

        def shell(source: str) -> tuple[float, float]:
            command = [*G2GAN, "translate", f"{root}/model", f"{root}/{source}", "--to=a", f"--output={root}/out"]
            return timed(command, {"XDG_CACHE_HOME": f"{root}/cache"})

        write_photos(Path(root, "photos"), files, SIZE, distinct=8)
        write_video(Path(root, "video.mp4"), files, SIZE)
        photo(0, SIZE).save(f"{root}/one.jpg")
        photo(0, 1024).resize((4000, 3000)).save(f"{root}/large.jpg", quality=90)
        save_model(root, config)

        runs = {form: (f"time_calls(translator({root!r}, {form!r}))", TUNED_MALLOC) for form in forms}
        runs["model.translate"] = f"our_calls({root!r})", {}
        calls = {name: json.loads(run_for_memory(python(code), malloc)[0]) for name, (code, malloc) in runs.items()}
        best = np.min([calls[form] for form in forms], 0)
        print(f"\n| seconds a picture | alone | in a batch of {BATCH} | speed-ups | mean grey levels from ours |")
        print("|---" * 5 + "|")
        for name, (alone, batched, *sample) in calls.items():
            ratios = f"{best[0] / alone:.2f}x, {best[1] / batched:.2f}x"
            error = np.abs(np.subtract(sample, calls["model.translate"][2:])).mean()
            print(f"| {name} | {alone:.3g} | {batched:.3g} | {ratios} | {error:.2f} |", flush=True)

        print("\n| from the shell | first time, s | again, s | peak GB |\n|---|---|---|---|")
        for name, file in (("one picture", "one.jpg"), ("4000x3000", "large.jpg")):
            (first, _), (again, memory) = shell(file), shell(file)
            print(f"| {name} | {first:.1f} | {again:.1f} | {memory:.1f} |")

        print(f"\n| {files} pictures | implementation | seconds | pictures a second |\n|---|---|---|---|")
        by_call = sorted(forms, key=lambda form: calls[form][0])
        uncompiled = next(form for form in by_call if "compiled" not in form)  # Compiling may cost more than it saves.
        rivals = [by_call[0], uncompiled, *({"ONNX Runtime"} & {*forms})]  # That one starts soonest.
        for kind, source in (("folder", "photos"), ("video", "video.mp4")):
            seconds = {
                form: timed(python(f"translate_{kind}({root!r}, {form!r})"), TUNED_MALLOC)[0]
                for form in dict.fromkeys(rivals)
            }
            for name, each in (seconds | {"g2gan translate": shell(source)[0]}).items():
                print(f"| {kind} | {name} | {each:.1f} | {files / each:.1f} |")


if __name__ == "__main__":
    main()
