import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver.common.by import By

from g2gan_jax import evaluate, train
from g2gan_jax.evaluation import feature_cache
from g2gan_jax.io.markdown import format_table
from tests.helpers import datasets
from tests.helpers.browsers import boxes, set_viewport
from tests.helpers.configs import tiny_config, tiny_flags
from tests.helpers.datasets import SEASONS, seasons
from tests.helpers.pictures import picture, write_tree

pytestmark = pytest.mark.usefixtures("pretrained")
QUICK = {"features": "dinov2-112", "inception_score": False, "size": 16}
HEADLINE = ("fid", "kid", "inception_score", "accuracy_top1")


def test_a_model_is_scored_with_no_flag_but_the_output(g2gan, finished_run, tmp_path):
    status, text = g2gan("evaluate", finished_run, f"--output={tmp_path}")
    results = json.loads((tmp_path / "metrics.json").read_text())
    assert status == 0
    for key in HEADLINE:
        assert math.isfinite(results[key])
        assert results[key] == pytest.approx(np.mean([scores[key] for scores in results["by_target"].values()]))
    assert (results["network"], results["size"]) == ("Inception v3 (timm/inception_v3.tv_in1k)", 16)
    assert [(each["pictures"], each["real_pictures"]) for each in results["by_target"].values()] == [(1, 5), (1, 5)]
    assert results["accuracy_top5"] is results["paired_error"] is None
    assert (tmp_path / "table.md").read_text() in text
    assert "return the input" in text
    assert "real images" in text


def test_true_answers_copies_and_noise_get_the_scores_that_they_deserve(tmp_path):
    data, rng = seasons(tmp_path / "data", scenes=8), np.random.default_rng(0)
    for source, target in (SEASONS, SEASONS[::-1]):
        shutil.copytree(data / "test" / target, tmp_path / "truth" / target / source)
        shutil.copytree(data / "test" / source, tmp_path / "copy" / target / source)
        shutil.copytree(data / "test" / target, tmp_path / "copy" / target / target)  # Perfect, and must not count.
        (tmp_path / "noise" / target).mkdir(parents=True)
        for i in range(3):
            noise = rng.integers(0, 256, (20 + 9 * i, 40 - 7 * i, 3), np.uint8)
            Image.fromarray(noise).save(tmp_path / "noise" / target / f"{i}.jpg")
    folders = [tmp_path / name for name in ("truth", "copy", "noise")]
    results = evaluate(generated=folders, data=data, output=tmp_path / "out", paired=True, **QUICK | {"size": 64})

    truth, copy, noise = results["methods"]
    for method, baseline in ((truth, "real"), (copy, "input")):
        for key in ("fid", "kid", "accuracy_top1", "structure", "paired_error", "pictures"):
            assert method[key] == pytest.approx(results["baselines"][baseline][key], rel=1e-3)
    assert (truth["accuracy_top1"], truth["paired_error"], results["real_accuracy_top1"]) == (1, 0, 1)
    assert (copy["accuracy_top1"], copy["structure"]) == (0, pytest.approx(1))
    assert truth["kid"] < copy["kid"] < noise["kid"]
    assert truth["by_source"]["summer"]["winter"]["pictures"] == 8
    assert (noise["structure"], noise["paired_error"], noise["by_source"], noise["pictures"]) == (None, None, {}, 6)


def test_real_features_are_computed_once_and_follow_the_pictures(pets, tmp_path, monkeypatch):
    data, counts, embed = shutil.copytree(pets, tmp_path / "data"), [], feature_cache.embed
    monkeypatch.setattr(feature_cache, "embed", lambda *arguments: counts.append(arguments[2]) or embed(*arguments))

    def run():
        config = tiny_config(data=str(data), cache_dir=str(tmp_path / "cache"))
        return evaluate(generated=pets / "test", data=config, output=tmp_path / "out", **QUICK)["fid"]

    first = run()
    assert run() == first
    picture(99).save(data / "train/cat/0.png")
    changed = run()
    next((tmp_path / "cache").rglob("*.npz")).write_bytes(b"PK\3\4 cut short")
    assert run() == pytest.approx(changed, rel=1e-4)
    assert changed != pytest.approx(first, rel=1e-4)
    assert counts == [12, 1, 12]


