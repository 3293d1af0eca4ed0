import shutil

import numpy as np
import pytest
import tensorflow_datasets as tfds
from PIL import Image

from g2gan_jax import UserError
from g2gan_jax.data.inspection import inspect
from g2gan_jax.data.survey import read_example
from tests.helpers import datasets
from tests.helpers.datasets import EXPECTED, counts, files, listed
from tests.helpers.pictures import picture, write_tree


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize("name", datasets.ALL)
def test_datasets_as_downloaded_in_any_letter_case(tmp_path, name, case):
    for path in sorted(datasets.ALL[name](tmp_path).rglob("*"), reverse=True):
        path.rename(path.with_name(case(path.name)))
    for config in ("paper", name):
        listing = listed(tmp_path, config, domain_names="")
        assert (listing.layout, counts(listing)) == EXPECTED[name]


@pytest.mark.parametrize("name", datasets.ALL)
def test_each_config_also_takes_a_copy_sorted_into_folders(tmp_path, name):
    write_tree(tmp_path, [f"{split}/{domain}/1.jpg" for split in ("train", "test") for domain in ("x", "y")])
    assert counts(listed(tmp_path, name)) == {"x": (1, 1), "y": (1, 1)}


def test_bu3dfe_holds_out_ten_of_its_hundred_people(tmp_path):
    people = [f"F{i:04d}" for i in range(1, 57)] + [f"M{i:04d}" for i in range(1, 45)]
    for person in people:
        (tmp_path / person).mkdir()
        for pose in ("NE00", "HA01"):
            (tmp_path / person / f"{person}_{pose}AE_F2D.bmp").touch()
    train, test = ({name[:5] for name in files(listed(tmp_path), split)} for split in ("train", "test"))
    assert (len(train), len(test), train & test) == (90, 10, set())


def test_faces_sorted_under_their_own_names_take_the_folders_names_and_split_by_person(tmp_path):
    for path in sorted(datasets.rafd(tmp_path / "flat").iterdir()):
        if (expression := path.name.split("_")[4]) in ("happy", "sad"):
            (tmp_path / "sorted" / f"so {expression}").mkdir(parents=True, exist_ok=True)
            path.rename(tmp_path / "sorted" / f"so {expression}" / path.name)
    listing = listed(tmp_path / "sorted", "rafd")
    assert counts(listing) == {"so happy": (8, 4), "so sad": (8, 4)}
    assert {name.split("_")[1] for name in files(listing, "test")} == {"03"}
    assert read_example(listing, listing.examples[0], 16)[1].shape == (16, 16, 3)


def test_faces_keep_a_split_that_the_user_made(tmp_path):
    write_tree(
        tmp_path, [f"{split}/M-00{person}-0{i}.bmp" for split, person in (("train", 5), ("test", 1)) for i in (1, 2)]
    )
    for root in (tmp_path, shutil.copytree(tmp_path, tmp_path.with_name(tmp_path.name + "-outer") / "ar").parent):
        assert files(listed(root), "test") == {"M-001-01.bmp", "M-001-02.bmp"}


def test_ambiguous_folders_get_a_message_and_a_way_to_choose(tmp_path):
    by_sex = write_tree(
        tmp_path / "a", [f"{f}/{p}-001-0{i}.bmp" for f, p in (("men", "M"), ("women", "W")) for i in (1, 2)]
    )
    with pytest.raises(UserError, match=r"--layout=ar .* --layout=folders"):
        listed(by_sex)
    assert listed(by_sex, layout="ar").domains.names == ("neutral", "smile")
    assert listed(by_sex, layout="folders").domains.names == ("men", "women")
    write_tree(by_sex, ["men/M-005-01.bmp", "men/M-005-02.bmp"])
    assert files(listed(by_sex, layout="folders"), "test") == {"M-005-01.bmp", "M-005-02.bmp"}

    odd = write_tree(tmp_path / "odd", ["trains/1.jpg", "valleys/1.jpg"])
    with pytest.raises(UserError, match="add --layout=folders"):
        listed(odd)
    assert listed(odd, layout="folders").domains.names == ("trains", "valleys")

    both = datasets.rafd(datasets.bu3dfe(tmp_path / "b"))
    with pytest.raises(UserError, match="fits the layouts bu3dfe and rafd"):
        listed(both)


