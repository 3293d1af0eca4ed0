"""Which pictures are compared with which. None of this needs a feature network."""

import shutil

import numpy as np
import pytest

from g2gan_jax import UserError, load
from g2gan_jax.evaluation.comparison import compare
from g2gan_jax.evaluation.held_out import HeldOutScore, describe
from g2gan_jax.inference.files import Job, translate_files
from tests.helpers import datasets
from tests.helpers.configs import tiny_config
from tests.helpers.datasets import SEASONS, real_pictures, seasons
from tests.helpers.pictures import picture, write_tree


def read_generated(tmp_path, data, names, **changes):
    write_tree(tmp_path / "made", names)
    real, (method,) = compare([], [tmp_path / "made"], tiny_config(data=str(data), **changes), tmp_path / "out")
    paths = [None if t.source is None else real.listing.examples[t.source].path for t in method.translations]
    found = [path and path.removeprefix(f"{data}/") for path in paths]
    return [(t.target, t.domain, path) for t, path in zip(method.translations, found, strict=True)], method.notes


def test_what_translate_writes_is_what_a_model_is_judged_on(finished_run, tmp_path):
    data = write_tree(tmp_path / "data", [f"{s}/{d}/{n}" for s in ("train", "test") for d in ("cat", "Dog")
                                          for n in ("1.png", "1.bmp", "deep/a.b.png")], (16, 16))  # fmt: skip
    translate_files(Job(load(finished_run), ["cat", "Dog"]), [data / "test"], tmp_path / "made", "png")
    _, methods = compare([finished_run], [tmp_path / "made"], tiny_config(data=str(data)), tmp_path / "out")
    model, folder = ({each[:3]: method.draw(each) for each in method.translations} for method in methods)
    assert len(model) == 6
    assert all(target != domain for target, _, domain in model)
    np.testing.assert_equal(folder, model)
    assert methods[1].notes == ("6 translations into their own domain are left out",)


def test_a_flat_folder_has_no_sources(pets, tmp_path):
    found, _ = read_generated(tmp_path, pets, ["CAT/a.png", "dog/a.jpg", "dog/.DS_Store.png"])
    assert found == [("cat", None, None), ("Dog", None, None)]


def test_in_a_flat_folder_named_after_its_inputs_the_own_domain_does_not_count(tmp_path):
    data = write_tree(tmp_path / "data", [f"{s}/{d}/{s}-{d}.png" for s in ("train", "test") for d in "ab"])
    found, notes = read_generated(tmp_path, data, ["a/test-a.png", "a/test-b.png", "b/test-b.png"])
    assert found == [("a", None, None), ("b", None, None)]  # b's is named after its true answer.
    assert notes[0].startswith("1 translations into their own domain")


def test_a_leaked_test_picture_is_left_out_and_the_others_keep_their_sources(tmp_path):
    data = write_tree(tmp_path / "data", [f"{s}/{d}/{i}.png" for s in ("train", "test") for d in "ab" for i in (1, 2)])
    shutil.copy(data / "train/b/1.png", data / "test/b/2.png")
    assert read_generated(tmp_path, data, ["a/b/1.png", "a/b/2.png"])[0] == [("a", "b", "test/b/1.png")]


def test_sources_are_known_by_their_domain_or_their_folder(tmp_path):
    data = write_tree(tmp_path / "data", [f"{s}{d}/{i}.jpg" for s in ("train", "test") for d in "AB" for i in (1, 2)])
    names = ["horse/testB/1.png", "horse/testB/2_fake.png", "zebra/horse/2.png", "zebra/testB/1_fake.png"]
    found, _ = read_generated(tmp_path, data, names, domain_names="horse,zebra")
    assert found == [("horse", "zebra", "testB/1.jpg"), ("horse", "zebra", None), ("zebra", "horse", "testA/2.jpg")]


def test_translations_of_the_training_split_are_not_taken_for_their_namesakes_in_test(tmp_path):
    names = [f"{s}/{d}/{i}.png" for s, count in (("train", 3), ("test", 1)) for d in "ab" for i in range(count)]
    found, notes = read_generated(tmp_path, write_tree(tmp_path / "data", names), [f"a/b/{i}.png" for i in range(3)])
    assert [path for *_, path in found] == [f"train/b/{i}.png" for i in range(3)]
    assert notes[0].startswith("3 were made from training pictures")


def test_data_in_one_folder_is_matched_by_name(tmp_path):
    data = datasets.celeba(tmp_path / "data")
    names = ["Male/000011.png", "Male/000012.png", "not_Male/Male/000012.png"]
    found, _ = read_generated(tmp_path, data, names, attributes="male,young")
    assert [(target, path[-10:]) for target, _, path in found] == [("Male", "000011.jpg"), ("not_Male", "000012.jpg")]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.png"], "no folders of pictures"),
        (["bird/a.png"], "no target 'bird'"),
        (["cat/batch1/x.png"], "Cannot tell which domain"),
        (["cat/cat/a.png"], "only translations into a picture's own domain"),
    ],
)
def test_a_wrong_layout_is_named(pets, tmp_path, names, cause):
    with pytest.raises(UserError, match=cause):
        read_generated(tmp_path, pets, names)


