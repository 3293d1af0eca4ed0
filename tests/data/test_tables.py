"""Tables with a class column, and Hugging Face's forms of a dataset."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from g2gan_jax import UserError
from g2gan_jax.data.survey import read_example
from tests.helpers.datasets import counts, files, listed
from tests.helpers.pictures import picture, write_tree

KINDS = ("day", "night")


def table(root, name, header, row, size=(20, 20), pattern="{}.png"):
    write_tree(root, [pattern.format(i) for i in range(8)], size)
    (root / name).write_text("".join(f"{line}\n" for line in (*filter(None, [header]), *map(row, range(8)))))
    return root


def totals(listing):
    return {name: sum(pair) for name, pair in counts(listing).items()}


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("metadata.csv", "file_name,label", lambda i: f"{i}.png,{KINDS[i % 2]}"),
        ("metadata.jsonl", "", lambda i: json.dumps({"file_name": f"{i}.png", "label": KINDS[i % 2], "boxes": [i]})),
        ("my photos.tsv", "caption\ttime\tphoto", lambda i: f"number {i}\t{KINDS[i % 2]}\t{i}.png"),
        ("train.csv", "id,label,sharp", lambda i: f"{i},{KINDS[i % 2]},{i % 2}"),
        ("labels.csv", "", lambda i: f"{i}.png;{KINDS[i % 2].upper() if i > 5 else KINDS[i % 2]}"),
        ("attributes.csv", "file,time", lambda i: f"{i}.png,{KINDS[i % 2]}"),
    ],
)
def test_any_table_with_one_class_column_gives_domains(tmp_path, name, header, row):
    listing = listed(table(tmp_path / "train", name, header, row, size=(40, 20)).parent)
    assert totals(listing) == {"day": 4, "night": 4}
    assert all(e.labels == (KINDS[int(e.path[-5]) % 2],) and e.part == "whole" for e in listing.examples)


def test_several_possible_columns_are_refused_with_the_flag_that_settles_it(tmp_path):
    table(tmp_path, "a.csv", "file,time,place,sharp", lambda i: f"{i}.png,{KINDS[i % 2]},{'xy'[i // 4]},{i % 2}")
    with pytest.raises(UserError, match=r"time, place with --class_column=NAME, or learn sharp with --attributes"):
        listed(tmp_path)
    assert totals(listed(tmp_path, class_column="Place")) == {"x": 4, "y": 4}
    assert totals(listed(tmp_path, attributes="sharp")) == {"sharp": 4}


@pytest.mark.parametrize(
    ("heading", "sides"),
    [
        ("split", ("test", "train")),
        ("Usage", ("Validation", "Training")),
        ("is_valid", ("True", "False")),
        ("set", ("dev", "train")),
        ("subset", ("test", "")),
        ("Usage", ("PublicTest", "Training")),
        ("train", "01"),
        ("is_training_image", "01"),
        ("partition", "20"),
        ("is_train", "01"),
    ],
)
@pytest.mark.parametrize("name", ["attributes.csv", "metadata.csv"])
def test_a_split_column_is_the_split(tmp_path, name, heading, sides):
    listing = listed(table(tmp_path, name, f"file,red,{heading}", lambda i: f"{i}.png,{i % 2},{sides[i > 2]}"))
    assert (listing.domains.names, files(listing, "test")) == (("red",), {"0.png", "1.png", "2.png"})


def test_an_unknown_split_is_refused(tmp_path):
    with pytest.raises(UserError, match="line 2: split is 'fold1'"):
        listed(table(tmp_path, "attributes.csv", "file,red,split", lambda i: f"{i}.png,{i % 2},fold1"))


def test_each_split_may_have_its_own_table_and_the_same_file_names(tmp_path):
    for split, shift in (("train", 0), ("test", 1)):
        table(
            tmp_path,
            f"{split}.csv",
            "id,label",
            lambda i, s=shift: f"{i},{KINDS[(i + s) % 2]}",
            pattern=split + "/{}.png",
        )
    (tmp_path / "sample_submission.csv").write_text("id,label\n0,day\n")
    found = {
        example.path.removeprefix(f"{tmp_path}/"): (example.split, *example.labels)
        for example in listed(tmp_path).examples
    }
    assert (len(found), found["train/0.png"], found["test/0.png"]) == (16, ("train", "day"), ("test", "night"))


def test_beside_domain_folders_a_table_gives_only_the_split_unless_it_contradicts_them(tmp_path):
    write_tree(tmp_path, [f"{KINDS[i % 2]}/{i}.png" for i in range(8)])

    def with_table(header, row):
        (tmp_path / "index.csv").write_text(
            "\n".join([header, *(f"{KINDS[i % 2]}/{i}.png,{row(i)}" for i in range(8))])
        )
        return listed(tmp_path)

    assert with_table("file,camera", lambda i: i // 4).layout == "folders"
    assert files(with_table("file,label,split", lambda i: f"{i % 2},{'test' if i < 2 else 'train'}"), "test") == {
        "0.png",
        "1.png",
    }
    with pytest.raises(UserError, match="--layout=table"):
        with_table("file,label", lambda i: i // 4)
    assert totals(listed(tmp_path, layout="table")) == {"0": 4, "1": 4}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("file,red,striped", lambda i: f"{i}.png,{i % 2},{int(i < 3)},"),
        ("file,red,striped,", lambda i: f"{i}.png,{i % 2},{int(i < 3)}"),
        ("id,file,red,striped,remark", lambda i: f'{i + 1},{i}.png,{i % 2},{"NY"[i < 3]},"two\nlines"'),
    ],
)
def test_attributes_keep_their_columns(tmp_path, header, row):
    assert totals(listed(table(tmp_path, "attributes.csv", header, row))) == {"red": 4, "striped": 3}


def test_a_table_that_excel_saved_keeps_its_letters(tmp_path):
    table(tmp_path, "attributes.csv", "file;rayé;niño", lambda i: f"{i}.png;1;0")
    (path := tmp_path / "attributes.csv").write_bytes(path.read_text().encode("cp1252"))
    assert listed(tmp_path).domains.names == ("rayé", "niño")


def test_parquet_as_hugging_face_publishes_it(tmp_path):
    def encoded(seed):
        picture(seed).save(file := io.BytesIO(), "PNG")
        return {"bytes": file.getvalue(), "path": None}

    features = {"huggingface": json.dumps({"info": {"features": {"label": {"names": KINDS, "_type": "ClassLabel"}}}})}
    (tmp_path / "data").mkdir()
    for split, labels in (("train", [0, 1] * 4), ("validation", [0, 1]), ("test", [-1, -1])):
        columns = pa.table({"image": [*map(encoded, range(len(labels)))], "label": labels}, metadata=features)
        pq.write_table(columns, tmp_path / f"data/{split}-00000-of-00001.parquet", row_group_size=3)
    listing = listed(tmp_path)
    assert (listing.layout, counts(listing)) == ("parquet", dict.fromkeys(KINDS, (4, 1)))
    for example in listing.examples:
        np.testing.assert_array_equal(read_example(listing, example, 20)[1], picture(example.record))

    (tmp_path / "data/test-00000-of-00001.parquet").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(UserError, match="Git LFS"):
        listed(tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("testLabels.csv", "file,kind\n0.png,x\n1.png,x"),
        ("test.txt", "day/0\nnight/1"),
        ("train_test_split.csv", "file,is_val,is_test\n0.png,0,1\n1.png,0,1\n2.png,0,0"),
    ],
)
def test_a_list_beside_domain_folders_holds_its_pictures_out(tmp_path, name, text):
    (write_tree(tmp_path / "my-test-photos", [f"{KINDS[i % 2]}/{i}.png" for i in range(8)]) / name).write_text(text)
    assert files(listed(tmp_path), "test") == {"0.png", "1.png"}
    if name.endswith("csv"):
        (tmp_path / "my-test-photos" / name).write_text(f"{text}\nTotal,2")
        with pytest.raises(UserError, match="expected an image's file name"):
            listed(tmp_path)


@pytest.mark.parametrize(
    ("header", "row", "changes", "expected"),
    [
        ("mask_path,image_path,label", lambda i: f"{7 - i}.png,{i}.png,{KINDS[i > 2]}", {}, {"day": 3, "night": 5}),
        ("file,label", lambda i: f"{i}.png,{('NA', '-1', *KINDS)[i % 4]}", {}, {"day": 2, "night": 2}),
        ("file,label", lambda i: f"{i}.png,{(-1, 1)[i % 2]}", {}, {"1": 4, "-1": 4}),
        ("file,valid,sex", lambda i: f"{i}.png,{i % 2},{'FM'[i > 5]}", {"attributes": "valid"}, {"valid": 4}),
        ("file,is_car,is_train", lambda i: f"{i}.png,1,{i % 2}", {"attributes": "is_train"}, {"is_train": 4}),
    ],
)
def test_columns_are_taken_for_what_they_are(tmp_path, header, row, changes, expected):
    listing = listed(table(tmp_path, "a.csv", header, row), **changes)
    assert totals(listing) == expected
    assert "mask" not in header or listing.examples[0].labels == ("day",)
