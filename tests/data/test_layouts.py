"""Folders as people get them. Each layout is read from the disk, and again from a zip."""

import os

import pytest

from tests.data.layouts import get_labels_by_path, write_files, write_zip
from vit import VitError
from vit.data.sources import find_class_parents, open_data
from vit.model.classes import Class, create_classes, match_classes
from vit.model.tasks import SINGLE_LABEL


def create_class_layout(directory, split):
    return {f"{directory}{label}/{split}{n}.jpg": (split, label) for n, label in enumerate(("ant", "bee", "ant"))}


def create_flat_layout(directory, split, first=0):
    return {f"{directory}{first + n}.jpg": (split, label) for n, label in enumerate(("ant", "bee", "ant", "bee"))}


def format_table(header, images, delimiter=","):
    return "\n".join([header, *(os.path.basename(path) + delimiter + label for path, (_, label) in images.items())])


def format_one_hot_table(images):
    rows = (f"{os.path.basename(p)}, {int(k == 'ant')}, {int(k == 'bee')}" for p, (_, k) in images.items())
    return "\n".join(["filename, ant, bee", *rows])


def create_unlabelled_layout(directory, first=0):
    return dict.fromkeys(create_flat_layout(directory, "", first))


TRAIN, VAL, TEST = (
    create_flat_layout("train/", "train"),
    create_flat_layout("valid/", "val"),
    create_flat_layout("test/", "test"),
)
PARTS = create_flat_layout("images_001/images/", "train") | create_flat_layout("images_002/images/", "train", 4)
SITES = create_flat_layout("north/", "train") | create_flat_layout("south/", "train", 4)
FOOD = create_class_layout("food/images/", "train") | create_class_layout("food/images/", "test")
RUN = {"runs/1/config.yaml": "", "runs/1/curves.png": None, "last/config.yaml": "", "last/curves.png": None}

