"""The wall time of `g2gan evaluate`, against the same network and metrics in PyTorch.

    python -m benchmarks.evaluate

Half of the pictures are real and half generated, in two domains, as JPEGs of 256 px. Each contender is a process of its
own, timed from start to end with its imports and compiling. PyTorch gets FID, KID and the Inception Score from
torch-fidelity, and accuracy from scikit-learn. Tuned, it has the huge pages that our command asks for and, for
Inception, folded batch norms and channels last. Ours also scores both baselines, and writes the report.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import describe_machine, run_for_memory
from benchmarks.photos import photo

DOMAINS, SIZE, BATCH = ("a", "b"), 256, 8


def write_pictures(root: Path, count: int) -> None:
    shares = {"real/train": 0.45, "real/test": 0.05, "made": 0.5}
    folders = [
        root / part / d for part, share in shares.items() for d in DOMAINS for _ in range(round(count * share / 2))
    ]
    for seed, folder in enumerate(folders):
        folder.mkdir(parents=True, exist_ok=True)
        photo(seed, SIZE).save(folder / f"{seed}.jpg", quality=90)


def score_in_pytorch(root: str, features: str, tuned: bool) -> float:
    """Returns the mean FID."""
    import torch
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from benchmarks import torch_features
    from benchmarks.torch_features import torch_fidelity as fidelity

    network, head = (
        torch_features.inception(tuned=tuned) if features == "inception" else (torch_features.dinov2(224), None)
    )

    def embed(folder: Path) -> torch.Tensor:
        paths = sorted(folder.iterdir())
        batches = (paths[start : start + BATCH] for start in range(0, len(paths), BATCH))
        return torch.cat([network(torch.tensor(np.stack([Image.open(path) for path in batch]))) for batch in batches])

    train, test, made = ([embed(Path(root, part, d)) for d in DOMAINS] for part in ("real/train", "real/test", "made"))
    classifier = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=2000))
    classifier.fit(torch.cat(train), np.repeat(DOMAINS, [len(each) for each in train]))
    fids = []
    for domain, real, held_out, fake in zip(DOMAINS, train, test, made, strict=True):
        statistics = map(fidelity.metric_fid.fid_features_to_statistics, (real, fake))
        fids += fidelity.metric_fid.fid_statistics_to_metric(*statistics, False).values()
        fidelity.metric_kid.kid_features_to_metric(real, fake, kid_subsets=1, kid_subset_size=len(real), verbose=False)
        if head:
            fidelity.metric_isc.isc_features_to_metric(head(fake), splits=1)
        for each in (held_out, fake):
            classifier.score(each, [domain] * len(each))
    return float(np.mean(fids))


def timed(command: list[str]) -> tuple[float, str, float]:
    start = time.perf_counter()
    output, memory = run_for_memory(command)
    return time.perf_counter() - start, output, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pictures", type=int, default=1000)
    parser.add_argument("--features", nargs="+", default=["inception", "dinov2"], choices=["inception", "dinov2"])
    options = parser.parse_args()

    print(describe_machine("jax", "torch"))
    print("| network | implementation | seconds | times ours | peak GB | FID |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        write_pictures(Path(scratch), options.pictures)
        for features in options.features:
            flags = [f"--generated={scratch}/made", f"--data={scratch}/real", f"--output={scratch}/out"]
            flags += [f"--features={features}", f"--config.cache_dir={scratch}/cache"]
            flags += [] if features == "inception" else ["--no-inception_score"]
            rows = []
            for name in ("g2gan evaluate", "the same again, real features cached"):
                seconds, _, memory = timed([sys.executable, "-m", "g2gan_jax.main", "evaluate", *flags])
                rows.append((name, seconds, memory, json.loads(Path(scratch, "out/metrics.json").read_text())["fid"]))
            for tuned in (False, True) if features == "inception" else (True,):
                code = f"from benchmarks.evaluate import *; print(score_in_pytorch({scratch!r}, {features!r}, {tuned}))"
                tunables = "glibc.malloc.hugetlb=1" if tuned else os.environ.get("GLIBC_TUNABLES", "")
                seconds, fid, memory = timed(["env", f"GLIBC_TUNABLES={tunables}", sys.executable, "-c", code])
                rows.append((f"{'tuned' if tuned else 'plain'} PyTorch", seconds, memory, float(fid)))
            for name, seconds, memory, fid in rows:
                ratio = f"{seconds / rows[0][1]:.2f}x"
                print(f"| {features} | {name} | {seconds:.0f} | {ratio} | {memory:.1f} | {fid:.3f} |", flush=True)


if __name__ == "__main__":
    main()
