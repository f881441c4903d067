import multiprocessing
import os
import pickle
import shutil
from dataclasses import replace

import numpy as np
import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torchvision.transforms import v2

from tests.data.layouts import write_official_archives
from tests.helpers import photo, write_classes
from tests.images.test_read import swapped_profile
from vit import VitError, read_image
from vit.data import cache
from vit.data.dataset import BatchSpec, ImageDataset
from vit.data.images import Files
from vit.data.labelled import Split
from vit.data.sampling import Sampling, balancing_weights
from vit.data.sources import open_data
from vit.images.crop import DRAWS, RandomCrop
from vit.images.preprocess import load_pixels
from vit.model.preprocessing import Preprocessing

VIEW = Preprocessing(size=(16, 16), resize=(18, 18))
TURNED = Image.Exif()
TURNED[0x0112] = 6


@given(st.integers(1, 60), st.integers(1, 6), st.integers(1, 3), st.integers(0, 4))
def test_ranks_share_each_batch_and_can_start_anywhere(images, own_size, processes, start):
    ranks = [
        Sampling(images=images, batch_size=own_size * processes, rank=r, processes=processes) for r in range(processes)
    ]
    epochs = [list(rank.training(epoch=1)) for rank in ranks]
    drawn = np.concatenate([order.indices for epoch in epochs for order in epoch])
    assert len(set(drawn)) == min(len(drawn), images) > images - own_size * processes
    assert len({order.seed for epoch in epochs for order in epoch}) == processes * ranks[0].batches
    resumed = [(order.indices.tolist(), order.seed) for order in ranks[0].training(1, start)]
    assert resumed == [(order.indices.tolist(), order.seed) for order in epochs[0][start:]]
    evaluations = [rank.evaluation() for rank in ranks]
    assert {index for orders in evaluations for order in orders for index in order.indices} == set(range(images))
    assert len(set(map(len, evaluations))) == 1


def test_balance_and_repeats():
    labels = np.array([0] * 90 + [1] * 10)
    sampling = Sampling(images=100, batch_size=100)
    (balanced,) = replace(sampling, weights=balancing_weights(labels)).training(0)
    assert labels[balanced.indices].sum() == pytest.approx(50, abs=5)
    (repeated,) = replace(sampling, repeats=4).training(0)
    assert set(np.unique(repeated.indices, return_counts=True)[1]) == {4}


@pytest.fixture
def split(tmp_path):
    return open_data(write_classes(tmp_path / "data", {"a": 3, "b": 2}, size=(40, 30))).splits["train"]


def everything(dataset, seed=None):
    return dataset[BatchSpec(np.arange(len(dataset)), seed)].pixels


@pytest.mark.parametrize("way", ["cache", "resident"])
def test_evaluation_sees_what_prediction_sees_and_skips_bad_files(split, way):
    os.truncate(split.get_name(1), 200)
    dataset = ImageDataset(split, VIEW, cache=True)
    assert way != "resident" or dataset.keep_on(torch.device("cpu"))
    expected = np.stack([load_pixels(split.get_name(index), VIEW) for index in (0, 2, 3, 4)])
    assert np.array_equal(everything(dataset).permute(0, 2, 3, 1), expected)
    assert (dataset.split.labels.tolist(), [split.get_name(1) in error for error in dataset.errors]) == (
        [0, 0, 1, 1],
        [True],
    )


