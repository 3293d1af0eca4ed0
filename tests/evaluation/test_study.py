import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support import expected_conditions
from selenium.webdriver.support.wait import WebDriverWait

from g2gan_jax.evaluation.methods import return_the_input
from g2gan_jax.evaluation.study.build import _pairs
from g2gan_jax.evaluation.study.key import PageKey, read_key, write_key
from tests.helpers.browsers import boxes, find, set_viewport, until
from tests.helpers.datasets import real_pictures
from tests.helpers.pictures import write_tree

BRIGHTNESS = (
    "return [...document.querySelectorAll('canvas')].map((c) => c.getContext('2d').getImageData(%d, %d, 1, 1).data[1])"
)


@pytest.fixture
def build(g2gan, tmp_path):
    """Builds a study in which every fake is black, and no real picture is."""

    def call(*flags, fakes=60):
        for path in write_tree(tmp_path / "data", [f"{d}/{i}.png" for d in "ab" for i in range(70)]).rglob("*.png"):
            Image.open(path).point(lambda value: 100 + value // 2).save(path)
        (tmp_path / "my-secret-tool/a").mkdir(parents=True, exist_ok=True)
        for i in range(fakes):
            Image.new("RGB", (30 + i, 40)).save(tmp_path / f"my-secret-tool/a/fake{i}.png")
        paths = [f"--generated={tmp_path}/my-secret-tool", f"--data={tmp_path}/data", f"--output={tmp_path}/study"]
        return g2gan("study", "build", *paths, *flags)

    return call


def click(browser, name):
    WebDriverWait(browser, 20, 0.01).until(expected_conditions.element_to_be_clickable((By.ID, name)))
    return browser.find_element(By.ID, name)


def test_a_participant_who_is_fooled_ten_times_scores_a_quarter(build, browser, g2gan, tmp_path):
    build("--seconds=0")
    browser.get(next((tmp_path / "study/pages").iterdir()).as_uri())
    click(browser, "next").click()
    for trial in range(50):
        click(browser, "left")
        real = int(np.argmax(browser.execute_script(BRIGHTNESS % (128, 128))))
        ActionChains(browser, 0).send_keys([Keys.LEFT, Keys.RIGHT][real ^ (5 <= trial < 20)]).perform()
        if trial == 30:
            click(browser, "left")
            browser.refresh()
            click(browser, "next").click()
        if trial < 10:  # Wrong answers in practice do not count, and the frame is around the real one.
            button = click(browser, "next")
            assert browser.execute_script(BRIGHTNESS % (2, 2))[real] == pytest.approx(190, abs=5)
            assert find(browser, "#prompt")[0].text.startswith("Correct" if trial < 5 else "Not correct")
            button.click()
    click(browser, "save").click()
    (answers,) = WebDriverWait(browser, 20, 0.05).until(lambda _: list(browser.downloads.glob("answers-*.json")))

    status, text = g2gan("study", "score", tmp_path / "study", answers, "--json")
    figures = {"participants": 1, "trials": 40, "fooled": 0.25, "standard_error": None}
    assert (status, json.loads(text)) == (0, [{"method": "my-secret-tool", "target": "a", **figures}])


def test_pictures_are_gone_when_it_is_time_to_answer(build, browser, tmp_path):
    assert "only 1 of the 40 trials" in build("--seconds=0.1", fakes=1)[1]
    browser.get(next((tmp_path / "study/pages").iterdir()).as_uri())
    click(browser, "next").click()
    button = click(browser, "right")
    until(browser, lambda: [canvas.get_property("width") for canvas in find(browser, "canvas")] == [1, 1])
    button.click()
    click(browser, "save")
    assert len(json.loads(browser.find_element(By.ID, "text").get_attribute("value"))["choices"]) == 1


def test_a_pair_is_whole_on_a_phone_held_sideways_and_a_click_on_it_counts_but_alt_right_does_not(
    build, browser, tmp_path
):
    build("--seconds=50", fakes=1)
    set_viewport(browser, 740, 300)
    browser.get(next((tmp_path / "study/pages").iterdir()).as_uri())
    click(browser, "next").click()
    button = click(browser, "right")
    assert [0 <= box["top"] < box["bottom"] <= 300 for box in boxes(browser, "canvas, #prompt")] == [True] * 3
    ActionChains(browser, 0).key_down(Keys.ALT).send_keys(Keys.RIGHT).key_up(Keys.ALT).perform()
    assert button.is_enabled()
    button.click()
    answers = find(browser, "#text")[0].get_attribute("value")
    browser.refresh()
    assert find(browser, "#text")[0].get_attribute("value") == answers != ""


def test_a_page_holds_pictures_and_no_answers(build, tmp_path):
    build()
    ((name, key),), (page,) = read_key(tmp_path / "study").items(), (tmp_path / "study/pages").iterdir()
    study = json.loads(re.search(r"const study = (.*);", page.read_text())[1])
    pairs, practice = study.pop("pairs"), study.pop("practice")
    assert study == {"version": 1, "page": name, "seconds": 1, "trials": 40}
    assert "my-secret-tool" not in page.name + page.read_text()

    def halves(uri):
        return np.split(np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))), 2, 1)

    assert [int(np.argmin([half.mean() for half in halves(pair)])) for pair in pairs] == key.fakes
    assert 5 < sum(key.fakes) < 45
    reals = [max(halves(pair), key=np.mean) for pair in [*pairs, *(plain for plain, *_ in practice)]]
    assert len({real[16:-16, 16:-16].tobytes() for real in reals}) == 60

    status, text = build()
    assert status == 1
    assert "already holds a study" in text
    assert read_key(tmp_path / "study") == {name: key}