def test_a_few_names_do_not_make_a_face_set(tmp_path):
    write_tree(tmp_path, ["jets/F-16-1.jpg", "jets/F-16-2.jpg", *(f"birds/{i}.jpg" for i in range(9))])
    assert listed(tmp_path).domains.names == ("birds", "jets")


def test_other_pix2pix_sets_are_named_left_to_right(tmp_path):
    write_tree(tmp_path, ["train/1_AB.jpg", "val/1_AB.jpg"], (40, 20))
    assert counts(listed(tmp_path)) == {"A": (1, 1), "B": (1, 1)}
    sides = {(e.part, *e.labels) for e in listed(tmp_path, domain_names="edges,shoes").examples}
    assert sides == {("left", "edges"), ("right", "shoes")}


def test_pix2pix_has_the_photo_on_the_left(tmp_path):
    pair = Image.new("RGB", (64, 32), "blue")
    pair.paste("red", (0, 0, 32, 32))
    for name in ("1.png", "2.png"):
        pair.save(tmp_path / name)
    picture(0).save(tmp_path / "3.png")
    inventory = inspect(listed(tmp_path), 16)
    listing = inventory.listing
    colours = {e.labels: Image.fromarray(read_example(listing, e, 16)[1]).getcolors() for e in listing.examples[:2]}
    assert colours == {("photo",): [(256, (255, 0, 0))], ("label",): [(256, (0, 0, 255))]}
    assert inventory.unreadable() == [f"{tmp_path}/3.png: it is 20x20, not two squares side by side"]


def test_cyclegan_domains_can_be_named(tmp_path):
    write_tree(
        tmp_path, [f"horse2zebra/{name}.jpg" for name in ("trainA/1", "trainA/2", "trainB/1", "testA/1", "testB/1")]
    )
    assert counts(listed(tmp_path)) == {"A": (2, 1), "B": (1, 1)}
    assert counts(listed(tmp_path, domain_names="zebra, horse")) == {"zebra": (2, 1), "horse": (1, 1)}
    assert counts(listed(tmp_path, "facades")) == {"photo": (2, 1), "label": (1, 1)}
    with pytest.raises(UserError, match="2 different ones"):
        listed(tmp_path, domain_names="horse,Horse")


def test_combogans_domains_are_in_natural_order(tmp_path):
    assert listed(datasets.alps(tmp_path)).domains.names == ("0", "1", "2", "10")


@pytest.mark.parametrize(
    "names",
    [
        "train/cat/1 train/cat/x/y/2 train/dog/1 test/cat/3 test/dog/3",
        "zip/zip/Train/cat/1 zip/zip/Train/cat/2 zip/zip/Train/dog/1 zip/zip/val/Cat/3 zip/zip/val/DOG/3",
        "train/cat/1 train/cat/2 train/dog/1 test/cat/3 test/dog/3 val/cat/4 val/cat/5",
        "train/cat/1 train/cat/2 train/dog/1 val/cat/3 val/dog/3 test/4 test/5",
        "training_set/training_set/cat/1 training_set/training_set/cat/2 training_set/training_set/dog/1 "
        "test_set/cat/3 test_set/dog/3",
        "seg_train/cat/1 seg_train/cat/2 seg_train/dog/1 seg_test/seg_test/cat/3 seg_test/seg_test/dog/3",
        "cat/train/1 cat/train/2 dog/train/1 cat/test/3 dog/test/3",
        "train/cat/1 train/cat/2 train/dog/1 test/cat/3 test/dog/3 loose train/loose train/cat/._1 "
        "__MACOSX/train/cat/1 train/.ipynb_checkpoints/1 train/cat/@eaDir/1",
    ],
)
def test_own_folders_as_people_keep_them(tmp_path, names):
    write_tree(tmp_path, [f"{name}.jpg" for name in names.split()])
    for litter in (".DS_Store", "Thumbs.db", "notes.txt"):
        (tmp_path / litter).touch()
    listing = listed(tmp_path)
    assert counts(listing) == {"cat": (2, 1), "dog": (1, 1)}
    assert files(listing, "test") == {"3.jpg"}