def test_top_5_appears_past_five_domains(tmp_path):
    data = write_tree(tmp_path / "data", [f"{s}/{d}/1.png" for s in ("train", "test") for d in "abcdef"])
    for target in "abcdef":
        shutil.copytree(data / "test/a", tmp_path / "made" / target)
    results = evaluate(generated=tmp_path / "made", data=data, output=tmp_path / "out", **QUICK)
    assert (results["accuracy_top1"], results["accuracy_top5"]) == pytest.approx((1 / 6, 5 / 6))


def test_a_row_that_covers_fewer_targets_says_so(tmp_path):
    data = write_tree(tmp_path / "data", ["train/a/1.png", "train/b/1.png", "test/a/2.png"])
    evaluate(generated=write_tree(tmp_path / "made", ["b/a/2.png"]), data=data, output=tmp_path / "out", **QUICK)
    table = (tmp_path / "out/table.md").read_text()
    assert "made: there are no pictures for a" in table
    assert "real images: there are no pictures for b" in table


def test_attributes_are_scored_on_and_off(tmp_path):
    train(tiny_config(data=str(datasets.celeba(tmp_path / "data")), attributes="male,blond_hair"), tmp_path / "run")
    results = evaluate(tmp_path / "run", output=tmp_path / "out", **QUICK)
    pictures = {target: scores["pictures"] for target, scores in results["by_target"].items()}
    assert pictures == {"Male": 1, "not_Male": 1, "Blond_Hair": 2}


def test_the_report_shows_runs_side_by_side_with_names_as_text(browser, tmp_path):
    names = ["<img src=x onerror=alert(1)>", "a|b & {{c}}"]
    data = write_tree(tmp_path / "data", [f"{s}/{d}/{i}.png" for s in ("train", "test") for d in names for i in (1, 2)])
    train(tiny_config(data=str(data)), tmp_path / "<b>one")
    shutil.copytree(tmp_path / "<b>one", tmp_path / "more/two")
    evaluate([tmp_path / "<b>one", tmp_path / "more/two"], output=tmp_path / "out", **QUICK)

    browser.get(shutil.move(tmp_path / "out/report.html", tmp_path / "alone.html").as_uri())

    def texts(selector):
        return [element.text for element in browser.find_elements(By.CSS_SELECTOR, selector)]

    assert texts(".scores tbody th")[:4] == ["<b>one", "more/two", "return the input", "real images"]
    assert texts(".matrix th[scope=row]") == names * 2
    assert {"Effect of the target", f"Held-out score into {names[0]}"} <= set(texts("figcaption"))
    assert browser.execute_script("return [...document.images].map((image) => image.naturalWidth)") == [16] * 16
    assert len(browser.find_elements(By.CSS_SELECTOR, "svg[aria-label^='Cycle by'] polyline")) == 2
    assert "of its translations are taken for their target" in texts(".verdict li")[0]
    set_viewport(browser, 390, 800)
    assert all(box["right"] <= 390 for box in boxes(browser, ".scores th, .scores td, .verdict, figure"))


def test_names_stay_text_in_markdown():
    table = format_table([["name", "n"], ["a|b\n<i>_x_ not_y", "1"]])
    assert table.splitlines()[2] == r"| a\|b \<i\>\_x\_ not_y |  1 |"


def test_the_ablation_script_trains_resumes_and_gathers_one_table(pets, tmp_path):
    script = Path(__file__).parents[2] / "launch/ablation.sh"
    flags = [f"--data={pets}", f"--output={tmp_path}/my runs", *tiny_flags(num_steps=2)]
    command = [script, "stargan", *flags, "--", "--features=dinov2-112", "--no-inception_score"]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    train(tiny_config("stargan:facades", data=str(pets), num_steps=2), tmp_path / "my runs/stargan/seed0")
    text = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert text.count("has already finished") == 1

    results = json.loads((tmp_path / "my runs/metrics.json").read_text())
    fids = [method["fid"] for method in results["methods"]]
    assert [method["seed"] for method in results["methods"]] == [0, 1]
    assert f" {np.mean(fids):.1f} ± {np.std(fids, ddof=1):.1f} " in (tmp_path / "my runs/table.md").read_text()
