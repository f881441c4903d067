import json
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

import vit
from tests.data.test_splits import generate_scene, save_image, write_scenes
from tests.helpers import photo
from tests.weights.test_parity import ASSETS
from vit.data.duplicates import verification
from vit.data.duplicates.links import LINK_DTYPE, ConcatenatedSplits
from vit.data.sources import open_data


@pytest.mark.parametrize("name", ["chelsea.png", "coffee.png", "rocket.jpg"])
def test_true_copies_are_told_from_edited_versions(tmp_path, name):
    image = vit.read_image(ASSETS / name)
    image.save(tmp_path / "copy-jpeg.jpg", quality=30)
    image.resize((120, 80)).save(tmp_path / "copy-small.png")
    image.crop((30, 4, image.width - 8, image.height - 20)).save(tmp_path / "copy-cropped.png")
    image.transpose(Image.Transpose.ROTATE_180).save(tmp_path / "turned.png")
    Image.merge("RGB", image.split()[::-1]).save(tmp_path / "recoloured.png")
    ImageEnhance.Brightness(image).enhance(1.3).save(tmp_path / "brighter.png")
    photo().save(tmp_path / "other.png")
    copies, look_alikes = vit.duplicates(tmp_path, look_alikes=True)
    assert (copies.kind, copies.paths) == ("copies", sorted(map(str, tmp_path.glob("copy-*"))))
    assert (look_alikes.kind, len(look_alikes.paths)) == ("look-alikes", 6)
    assert 0.7 < look_alikes.similarity < 1 and 0.7 < copies.similarity < 1


@pytest.mark.parametrize("noise", [0, 4])
def test_similar_parts_with_different_defects_are_not_copies(tmp_path, noise, vit_command):
    random = np.random.default_rng(0)
    for number in range(12):
        part = Image.new("L", (200, 200), 60)
        draw = ImageDraw.Draw(part)
        draw.ellipse((20, 20, 180, 180), fill=170)
        if number % 2 or not noise:
            draw.line((50 + 8 * number, 80, 56 + 8 * number, 95), fill=130)
        pixels = np.asarray(part) + random.normal(0, noise, (200, 200))
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{number:02}.png")
    Image.open(tmp_path / "03.png").save(tmp_path / "again.jpg", quality=90)
    shutil.copy(tmp_path / "04.png", tmp_path / "same.png")
    _, out, err = vit_command("duplicates", tmp_path, "--format=jsonl")
    rows = [(row["paths"], row["similarity"] == 1) for row in map(json.loads, out.splitlines())]
    assert rows == [
        ([f"{tmp_path}/03.png", f"{tmp_path}/again.jpg"], False),
        ([f"{tmp_path}/04.png", f"{tmp_path}/same.png"], True),
    ]
    assert "--look-alikes lists them" in err


def test_many_copies_make_one_group_and_a_file_is_not_its_own_copy(tmp_path, model_folder):
    image = vit.read_image(ASSETS / "coffee.png")
    for number in range(8):
        image.resize((90 + number, 60)).save(tmp_path / f"small{number}.png")
        image.crop((20, 20, 600, 400)).resize((90 + number, 60)).save(tmp_path / f"cropped{number}.png")
    photo().save(tmp_path / "alone.png")
    (tmp_path / "link.png").symlink_to(tmp_path / "alone.png")
    for model in (None, model_folder):
        assert [len(group.paths) for group in vit.duplicates([tmp_path, tmp_path / "alone.png"], model=model)] == [16]


def test_near_identical_frames_are_each_compared_once(tmp_path, monkeypatch):
    monkeypatch.setattr(verification, "is_same_picture", compare := Mock(wraps=verification.is_same_picture))
    noise = np.random.default_rng(0).normal(0, 1, (30, 72, 96, 3))
    for index, pixels in enumerate((np.asarray(generate_scene(0)) + noise).clip(0, 255).astype(np.uint8)):
        Image.fromarray(pixels).save(tmp_path / f"{index}.jpg", quality=92)
    assert [len(group.paths) for group in vit.duplicates(tmp_path)] == [30]
    assert compare.call_count == 29