def test_the_train_folder_gives_the_same_domains_as_its_parent(pets):
    assert listed(pets / "train").domains == listed(pets).domains


def test_train_may_be_a_vehicle(tmp_path):
    assert listed(write_tree(tmp_path, ["bus/1.jpg", "train/1.jpg"])).domains.names == ("bus", "train")


def test_links_are_followed_but_not_in_circles(tmp_path):
    write_tree(tmp_path, ["data/cat/1.jpg", "elsewhere/1.jpg"])
    (tmp_path / "data/dog").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/cat/up").symlink_to(tmp_path / "data")
    assert counts(listed(tmp_path / "data")) == {"cat": (1, 0), "dog": (1, 0)}


def test_the_held_out_tenth_is_stable_and_keeps_pairs_together(tmp_path):
    def test_files(root, count):
        for domain, suffix in (("cat", "jpg"), ("dog", "png")):
            (root / domain).mkdir(parents=True)
            for i in range(count):
                (root / domain / f"{i}.{suffix}").touch()
        return files(listed(root), "test")

    few, many = test_files(tmp_path / "here", 200), test_files(tmp_path / "there", 1000)
    assert few == {name for name in many if int(name[:-4]) < 200}
    assert {name[:-4] for name in many if name.endswith("jpg")} == {name[:-4] for name in many if name.endswith("png")}
    assert 160 < len(many) < 240


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("1 2", "data is the only domain"),
        ("cat/1", "data/cat is the only domain"),
        ("train/1 test/1", "data/train is the only domain"),
        ("trainA/1 testA/1", "data/trainA is the only domain"),
        ("cat/1 dog/1 owl/.hidden", "no images in .*data/owl"),
        ("train/cat/1 train/dog/1 train/owl/.hidden", "no images in .*train/owl"),
        ("trainA/1 trainB/.hidden", "no images in .*trainB"),
        ("train/cat/1 train/dog/1 test/owl/1", "test/owl: no such domain"),
        ("trainA/1 trainB/1 testC/1", "testC: no such domain"),
        ("test/cat/1 test/dog/1 val/cat/1 val/dog/1", "no training pictures"),
        ("train/.hidden test/cat/1 test/dog/1", "no training pictures"),
        ("train/cat/1 train/dog/1 extra/1", "splits or domains"),
        ("cat/1 dog/1 test/cat/2 test/dog/2", "Put the domains' folders into train"),
        ("cat/1 Cat/1", "name one domain"),
        (".hidden", "no images in"),
    ],
)
def test_unusable_folders_are_named(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        listed(write_tree(tmp_path / "data", [f"{name}.jpg" for name in names.split()]))


def test_a_prepared_tfds_dataset(tmp_path, monkeypatch):
    class Pets(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.2.0")

        def _info(self):
            features = {"photo": tfds.features.Image(), "kind": tfds.features.ClassLabel(names=["cat", "a/b"])}
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

        def _split_generators(self, dl_manager):
            labels = {"trainA": [0, 0], "trainB": [1], "test": [-1], "validation": [1]}
            return {split: self._generate_examples(kinds) for split, kinds in labels.items()}

        def _generate_examples(self, kinds):
            return ((i, {"photo": picture(kind + 1), "kind": kind}) for i, kind in enumerate(kinds))

    builder = Pets(data_dir=tmp_path, file_format="array_record")
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    for name in ("tfds:pets", "tfds:pets:1.2.0", tmp_path / "pets/1.2.0", tmp_path / "pets"):
        listing = listed(name)
        assert (listing.layout, counts(listing)) == ("tfds", {"cat": (2, 0), "a/b": (1, 1)})
    for example in listing.examples:
        np.testing.assert_array_equal(read_example(listing, example, 20)[1], picture(1 + (example.labels != ("cat",))))
    with pytest.raises(UserError, match="tfds build"):
        listed("tfds:mnist")


def test_split_folders_count_at_any_depth(tmp_path):
    names = ["2023/train/1", "2023/test/2", "2024/may/Training/3", "2024/may/valid/4", "5", "blood_test/6"]
    write_tree(
        tmp_path, [f"{domain}/{name}.jpg" for domain in "ab" for name in names] + ["c/train/1.jpg", "c/val/7.jpg"]
    )
    listing = listed(tmp_path)
    assert (files(listing, "train"), files(listing, "test")) == (
        {"1.jpg", "3.jpg", "5.jpg", "6.jpg"},
        {"2.jpg", "7.jpg"},
    )


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}.jpg", "{}_mask.png"),
        ("images/{}.png", "masks/{}.png"),
        ("img_{}.png", "mask_{}.png"),
        ("x ({}).png", "x ({})_mask_1.png"),
    ],
)
def test_masks_are_not_pictures_of_the_domain(tmp_path, image, mask):
    write_tree(
        tmp_path, [f"{d}/{name.format(i)}" for d in ("mask", "no_mask") for name in (image, mask) for i in range(3)]
    )
    write_tree(tmp_path, ["mask/carnival mask.jpg"])
    listing = listed(tmp_path)
    assert {name: sum(pair) for name, pair in counts(listing).items()} == {"mask": 4, "no_mask": 3}
    assert "taken for masks" in " ".join(listing.notes)
    assert len(listed(tmp_path, layout="folders").examples) == 13


