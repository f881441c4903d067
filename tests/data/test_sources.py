import hashlib
import pickle
import subprocess
import sys
import tarfile
import threading
import unicodedata
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import torchvision
from hypothesis import given
from hypothesis import strategies as st

from tests.data.layouts import write_files, write_kaggle_layout, write_official_archives, write_zip
from tests.helpers import photo, write_classes
from vit import VitError, read_image
from vit.data.images import Files
from vit.data.labelled import Split
from vit.data.sources import download_data, open_data
from vit.data.splits import get_holdout_mask
from vit.model.classes import create_classes, get_imagenet_classes, match_classes
from vit.model.tasks import SINGLE_LABEL

SYNSETS = {"n01440764": 3, "n02102040": 2}


def get_labels_by_pixels(data, split):
    """Each image's pixels with its class, whatever the file is called."""
    images = data.splits[split]
    return {read_image(images.get_source(i)).tobytes(): data.classes[images.labels[i]].id for i in range(len(images))}


def test_classes_are_matched_by_name_across_splits(tmp_path):
    write_classes(tmp_path / "Train", {"a": 1, "b": 1, "é": 1})
    write_classes(tmp_path / "valid", {"b": 1, unicodedata.normalize("NFD", "é"): 1})
    assert open_data(tmp_path).splits["val"].labels.tolist() == [1, 2]
    write_classes(tmp_path / "valid", {"zebra": 1})
    with pytest.raises(VitError, match="val has classes that train lacks: 'zebra'"):
        open_data(tmp_path)


def test_system_files_change_nothing_and_train_may_be_a_class(tmp_path):
    write_classes(tmp_path, {"bus": 2, "train": 1, ".ipynb_checkpoints": 1, "__MACOSX": 1})
    write_classes(tmp_path / "train", {".ipynb_checkpoints": 1})
    for name in ("bus/._0.png", "bus/Thumbs.db", "README.txt"):
        (tmp_path / name).write_text("litter")
    data = open_data(tmp_path)
    assert ([entry.id for entry in data.classes], data.splits["train"].labels.tolist()) == (["bus", "train"], [0, 0, 1])
    photo().save(tmp_path / "stray.jpg")
    with pytest.raises(VitError, match=r"outside any class directory.*stray\.jpg"):
        open_data(tmp_path)


@pytest.mark.parametrize("write_layout", [write_kaggle_layout, write_official_archives])
def test_imagenet_layouts_equal_class_directories(tmp_path, write_layout):
    train = write_classes(tmp_path / "plain/train", SYNSETS)
    val = write_classes(tmp_path / "plain/val", SYNSETS, seed=1)
    root = write_layout(train, val, tmp_path / "published")
    for _ in ("first", "from the kept index"):
        data = open_data(root)
        assert set(data.splits) == {"train", "val"}
        for split in data.splits:
            assert get_labels_by_pixels(data, split) == get_labels_by_pixels(open_data(tmp_path / "plain"), split)
    assert data.classes[0].label.startswith("tench")
    assert set(data.align_classes(get_imagenet_classes(), SINGLE_LABEL).splits["val"].labels) == {0, 217}
    next(path for path in root.iterdir() if path.suffix in (".csv", ".gz")).unlink()
    with pytest.raises(VitError, match="have no labels"):
        open_data(root)


def test_the_readers_do_not_import_torch(tmp_path):
    root = write_files(tmp_path / "data", {"a/1.png": None, "b/1.png": None, "labels.csv": "path,label\na/1.png,a"})
    paths = [str(path) for path in (root, root / "labels.csv", write_zip(root, tmp_path / "data.zip"))]
    code = f"import sys, vit.data.sources as s; [*map(s.open_data, {paths})]; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_labels_match_a_model_only_when_unambiguous():
    assert match_classes(create_classes(["Egyptian_cat", "tench", "n03126707"]), get_imagenet_classes()) == [
        285,
        0,
        517,
    ]
    with pytest.raises(VitError, match="n02012849, n03126707"):
        match_classes(create_classes(["crane"]), get_imagenet_classes())
    with pytest.raises(VitError, match="no class 'unicorn'"):
        match_classes(create_classes(["unicorn"]), get_imagenet_classes())


