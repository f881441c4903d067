import logging
import os
import shutil

import numpy as np
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from tests.data.parts import COPY_KINDS, encode_copy, generate_part
from vit import VitError
from vit.data.duplicates.groups import find_groups, list_components
from vit.data.duplicates.identity import compute_content_ids
from vit.data.duplicates.leakage import find_record, find_validation_data, get_trained_mask
from vit.data.duplicates.links import LINK_DTYPE, ConcatenatedSplits, has_only_thumbnails, link_thumbnails
from vit.data.duplicates.signatures import compute_signatures
from vit.data.images import Files
from vit.data.labelled import LabelledData, Split
from vit.data.readers.cifar import ArrayImages
from vit.data.sources import open_data
from vit.data.splits import split_by_position, split_for_training
from vit.model.classes import create_classes
from vit.storage.run_directory import RunDirectory
from vit.storage.split_record import FILE_NAME, SplitRecord
from vit.utils.files import fingerprint


def generate_scene(seed, width=96, height=72):
    """Detail at several scales, as in a photo."""
    noise = np.random.default_rng(seed).normal(size=(3, height, width, 3))
    pixels = sum(
        scale * gaussian_filter(layer, (scale, scale, 1)) for scale, layer in zip((1.5, 3, 6), noise, strict=True)
    )
    return Image.fromarray((128 + 40 * pixels / pixels.std()).clip(0, 255).astype(np.uint8))