def test_a_folder_of_other_files_is_no_domain_and_is_named(tmp_path):
    for name in ("monet_tfrec/1.tfrec", "scans/1.dcm"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    with pytest.raises(UserError, match=r"(?s)It takes JPEG.*1 \.tfrec, 1 \.dcm"):
        listed(tmp_path)
    listing = listed(write_tree(tmp_path, ["monet_jpg/1.jpg", "photo_jpg/1.jpg"]))
    assert listing.domains.names == ("monet_jpg", "photo_jpg")
    assert "scans is no domain" in " ".join(listing.notes)


def test_a_layout_that_is_asked_for_is_used_or_refused(tmp_path):
    pairs = write_tree(
        tmp_path / "pairs", [f"{split}/scene_{i}.jpg" for split in ("train", "test") for i in (1, 2)], (40, 20)
    )
    with pytest.raises(UserError, match="add --layout=pix2pix"):
        listed(pairs)
    assert counts(listed(pairs, layout="pix2pix")) == {"A": (2, 2), "B": (2, 2)}
    with pytest.raises(UserError, match="does not fit --layout=cyclegan, which takes: `trainA`"):
        listed(pairs, layout="cyclegan")


def test_celeba_hq_is_read_by_its_table(tmp_path):
    write_tree(
        tmp_path,
        [name for i in range(3) for name in (f"CelebA-HQ-img/{i}.jpg", f"CelebAMask-HQ-mask-anno/0/{i:05d}_hair.png")],
    )
    (tmp_path / "CelebAMask-HQ-attribute-anno.txt").write_text("3\nMale Young\n0.jpg  1 -1\n1.jpg  -1 1\n2.jpg  1 1\n")
    assert [example.labels for example in listed(tmp_path).examples] == [("Male",), ("Young",), ("Male", "Young")]


def test_ars_compressed_files_are_not_skipped(tmp_path):
    write_tree(tmp_path, [f"dbfaces{n}/m-00{n}-{i}.bmp" for n in (6, 7) for i in (1, 2)])
    assert listed(tmp_path).domains.names == ("neutral", "smile")
    (tmp_path / "dbf1").mkdir()
    (tmp_path / "dbf1/m-001-1.raw.Z").touch()
    with pytest.raises(UserError, match=r"compressed, such as .*raw\.Z"):
        listed(tmp_path)


@pytest.mark.parametrize("pattern", ["{d}/{s}2017", "{d}/{s}_imgs", "{d}/x/{d}-{s}", "{d}_{s}"])
def test_folders_that_differ_only_in_their_split_are_splits(tmp_path, pattern):
    write_tree(tmp_path, [f"{pattern.format(d=d, s=s)}/{s}.jpg" for d in ("day", "night") for s in ("train", "test")])
    assert (counts(listed(tmp_path)), files(listed(tmp_path), "test")) == (
        {"day": (1, 1), "night": (1, 1)},
        {"test.jpg"},
    )
