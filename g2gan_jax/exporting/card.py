"""The model card: an export's `README.md`, in the form that Hugging Face shows. It names no path."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from g2gan_jax.errors import UserError
from g2gan_jax.features import backbone
from g2gan_jax.inference.model import Model
from g2gan_jax.io.markdown import escape, format_table
from g2gan_jax.io.run_folder import SCORE, read_metrics
from g2gan_jax.io.storage import Location
from g2gan_jax.model.weights import BACKBONE, FROZEN, STYLES

CARD_FILE, PICTURE_FILE = "README.md", "examples.png"
_FIGURES = {"accuracy_top1": "accuracy ↑", "kid": "KID ↓", "fid": "FID ↓", "structure": "structure"}
_SEAL = "\n<!-- g2gan export replaces this card only while it is unchanged: {:08x} -->\n"
_HEAD = """---
pipeline_tag: image-to-image
tags: [g2gan, jax]
---

# A G²GAN translator

It translates pictures between these {kind}, and was trained at a shorter side of {scale} px. The numbers are their
places in a label vector.
"""
_USE = """## Use

With g2gan-jax, where `MODEL` is this folder, or `hf://OWNER/NAME` on Hugging Face:

```python
import g2gan_jax

model = g2gan_jax.load("MODEL")
model.translate("me.jpg", to=model.domains[0]).save("translated.png")
```

Or from the shell: `g2gan translate MODEL me.jpg --to=all --output=translated`
"""
_ONNX = """`model.onnx` takes `images`, float32 (N, H, W, 3) in [-1, 1], and `labels`, float32 one-hot vectors
(N, {count}). It resizes nothing, so give it pictures near the trained size.
"""


def model_card(model: Model, *, onnx: bool, picture: bool, scores: str) -> bytes:
    frozen = model.params.get(FROZEN, {})
    parts = [
        _HEAD.format(kind="attributes" if model.labels.attributes else "domains", scale=model.scale),
        format_table([["name", "place"], *([name, str(i)] for i, name in enumerate(model.domains))]) + "\n",
        picture * f"![Pictures beside their translations]({PICTURE_FILE})\n",
        _USE,
        model.has_styles * 'It has styles: add `seed=3` or `reference="look.jpg"` for other results.\n',
        onnx * _ONNX.format(count=len(model.domains)),
        scores and f"## Scores\n\n{scores}\n",
        "## Licences\n\nWhoever trained this model chooses its licence, within the terms of the training pictures.\n",
        (BACKBONE in frozen)
        * f"It contains the pretrained EfficientNet-Lite0 `{backbone.REPOSITORY}`, under the Apache 2.0 licence.\n",
        bool({*frozen} - {BACKBONE, STYLES})
        * "It contains frozen weights from its trainer's own code, whose terms apply.\n",
    ]
    text = "\n".join(filter(None, parts)).encode(errors="backslashreplace")
    return text + _SEAL.format(zlib.crc32(text)).encode()


def is_unchanged(card: bytes) -> bool:
    text = card[: -len(_SEAL.format(0))]
    return card == text + _SEAL.format(zlib.crc32(text)).encode()


def held_out_scores(workdir: Location, step: int) -> str:
    """The last that the run logged, if it logged any."""
    lines = [line for line in read_metrics(workdir, step) if SCORE in line]
    if not lines:
        return ""
    rows = [[key.partition("/")[2], f"{value:.2f}"] for key, value in lines[-1].items() if key.startswith(f"{SCORE}/")]
    return (
        f"Training's own check at step {lines[-1]['step']:,}, on a few dozen held-out pictures: from 0 to 1, how "
        "often a translation is taken for its target and keeps its content. It is generous."
        f"\n\n{format_table([['target', 'score'], *rows])}"
    )


def evaluated_scores(path: Path, model: Model) -> str:
    """From the `metrics.json` that `evaluate` wrote for this model, or from its folder."""

    def row(name: str, scores: Mapping[str, Any]) -> list[str]:
        return [name, *("" if scores[key] is None else f"{scores[key]:.3g}" for key in _FIGURES)]

    file = path / "metrics.json" if path.is_dir() else path
    try:
        results = json.loads(file.read_bytes())
        rows = [row(*each) for each in results["by_target"].items()]
        rows += [row("mean", results), row("the unchanged input", results["baselines"]["input"])]
        network = results["network"].partition(" (")[0]  # The weights' name may be a path.
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{file} is not a metrics.json from g2gan evaluate. Give that command's --output.") from error
    if not {*results["by_target"]} <= {*model.labels.targets()}:
        raise UserError(f"{file} scores other domains than this model's.")
    method = f"From `g2gan evaluate`, on held-out pictures at {results['size']} px, with {escape(network)}."
    return f"{method}\n\n{format_table([['target', *_FIGURES.values()], *rows])}"