def test_mistakes_are_named_before_any_network_runs(g2gan, finished_run, pets, tmp_path):
    other = write_tree(tmp_path / "other", [f"{s}/{d}/1.png" for s in ("train", "test") for d in ("cat", "owl")])
    broken = shutil.copytree(pets / "test", tmp_path / "broken")
    (broken / "cat/empty.png").touch()
    output = f"--output={tmp_path}/out"
    for arguments, cause in [
        ([output], "Give a MODEL"),
        ([output, f"--generated={broken}"], "Give --data"),
        ([output, f"--generated={broken}", f"--data={pets}"], "empty.png"),
        ([output, finished_run, f"--data={other}"], "no target 'owl'"),
        ([output, finished_run, "--size=5000"], "--size must be"),
        ([f"--output={pets}/scores", finished_run], "inside the data folder"),
    ]:
        status, text = g2gan("evaluate", *arguments)
        assert status == 1
        assert cause in text


@pytest.mark.parametrize(("shift", "paired"), [(0, True), (20, False)])
def test_equal_names_count_as_pairs_only_if_they_show_one_scene(tmp_path, shift, paired):
    real = real_pictures(seasons(tmp_path, shift), 32, 100, None)
    assert real.paired == paired
    assert all(len(real.answers(index)) == paired for index in real.test.tolist())


@pytest.mark.parametrize(("name", "paired"), [("facades", True), ("faces", True), ("flowers", False)])
def test_real_sets_are_known_as_paired_or_not(shared_data, name, paired):
    assert real_pictures(shared_data / name, 16, 100, None).paired == paired


def test_a_limit_holds_for_each_domain_and_a_leaked_picture_is_not_scored(tmp_path):
    seasons(tmp_path)
    shutil.copy(tmp_path / "train/winter/0.png", tmp_path / "test/summer/leak.png")
    few, everything = (real_pictures(tmp_path, 16, limit, False) for limit in (5, 100))
    assert [len(few.members(split, season)) for split in (few.train, few.test) for season in SEASONS] == [5] * 4
    assert len(everything.test) == 24


class Painter:
    def __init__(self, paint):
        self.translate = lambda pixels, to, native: paint(pixels, to)


def test_the_held_out_score_tells_following_from_copying_and_from_ignoring_the_target(tmp_path):
    real = real_pictures(seasons(tmp_path), 32, 100, True)
    score, test = HeldOutScore(real.inventory, real.pixels), real.test.tolist()
    index_of = {real.pixels(index).tobytes(): index for index in test}

    def truth(pixels, to):
        index = index_of[pixels.tobytes()]
        return real.pixels(real.answers(index).get(to, index))

    perfect, copying = score(Painter(truth)), score(Painter(lambda pixels, _: pixels))
    constant = score(Painter(lambda *_: np.asarray(picture(0, (32, 32)))))
    assert [each["heldout_accuracy"] for each in (perfect, copying, constant)] == pytest.approx([1, 0, 0.5], abs=0.1)
    assert copying["heldout_target_effect"] == constant["heldout_target_effect"] == 0
    assert perfect["heldout_score"] > 0.8 > 0.15 > max(copying["heldout_score"], constant["heldout_score"])
    assert ("failing" in describe(perfect), "summer, winter is failing" in describe(constant)) == (False, True)
    faded = score(Painter(lambda *asked: (0.1 * truth(*asked) + 0.9 * truth(*asked).mean((0, 1))).astype("u1")))
    assert faded["heldout_score"] < 0.1 < 0.5 < faded["heldout_structure"]
    assert perfect["heldout_target_effect"] > 30
    assert perfect["heldout_own_domain_error"] == 0 < constant["heldout_own_domain_error"]
    assert copying["heldout_structure"] > perfect["heldout_structure"] > 0.5 > constant["heldout_structure"]
    assert perfect["heldout_real_accuracy"] == copying["heldout_real_accuracy"] > 0.9


@pytest.mark.parametrize("folder", ["images/", "", "B/"])
def test_of_cyclegans_results_only_the_fakes_are_scored(tmp_path, folder):
    data = write_tree(tmp_path / "data", [f"{s}{d}/{s}{d}.png" for s in ("train", "test") for d in "AB"])
    kinds = ("real_A", "fake_B", "rec_A") + (("real_B", "fake_A", "rec_B") if folder != "B/" else ())
    found, _ = read_generated(tmp_path, data, [f"{folder}testA_{kind}.png" for kind in kinds])
    assert found == ([("B", None, None)] if folder == "B/" else [("A", "B", None), ("B", "A", "testA/testA.png")])