def test_crops_differ_by_image_and_by_seed_and_repeat(split):
    dataset = ImageDataset(split, VIEW, crop_area=(0.1, 1))
    first, again, other = (dataset[BatchSpec(np.zeros(4, int), seed)].pixels for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert len(torch.cat([first, other]).unique(dim=0)) == 8


def test_the_cache_follows_the_files_and_survives_damage(split):
    before = ImageDataset(split, VIEW)
    assert ImageDataset(split, VIEW).cached.directory == before.cached.directory
    photo().save(split.get_name(0))
    after = ImageDataset(split, VIEW)
    expected = everything(after)
    assert np.array_equal(expected[0].permute(1, 2, 0), load_pixels(photo(), VIEW))
    os.truncate(after.cached.directory / "pixels", 100)
    assert torch.equal(everything(ImageDataset(split, VIEW)), expected)


def test_the_cache_checks_for_room_and_makes_it(split, monkeypatch):
    old = ImageDataset(split, VIEW).cached.directory
    monkeypatch.setattr(cache, "MAX_TOTAL_BYTES", 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: shutil._ntuple_diskusage(100, 90, 10))
    with pytest.raises(VitError, match="VIT_CACHE"):
        ImageDataset(split, VIEW.at_size(8))
    assert not old.exists()


def test_a_cache_that_is_in_use_is_not_trimmed(split, monkeypatch):
    used, unused = ImageDataset(split, VIEW), ImageDataset(split, VIEW.at_size(12)).cached.directory
    unused.with_name(".killed.in-use").touch()
    monkeypatch.setattr(cache, "MAX_TOTAL_BYTES", 0)
    ImageDataset(split, VIEW.at_size(8))
    assert (used.cached.directory.exists(), unused.exists()) == (True, False)


@pytest.mark.skipif(os.name != "posix", reason="other systems have no such permissions")
def test_only_its_owner_can_read_the_cache(split, tmp_path, monkeypatch):
    monkeypatch.setenv("VIT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "cache" / "images" / "earlier").mkdir(parents=True, mode=0o755)
    dataset = ImageDataset(split, VIEW)
    written = list((tmp_path / "cache" / "images").rglob("*"))
    assert dataset.cached.directory / "pixels" in written
    assert [path for path in written if path.stat().st_mode & 0o077] == []


def test_crops_are_distributed_as_torchvisions():
    torch.manual_seed(0)
    theirs, image = v2.RandomResizedCrop(16, (0.3, 1)), torch.zeros(3, 60, 130)
    drawn = [theirs.make_params([image]) for _ in range(1500)]
    expected = np.array([(p["left"], p["top"], p["left"] + p["width"], p["top"] + p["height"]) for p in drawn])
    draws = np.random.default_rng(0).random((1500, DRAWS))
    boxes = np.array([RandomCrop((16, 16), (0.3, 1), row).box(130, 60) for row in draws])
    assert boxes.mean(0) == pytest.approx(expected.mean(0), abs=2)
    assert boxes.std(0) == pytest.approx(expected.std(0), abs=1.5)


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"exif": TURNED}, {"keep_rgb": True}, {"icc_profile": swapped_profile()}]
)
def test_a_crop_read_from_a_jpeg_is_that_crop_of_the_whole_picture(tmp_path, options):
    photo(400, 300).save(path := tmp_path / "photo.jpg", **options)
    whole = np.asarray(read_image(path))
    for draws in np.random.default_rng(0).random((8, DRAWS)):
        crop = RandomCrop((224, 224), (0.08, 1), draws)
        assert np.array_equal(crop.read(path, VIEW), crop.of(whole))
        small = replace(crop, size=(40, 40))
        ours, exact = (Image.fromarray(pixels).resize((40, 40)) for pixels in (small.read(path, VIEW), crop.of(whole)))
        assert np.abs(np.asarray(ours, int) - exact).mean() < 5
    os.truncate(path, path.stat().st_size * 3 // 4)
    with pytest.raises(VitError, match="damaged"):
        RandomCrop((16, 16), (0.1, 0.1), np.zeros(DRAWS)).read(
            path, VIEW
        )  # though this crop lies in the part that is left


@pytest.mark.parametrize("cached", [True, False])
def test_a_spawned_worker_is_sent_no_pixels(tmp_path, cached):
    folders = write_classes(tmp_path / "plain", {"n01440764": 20, "n02102040": 20}, size=(40, 30))
    for root in (folders, write_official_archives(folders, folders, tmp_path / "archives")):
        dataset = ImageDataset(open_data(root).splits["train"], VIEW, crop_area=(0.5, 1), cache=cached)
        expected = everything(dataset, seed=3)
        sent = pickle.dumps(dataset)
        assert len(sent) < expected.numel() / 2
        assert torch.equal(everything(pickle.loads(sent), seed=3), expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_does_not_copy_a_million_paths():
    count = 1_000_000
    split = Split(
        Files(f"/data/n{i // 1000:08}/image_{i}.JPEG" for i in range(count)), np.arange(count), np.zeros(count)
    )
    growth = multiprocessing.Value("q", -(2**40))

    def visit():
        before = psutil.Process().memory_full_info().uss
        assert all(split.get_source(index).endswith(f"_{index}.JPEG") for index in range(0, count, 7))
        growth.value = psutil.Process().memory_full_info().uss - before

    worker = multiprocessing.get_context("fork").Process(target=visit)
    worker.start()
    worker.join()
    assert abs(growth.value) < 10 * 2**20  # a list of strings would be copied: 90 MB