LAYOUTS = {  # the labelled images, and the other files
    "masks in each class": (
        {f"{label}/images/{n}.jpg": ("train", label) for n, label in enumerate(("ant", "bee"))},
        {"ant/masks/0.jpg": None, "bee/masks/1.jpg": None},
    ),
    "sorted by a model": (create_class_layout("", "train"), {"unknown/9.jpg": None, "unknown/NOT-A-CLASS.txt": ""}),
    "words": (
        create_class_layout("seg_train/", "train") | create_class_layout("seg_test/", "test"),
        create_unlabelled_layout("seg_pred/seg_pred/"),
    ),
    "words, no test": (
        create_class_layout("seg_train/seg_train/", "train"),
        create_unlabelled_layout("seg_pred/seg_pred/"),
    ),
    "unlike words": (
        create_class_layout("FER_train/", "train") | create_class_layout("PublicTest/", "test"),
        create_unlabelled_layout("extra/"),
    ),
    "ids as labels": (TRAIN, {"train.csv": format_table("Image,Id", TRAIN)}),
    "facts beside labels": (
        TRAIN,
        {
            "ISIC_Training_Truth.csv": format_one_hot_table(TRAIN),
            "ISIC_Training_Facts.csv": "image,age,sex\n0,1,m\n1,2,m\n2,2,f",
        },
    ),
    "camel case": (create_class_layout("TrainImages/", "train") | create_class_layout("valset/", "val"), {}),
    "years": (create_class_layout("train2017/", "train") | create_class_layout("val2017/", "val"), {}),
    "one exact name": (create_class_layout("train/", "train"), create_unlabelled_layout("test_stg1/")),
    "spare copy": (
        create_class_layout("train/", "train") | create_class_layout("val/", "val"),
        create_unlabelled_layout("train_old/ant/"),
    ),
    "wrapper": (create_class_layout("download/photos/", "train"), {"README.txt": b"caf\xe9", "docs/licence.md": ""}),
    "doubled": (create_class_layout("train/train/", "train") | create_class_layout("test/test/", "test"), {}),
    "wrapper named for a split": (
        create_class_layout("training/train/", "train") | create_class_layout("training/val/", "val"),
        {},
    ),
    "one class in val": (
        create_class_layout("train/", "train") | {f"val/ant/{d}/0.jpg": ("val", "ant") for d in "ab"},
        {},
    ),
    "unknown test": (create_class_layout("train/", "train"), create_unlabelled_layout("test/unknown/")),
    "classes with split words": ({f"{k}/0.jpg": ("train", k) for k in ("bullet_train", "test_tube")}, {}),
    "splits in classes": ({f"{k}/{split}/0.jpg": (split, k) for k in "ab" for split in ("train", "test")}, {}),
    "roboflow, unlabelled": (
        TRAIN,
        {
            "train/9.jpg": None,
            "train/_classes.csv": format_one_hot_table(TRAIN).replace("bee", "bee, Unlabeled") + "\n9.jpg, 0, 0, 1",
        },
    ),
    "a train in train": ({f"train/{k}/{k}1/0.jpg": ("train", k) for k in ("bus", "train", "valid")}, {}),
    "valid and invalid": ({f"{k}/0.jpg": ("train", k) for k in ("valid", "invalid")}, {}),
    "runs among classes": (create_class_layout("", "train"), RUN),
    "runs beside a wrapper": (create_class_layout("photos/", "train"), RUN),
    "runs beside train": (create_class_layout("train/", "train"), RUN),
    "kaggle": (
        create_flat_layout("train_images/", "train"),
        create_unlabelled_layout("test_images/")
        | {"train.csv": format_table("image_id,label", TRAIN), "test.csv": format_table("image_id,site", TEST)}
        | {"sample_submission.csv": format_table("image_id,label", TEST), "train_folds.csv": "image_id,fold\n0.jpg,1"},
    ),
    "hugging face": (
        TRAIN | TEST,
        {f"{name}/metadata.csv": format_table("file_name,label", TRAIN) for name in ("train", "test")},
    ),
    "roboflow": (
        TRAIN | VAL | TEST,
        {f"{name}/_classes.csv": format_one_hot_table(TRAIN) for name in ("train", "valid", "test")}
        | {"README.roboflow.txt": "Hi"},
    ),
    "caffe": (
        create_flat_layout("images/", "train") | create_flat_layout("images/", "val", 4),
        {
            "train.txt": format_table("", TRAIN, " "),
            "val.txt": format_table("", create_flat_layout("", "", 4), " "),
            "labels.txt": "ant\nbee",
        },
    ),
    "tiny imagenet": (
        create_class_layout("train/", "train") | create_flat_layout("val/images/", "val"),
        create_unlabelled_layout("test/images/")
        | {"val/val_annotations.txt": format_table("", VAL, "\t"), "wnids.txt": "ant\nbee"},
    ),
    "loose images": (create_flat_layout("", "train"), {"anything.csv": format_table("photo,kind", TRAIN)}),
    "parts": (PARTS, {"Data_Entry.csv": format_table("Image Index,dx", PARTS)}),
    "sites": (SITES, {"labels.csv": format_table("file,label", SITES)}),
    "lists of splits": (
        FOOD,
        {
            f"food/meta/{name}.txt": "\n".join(p[len("food/images/") : -4] for p in FOOD if FOOD[p][0] == name)
            for name in ("train", "test")
        }
        | {"food/meta/train.json": '{"ant": ["ant/train0", "ant/train2"], "bee": ["bee/train1"]}'},
    ),
    "classes beside tables": (
        create_class_layout("", "train"),
        {"labels.csv": "path,label\nant/train0.jpg,ant", "found.csv": "path,label,score\nant/train0.jpg,eel,0.9"},
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_as_published(tmp_path, name):
    expected, other_files = LAYOUTS[name]
    root = write_files(tmp_path / "data", dict.fromkeys(expected) | other_files)
    data = open_data(root)
    assert get_labels_by_path(data, root) == expected
    zip_data = open_data(write_zip(root, tmp_path / "data.zip"))
    assert get_labels_by_path(zip_data, tmp_path / "data.zip") == expected
    for split, images in data.splits.items():
        indices = range(len(images))
        assert list(map(zip_data.splits[split].read_bytes, indices)) == list(map(images.read_bytes, indices))


@pytest.mark.parametrize("name", ["kaggle", "tiny imagenet", "lists of splits", "wrapper", "loose images"])
def test_the_working_directory_may_be_the_data(tmp_path, monkeypatch, name):
    expected, other_files = LAYOUTS[name]
    monkeypatch.chdir(write_files(tmp_path, dict.fromkeys(expected) | other_files))
    assert get_labels_by_path(open_data("."), ".") == expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (create_unlabelled_layout("train_images/") | create_unlabelled_layout("test_images/"), "have no labels"),
        (create_unlabelled_layout("images/") | {"labels.xlsx": b"PK"}, "CSV UTF-8"),
        (create_unlabelled_layout("images/") | create_unlabelled_layout("masks/"), "images and their masks"),
        (
            create_unlabelled_layout("ant/")
            | create_unlabelled_layout("bee/")
            | create_unlabelled_layout("test_images/"),
            "may be a split",
        ),
        (
            {f"{label}_{split}/0.jpg": None for label in ("ant", "bee") for split in ("train", "test")},
            "two directories",
        ),
        (
            create_unlabelled_layout("train/") | {"sample_submission.csv": format_table("id,label", TRAIN)},
            "have no labels",
        ),
        (
            create_unlabelled_layout("x/") | {"a.csv": format_table("id,label", TRAIN), "b.csv": "id,label\n0.jpg,bee"},
            "both list",
        ),
        (
            create_unlabelled_layout("x/")
            | {"train.csv": format_table("id,label", TRAIN), "val.csv": "id,label\n0.jpg,ant"},
            "keep it in",
        ),
        (
            {f"p{n}/{n}.jpg": None for n in range(4)} | {"labels.csv": format_table("id,label", TRAIN)},
            "(?s)directory names .* or those in column",
        ),
        (
            dict.fromkeys(
                create_class_layout("x/train/", "a") | create_class_layout("x/val/", "b") | create_flat_layout("y/", "")
            ),
            "x is a separate data set",
        ),
        ({f"{version}/{k}/{k}1.jpg": None for version in ("colour", "grey") for k in "xyz"}, "or their subdirectories"),
        (
            {f"train/{'ab'[n // 2]}/{n}.jpg": None for n in range(4)}
            | {"train.csv": format_table("id,landmark", TRAIN)},
            "(?s)directory names .* or those in column",
        ),
        (
            dict.fromkeys(create_class_layout("", "a") | create_class_layout("copy/", "a")),
            "copy is a separate data set",
        ),
        (
            dict.fromkeys(create_class_layout("Trash/x/", "a") | create_class_layout("trash 2/x/", "a")),
            "or their subdirectories",
        ),
        ({"data.tar.gz": b"packed"}, "unpacked first"),
    ],
)
def test_an_ambiguous_directory_names_the_cause(tmp_path, files, cause):
    with pytest.raises(VitError, match=cause):
        open_data(write_files(tmp_path, files))


