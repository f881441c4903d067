"""A reading explains every file, keeps the stated groups and splits, and is refused if another one is possible."""

import json
import logging
import random
import subprocess
import sys

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

import vit
from tests.data.layouts import encode_png, get_labels_by_path, write_files, write_zip
from vit import VitError
from vit.data.sources import open_data, open_images
from vit.infer.batches import Inputs

NAMES = ("dent", "intact", "scratch")
LABELS = {f"{number:03}.jpg": NAMES[number % 3] for number in range(24)}
FLAT = {f"images/{name}": None for name in LABELS}
SORTED = {f"{label}/{name}": None for name, label in LABELS.items()}


def format_table(header, format_row):
    return "\n".join([header, *(format_row(n, name, label) for n, (name, label) in enumerate(LABELS.items()))])


def inspect_table(root, header, format_row, **options):
    write_files(root, FLAT | {"labels.csv": format_table(header, format_row)})
    return vit.inspect(root / "labels.csv", **options)


def create_task(name, annotations):
    results = [[{"from_name": key, "value": {"choices": [each[key]]}} for key in each] for each in annotations]
    return {"data": {"image": f"/data/local-files/?d=images/{name}"}, "annotations": [{"result": r} for r in results]}


@pytest.mark.parametrize(
    ("heading", "label_column"),
    [("group", None), ("group", "dx"), ("lesion_id", "dx"), ("Patient ID", None), ("StudyInstanceUID", "dx")],
)
def test_an_identifier_that_repeats_is_the_group(tmp_path, heading, label_column):
    inspect_table(tmp_path, f"{heading},image,dx", lambda n, name, k: f"g{n // 2},{name},{k}", label_column="dx")
    data = open_data(tmp_path / "labels.csv", label_column=label_column)
    assert data.splits["train"].groups.tolist() == [number // 2 for number in range(24)]
    assert vit.inspect(tmp_path, label_column=label_column, group_column="none").groups is None


def test_the_outermost_identifier_is_the_group_and_others_are_asked_about(tmp_path):
    header = "image,label,lesion_id,patient_id"
    assert inspect_table(tmp_path, header, lambda n, name, k: f"{name},{k},{n // 2},{n // 4}").groups == 6
    with pytest.raises(VitError, match=r"'lesion_id', 'patient_id'.*--data.group_column"):
        inspect_table(tmp_path, header, lambda n, name, k: f"{name},{k},{n // 2},{n % 5}")
    with pytest.raises(VitError, match=r"'site'.*--data.group_column"):
        inspect_table(tmp_path, "image,label,site,rig", lambda n, name, k: f"{name},{k},s{n % 2},{n % 4}")
    assert vit.inspect(tmp_path, group_column="rig").groups == 4
    with pytest.raises(VitError, match="group_column is 'ring'"):
        vit.inspect(tmp_path, group_column="ring")


def test_a_table_beside_class_directories_supplies_groups_and_splits(tmp_path):
    table = format_table("file,patient,part", lambda n, name, _: f"{name},p{n // 4},{'test' if n > 15 else 'train'}")
    summary = vit.inspect(write_files(tmp_path, SORTED | {"patients.csv": table, "notes.md": ""}))
    assert (summary.classes, summary.splits, summary.groups) == (list(NAMES), {"train": 16, "test": 8}, 6)
    assert summary.unused == [str(tmp_path / "notes.md")]
    assert vit.inspect(tmp_path, split_column="none").splits == {"train": 24}


def test_split_lists_are_used(tmp_path):
    names = list(LABELS)
    lists = {"train_val_list.txt": "\n".join(names[:18]), "test_list.txt": "\n".join(names[18:])}
    root = write_files(tmp_path, FLAT | lists | {"Entry.csv": format_table("Index,dx", lambda _, n, k: f"{n},{k}")})
    for data in (root, root / "Entry.csv"):
        splits = {path: split for path, (split, _) in get_labels_by_path(open_data(data), root / "images").items()}
        assert splits == dict.fromkeys(names[:18], "train") | dict.fromkeys(names[18:], "test")
    with pytest.raises(VitError, match=r"in two splits.*--data.split_column none"):
        vit.inspect(write_files(root, {"val_list.txt": "\n".join(names[20:])}))


@pytest.mark.parametrize("name", ["eurosat-test.txt", "holdout.txt", "splits/test_split.txt"])
def test_a_list_of_test_images_is_used(tmp_path, name):
    write_files(tmp_path, SORTED | {name: "\n".join(list(LABELS)[:6])})
    assert vit.inspect(tmp_path).splits == {"train": 18, "test": 6}


@pytest.mark.parametrize("name", ["list_eval_partition.txt", "splits.json", "test_list.mat"])
def test_splits_that_cannot_be_read_are_asked_about(tmp_path, name):
    write_files(tmp_path, SORTED | {name: format_table("", lambda n, image, _: f"{image} {n // 10}")})
    with pytest.raises(VitError, match=f"{name} seems to state splits"):
        vit.inspect(tmp_path)
    assert vit.inspect(tmp_path, split_column="none").splits == {"train": 24}


def test_a_validation_list_divides_the_training_directory(tmp_path):
    files = dict.fromkeys([*(f"train/{path}" for path in SORTED), "test/dent/a.jpg"])
    write_files(tmp_path, files | {"val_list.txt": "\n".join(list(SORTED)[:6])})
    assert vit.inspect(tmp_path).splits == {"train": 18, "val": 6, "test": 1}


def test_a_patient_is_not_the_label(tmp_path):
    write_files(
        tmp_path, SORTED | {"a.csv": format_table("path,patient_id", lambda n, name, k: f"{k}/{name},{n // 4}")}
    )
    summary = vit.inspect(tmp_path / "a.csv")
    assert (summary.classes, summary.groups) == (list(NAMES), 6)


def test_splits_of_numbered_images_are_used_or_refused(tmp_path):
    files = {f"images/{path}": None for path in SORTED}
    files["images.txt"] = format_table("", lambda n, name, label: f"{n + 1} {label}/{name}")
    files["train_test_split.txt"] = format_table("", lambda n, *_: f"{n + 1} {int(n < 15)}")
    labels = get_labels_by_path(open_data(write_files(tmp_path, files)), tmp_path / "images")
    assert [labels[path][0] for path in SORTED] == ["train"] * 15 + ["test"] * 9
    (tmp_path / "images.txt").unlink()
    with pytest.raises(VitError, match=r"train_test_split.txt seems to state splits"):
        vit.inspect(tmp_path)


def test_uncertain_labels_need_a_policy(tmp_path):
    cells = ("1.0,-1.0", ",1.0", "0.0,", "1.0,1.0")
    table = format_table("Path,Age,Edema,Mass", lambda n, name, _: f"set/train/p{n}/{name},{40 + n},{cells[n % 4]}")
    write_files(tmp_path, {f"train/p{n}/{name}": None for n, name in enumerate(LABELS)} | {"train.csv": table})
    with pytest.raises(VitError, match=r"--data.label_column"):
        vit.inspect(tmp_path)
    with pytest.raises(VitError, match=r"--data.uncertain_label"):
        vit.inspect(tmp_path, label_column="Edema,Mass")
    for policy, counts in {"positive": (12, 18), "negative": (12, 12), "skip": (6, 12)}.items():
        summary = vit.inspect(tmp_path, label_column="Edema,Mass", uncertain_label=policy)
        assert summary.counts == dict(zip(("Edema", "Mass"), counts, strict=True))


def test_anomaly_detection_data_is_refused_by_name(tmp_path):
    paths = ("train/good/0.png", "test/good/0.png", "test/broken/0.png", "ground_truth/broken/0_mask.png")
    write_files(tmp_path, [f"{name}/{path}" for name in ("bottle", "cable") for path in paths])
    with pytest.raises(VitError, match=r"bottle, .*cable is a separate data set"):
        vit.inspect(tmp_path)
    with pytest.raises(VitError, match=r"only one class, 'good'.*--task anomaly"):
        vit.inspect(tmp_path / "bottle")
    with pytest.raises(VitError, match="--task anomaly is not supported"):
        vit.inspect(tmp_path / "bottle", task="anomaly")


def test_nested_classes_need_a_depth(tmp_path):
    write_files(tmp_path, ["Fruit/Apple/0.jpg", "Fruit/Lime/1.jpg", "Bread/2.jpg", "Bread/3.jpg", "Bread/4.jpg"])
    with pytest.raises(VitError, match=r"(?s)'Bread', 'Fruit'.*class_depth 1.*'Apple', 'Lime'.*class_depth 2"):
        vit.inspect(tmp_path)
    assert vit.inspect(tmp_path, class_depth=1).counts == {"Bread": 3, "Fruit": 2}
    assert vit.inspect(tmp_path, class_depth=2).counts == {"Apple": 1, "Bread": 3, "Lime": 1}
    assert len(open_data(tmp_path, is_strict=False).classes) == 2


@pytest.mark.parametrize("name", ["no_label", "_unlabeled", "#recycle"])
def test_a_reserved_name_is_no_class(tmp_path, caplog, name):
    with caplog.at_level(logging.INFO, "vit"):
        summary = vit.inspect(write_files(tmp_path, [*SORTED, f"{name}/dent/0.jpg", f"{name}/intact/0.jpg"]))
    assert summary.classes == list(NAMES)
    assert f"Skipping {tmp_path / name}" in caplog.text


def test_copies_in_several_classes_are_multi_label_on_request(tmp_path):
    files = {f"{NAMES[(n + i) % 3]}/{n}-{i}.jpg": encode_png(n) for n in range(12) for i in range(1 + n % 2)}
    with pytest.raises(VitError, match=r"6 images are in several classes.*--task multi-label"):
        vit.inspect(write_files(tmp_path, files))
    summary = vit.inspect(tmp_path, task="multi-label")
    assert (summary.task, summary.splits, summary.counts) == ("multi-label", {"train": 12}, dict.fromkeys(NAMES, 6))
    assert vit.inspect(tmp_path, task="single-label").splits == {"train": 18}


def test_the_majority_of_annotators_decides_and_ties_are_left_out(tmp_path, caplog):
    votes = {name: [label, label] for name, label in LABELS.items()}
    votes |= {"000.jpg": ["dent", "scratch"], "001.jpg": ["dent", "intact", "intact"]}
    tasks = [create_task(name, [{"defect": vote} for vote in votes[name]]) for name in votes]
    rows = (f"{number},{vote},{name}" for name in votes for number, vote in enumerate(votes[name]))
    write_files(tmp_path, FLAT | {"a.json": json.dumps(tasks), "a.csv": "\n".join(["annotator,choice,image", *rows])})
    for name in ("a.json", "a.csv"):
        caplog.clear()
        assert vit.inspect(tmp_path / name).counts == {"dent": 7, "intact": 8, "scratch": 8}
        assert f"tied: {tmp_path / 'images/000.jpg'}" in caplog.text


def test_several_label_studio_fields_are_columns(tmp_path):
    tasks = [
        create_task(name, [{"defect": k, "blurred": "Yes" if name < "01" else "No"}]) for name, k in LABELS.items()
    ]
    write_files(tmp_path, FLAT | {"export.json": json.dumps(tasks)})
    with pytest.raises(VitError, match=r"'blurred', 'defect'.*--data.label_column"):
        vit.inspect(tmp_path / "export.json")
    assert vit.inspect(tmp_path / "export.json", label_column="blurred").counts == {"No": 14, "Yes": 10}


def test_a_table_is_never_ignored_in_favour_of_directories(tmp_path):
    days = {f"day{n // 12}/{name}": None for n, name in enumerate(LABELS)}
    table = format_table("path,label", lambda n, name, _: f"day{n // 12}/{name},{('café', 'thé')[n % 2]}")
    assert vit.inspect(write_files(tmp_path, days | {"labels.csv": table.encode("cp1252")})).classes == ["café", "thé"]
    write_files(tmp_path, {"labels.csv": table.replace("café", "猫").replace("thé", "犬").encode("cp932")})
    with pytest.raises(VitError, match=r"(?s)labels.csv, which cannot be read.*--data.encoding"):
        vit.inspect(tmp_path)
    assert vit.inspect(tmp_path, encoding="cp932").classes == ["犬", "猫"]
    assert vit.inspect(tmp_path, class_depth=1).classes == ["day0", "day1"]


def test_a_table_deep_in_a_repository_is_named(tmp_path):
    write_files(tmp_path / "src/data", FLAT | {"labels.csv": format_table("", lambda _, n, k: f"images/{n},{k}")})
    with pytest.raises(VitError, match=r"(?s)'doc', 'src'.*src/data/labels.csv"):
        vit.inspect(write_files(tmp_path, ["doc/overview.jpg"]))


def test_numbers_are_ordered_and_continuous_ones_are_refused(tmp_path):
    summary = inspect_table(tmp_path, "path,label", lambda n, name, _: f"{name},{2 + 4 * (n % 3)}")
    assert summary.classes == ["2", "6", "10"]
    for mark in ".,":
        with pytest.raises(VitError, match="--task regression"):
            inspect_table(tmp_path, "path;weight", lambda n, name, _: f"{name};{n % 12}{mark}37")  # noqa: B023
    assert len(vit.inspect(tmp_path, task="single-label").classes) == 12


def test_a_product_of_word_lists_and_a_stray_class_are_refused(tmp_path):
    with pytest.raises(VitError, match=r"--data.label_separator space"):
        inspect_table(tmp_path, "path,label", lambda n, name, label: f"{name},{label} {('red', 'blue')[n % 2]}")
    np.savez(tmp_path / "a.npz", images=np.zeros((1001, 2, 2), np.uint8), labels=[0, 1] * 500 + [11])
    with pytest.raises(VitError, match="'11' has one image"):
        vit.inspect(tmp_path / "a.npz")


def test_videos_are_counted_once(tmp_path, caplog):
    write_files(tmp_path, SORTED | {"dent/VID_1.AVI": b"RIFF", "intact/2.mp4": b"video"})
    inputs = Inputs(tmp_path)
    assert len(list(inputs)) == len(list(inputs)) == vit.inspect(tmp_path).splits["train"]
    assert caplog.text.count("Skipping 2 video files") == 2  # once for prediction, and once for training


def test_labels_in_file_names_follow_the_suggested_pattern(tmp_path):
    write_files(tmp_path, [*(f"train/{label}.{name}" for name, label in LABELS.items()), "test/1.jpg"])
    with pytest.raises(VitError, match=r"--data.label_pattern") as error:
        vit.inspect(tmp_path)
    summary = vit.inspect(tmp_path, label_pattern=str(error.value).split("'")[1])
    assert (summary.counts, summary.splits) == (dict.fromkeys(NAMES, 8), {"train": 24})
    for pattern, cause in {"dent": "no group", "(dent)": "does not match train/intact"}.items():
        with pytest.raises(VitError, match=cause):
            vit.inspect(tmp_path, label_pattern=pattern)


def test_lists_beside_masks_ask_for_the_label_column(tmp_path):
    rows = [f"pet_{n} {n % 3 + 1} {n % 2 + 1}" for n in range(12)]
    files = {f"{directory}/pet_{n}.png": None for directory in ("images", "annotations/trimaps") for n in range(12)}
    lists = {"list": ["#Image CLASS-ID SPECIES", *rows], "trainval": rows[:9], "test": rows[9:]}
    write_files(tmp_path, files | {f"annotations/{name}.txt": "\n".join(lines) for name, lines in lists.items()})
    with pytest.raises(VitError, match=r"(?s)test.txt.*list.txt.*--data.label_column"):
        vit.inspect(tmp_path)
    expected = {f"images/pet_{n}.png": ("train" if n < 9 else "test", str(n % 3 + 1)) for n in range(12)}
    assert get_labels_by_path(open_data(tmp_path, label_column=2), tmp_path) == expected


def test_an_array_archive_has_splits_and_is_never_unpickled(tmp_path):
    pixels = np.arange(6 * 4 * 4, dtype=np.uint8).reshape(6, 4, 4)
    labels = np.array([[0], [1], [2]], np.uint8)
    np.savez(tmp_path / "a.npz", train_images=pixels[:3], train_labels=labels, x_test=pixels[3:], y_test=labels[::-1])
    test = open_data(tmp_path / "a.npz").splits["test"]
    assert (test.labels.tolist(), test.get_source(2).tolist()) == ([2, 1, 0], pixels[5].tolist())
    assert len(open_images(tmp_path / "a.npz")) == 6
    np.savez(tmp_path / "a.npz", images=pixels, labels=np.array([{}] * 6))
    with pytest.raises(VitError, match="plain NumPy arrays"):
        open_data(tmp_path / "a.npz")


def write_workbook(path, sheets):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the photos"])
    for name, rows in sheets.items():
        list(map(workbook.create_sheet(name).append, rows))
    workbook.save(path)


def test_a_workbook_has_one_sheet_of_images(tmp_path):
    rows = [["id", "grade"], *([number, number % 2] for number in range(24))]
    write_workbook(write_files(tmp_path, FLAT) / "a.xlsx", {"all": [["Title"], [], *rows]})
    assert vit.inspect(tmp_path).counts == {"0": 12, "1": 12}
    write_workbook(tmp_path / "a.xlsx", {"May": rows[:12], "June": rows[:1] + rows[12:]})
    with pytest.raises(VitError, match="'May' and 'June'"):
        vit.inspect(tmp_path / "a.xlsx")


def test_a_merged_cell_applies_to_each_of_its_rows(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["file", "label", "patient"], *([name, k, n] for n, (name, k) in enumerate(LABELS.items()))]:
        workbook.active.append(row)
    workbook.active.merge_cells("C2:C13")
    workbook.save(write_files(tmp_path, FLAT) / "a.xlsx")
    assert vit.inspect(tmp_path / "a.xlsx").groups == 13


def test_files_that_label_no_images_are_only_listed(tmp_path):
    files = {f"{label}/{n}.jpg": None for label in NAMES for n in range(4)}
    other_files = {"labels.csv": "id,name\n0,Delle\n1,heil\n2,Kratzer", "classes.json": json.dumps(NAMES)}
    other_files |= {
        "dent/0.txt": "0.jpg shows a dent",
        "sizes.csv": "file,width,height\ndent/0.jpg,8,8\nintact/0.jpg,8,8",
    }
    summary = vit.inspect(write_files(tmp_path, files | other_files))
    assert (summary.classes, len(summary.unused)) == (list(NAMES), 4)


def test_the_command_prints_json_without_importing_torch(tmp_path):
    script = "import sys; from vit.cli.main import main; main(sys.argv[1:]); assert 'torch' not in sys.modules"
    arguments = ["inspect", write_files(tmp_path, SORTED), "--format", "json", "--task", "multi-label"]
    output = json.loads(subprocess.check_output([sys.executable, "-c", script, *arguments]))
    expected = {"task": "multi-label", "classes": list(NAMES), "splits": {"train": 24}, "groups": None, "unused": []}
    assert expected.items() <= output.items()


def write_form(root, form, labels):
    """Write `labels`, which maps file names to classes, and return the image paths in the same order."""
    classes, records = sorted(set(labels.values())), [{"file": name, "label": k} for name, k in labels.items()]
    paths = [f"{k}/{name}" if form == "directories" else f"images/{name}" for name, k in labels.items()]
    rows = [["file", "label"], *map(list, labels.items())]
    coco = {
        "images": [{"id": 7 * n, "file_name": name} for n, name in enumerate(labels)],
        "annotations": [
            {"image_id": 7 * n, "category_id": classes.index(k) + 1} for n, k in enumerate(labels.values())
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes, 1)],
    }
    indices = {name.removesuffix(".png"): classes.index(label) for name, label in labels.items()}
    tags = "".join(f'<image name="{name}"><tag label="{label}"/></image>' for name, label in labels.items())
    one_hot = [["file", *classes], *([name, *(str(int(k == c)) for c in classes)] for name, k in labels.items())]
    contents = {
        "labels.csv": "\n".join(map(",".join, rows)),
        "utf-16.tsv": "\r\n".join(map("\t".join, rows)).encode("utf-16"),
        "one-hot.csv": "\n".join(map(";".join, one_hot)).encode("cp1252"),
        "list.txt": "\n".join(map(" ".join, rows[1:])),
        "metadata.jsonl": "\n".join(map(json.dumps, records)),
        "coco.json": json.dumps(coco),
        "fiftyone.json": json.dumps({"classes": classes, "labels": indices}),
        "studio.json": json.dumps([create_task(name, [{"kind": label}]) for name, label in labels.items()]),
        "cvat.xml": f"<annotations>{tags}</annotations>",
    }
    write_files(root, {path: path for path in paths} | ({form: contents[form]} if form in contents else {}))
    if form == "labels.xlsx":
        write_workbook(root / form, {"labels": rows})
    elif form == "labels.parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), root / form)
    return paths