def save_image(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def write_scenes(root, count, edits=(Image.Image.copy,), first=0):
    for number in range(first, first + count):
        for version, edit in enumerate(edits):
            save_image(edit(generate_scene(number)), root / "ab"[number % 2] / f"{number}_{version}.jpg")
    return root


def get_file_names(split):
    return {os.path.basename(split.get_name(index)) for index in range(len(split))}


def get_scene_ids(split):
    return {name.split("_")[0] for name in get_file_names(split)}


@pytest.fixture
def messages(caplog, monkeypatch):
    """A command that ran earlier may have taken over the package's logger."""
    monkeypatch.setattr(logging.getLogger("vit"), "propagate", True)
    caplog.set_level(logging.INFO, "vit")
    return caplog


EDITS = {
    "exact": Image.Image.copy,
    "mirrored": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "tilted": lambda image: image.rotate(7, Image.Resampling.BILINEAR),
    "recoloured": lambda image: Image.merge("RGB", image.split()[::-1]),
    "overexposed": lambda image: ImageEnhance.Brightness(image).enhance(1.6),
    "cropped": lambda image: image.crop((9, 2, 92, 66)),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edited_copies_stay_on_one_side(tmp_path, edit, messages):
    data = open_data(write_scenes(tmp_path, 20, (Image.Image.copy, EDITS[edit])))
    divided, _ = split_for_training(data, 0.3)
    assert not get_scene_ids(divided.splits["train"]) & get_scene_ids(divided.splits["val"])
    assert (len(divided.splits["val"]), len(set(divided.splits["val"].groups))) == (12, 6)
    assert "Found 20 groups of near-copies, with 40 images" in messages.text
    by_position = split_by_position(data, 0.3)
    assert get_scene_ids(by_position.splits["train"]) & get_scene_ids(by_position.splits["val"])


def test_a_whole_video_is_held_out_although_it_exceeds_the_fraction(tmp_path):
    for video in range(6):
        view = generate_scene(video, 200, 72)
        for frame in range(30):  # the last frame has nothing in common with the first
            save_image(
                view.crop((3 * frame, 0, 3 * frame + 80, 72)), tmp_path / "ab"[video % 2] / f"{video}_{frame}.png"
            )
    splits = split_for_training(open_data(tmp_path), 0.1)[0].splits
    assert not get_scene_ids(splits["train"]) & get_scene_ids(splits["val"])
    assert splits["val"].count_classes(2).tolist() == [30, 30]


def test_roboflow_copies_stay_together_however_much_they_were_changed(tmp_path):
    for number in range(36):
        save_image(generate_scene(number), tmp_path / "ab"[number // 18] / f"{number // 3}_jpg.rf.{number:032x}.jpg")
    splits = split_for_training(open_data(tmp_path), 0.3)[0].splits
    assert not get_scene_ids(splits["train"]) & get_scene_ids(splits["val"])


def create_array_data(pixels, labels):
    classes = create_classes(map(str, np.unique(labels)))
    return LabelledData(classes, {"train": Split(ArrayImages("set", pixels), np.arange(len(labels)), labels)})


def test_digits_are_not_chained_into_large_groups():
    digits = load_digits()
    val = split_for_training(create_array_data((15 * digits.images[:450]).astype(np.uint8), digits.target[:450]), 0.2)[
        0
    ].splits["val"]
    assert val.count_classes(10).min() >= 8
    assert len(set(val.groups)) > 0.9 * len(val)


def test_a_class_of_look_alikes_is_still_validated_with_a_warning(messages):
    noise = np.random.default_rng(0).normal(0, 4, (60, 72, 96, 3))
    pixels = np.repeat([np.asarray(generate_scene(seed)) for seed in (0, 1)], 30, axis=0) + noise
    data = create_array_data(pixels.clip(0, 255).astype(np.uint8), np.arange(60) // 30)
    assert split_for_training(data, 0.2)[0].splits["val"].count_classes(2).tolist() == [6, 6]
    assert "one video" in messages.text


@pytest.mark.parametrize(
    ("options", "class_count"), [({"texture": 4, "jitter": 2}, 2), ({"pattern": "grid"}, 2), ({"texture": 2}, 1)]
)
def test_the_groups_of_parts_with_a_fixed_pattern_are_the_planted_copies(tmp_path, options, class_count):
    for seed in range(60):
        part = generate_part(seed, is_defective := class_count == 2 and seed % 4 == 0, **options)
        (directory := tmp_path / ("defective" if is_defective else "free")).mkdir(exist_ok=True)
        for kind in ["original", *COPY_KINDS][: 1 + seed % 4 if seed < 12 else 1]:
            (directory / f"{seed}_{kind}.jpg").write_bytes(encode_copy(part, kind))
    images = ConcatenatedSplits([open_data(tmp_path).splits["train"]])
    seeds = [os.path.basename(images.get_name(index)).split("_")[0] for index in range(len(images))]
    assert adjusted_rand_score(seeds, find_groups(images)) == 1


def test_a_group_column_replaces_the_search(tmp_path):
    files = sorted(write_scenes(tmp_path, 8, (EDITS["exact"], EDITS["mirrored"], EDITS["exact"])).glob("*/*"))
    rows = [f"{file},{file.parent.name},{index}" for index, file in enumerate(files)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label,group", *rows]))
    splits = split_for_training(open_data(tmp_path / "labels.csv"), 0.5)[0].splits
    assert get_scene_ids(splits["train"]) & get_scene_ids(splits["val"])
    assert not set(compute_content_ids(splits["train"])) & set(compute_content_ids(splits["val"]))


def test_leaks_between_the_users_own_splits_are_counted(tmp_path, messages):
    write_scenes(tmp_path / "train", 12)
    write_scenes(tmp_path / "val", 6, [EDITS["mirrored"]], first=9)
    write_scenes(tmp_path / "test", 4, first=20)
    assert len(split_for_training(open_data(tmp_path), 0.1)[0].splits["val"]) == 6
    assert "3 of the 6 val images have a near-copy in train" in messages.text
    assert "test images" not in messages.text


def test_a_large_set_is_searched_by_cells_and_still_finds_the_copies(monkeypatch):
    monkeypatch.setattr("vit.data.duplicates.search._MAX_EXACT_IMAGES", 100)
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(400, 32, 32)), (0, 1.5, 1.5))
    images = (128 + 200 * noise).clip(0, 255).astype(np.uint8)
    thumbnails = np.concatenate([images, np.rot90(images[:100], axes=(1, 2)) // 2])
    links = link_thumbnails(thumbnails, np.arange(500), np.arange(500) % 2)
    assert [members for members, _ in list_components(links)] == [[number, 400 + number] for number in range(100)]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(10, 19), st.floats(0.5, 1, width=32)), max_size=30))
def test_a_groups_similarity_is_the_highest_at_which_it_holds_together(edges):
    links = np.array(edges, dtype=LINK_DTYPE)
    for members, min_similarity in list_components(links):
        assert members in [group for group, _ in list_components(links[links["similarity"] >= min_similarity])]
        assert members not in [group for group, _ in list_components(links[links["similarity"] > min_similarity])]


def test_the_search_is_cached_until_a_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("vit.data.duplicates.identity._MIN_CACHED_IMAGES", 1)
    first = split_for_training(open_data(write_scenes(tmp_path, 10)), 0.2)[0]
    monkeypatch.setattr("vit.data.duplicates.links.read_thumbnails", lambda pool: 1 / 0)
    assert get_file_names(split_for_training(open_data(tmp_path), 0.2)[0].splits["val"]) == get_file_names(
        first.splits["val"]
    )
    save_image(generate_scene(99), tmp_path / "a/0_0.jpg")
    with pytest.raises(ZeroDivisionError):
        split_for_training(open_data(tmp_path), 0.2)


@pytest.fixture
def run(tmp_path):
    """A run on 20 images, and its splits."""
    data, record = split_for_training(open_data(write_scenes(tmp_path / "data", 20)), 0.2)
    run = RunDirectory(tmp_path / "run")
    run.write_manifest("classify")
    run.write_settings(yaml.safe_dump({"data": {"root": str(tmp_path / "data"), "val_fraction": 0.2}}))
    record.save(run.split_file)
    run.model.mkdir()
    run.checkpoint.parent.mkdir()
    run.checkpoint.touch()
    return run, data.splits


def test_the_stored_validation_images_survive_added_and_renamed_ones(run, tmp_path):
    (run_directory, splits), root = run, tmp_path / "data"
    write_scenes(root, 6, first=50)
    for name, split in splits.items():
        save_image(EDITS["mirrored"](Image.open(split.get_name(0))), root / f"a/like-{name}.jpg")
    os.rename(splits["val"].get_name(1), os.path.dirname(splits["val"].get_name(1)) + "/renamed.jpg")
    data, record = split_for_training(open_data(root), 0.2, find_record(run_directory.path))
    expected = get_file_names(splits["val"]) - {os.path.basename(splits["val"].get_name(1))} | {"renamed.jpg"}
    assert (
        get_file_names(data.splits["val"])
        == get_file_names(find_validation_data(run_directory.model).splits["val"])
        == expected
    )
    assert {"like-train.jpg", "50_0.jpg"} < get_file_names(data.splits["train"])
    assert "like-val.jpg" not in get_file_names(data.splits["train"])
    assert get_trained_mask(data.splits["train"], record).all()
    all_images = open_data(root).splits["train"]
    assert get_file_names(all_images.subset(get_trained_mask(all_images, run_directory.path))) == get_file_names(
        splits["train"]
    ) | {"like-train.jpg"}


def test_training_images_are_known_wherever_they_are(run, tmp_path):
    run_directory, splits = run
    (tmp_path / "link").symlink_to(tmp_path / "data")
    shutil.copytree(tmp_path / "data", tmp_path / "contest/train")
    save_image(generate_scene(99), tmp_path / "contest/test/1.jpg")
    (tmp_path / "carried").mkdir()
    shutil.copy(run_directory.split_file, tmp_path / "carried" / FILE_NAME)
    for root in ("link", "contest"):
        split = open_data(tmp_path / root).splits["train"]
        for model in (run_directory.path, run_directory.model, run_directory.checkpoint, tmp_path / "carried"):
            assert get_file_names(split.subset(get_trained_mask(split, model))) == get_file_names(splits["train"])
    assert not get_trained_mask(split, "tiny").any()


def test_a_run_never_validates_on_what_its_starting_weights_trained_on(run, tmp_path):
    run_directory, splits = run
    shutil.move(splits["train"].get_name(0), tmp_path / "dropped.jpg")
    data = open_data(write_scenes(tmp_path / "data", 10, first=50))
    divided, record = split_for_training(data, 0.3, inherited=find_record(run_directory.model))
    assert len(divided.splits["val"]) >= 8
    assert not get_file_names(divided.splits["val"]) & get_file_names(splits["train"])
    shutil.move(tmp_path / "dropped.jpg", splits["train"].get_name(0))
    assert get_trained_mask(splits["train"], record).all()


def test_copies_of_an_ancestors_training_images_are_known_after_they_are_deleted(tmp_path):
    record = None
    for first in (0, 20):
        root = write_scenes(tmp_path / "data", 14, first=first)
        split_for_training(open_data(root), 0, inherited=record)[1].save(tmp_path / FILE_NAME)
        record = find_record(tmp_path)
        shutil.rmtree(root)
    data = open_data(write_scenes(tmp_path / "resized", 40, [lambda image: image.resize((72, 54))]))
    split, expected = data.splits["train"], set(map(str, [*range(14), *range(20, 34)]))
    assert get_scene_ids(split.subset(get_trained_mask(split, record))) == expected
    assert not get_scene_ids(split_for_training(data, 0.2, inherited=record)[0].splits["val"]) & expected
    assert record.signatures.nbytes == 28 * 32


def test_signatures_tell_a_copy_from_another_part_with_the_same_pattern():
    parts = [generate_part(seed, seed % 4 == 0, jitter=1) for seed in range(60)]
    record = split_for_training(create_array_data(np.stack(parts[:40]), np.arange(40) % 2), 0)[1]
    resized = create_array_data(np.stack([part.resize((96, 96)) for part in parts]), np.arange(60) % 2)
    assert get_trained_mask(resized.splits["train"], record).tolist() == [True] * 40 + [False] * 20


def test_the_signature_computation_is_frozen():
    pixels = np.stack([np.arange(1024).reshape(32, 32) ** 2 % 251, np.full((32, 32), 9)]).astype(np.uint8)
    signatures = compute_signatures(ConcatenatedSplits([create_array_data(pixels, np.arange(2)).splits["train"]]))
    assert signatures[:, :6].tolist() == [[27, -25, 40, -54, 58, -53], [0] * 6]


def test_a_format_1_run_is_split_by_position_until_its_data_changes(tmp_path):
    data = split_by_position(open_data(write_scenes(tmp_path / "data", 20)), 0.2)
    run = RunDirectory(tmp_path / "run")
    run.write_settings(yaml.safe_dump({"data": {"root": str(tmp_path / "data"), "val_fraction": 0.2}}))
    run.checkpoint.parent.mkdir()
    identity = fingerprint([], data.splits["train"].labels.tobytes(), data.classes)
    torch.save({"ImageData": {"identity": identity}}, run.checkpoint)
    assert get_file_names(find_validation_data(run.path).splits["val"]) == get_file_names(data.splits["val"])
    assert (
        get_trained_mask(data.splits["train"], run.path).all()
        and not get_trained_mask(data.splits["val"], run.path).any()
    )
    write_scenes(tmp_path / "data", 1, first=100)
    assert find_validation_data(run.path) is None and get_trained_mask(data.splits["val"], run.path).all()


def test_a_very_large_set_with_its_own_validation_split_is_not_opened(tmp_path, monkeypatch):
    monkeypatch.setattr("vit.data.splits.MAX_COMPARED_IMAGES", 5)
    for name in ("train", "val"):  # the same file names in both
        write_scenes(tmp_path / "data" / name, 6, [EDITS["exact" if name == "train" else "cropped"]])
    with monkeypatch.context() as patch:
        for method in ("get_source", "read_bytes"):
            patch.setattr(Files, method, lambda *_: 1 / 0)
        record = split_for_training(open_data(tmp_path / "data"), 0.1)[1]
    record.save(tmp_path / "model" / FILE_NAME)
    moved = open_data((tmp_path / "data").rename(tmp_path / "moved"))
    assert [get_trained_mask(moved.splits[name], tmp_path / "model").sum() for name in ("train", "val")] == [6, 0]
    assert len(find_validation_data(tmp_path / "model", moved).splits["val"]) == 6


def test_a_damaged_or_newer_record_is_refused(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(VitError, match="damaged"):
        find_record(tmp_path)
    np.savez(tmp_path / FILE_NAME, settings='{"format_version": 99}')
    with pytest.raises(VitError, match="upgrade vit"):
        SplitRecord.load(tmp_path / FILE_NAME)


def test_unreadable_files_do_not_stop_the_split(tmp_path):
    write_scenes(tmp_path, 10)
    (tmp_path / "a/empty.jpg").touch()
    (tmp_path / "b/gone.jpg").symlink_to(tmp_path / "nowhere")
    assert sum(map(len, split_for_training(open_data(tmp_path), 0.2)[0].splits.values())) == 12


@pytest.mark.parametrize(("side", "expected"), [(32, True), (64, True), (128, False), (256, False), (512, False)])
def test_a_jpeg_that_can_be_decoded_at_64_pixels_is_no_thumbnail(tmp_path, side, expected):
    save_image(generate_scene(0).resize((side, side)), tmp_path / "a/1.jpg")
    assert has_only_thumbnails(ConcatenatedSplits([open_data(tmp_path).splits["train"]])) == expected
