import pytest

from g2gan_jax import UserError
from tests.helpers import datasets
from tests.helpers.datasets import files, listed
from tests.helpers.pictures import write_tree

TEXT = "2\nSmiling Café\n1.jpg  1 -1\nmy 2.jpg -1  1\n"
CSV = "image_id,Smiling,Café\n1.jpg,1,-1\nmy 2.jpg,-1,1\n"


def labels(root, table, encoding="utf-8", **changes):
    write_tree(root, ["images/1.jpg", "images/my 2.jpg"])
    (root / "attributes.csv").write_bytes(table.encode(encoding))
    listing = listed(root, **changes)
    return listing.domains.names, [example.labels for example in listing.examples]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "table",
    [
        TEXT,
        TEXT[2:],
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", " \r").strip(),
        "\n2\n\n Smiling\t Café \n\n1.jpg\t+1 \t-1\nmy 2.jpg\t-1\t1\n\n",
        CSV,
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", " , "),
        CSV.replace("\n", ",,\r\n") + ",,,,\r\n",
        CSV.replace("-1", "0").replace("image_id", ""),
        CSV.replace("-1", "FALSE").replace(",1", ",TRUE"),
        CSV.replace("1.jpg", "images\\1.JPG") + "my 2.jpg,-1,1\nabsent.jpg,1,1\n",
        ',Smiling,file,remark,Café\n0,1.0,1.jpg,"fine, I think",-1e0\n1,-1.0,my 2.jpg,,1\n',
        "sep=,\nLabels, by me\n\n" + CSV,
        '"image_id","Smiling","Café"\n"1.jpg","1","-1"\n"my 2.jpg","-1","1"\n',
    ],
)
def test_the_table_reads_the_same_however_it_is_saved(tmp_path, table, encoding):
    assert labels(tmp_path, table, encoding) == (("Smiling", "Café"), [("Smiling",), ("Café",)])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "no rows"),
        ("image,kind\n1.jpg,cat\n", "no column of yes"),
        ("1.jpg 1 1\n", "line 1: it has 2 values"),
        (CSV + "3.jpg,1\n", "line 4: 1 values for 2 columns"),
        (CSV + "3.jpg,,1\n", "line 4: Smiling is ''"),
        (CSV + "3.jpg,1,maybe\n", "line 4: Café is 'maybe', neither"),
        (CSV + "1.jpg,1,1\n", "line 4: 1.jpg was listed before"),
        (CSV + "total,1,1\n", "line 4: expected an image's file name"),
        (CSV.replace("Café", "smiling"), "names a column twice"),
        ("image_id,a\nother.jpg,1\n", "None of the pictures"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, table, message):
    with pytest.raises(UserError, match=message):
        labels(tmp_path, table)


def test_attributes_and_groups_are_chosen_by_name(tmp_path):
    root = datasets.celeba(tmp_path)
    assert listed(root).domains.exclusive == (("Black_Hair", "Blond_Hair", "Brown_Hair"),)
    listing = listed(root, attributes="young, blond_hair,smiling", exclusive="young+SMILING")
    assert (listing.domains.names, listing.domains.exclusive) == (
        ("Young", "Blond_Hair", "Smiling"),
        (("Young", "Smiling"),),
    )
    assert [example.labels for example in listing.examples[4:7]] == [
        ("Young",),
        ("Young", "Blond_Hair"),
        ("Young", "Smiling"),
    ]
    with pytest.raises(UserError, match=r"no attribute old\. Choose from: 5_o_Clock_Shadow"):
        listed(root, attributes="old")
    with pytest.raises(UserError, match="only one exclusive group"):
        listed(root, exclusive="male+young,young+blond_hair")


def test_celeba_is_split_by_person(tmp_path):
    root = datasets.celeba(tmp_path)
    write_tree(root, ["img_celeba/000001.jpg"])  # The unaligned copy is not taken.
    assert files(listed(root), "test") == {"000011.jpg", "000012.jpg"}

    (root / "list_eval_partition.txt").unlink()
    assert "a person may be in both" in " ".join(listed(root).notes)
    rows = datasets.celeba_rows()
    (root / "identity_CelebA.txt").write_text("".join(f"{name} {10 + i % 5}\n" for i, (name, _) in enumerate(rows)))
    assert files(listed(root), "test") == {"000001.jpg", "000006.jpg", "000011.jpg"}


def test_the_whole_of_celeba_is_split_by_its_numbering(tmp_path):
    names = [f"{number}.jpg" for number in (162770, 162771, 182637, 182638)]
    write_tree(tmp_path, names)
    (tmp_path / "list_attr_celeba.txt").write_text("Male\n" + "".join(f"{name} 1\n" for name in names))
    assert (files(listed(tmp_path), "train"), files(listed(tmp_path), "test")) == ({names[0]}, {names[3]})


@pytest.mark.parametrize("own_tables", [False, True])
def test_split_folders_are_respected(tmp_path, own_tables):
    write_tree(tmp_path, [f"{split}/{i}.jpg" for split in ("train", "test") for i in range(3)])
    for split, flag in (("train", 1), ("test", 0)):
        with ((tmp_path / split if own_tables else tmp_path) / "attributes.csv").open("a") as table:
            table.write("" if table.tell() else "file,red\n")
            table.writelines(f"{'' if own_tables else split + '/'}{i}.jpg,{flag}\n" for i in range(3))
    found = [(example.path.split("/")[-2], example.split, example.labels) for example in listed(tmp_path).examples]
    assert found == [("test", "test", ())] * 3 + [("train", "train", ("red",))] * 3


def test_a_row_finds_only_the_picture_in_its_own_folder(tmp_path):
    write_tree(tmp_path, ["b/1.jpg", "b/2.jpg", "c/2.jpg"])
    (tmp_path / "attributes.csv").write_text("file,red\na/1.jpg,1\nb/2.jpg,1\nC:\\photos\\c\\2.jpg,0\n")
    found = {example.path[-7:]: example.labels for example in listed(tmp_path).examples}
    assert found == {"b/2.jpg": ("red",), "c/2.jpg": ()}
    (tmp_path / "attributes.csv").write_text("file,red\n2.jpg,1\n")
    with pytest.raises(UserError, match=r"could be .*b/2\.jpg or .*c/2\.jpg"):
        listed(tmp_path)
