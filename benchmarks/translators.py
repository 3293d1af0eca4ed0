"""The peers of the translation benchmark. `root` is the folder with its weights and inputs, named for its recipe."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

SIZE, DOMAINS = 256, "abcdefg"
FORMS = ("plain", "channels last", "compiled", "bfloat16", "compiled bfloat16", "ONNX Runtime")  # PyTorch's, but one.

Translate = Callable[[np.ndarray], np.ndarray]  # Of uint8 NHWC.


def save_paper_weights(root: str) -> None:
    import torch

    from benchmarks.torch_g2gan import Generator

    generator = Generator(len(DOMAINS), 64, 6)
    torch.save(generator.state_dict(), f"{root}/peer.pt")
    torch.save(generator.as_stargan(), f"{root}/G.ckpt")


def _generator(root: str) -> Any:
    if Path(root).name == "fast":
        from safetensors.torch import load_file

        from benchmarks.torch_fast_networks import GuidedTranslator

        files = f"{root}/model/model.safetensors", f"{root}/backbone.safetensors"
        return GuidedTranslator(*map(load_file, files)).eval()
    import torch

    from benchmarks.torch_g2gan import Generator

    generator = Generator(len(DOMAINS), 64, 6).eval()
    generator.load_state_dict(torch.load(f"{root}/peer.pt"))
    return generator


def save_onnx(root: str) -> None:
    import torch

    generator = _generator(root)
    inputs, axes = (torch.zeros(2, 3, SIZE, SIZE), torch.zeros(2, len(DOMAINS))), [{0: torch.export.Dim("n")}] * 2
    torch.onnx.export(generator, inputs, f"{root}/peer.onnx", input_names=["images", "labels"], dynamic_shapes=axes)


def translator(root: str, form: str) -> Translate:
    network = _onnx_runtime(root) if form == "ONNX Runtime" else _pytorch(root, form)

    def translate(pixels: np.ndarray) -> np.ndarray:
        labels = np.eye(len(DOMAINS), dtype=np.float32)[[0] * len(pixels)]
        outputs = network(pixels.transpose(0, 3, 1, 2) / np.float32(127.5) - 1, labels)
        return (outputs.transpose(0, 2, 3, 1) * 127.5 + 128).astype(np.uint8, order="C")

    return translate


def _onnx_runtime(root: str) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    import onnxruntime

    session = onnxruntime.InferenceSession(f"{root}/peer.onnx")
    return lambda images, labels: session.run(None, {"images": images, "labels": labels})[0]


def _pytorch(root: str, form: str) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    import torch

    generator = _generator(root)
    kind = {
        "dtype": torch.bfloat16 if "bfloat16" in form else torch.float32,
        "memory_format": torch.contiguous_format if "plain" in form else torch.channels_last,
    }
    forward = torch.compile(generator.to(**kind), dynamic=False) if "compiled" in form else generator.to(**kind)

    @torch.inference_mode()
    def network(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return forward(torch.from_numpy(images).to(**kind), torch.from_numpy(labels).to(kind["dtype"])).float().numpy()

    return network


def translate_folder(root: str, form: str) -> None:
    translate, paths = translator(root, form), sorted(Path(root, "photos").rglob("*.jpg"))
    with ThreadPoolExecutor(2) as pool:
        for path, pixels in zip(paths, pool.map(lambda path: np.array(Image.open(path)), paths), strict=True):
            pool.submit(Image.fromarray(translate(pixels[None])[0]).save, f"{root}/{path.stem}.png", compress_level=1)


def translate_video(root: str, form: str) -> None:
    import av

    from benchmarks.photos import write_frames

    translate = translator(root, form)
    with av.open(f"{root}/video.mp4") as video:
        frames = (frame.to_ndarray(format="rgb24") for frame in video.decode(video=0))
        write_frames(Path(root, "peer.mp4"), (translate(frame[None])[0] for frame in frames), SIZE)