def test_look_alikes_are_compared_only_along_their_links(tmp_path, monkeypatch):
    monkeypatch.setattr(verification, "is_same_picture", compare := Mock(return_value=False))
    images = ConcatenatedSplits([open_data(write_scenes(tmp_path, 20)).splits["train"]])
    chain = np.array([(index, index + 1, 0.9) for index in range(19)], LINK_DTYPE)
    thumbnails = np.stack([np.asarray(generate_scene(0, 32, 32).convert("L"))] * 20)
    assert not len(verification.verify_copies(images, thumbnails, chain))
    assert compare.call_count == 19


def test_the_frames_of_a_pan_are_not_copies(tmp_path):
    view = generate_scene(0, 140, 72)
    for frame in range(6):
        view.crop((4 * frame, 0, 4 * frame + 96, 72)).save(tmp_path / f"{frame}.png")
    assert [(group.kind, len(group.paths)) for group in vit.duplicates(tmp_path, look_alikes=True)] == [
        ("look-alikes", 6)
    ]


def test_a_slow_change_does_not_chain_into_one_group_of_copies(tmp_path):
    for frame in range(10):
        generate_scene(0).point(lambda value, frame=frame: value + 4 * frame).save(tmp_path / f"{frame}.png")
    assert 1 < max(len(group.paths) for group in vit.duplicates(tmp_path)) <= 5


def test_a_folder_of_cropped_copies_does_not_pass_for_a_class_of_look_alikes(tmp_path):
    for seed in range(12):
        save_image(generate_scene(seed), tmp_path / f"originals/{seed}.png")
        save_image(generate_scene(seed).crop((7, 2, 92, 66)), tmp_path / f"exported/{seed}.jpg")
    assert len(vit.duplicates(tmp_path)) == 12


def parse_annotations(out):
    return [(row["splits"], row["labels"], row["labels_differ"]) for row in map(json.loads, out.splitlines())]


@pytest.mark.parametrize(("train", "test"), [("train", "test"), ("seg_train/seg_train", "seg_test/seg_test")])
def test_splits_and_labels_come_from_folders_or_a_zip(vit_command, tmp_path, train, test):
    for seed, names in enumerate([(f"{train}/train/a", f"{test}/train/a"), (f"{train}/bus/b", f"{train}/train/b")]):
        for name in names:
            save_image(generate_scene(seed), tmp_path / f"data/{name}.png")
    for data in (tmp_path / "data", shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "data")):
        out = vit_command("duplicates", data, "--format=jsonl")[1]
        assert parse_annotations(out) == [(["test", "train"], ["train"], False), (["train"], ["bus", "train"], True)]


def test_splits_and_labels_come_from_a_table(vit_command, tmp_path):
    for name, seed in zip("abcde", (0, 0, 1, 1, 2), strict=True):
        save_image(generate_scene(seed), tmp_path / f"images/{name}.png")
    rows = "a.png,oak,x,train\nb.png,oak,x,val\nc.png,oak,y,train\nd.png,elm,y,train\ne.png,elm,x,val\n"
    (tmp_path / "table.csv").write_text("file,tree,site,split\n" + rows)
    options = "--data.label_column", "tree", "--data.images", tmp_path / "images", "--format=jsonl"
    out = vit_command("duplicates", tmp_path / "table.csv", *options)[1]
    assert parse_annotations(out) == [(["train", "val"], ["oak"], False), (["train"], ["elm", "oak"], True)]


def test_a_link_across_splits_is_a_leak_however_deep_it_lies(tmp_path):
    root = tmp_path / "test" / "data"
    save_image(photo(), root / "train/cat/day1/a/1.png")
    (root / "val/cat").mkdir(parents=True)
    (root / "val/cat/1.png").symlink_to(root / "train/cat/day1/a/1.png")
    for paths in ([root], [root / "train", root / "val"]):
        assert [(group.splits, group.labels) for group in vit.duplicates(paths)] == [(["train", "val"], ["cat"])]


def test_unreadable_files_are_named_and_are_not_copies_of_each_other(vit_command, tmp_path):
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / name).touch()
    status, out, err = vit_command("duplicates", tmp_path)
    assert (status, out, err.count("the file is empty")) == (1, "", 2)
    with pytest.raises(vit.ImageError, match=r"a\.jpg"):
        vit.duplicates(tmp_path)