def test_an_empty_class_directory_is_named(tmp_path, caplog):
    write_files(tmp_path, dict.fromkeys(create_class_layout("", "train")) | RUN | {"cat/Thumbs.db": ""})
    assert len(open_data(tmp_path).classes) == 2
    assert [r.getMessage().rpartition(": ")[2] for r in caplog.records if r.levelname == "WARNING"] == [
        str(tmp_path / "cat")
    ]


def test_images_keep_the_order_of_their_names_at_any_depth(tmp_path):
    paths = ["a/10.jpg", "a/2/z.jpg", "a/2.jpg", "a/B.jpg", "a/a.jpg", "a b/0.jpg"]
    write_files(tmp_path / "data", paths)
    (tmp_path / "data/a/2/circle").symlink_to(tmp_path / "data/a")
    assert list(get_labels_by_path(open_data(tmp_path / "data"), tmp_path / "data")) == paths


def test_listing_asks_for_no_image_s_status(tmp_path, monkeypatch):
    monkeypatch.setattr("vit.data.checks._MAX_HASHED_IMAGES", 3)  # as for a large data set
    expected, other_files = LAYOUTS["kaggle"]
    roots = write_files(tmp_path / "a", dict.fromkeys(expected) | other_files), write_files(tmp_path / "b", list(FOOD))
    stat_paths, stat = [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **options: stat_paths.append(str(path)) or stat(path, **options))
    for root in roots:
        open_data(root)
    monkeypatch.undo()
    assert stat_paths
    assert not [path for path in stat_paths if path.endswith(".jpg") and os.path.exists(path)]


def test_a_locked_directory_matters_only_among_classes(tmp_path, monkeypatch):
    write_files(tmp_path, [*create_class_layout("train/", "a"), *create_class_layout("val/", "b"), "lost+found/0.jpg"])
    scandir = os.scandir

    def deny_access(path):
        if str(path).endswith("lost+found"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", deny_access)
    assert set(open_data(tmp_path).splits) == {"train", "val"}
    (tmp_path / "lost+found").rename(tmp_path / "val/lost+found")
    with pytest.raises(VitError, match="found: Permission denied"):
        open_data(tmp_path)


def test_scanned_directories_are_those_whose_subdirectories_are_classes(tmp_path):
    for name, scanned in {"wrapper": ["download/photos"], "words": ["seg_train", "seg_test"], "kaggle": []}.items():
        expected, other_files = LAYOUTS[name]
        root = write_files(tmp_path / name, dict.fromkeys(expected) | other_files)
        assert find_class_parents(root) == [root / directory for directory in scanned]
    assert find_class_parents(root / "train.csv") == find_class_parents("owner/name") == []


def test_directories_named_by_index_match_a_model_without_numbers_for_names(tmp_path):
    data = open_data(write_files(tmp_path, ["0/a.jpg", "10/a.jpg", "2/a.jpg"]))
    letters = create_classes("abcdefghijk")
    assert data.align_classes(letters, SINGLE_LABEL).splits["train"].labels.tolist() == [0, 10, 2]
    numbers = create_classes(sorted(map(str, range(11))))
    assert data.align_classes(numbers, SINGLE_LABEL).splits["train"].labels.tolist() == [0, 2, 3]
    with pytest.raises(VitError, match="no class '0'"):
        data.align_classes(create_classes([*"abcdefghijk", "2", "10"]), SINGLE_LABEL)
    with pytest.raises(VitError, match="numbered from 0"):
        data.align_classes(letters[:10], SINGLE_LABEL)
    with pytest.raises(VitError, match="no class"):  # a new head must not start from unrelated rows
        match_classes(data.classes, letters)


def test_other_spellings_of_a_class_match():
    model = [Class("n02085620", "Chihuahua"), Class("1", "1"), Class("7", "7")]
    assert match_classes(create_classes(["007", "1.0", "n02085620-Chihuahua"]), model) == [2, 1, 0]
