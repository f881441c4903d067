"""Zip, tar, Parquet and hub data sets, on files that their own libraries write. Nothing here contacts a hub."""

import os
import pickle
import shutil
import stat
import struct
import tarfile
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.data.layouts import encode_png, get_labels_by_path, write_files, write_zip
from tests.train.helpers import StopAt, assert_same_weights, describe_callback, fit_run, resume_run
from vit import VitError, read_image
from vit.data.readers.containers.archives import list_tar_entries
from vit.data.sources import is_collection, open_data, open_images
from vit.model.classes import get_imagenet_classes
from vit.model.tasks import SINGLE_LABEL

NAMES = ["zebra", "hot dog", "ant"]  # not in the order of the alphabet
SAMPLES = {
    split: [(encode_png(first + number), number % 3) for number in range(count)]
    for split, first, count in (("train", 0, 14), ("validation", 20, 4))
}
EXPECTED = {
    split[:5].removesuffix("id"): {image: NAMES[label] for image, label in rows} for split, rows in SAMPLES.items()
}


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    library = pytest.importorskip("datasets")
    monkeypatch.setattr(library.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(library.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr(library.config, "HF_DATASETS_CACHE", tmp_path / "hf")
    return library


def create_dataset(datasets, rows, names=NAMES):
    features = datasets.Features(img=datasets.Image(), label=datasets.ClassLabel(names=names))
    images = [{"bytes": image, "path": "same.png"} for image, _ in rows]
    return datasets.Dataset.from_dict({"img": images, "label": [label for _, label in rows]}, features)


def write_directories(root, request):
    files = {f"{s}/{NAMES[k]}/{n}.png": image for s, rows in SAMPLES.items() for n, (image, k) in enumerate(rows)}
    return write_files(root / "photos", files)


def write_single_zip(root, request):
    return write_zip(write_directories(root, request), root / "photos.zip", "photos/")


def write_split_zips(root, request):
    for split in SAMPLES:
        write_zip(write_directories(root / "plain", request) / split, root / f"{split}.zip", method=zipfile.ZIP_STORED)
    shutil.rmtree(root / "plain")
    return root


def write_tar(root, request):
    with tarfile.open(root / "photos.tar", "w") as archive:
        archive.add(write_directories(root, request), ".")
    return root / "photos.tar"


def write_parquet(root, request):
    datasets = request.getfixturevalue("datasets")
    for split, rows in SAMPLES.items():
        for part in range(2):
            file = root / f"data/{split}-0000{part}-of-00002.parquet"
            file.parent.mkdir(exist_ok=True)
            create_dataset(datasets, rows[part::2]).to_parquet(file, batch_size=3)
    create_dataset(datasets, [(encode_png(99), -1)]).to_parquet(root / "data/test-00000-of-00001.parquet")
    return write_files(root, ["assets/teaser.png"]) if request.node.name.startswith("test_every") else root


def write_saved_dataset(root, request):
    datasets = request.getfixturevalue("datasets")
    datasets.DatasetDict({split: create_dataset(datasets, rows) for split, rows in SAMPLES.items()}).save_to_disk(root)
    return root


def serve_as_hub(root, request):
    """Make the library load `someone/animals` from the directory `root`."""
    datasets = request.getfixturevalue("datasets")
    load_builder = datasets.load_dataset_builder

    def load_local_builder(name, config, **options):
        assert (name, config) == ("someone/animals", "small")
        return load_builder(str(root), **options)

    request.getfixturevalue("monkeypatch").setattr(datasets, "load_dataset_builder", load_local_builder)
    return "someone/animals:small"


def write_hub_parquet(root, request):
    return serve_as_hub(write_parquet(root, request), request)


def write_hub_zips(root, request):
    write_zip(write_files(root.parent / "unlabelled", {"unknown/1.png": encode_png(99)}), root / "test.zip")
    return serve_as_hub(write_split_zips(root, request), request)


def write_hub_zips_with_metadata(root, request):
    for split, rows in SAMPLES.items():
        files = {f"images/{n}.png": image for n, (image, _) in enumerate(rows)}
        lines = ["file_name,label", *(f"{path},{NAMES[k]}" for path, (_, k) in zip(files, rows, strict=True))]
        write_zip(write_files(root.parent / split, files | {"metadata.csv": "\n".join(lines)}), root / f"{split}.zip")
    return serve_as_hub(root, request)


def write_shards(root, request, fields=lambda label: {"cls": label}, names=True):
    webdataset = pytest.importorskip("webdataset")
    for split, rows in SAMPLES.items():
        with webdataset.ShardWriter(str(root / f"{split}-%04d.tar"), maxcount=5, verbose=0) as writer:
            for number, (image, label) in enumerate(rows):
                writer.write({"__key__": f"{number % 5:03}", "png": image} | fields(label))
    return write_files(root, {"classnames.txt": "\n".join(NAMES)}) if names else root


def write_json_shards(root, request):
    return write_shards(root, request, lambda k: {"cls": k, "json": {"label": NAMES[k], "width": 8}}, names=False)


def get_labels_by_bytes(data):
    return {
        name: {split.read_bytes(i): data.classes[label].id for i, label in enumerate(split.labels)}
        for name, split in data.splits.items()
    }


@pytest.mark.parametrize(
    "write_container",
    [
        write_single_zip,
        write_split_zips,
        write_tar,
        write_parquet,
        write_saved_dataset,
        write_hub_parquet,
        write_hub_zips,
        write_hub_zips_with_metadata,
        write_shards,
        write_json_shards,
    ],
)
def test_every_container_equals_the_directories(tmp_path, request, write_container):
    (tmp_path / "root").mkdir()
    root = write_container(tmp_path / "root", request)
    data = open_data(root)
    train = data.splits["train"]
    order = np.random.default_rng(0).integers(len(train), size=200)
    with ThreadPoolExecutor(8) as pool:  # first, so that the threads also race to fill any cache
        shuffled = list(pool.map(train.read_bytes, order))
    assert shuffled == [train.read_bytes(index) for index in order]
    assert get_labels_by_bytes(data) == get_labels_by_bytes(pickle.loads(pickle.dumps(data))) == EXPECTED
    assert [entry.id for entry in data.classes] == sorted(NAMES)
    assert read_image(train.get_source(0)).size == (8, 8)
    assert len({train.get_name(index) for index in range(len(train))}) == len(train)
    reopened = open_data(root).splits
    assert reopened["train"].images.fingerprint() == train.images.fingerprint() != reopened["val"].images.fingerprint()
    images = open_images(root)
    listed = {images.images.read_bytes(i): (images.splits[i], images.labels[i]) for i in range(len(images))}
    assert listed.items() >= {i: (s, (name,)) for s, labels in EXPECTED.items() for i, name in labels.items()}.items()


def test_collections_are_told_from_directories_of_images(tmp_path, request):
    photos = write_files(write_directories(tmp_path, request), {"backup.zip": b"", "labels.csv": ""})
    (tmp_path / "shards").mkdir()
    assert is_collection(write_shards(tmp_path / "shards", request))
    assert is_collection(photos / "backup.zip")
    assert is_collection(photos / "labels.csv")
    assert not is_collection(photos)
    assert not is_collection(photos / "train/ant/2.png")


def test_a_table_may_lie_in_a_zip_or_beside_one(tmp_path):
    table = "id,label\n1,ant\n2,bee"
    write_zip(write_files(tmp_path / "a", {"img/1.jpg": None, "img/2.jpg": None, "x.csv": table}), tmp_path / "all.zip")
    expected = {"img/1.jpg": ("train", "ant"), "img/2.jpg": ("train", "bee")}
    assert get_labels_by_path(open_data(tmp_path / "all.zip/x.csv"), tmp_path / "all.zip") == expected
    assert (
        get_labels_by_path(open_data(tmp_path / "a/x.csv", images=tmp_path / "all.zip"), tmp_path / "all.zip")
        == expected
    )
    write_zip(tmp_path / "a/img", write_files(tmp_path / "b", {"train.csv": table}) / "train.zip", "img/")
    for root in ("b", "b/train.csv"):
        assert get_labels_by_path(open_data(tmp_path / root), tmp_path / "b/train.zip") == expected


def test_zips_from_macos_and_windows(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("thXX/1.jpg", "ant\\1.jpg", "ant/no suffix", "__MACOSX/ant/._1.jpg", "ant/.DS_Store"):
            archive.writestr(name, encode_png(0))
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"thXX", "thé".encode()))
    assert list(get_labels_by_path(open_data(tmp_path / "a.zip"), tmp_path / "a.zip")) == [
        "ant/1.jpg",
        "ant/no suffix",
        "thé/1.jpg",
    ]


def write_legacy_archive(file, class_names, encoding):
    """Write an image for each class, with names in `encoding` and without the flag or header that declares one."""
    if file.suffix == ".tar":
        with tarfile.open(file, "w", format=tarfile.GNU_FORMAT, encoding=encoding) as archive:
            archive.add(write_files(file.with_suffix(""), [f"{name}/1.png" for name in class_names]), ".")
        return file
    placeholders = {"XYZ"[index] * len(name.encode(encoding)): name for index, name in enumerate(class_names)}
    content = write_zip(
        write_files(file.with_suffix(""), [f"{name}/1.png" for name in placeholders]), file
    ).read_bytes()
    for placeholder, name in placeholders.items():
        content = content.replace(f"{placeholder}/".encode(), f"{name}/".encode(encoding))
    file.write_bytes(content)
    return file


@pytest.mark.parametrize("suffix", [".zip", ".tar"])
@pytest.mark.parametrize(
    ("encoding", "class_names"),
    [("cp932", ["表示", "表面", "機能"]), ("gbk", ["小猫", "小狗"]), ("cp866", ["кошка", "собака"])],  # 表 ends in 0x5C
)
def test_undeclared_name_encodings_need_the_option(tmp_path, suffix, encoding, class_names):
    archive = write_legacy_archive(tmp_path / f"data{suffix}", class_names, encoding)
    for options in ({}, {"encoding": "ascii"}, {"encoding": "no such codec"}):
        with pytest.raises(VitError, match=r"--data\.encoding"):
            open_data(archive, **options)
    expected = {f"{name}/1.png": ("train", name) for name in class_names}
    assert get_labels_by_path(open_data(archive, encoding=encoding), archive) == expected


def test_a_unicode_path_field_needs_no_encoding_option(tmp_path):
    info = zipfile.ZipInfo("XX/1.png")
    field = struct.pack("<BL", 1, zlib.crc32("猫/1.png".encode("cp932"))) + "猫/1.png".encode()
    info.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(file := tmp_path / "a.zip", "w") as archive:
        archive.writestr(info, encode_png(0))
    file.write_bytes(file.read_bytes().replace(b"XX/", "猫/".encode("cp932")))
    assert get_labels_by_path(open_data(file), file) == {"猫/1.png": ("train", "猫")}


@pytest.mark.parametrize("command", ["predict", "embed", "duplicates", "audit"])
def test_commands_take_the_encoding_option(tmp_path, vit_command, model_folder, command):
    archive = write_legacy_archive(tmp_path / "data.zip", ["表示", "表面"], "cp932")
    arguments = [command, archive, "--model", model_folder, *(["--out", tmp_path / "a.npz"] * (command == "embed"))]
    status, _, error = vit_command(*arguments)
    assert status == 1 and "--data.encoding" in error
    assert vit_command(*arguments, "--data.encoding", "cp932")[0] == 0


def test_only_the_needed_hub_splits_are_loaded(tmp_path, request):
    root = write_parquet(
        write_files(tmp_path / "root", {"data/extra-00000-of-00001.parquet": "loading this fails"}), request
    )
    name = serve_as_hub(root, request)
    assert get_labels_by_bytes(open_data(name)) == EXPECTED
    (root / "data/train-00001-of-00002.parquet").write_text("loading this fails")
    assert get_labels_by_bytes(open_data(name, splits=("val", "train"))) == {"val": EXPECTED["val"]}


def test_a_class_label_of_minus_one_means_unlabelled(tmp_path, datasets):
    file = tmp_path / "train.parquet"
    create_dataset(datasets, [(encode_png(0), 0), (encode_png(1), -1), (encode_png(2), 2)]).to_parquet(file)
    assert get_labels_by_bytes(open_data(file)) == {"train": {encode_png(0): "zebra", encode_png(2): "ant"}}
    assert open_images(file).labels == [("zebra",), (), ("ant",)]
    create_dataset(datasets, [(encode_png(0), -1)]).to_parquet(file)
    with pytest.raises(VitError, match="has no label"):
        open_data(file)


def test_a_tar_file_with_a_damaged_header_is_refused(tmp_path, request):
    file = write_tar(tmp_path, request)
    content, offset = file.read_bytes(), list_tar_entries(str(file))[5].offset - 512
    for damaged in (content[:offset], content[:offset] + b"?" + content[offset + 1 :], content[: offset + 520]):
        file.write_bytes(damaged)
        with pytest.raises(VitError, match="is damaged"):
            open_data(file)


def test_damage_is_named(tmp_path, request):
    archive = write_zip(
        write_files(tmp_path / "a", ["ant/1.png", "bee/1.png"]), tmp_path / "a.zip", method=zipfile.ZIP_STORED
    )
    archive.write_bytes(archive.read_bytes().replace(encode_png(0), encode_png(0)[:-1] + b"?"))
    with pytest.raises(VitError, match=r"ant/1.png: the archive is damaged"):
        open_data(archive).splits["train"].get_source(0)
    for write_container, pattern in (
        (write_single_zip, "*.zip"),
        (write_shards, "train*.tar"),
        (write_parquet, "*/train*.parquet"),
    ):
        (root := tmp_path / write_container.__name__).mkdir()
        data, file = write_container(root, request), next(root.glob(pattern))
        file.write_bytes(file.read_bytes()[:2048])
        with pytest.raises(VitError, match=f"{file.name} is damaged.*not fully downloaded"):
            open_data(data)


@pytest.mark.parametrize("tar_format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_the_tar_index_equals_tarfile_s(tmp_path, tar_format):
    files = {"a.jpg": b"", "é" * 40 + "/" + "b" * 90 + ".jpg": b"x" * 512, "c.cls": b"12", "d.jpg": b"y" * 513}
    root = write_files(tmp_path / "files", files)
    os.link(root / "d.jpg", root / "e.jpg")
    with tarfile.open(tmp_path / "a.tar", "w", format=tar_format) as archive:
        archive.add(root, "top")
    with tarfile.open(tmp_path / "a.tar") as archive:
        expected = {member.name: archive.extractfile(member).read() for member in archive if not member.isdir()}
    content = (tmp_path / "a.tar").read_bytes()
    for _ in ("walked", "kept"):
        assert {e.name: content[e.offset :][: e.size] for e in list_tar_entries(str(tmp_path / "a.tar"))} == expected


def test_shards_without_labels_are_not_classes(tmp_path, request):
    write_shards(tmp_path, request, lambda label: {})
    with pytest.raises(VitError, match="no column of labels"):
        open_data(tmp_path)
    assert open_images(tmp_path).labels == [()] * 18


def test_the_parquet_copy_is_private_and_follows_its_file(tmp_path, datasets, monkeypatch):
    monkeypatch.setenv("VIT_CACHE", str(tmp_path / "cache"))
    for seed in range(2):
        create_dataset(datasets, [(encode_png(seed), 0)]).to_parquet(tmp_path / "a.parquet")
        split = open_data(tmp_path / "a.parquet").splits["train"]
        assert split.read_bytes(0) == encode_png(seed)
    (copy,) = (tmp_path / "cache/parquet").iterdir()
    assert stat.S_IMODE(copy.stat().st_mode) == 0o700
    shutil.rmtree(tmp_path / "cache")
    assert split.read_bytes(0) == encode_png(1)


def test_parquet_from_other_writers(tmp_path, datasets):
    import pandas

    write_files(tmp_path, {"0.png": encode_png(0), "1.png": encode_png(1)})
    expected = {"train": {encode_png(0): "ant", encode_png(1): "bee"}}
    for images in ([encode_png(0), encode_png(1)], ["0.png", "1.png"]):
        pandas.DataFrame({"photo": images, "kind": ["ant", "bee"]}).to_parquet(tmp_path / "a.parquet")
        assert get_labels_by_bytes(open_data(tmp_path / "a.parquet")) == expected
    linked = datasets.Dataset.from_dict({"image": [str(tmp_path / f"{n}.png") for n in "01"], "label": ["ant", "bee"]})
    linked.cast_column("image", datasets.Image()).to_parquet(tmp_path / "a.parquet")
    assert get_labels_by_bytes(open_data(tmp_path / "a.parquet")) == expected


def test_a_damaged_parquet_table_is_named(tmp_path, datasets):
    file = write_files(tmp_path, ["0.png"]) / "labels.parquet"
    datasets.Dataset.from_dict({"path": ["0.png"], "label": ["ant"]}).to_parquet(file)
    file.write_bytes(b"PAR1" + bytes(20) + file.read_bytes()[24:])
    with pytest.raises(VitError, match=r"labels\.parquet is damaged"):
        open_data(file)


def test_parquet_class_labels(tmp_path, datasets):
    label, images = datasets.ClassLabel(names=NAMES), [{"bytes": encode_png(n), "path": None} for n in range(2)]
    features = datasets.Features(img=datasets.Image(), fine_label=label, coarse_label=label, tags=datasets.List(label))
    columns = {"img": images, "fine_label": [0, 1], "coarse_label": [2, 2], "tags": [[0, 2], []]}
    datasets.Dataset.from_dict(columns, features).to_parquet(file := tmp_path / "a.parquet")
    for column, expected in ((None, ["zebra", "hot dog"]), ("coarse_label", ["ant"] * 2), ("tags", ["ant+zebra", ""])):
        assert [
            label for _, label in get_labels_by_path(open_data(file, label_column=column), file).values()
        ] == expected
    names = [entry.label for entry in get_imagenet_classes()]
    names[517] = "crane2"
    create_dataset(datasets, [(encode_png(0), 134), (encode_png(1), 517)], names).to_parquet(file)
    assert open_data(file).align_classes(get_imagenet_classes(), SINGLE_LABEL).splits["train"].labels.tolist() == [
        134,
        517,
    ]


def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, datasets, monkeypatch):
    requested_names = []

    def raise_offline(name, config):
        requested_names.append(name)
        raise ConnectionError("offline")

    monkeypatch.setattr(datasets, "load_dataset_builder", raise_offline)
    monkeypatch.chdir(write_files(tmp_path, ["data/photos/ant/1.jpg"]))
    for name in ("data/fotos", "fotos", "./other/fotos", "other/labels.csv", "owner/name", "hf://datasets/data/set"):
        with pytest.raises(VitError, match="there is no data at"):
            open_data(name)
    assert requested_names == ["owner/name", "data/set"]


@pytest.mark.parametrize("write_container", [write_single_zip, write_parquet, write_shards])
def test_a_run_on_a_container_resumes_exactly(tmp_path, request, write_container):
    (tmp_path / "root").mkdir()
    root, settings = (
        write_container(tmp_path / "root", request),
        {"data__batch_size": 4, "data__cache": False, "data__workers": 2},
    )
    fit_run(root, tmp_path / "unbroken", **settings)
    with pytest.raises(ZeroDivisionError):
        fit_run(
            root, tmp_path / "run", trainer__callbacks=describe_callback(StopAt, batches=4, how="crash"), **settings
        )
    resume_run(tmp_path / "run", ["--trainer.callbacks=null"])
    assert_same_weights(tmp_path / "run", tmp_path / "unbroken")