@pytest.fixture
def server_url(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("name", ["cifar10", "cifar100"])
def test_cifar_is_downloaded_and_then_found(tmp_path, server_url, monkeypatch, name):
    published = getattr(torchvision.datasets, name.upper())
    pixels = np.random.default_rng(0).integers(0, 256, (2, 3, 32, 32), dtype=np.uint8)
    batch = {"data": pixels.reshape(2, -1), "labels" if name == "cifar10" else "fine_labels": [0, 1]}
    directory = tmp_path / published.base_folder
    directory.mkdir()

    def write_pickle(file, value):
        (directory / file).write_bytes(pickle.dumps(value))
        return hashlib.md5((directory / file).read_bytes()).hexdigest()

    monkeypatch.setattr(published, "train_list", [["train", write_pickle("train", batch)]])
    monkeypatch.setattr(published, "test_list", [["test", write_pickle("test", batch)]])
    meta_md5 = write_pickle(published.meta["filename"], {published.meta["key"]: ["zebra", "ant"]})
    monkeypatch.setattr(published, "meta", published.meta | {"md5": meta_md5})
    with tarfile.open(tmp_path / published.filename, "w:gz") as archive:
        archive.add(directory, directory.name)
    monkeypatch.setattr(published, "url", f"{server_url}/{published.filename}")
    monkeypatch.setattr(published, "tgz_md5", hashlib.md5((tmp_path / published.filename).read_bytes()).hexdigest())

    expected = {
        image.transpose(1, 2, 0).tobytes(): label for image, label in zip(pixels, ["zebra", "ant"], strict=True)
    }
    for data in (download_data(name), open_data(tmp_path), open_data(directory)):
        assert get_labels_by_pixels(data, "train") == get_labels_by_pixels(data, "test") == expected
    write_pickle("train", "another pickle")
    with pytest.raises(VitError, match="not the published set"):
        open_data(tmp_path)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=200), st.floats(0, 0.6))
def test_a_held_out_split_is_stratified_and_leaves_every_class_in_train(labels, fraction):
    split = Split(Files([]), np.arange(len(labels)), np.array(labels))
    is_held_out = get_holdout_mask(split, fraction)
    assert np.array_equal(is_held_out, get_holdout_mask(split, fraction))
    assert set(split.labels[~is_held_out]) == set(labels)
    assert (abs(split.subset(is_held_out).count_classes(5) - fraction * split.count_classes(5)) < 1).all()


@given(st.integers(0, 999), st.booleans())
def test_groups_never_cross_the_split(seed, has_several_labels):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=200)
    labels = np.eye(3, dtype=bool)[labels] | (random.random((200, 3)) < 0.2) if has_several_labels else labels
    split = Split(Files([]), np.arange(200), labels, groups=random.integers(50, size=200))
    is_held_out = get_holdout_mask(split, 0.2)
    assert not set(split.groups[is_held_out]) & set(split.groups[~is_held_out])
    assert 0.1 < is_held_out.mean() < 0.35


def test_one_large_group_is_not_held_out():
    for large in range(3):
        groups = np.repeat(np.roll(range(3), large), [80, 10, 10])
        assert get_holdout_mask(Split(Files([]), np.arange(100), np.arange(100) % 2, groups), 0.1).sum() == 10


def test_directories_named_like_splits_are_never_silently_misread(tmp_path):
    with pytest.raises(VitError, match="have no labels"):
        open_data(write_classes(tmp_path / "flat", {"train": 2, "test": 2}))
    for vehicle in ("bus", "train"):
        write_classes(tmp_path / "nested" / vehicle, {"monday": 1, "tuesday": 1})
    with pytest.raises(VitError, match="may be a split, or a class like bus"):
        open_data(tmp_path / "nested")
    write_classes(tmp_path / "imagenet", {"val": 1})
    (tmp_path / "imagenet/LOC_val_solution.csv").write_text("ImageId,PredictionString\n0,n02102040 1 2 3 4")
    assert [entry.id for entry in open_data(tmp_path / "imagenet").classes] == ["n02102040"]