def test_a_model_gets_a_page_for_one_direction(g2gan, finished_run, tmp_path):
    assert "It has: cat, Dog" in g2gan("study", "build", finished_run, "--to=cat+dog", f"--output={tmp_path}")[1]
    assert g2gan("study", "build", finished_run, "--to=dog", f"--output={tmp_path}")[0] == 0
    assert [page.targets for page in read_key(tmp_path).values()] == [["Dog"]]


def test_no_real_picture_is_the_input_of_a_fake(pets):
    real = real_pictures(pets, 16, 100, False)
    pairs = _pairs(real, return_the_input(real), ["cat", "Dog"])
    assert len({index for translation, shown in pairs for index in (translation.source, shown)}) == 4


def test_answers_count_once_however_they_were_saved_and_bad_files_are_named(g2gan, tmp_path):
    write_key(tmp_path, {"p": PageKey("ours", 4, ["a", "a", "b", "b", "b"], [0, 0, 1, 1, 1])})
    (tmp_path / "in").mkdir()

    def send(name, participant, halves, encoding="utf-8", page="p"):
        text = json.dumps(
            {"format_version": 1, "page": page, "participant": participant, "choices": [*enumerate(halves)]}
        )
        (tmp_path / "in" / name).write_text(text + "\r\n", encoding)

    send("1.json", "x", [0, 0, 1, 0])
    send("1 (copy).json", "x", [0, 0, 1, 0], "utf-8-sig")
    send("2.txt", "y", [1, 0, 0, 0], "utf-16")
    send("changed.json", "y", [1, 1, 1, 1])
    send("short.json", "z", [0, 0, 1])
    send("wrong.json", "z", [0, 0, 1, 2])
    send("other.json", "z", [0, 0, 1, 0], page="q")
    (tmp_path / "in/cut.json").write_text('{"page": "p", "choi')

    status, text = g2gan("study", "score", tmp_path, tmp_path / "in")
    rows = [[cell.strip() for cell in line.split("|")[2:-1]] for line in text.splitlines() if line.startswith("| ours")]
    assert rows == [
        ["all", "2", "8", "50.0% ± 25.0%"],
        ["a", "2", "4", "75.0% ± 25.0%"],
        ["b", "2", "4", "25.0% ± 25.0%"],
    ]
    assert status == 1
    assert re.findall(r"in/(\w+)\.json:", text) == ["changed", "cut", "other", "short", "wrong"]