FORMS = (
    *("directories", "labels.csv", "utf-16.tsv", "one-hot.csv", "list.txt", "metadata.jsonl", "coco.json"),
    *("fiftyone.json", "studio.json", "cvat.xml", "labels.xlsx", "labels.parquet"),
)


def read_labels(root):
    return {path.rpartition("/")[2]: k for path, (_, k) in get_labels_by_path(open_data(root), root).items()}


def assert_same_or_refused(root, expected):
    try:
        labels = read_labels(root)
    except VitError:
        return
    assert labels == expected


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_a_random_data_set_is_read_back_or_refused(tmp_path, form, seed):
    generator = random.Random(f"{form}{seed}")
    classes = generator.sample(["ant", "Bee", "crème", "sea lion", "7", "x-ray", "owl_2"], generator.randint(2, 5))
    stems = generator.sample(range(1000), generator.randint(12, 30))
    template = generator.choice(["{}.png", "IMG_{:04}.png", "p{}a.png"])
    labels = {template.format(stem): (classes + generator.choices(classes, k=30))[n] for n, stem in enumerate(stems)}
    root = tmp_path / "data"
    paths = write_form(root, form, labels)
    assert read_labels(root) == read_labels(write_zip(root, tmp_path / "data.zip")) == labels

    stray = root / generator.choice(["metadata.csv", "old.csv", "notes/check.csv", "train.csv", "annotations.csv"])
    # A `label` column under a standard file name takes precedence over directories, as documented.
    heading = generator.choice(["class", "weather"] + ["label"] * (form != "directories"))
    rows = (f"{path},{generator.choice(['dry', 'wet'])}" for path in paths)
    write_files(stray.parent, {stray.name: "\n".join([f"file,{heading}", *rows])})
    assert_same_or_refused(root, labels)
    stray.unlink()

    position = generator.randint(0, 1)  # of the extra level: above or below the images' directory
    for path in paths:
        parts = path.split("/")
        parts.insert(position, generator.choice(["monday", "tuesday"]))
        root.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
        (root / path).rename(root.joinpath(*parts))
    assert_same_or_refused(root, labels)
