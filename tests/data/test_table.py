import json
import logging
import os
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.layouts import get_labels_by_path, write_files
from vit import VitError
from vit.data.readers.tables.cells import parse_cells
from vit.data.sources import open_data, open_images

CLEAN = "path,label,split\nimg/a.jpg,cat,train\nimg/b.jpg,crème brûlée,train\nimg/c.jpg,cat,val\n"


def read_csv(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    data = open_data(tmp_path / "labels.csv")
    return {
        os.path.relpath(split.get_name(i), tmp_path): (name, split.labels[i].tolist())
        for name, split in data.splits.items()
        for i in range(len(split))
    }, [entry.id for entry in data.classes]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("path,label,split", "Path, LABEL ,Split").replace("val", "Validation"),
        CLEAN.replace("\n", "\n,,\n\n"),
        "My photos,,\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("cat", ' "cat"').replace("\n", ",\n"),
        CLEAN + CLEAN,
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
    ],
)
def test_a_table_reads_as_the_clean_file(tmp_path, text):
    rows = {"img/a.jpg": ("train", 0), "img/b.jpg": ("train", 1), "img/c.jpg": ("val", 0)}
    assert read_csv(tmp_path, text) == (rows, ["cat", "crème brûlée"])


def test_a_repeated_path_has_several_labels(tmp_path):
    rows, _ = read_csv(tmp_path, CLEAN + "./img/b.jpg,cat,train")
    assert (rows["img/a.jpg"][1], rows["img/b.jpg"][1]) == ([True, False], [True, True])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("crème brûlée", "кошка").encode("cp1251"), "--data.encoding"),
        (CLEAN.replace("label", "kind"), "no column of .* names images.*--data.images"),
        (CLEAN + "d.jpg,,train", "line 5 has no label"),
        (CLEAN + "d.jpg,Cat,train", "line 5.*letter case"),
        (CLEAN + "d.jpg,cat,holdout", "line 5.*'holdout'"),
        (CLEAN + "d.jpg,cat,tabby,train", "line 5 has more cells"),
        (CLEAN + "img/a.jpg,cat,val", "line 5.*another split"),
        ('path,label\na.jpg,"cat\nb.jpg,dog\nc.jpg,dog', "line 2.*quote"),
        ("path,label,split,group\na.jpg,cat,train,7\nb.jpg,cat,val,7", "group '7' is in two splits"),
        ("path,label\n", "no rows"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(VitError, match=cause):
        read_csv(tmp_path, text)


CLASS_NAMES = ("ant", "bee", "cat")
IMAGES = {f"images/{number}.jpg": CLASS_NAMES[number % 3] for number in range(12)}
EXPECTED = {path: ("train", label) for path, label in IMAGES.items()}


def read_generated_table(tmp_path, header, row, name="labels.csv", **options):
    """Twelve numbered images, and a table whose `row` is a function of the number and the class."""
    lines = [header, *(row(number, label) for number, label in enumerate(IMAGES.values()))]
    write_files(tmp_path, dict.fromkeys(IMAGES) | {name: "\n".join(filter(None, lines))})
    return get_labels_by_path(open_data(tmp_path / name, **options), tmp_path)


def format_one_hot(label, yes="1", no="0", delimiter=","):
    return delimiter.join(yes if label == other else no for other in CLASS_NAMES)


def create_label_studio_task(number, label):
    result = {"type": "choices", "value": {"choices": [label]}}
    annotation = {"id": 5, "result": [result], "prediction": {"result": [{"value": {"choices": ["eel"]}}]}}
    return {"id": number + 1, "data": {"image": f"/data/upload/1/{number}.jpg"}, "annotations": [annotation]}


PUBLISHED = {
    "kaggle": ("id,label", lambda n, k: f"{n},{k}"),
    "any headings": ("Bild;Art", lambda n, k: f"{n}.jpg;{k}"),
    "label first": ("breed,picture", lambda n, k: f"{k},images/{n}.jpg"),
    "pandas index": (",image_id,species", lambda n, k: f"{11 - n},{n},{k}"),
    "number and name": ("file,class_id,class_name", lambda n, k: f"{n}.jpg,{CLASS_NAMES.index(k)},{k}"),
    "ids saved as floats": ("id,label", lambda n, k: f"{n}.0,{k}"),
    "other columns": ("image_name,age,target", lambda n, k: f"{n},{n % 5},{k}"),
    "one-hot": ("filename, ant, bee, cat", lambda n, k: f"{n}.jpg, {format_one_hot(k, delimiter=', ')}"),
    "one-hot floats": ("image,ant,bee,cat,UNK", lambda n, k: f"{n},{format_one_hot(k, '1.0', '0.0')},0.0"),
    "remarks": ("id,ant,bee,cat,Remarks", lambda n, k: f"{n},{format_one_hot(k, '1E+00')},{'blurred' * (n == 1)}"),
    "ticks": ("photo,ant,bee,cat", lambda n, k: f"{n}.jpg,{format_one_hot(k, 'x', '')}"),
    "celeba": ("12\nant bee cat", lambda n, k: f"{n}.jpg  {format_one_hot(k, '1', '-1', '  ')}"),
    "no header": ("", lambda n, k: f"{n},{k}"),
    "title, no header": ("My photos", lambda n, k: f"images/{n}.jpg,{k}"),
    "titles": ("Exported by,Ann\n\nid,kind", lambda n, k: f"{n},{k}"),
    "caffe": ("# path and class", lambda n, k: f"images/{n}.jpg {k}"),
    "boxes": ("", lambda n, k: f"{n}.jpg\t{k}\t0\t{n}\t63\t63"),
    "another machine": ("path,label", lambda n, k: f"C:\\Users\\ann\\images\\{n}.JPG,{k}"),
    "bucket": ("", lambda n, k: f"TRAIN,gs://bucket/images/{n}.jpg,{k}"),
    "studio": ("annotator,choice,id,image", lambda n, k: f"1,{k},{n + 1},/data/upload/1/0a1b2c3d-{n}.jpg"),
    "studio local": ("image,choice", lambda n, k: f"/data/local-files/?d=my%20set/images/{n}.jpg,{k}"),
}


@pytest.mark.parametrize("form", PUBLISHED)
def test_tables_as_published(tmp_path, form):
    assert read_generated_table(tmp_path, *PUBLISHED[form]) == EXPECTED
    text = (tmp_path / "labels.csv").read_text()
    (tmp_path / "labels.csv").write_bytes(("\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n").encode())
    assert get_labels_by_path(open_data(tmp_path / "labels.csv"), tmp_path) == EXPECTED


def test_json_tables(tmp_path):
    tasks = [create_label_studio_task(number, label) for number, label in enumerate(IMAGES.values())]
    lines = "\n".join(json.dumps({"file_name": path, "label": label}) for path, label in IMAGES.items())
    tables = {"studio.json": json.dumps(tasks), "map.json": json.dumps(IMAGES), "metadata.jsonl": lines}
    write_files(tmp_path, dict.fromkeys(IMAGES) | tables)
    for name in tables:
        assert get_labels_by_path(open_data(tmp_path / name), tmp_path) == EXPECTED


def test_what_was_understood_is_logged(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "vit"):
        read_generated_table(tmp_path, *PUBLISHED["kaggle"])
    assert f"images in column 'id', found in {tmp_path / 'images'}; labels in column 'label'" in caplog.text
    assert "Found 3 classes: 'ant', 'bee', 'cat'" in caplog.text


def test_a_list_may_have_spaces_in_paths_and_labels(tmp_path):
    lines = "my dogs/a 1.jpg golden retriever\nmy dogs/b.jpg pug\n"
    write_files(tmp_path, {"my dogs/a 1.jpg": None, "my dogs/b.jpg": None, "train.txt": lines})
    labels = get_labels_by_path(open_data(tmp_path / "train.txt"), tmp_path)
    assert labels == {"my dogs/a 1.jpg": ("train", "golden retriever"), "my dogs/b.jpg": ("train", "pug")}


def test_numbered_labels_are_not_taken_for_numbered_images(tmp_path):
    labels = read_generated_table(tmp_path, "y,x", lambda n, k: f"{n % 2},{n}")
    assert labels == {path: ("train", str(number % 2)) for number, path in enumerate(IMAGES)}


def test_flags_beside_the_label_are_neither_classes_nor_splits(tmp_path):
    labels = read_generated_table(
        tmp_path, "id,target,is_blurred,status", lambda n, k: f"{n},{n % 2},{int(n < 3)},valid"
    )
    assert labels == {path: ("train", str(number % 2)) for number, path in enumerate(IMAGES)}


def test_options_resolve_what_is_ambiguous(tmp_path):
    write_files(tmp_path, [f"masks/m{number}.png" for number in range(12)])
    arguments = tmp_path, "scan,outline,pose,animal", lambda n, k: f"{n}.jpg,m{n}.png,s{n % 2},{k}"
    with pytest.raises(VitError, match=r"columns 1 and 2.*--data.path_column"):
        read_generated_table(*arguments)
    with pytest.raises(VitError, match=r"'pose', 'animal'.*--data.label_column"):
        read_generated_table(*arguments, path_column="scan")
    assert read_generated_table(*arguments, path_column="Scan", label_column=4) == EXPECTED
    assert read_generated_table(*arguments, path_column="1", label_column="animal") == EXPECTED
    with pytest.raises(VitError, match="no column 'beast'"):
        read_generated_table(*arguments, path_column=1, label_column="beast")


def test_the_label_option_keeps_the_group_and_split_columns(tmp_path):
    read_generated_table(tmp_path, "file,kind,group", lambda n, k: f"{n}.jpg,{k},{n // 4}")
    assert len(set(open_data(tmp_path / "labels.csv", label_column="kind").splits["train"].groups)) == 3
    labels = read_generated_table(
        tmp_path, "file,kind,set", lambda n, k: f"{n}.jpg,{k},{'val' if n > 8 else 'train'}", label_column=2
    )
    assert [split for split, _ in map(labels.get, IMAGES)] == ["train"] * 9 + ["val"] * 3


def test_images_of_one_name_in_two_directories(tmp_path):
    write_files(tmp_path, [f"test/{number}.jpg" for number in range(14)])
    labels = read_generated_table(tmp_path, "id,label\n13,ant", lambda n, k: f"{n},{k}")
    assert labels == EXPECTED | {"13": ("train", "ant")}  # missing, and not test/13.jpg
    write_files(tmp_path, [f"small/{number}.jpg" for number in range(12)])
    with pytest.raises(VitError, match=r"matches several files.*--data.images"):
        read_generated_table(tmp_path, *PUBLISHED["kaggle"])
    assert read_generated_table(tmp_path, *PUBLISHED["kaggle"], images=tmp_path / "images") == EXPECTED


def test_a_missing_file_never_becomes_another_of_its_name(tmp_path):
    write_files(tmp_path, {"dog/1.jpg": None, "labels.csv": "file,label\ncat/1.jpg,cat\ndog/1.jpg,dog"})
    assert set(get_labels_by_path(open_data(tmp_path / "labels.csv"), tmp_path)) == {"cat/1.jpg", "dog/1.jpg"}
    write_files(tmp_path, {"labels.csv": "file,label\na/1.jpg,cat\nb/1.jpg,dog"})
    with pytest.raises(VitError, match="end alike"):
        open_data(tmp_path / "labels.csv")


@pytest.mark.parametrize(("disk_form", "table_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_composed_and_decomposed_accents_name_one_file(tmp_path, disk_form, table_form):
    paths = ["plain/0.jpg", "plain/café.jpg", "thé/1.jpg"]
    text = unicodedata.normalize(table_form, "path,label\n" + "".join(f"{path},a\n" for path in paths))
    write_files(tmp_path, {unicodedata.normalize(disk_form, path): None for path in paths} | {"labels.csv": text})
    split = open_data(tmp_path / "labels.csv").splits["train"]
    assert len({split.read_bytes(index) for index in range(len(split))}) == 3


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [("is_valid", "False", "TRUE"), ("is_train", "1", "0"), ("data set", "Training", "valid")],
)
def test_split_columns(tmp_path, heading, first, second):
    labels = read_generated_table(
        tmp_path, f"name,kind,{heading}", lambda n, k: f"{n}.jpg,{k},{first if n < 9 else second}"
    )
    assert [labels[path][0] for path in IMAGES] == ["train"] * 9 + ["test" if heading == "is_train" else "val"] * 3


@pytest.mark.parametrize(
    "cell",
    ["{}|wet", "{}; wet", '"{}, wet"', '"[""{}"", ""wet""]"', "\"['wet', '{}']\"", "['{}' 'wet']", "{} wet"],
)
def test_several_labels_in_a_cell(tmp_path, cell):
    def row(number, label):
        return f"images/{number}.jpg," + {0: "", 1: "wet"}.get(number, cell.format(label) if number % 2 else label)

    labels = read_generated_table(tmp_path, "path,label", row)
    assert [labels[path][1] for path in list(IMAGES)[:5]] == ["", "wet", "cat", "ant+wet", "bee"]


def test_spaces_that_may_separate_labels_get_a_question(tmp_path):
    arguments = tmp_path, "path,label", lambda n, k: f"images/{n}.jpg,{k}" + " pie" * (n % 2)
    with pytest.raises(VitError, match=r"--data.label_separator space"):
        read_generated_table(*arguments)
    assert read_generated_table(*arguments, label_separator="space")["images/1.jpg"][1] == "bee+pie"
    assert read_generated_table(*arguments, label_separator=" ")["images/1.jpg"][1] == "bee+pie"
    assert read_generated_table(*arguments, label_separator="none")["images/1.jpg"][1] == "bee pie"


@pytest.mark.parametrize(
    "names",
    [
        ["golden retriever", "labrador retriever", "pug"],
        ["hot dog", "not hot dog"],
        ["cat", "not cat"],
        ["class 1", "class 2", "class 3"],
        ["tench, Tinca tinca", "goldfish, Carassius auratus", "hen"],
        [f"{colour} {thing}" for colour in ("red", "blue", "tan") for thing in ("car", "bus", "van")][1:],
        ["Tomato Early blight", "Tomato Late blight", "Potato Early blight", "Potato Late blight", "Tomato healthy"],
        ["1.1", "1.10", "1.2"],
        ["[unknown]", "cat"],
        ["None", "NA", "cat"],
    ],
)
def test_class_names_stay_whole(names):
    assert parse_cells(names, None, "") == {name: (name,) for name in names}


@given(st.lists(st.sets(st.sampled_from(["ant", "big bee", "cat", "7"]), min_size=1), min_size=1), st.booleans())
def test_joined_labels_come_apart_again(rows, as_json):
    cells = [json.dumps(sorted(row)) if as_json else " | ".join(row) for row in rows]
    labels = parse_cells(cells, None, "")
    assert [set(labels[cell]) for cell in cells] == rows


@pytest.mark.parametrize("extra_row", ["images/0.jpg,bee", "images/0.jpg,ant|bee"])
def test_one_conflicting_row_does_not_make_the_data_multi_label(tmp_path, extra_row):
    arguments = tmp_path, "path,label", lambda n, k: f"images/{n}.jpg,{k}" + f"\n{extra_row}" * (n == 11)
    with pytest.raises(VitError, match=r"line 14 gives .*0.jpg the labels 'ant' and 'bee'.*--data.label_separator"):
        read_generated_table(*arguments)
    assert read_generated_table(*arguments, label_separator="|")["images/0.jpg"][1] == "ant+bee"


def test_whole_numbers_are_one_class_however_they_are_written(tmp_path):
    labels = read_generated_table(tmp_path, "path,label", lambda n, k: f"images/{n}.jpg,{n % 2}" + ".0" * (n > 5))
    assert {label for _, label in labels.values()} == {"0", "1"}
    labels = read_generated_table(tmp_path, "id,label", lambda n, k: f"{n},{n % 2:e}")
    assert {label for _, label in labels.values()} == {"0", "1"}
    labels = read_generated_table(tmp_path, "path;label", lambda n, k: f"images/{n}.jpg;{n % 2},0")
    assert {label for _, label in labels.values()} == {"0,0", "1,0"}
    with pytest.raises(VitError, match="line 5 has no label"):
        read_generated_table(tmp_path, "path,label", lambda n, k: f"images/{n}.jpg,{'NaN' if n == 3 else n % 2}")


@pytest.mark.parametrize(
    ("header", "last", "cause"),
    [
        ("id,label", "Total,12", "line 14: 'Total' is not an image"),
        ("id,ant,bee,cat", "5,0,n/a,1", "'n/a' in column 'bee'"),
        ("id,ant,bee,cat\n,-,-,-", "", "line 2 has no path"),
        ("id,annotations", "12,[]\n13,[]", "line 14 has no label"),
    ],
)
def test_a_invalid_row_is_named(tmp_path, header, last, cause):
    with pytest.raises(VitError, match=cause):
        read_generated_table(
            tmp_path,
            header,
            lambda n, k: f"{n},{format_one_hot(k) if 'bee' in header else k}" + f"\n{last}" * (n == 11),
        )


def test_captions_are_not_classes(tmp_path):
    with pytest.raises(VitError, match="no column of labels"):
        read_generated_table(tmp_path, "file_name,text", lambda n, k: f"{n}.jpg,photo number {n}")


def test_a_table_lists_images_in_its_order_with_or_without_labels(tmp_path):
    tables = {"bare.csv": "id\n2\n10\n1", "full.csv": "id,label,split\n2,a|b,val\n10,,test\n2,c,train"}
    write_files(tmp_path, dict.fromkeys(IMAGES) | tables | {"odd.csv": "id,x,y\n2,a,b\n10,a,c\n1,d,c"})
    for name in ("bare.csv", "odd.csv"):
        images = open_images(tmp_path / name)
        assert [images.get_source(index) for index in range(3)] == [
            str(tmp_path / f"images/{n}.jpg") for n in (2, 10, 1)
        ]
        assert (images.labels, images.splits) == ([()] * 3, [None] * 3)
    images = open_images(tmp_path / "full.csv")
    assert (images.labels, images.splits) == ([("a", "b"), (), ("c",)], ["val", "test", "train"])
