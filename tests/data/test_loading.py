import multiprocessing
import os
import random
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import ImageOps
from torchvision.transforms import v2

from tests.helpers import photo, write_classes
from vit import VitError, read_image
from vit.data import dataset as dataset_module
from vit.data.dataset import BatchSpec, ImageDataset
from vit.data.device_images import DeviceImages
from vit.data.images import Files
from vit.data.labelled import Split
from vit.data.loading import BatchLoader, default_workers
from vit.data.sampling import Sampling
from vit.data.sources import open_data
from vit.images.preprocess import load_pixels
from vit.model.preprocessing import Preprocessing
from vit.utils import parallel

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
VIEW = Preprocessing(size=(16, 16), resize=(18, 18))
SPECS = list(Sampling(images=12, batch_size=2).training(epoch=0))


@pytest.fixture
def split(tmp_path):
    return open_data(write_classes(tmp_path / "data", {"a": 6, "b": 6}, size=(40, 30))).splits["train"]


def contents(batches):
    return [(batch.pixels.tolist(), batch.labels.tolist(), batch.indices.tolist(), batch.seed) for batch in batches]


def global_states():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()


@pytest.mark.parametrize("cache", [True, False])
def test_threads_make_the_same_batches_with_no_processes_or_global_generators(split, cache, monkeypatch):
    dataset, before = ImageDataset(split, VIEW, crop_area=(0.3, 1), cache=cache), global_states()
    for forbidden in ("os.fork", "torch.get_rng_state", "torch.set_rng_state"):
        monkeypatch.setattr(forbidden, None)
    batches = list(BatchLoader(dataset, SPECS, workers=3))
    monkeypatch.undo()
    assert contents(batches) == contents(dataset[spec] for spec in SPECS)
    assert not any(batch.pixels.is_shared() for batch in batches)
    assert global_states() == before


@pytest.mark.gpu
def test_batches_are_pinned(split):
    dataset = ImageDataset(split, VIEW, crop_area=(0.3, 1))
    batches = list(BatchLoader(dataset, SPECS, workers=2, pin_memory=True))
    assert all(batch.pixels.is_pinned() and batch.labels.is_pinned() for batch in batches)
    assert contents(batches) == contents(dataset[spec] for spec in SPECS)


@pytest.mark.parametrize(("cache", "most_opened"), [(False, 0), (None, 16)])
def test_a_large_set_starts_without_touching_every_file(split, cache, most_opened, monkeypatch):
    opened = []
    monkeypatch.setattr(dataset_module, "AUTOMATIC_BYTES", 10**6)
    monkeypatch.setattr(Files, "fingerprint", None)
    monkeypatch.setattr(Files, "get_source", lambda self, index: opened.append(index) or self.get_name(index))
    large = Split(Files([split.get_name(0)] * 5000), np.arange(5000), np.zeros(5000, int))
    assert len(ImageDataset(large, VIEW, crop_area=(0.3, 1), cache=cache)) == 5000
    assert len(opened) <= most_opened


def test_a_bad_file_stops_with_its_name_when_it_is_met(split):
    os.truncate(split.get_name(3), 100)
    loader = BatchLoader(ImageDataset(split, VIEW, crop_area=(0.3, 1), cache=False), SPECS, workers=2)
    with pytest.raises(VitError, match="skip_unreadable") as error:
        list(loader)
    assert split.get_name(3) in str(error.value)


def test_a_skipped_file_is_replaced_alike_after_resuming_and_is_not_scored(split, caplog):
    def opened():
        return ImageDataset(split, VIEW, crop_area=(0.3, 1), cache=False, skip_unreadable=True)

    bad = [SPECS[0].indices[0], SPECS[4].indices[1]]
    os.truncate(split.get_name(bad[0]), 100)
    os.remove(split.get_name(bad[1]))
    dataset = opened()
    assert contents(BatchLoader(dataset, SPECS, workers=2))[3:] == contents(BatchLoader(opened(), SPECS[3:]))
    batch = dataset[BatchSpec(np.arange(12))]
    assert set(batch.indices.tolist()) == set(range(12)) - set(bad)
    assert batch.labels.tolist() == split.labels[batch.indices].tolist()
    assert np.array_equal(
        batch.pixels.permute(0, 2, 3, 1), [load_pixels(split.get_name(i), VIEW) for i in batch.indices]
    )
    assert caplog.text.count(split.get_name(bad[0])) == 1
    with pytest.raises(VitError, match="none of 2 images"):
        ImageDataset(split.subset(np.array(bad)), VIEW, cache=False, skip_unreadable=True)[BatchSpec(np.arange(1))]


def random_transform(kind):
    if kind == "torchvision":
        return v2.Compose([v2.RandomResizedCrop(16), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    if kind == "function":
        return lambda image: image.rotate(random.uniform(0, 90) + np.random.uniform(0, 90))
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations

    pipeline = albumentations.Compose([albumentations.RandomCrop(16, 16), albumentations.Normalize()])
    return pipeline if kind == "albumentations" else lambda image: pipeline(image=np.array(image))["image"]


@pytest.mark.parametrize("kind", ["torchvision", "function", "albumentations", "wrapped albumentations"])
def test_a_transform_is_seeded_for_each_batch(split, kind):
    dataset, before = ImageDataset(split, VIEW, transform=random_transform(kind)), global_states()
    batches = list(BatchLoader(dataset, SPECS))
    assert batches[0].pixels.shape == (2, 3, 16, 16)
    assert batches[0].pixels.dtype == (torch.uint8 if kind == "function" else torch.float32)
    assert contents(BatchLoader(dataset, SPECS[1:], workers=2)) == contents(batches[1:])
    repeated = [dataset[BatchSpec(np.zeros(2, int), seed)].pixels for seed in (1, 2)]
    assert len(torch.cat(repeated).unique(dim=0)) == 4
    assert global_states() == before


def test_a_transforms_picture_is_framed_and_its_floats_are_kept(split):
    def first(transform, spec=BatchSpec(np.arange(1), seed=1)):  # noqa: B008
        return ImageDataset(split, VIEW, transform=transform)[spec].pixels[0]

    image, floats = read_image(split.get_name(0)), torch.randn(3, 16, 16)
    assert np.array_equal(first(ImageOps.invert).permute(1, 2, 0), load_pixels(ImageOps.invert(image), VIEW))
    assert torch.equal(
        first(v2.Compose([v2.PILToTensor(), v2.CenterCrop(16)])), v2.PILToTensor()(image)[:, 7:23, 12:28]
    )
    assert torch.equal(first(lambda _: floats), floats)
    assert first(lambda _: floats, BatchSpec(np.arange(1), 1, size=(8, 8))).shape == (3, 8, 8)
    assert np.array_equal(first(ImageOps.invert, BatchSpec(np.arange(1))).permute(1, 2, 0), load_pixels(image, VIEW))
    for wrong, cause in ((floats[:, :9], r"model takes \(3, 16, 16\)"), (None, "must return a PIL image")):
        with pytest.raises(VitError, match=cause):
            first(lambda _, wrong=wrong: wrong)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, a transform runs in the training process")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_a_transforms_workers_loses_no_batch(split, number):
    dataset = ImageDataset(split, VIEW, transform=random_transform("function"))
    specs = SPECS * 4  # more than there are shared slots
    others, batches = set(multiprocessing.active_children()), iter(BatchLoader(dataset, specs, workers=2))
    made = [next(batches), next(batches)]
    workers = set(multiprocessing.active_children()) - others
    assert len(workers) == 2
    for worker in workers:
        subprocess.run([sys.executable, "-S", "-c", f"import os; os.kill({worker.pid}, {number:d})"], check=True)
    assert all(
        torch.equal(batch.pixels, dataset[spec].pixels) for batch, spec in zip([*made, *batches], specs, strict=True)
    )
    assert not any(worker.is_alive() for worker in workers)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, a transform runs in the training process")
def test_a_workers_unreadable_file_is_reported_without_a_traceback(split):
    os.truncate(split.get_name(3), 100)
    with pytest.raises(VitError, match=r"^fix this unreadable file"):
        list(BatchLoader(ImageDataset(split, VIEW, transform=ImageOps.invert, cache=False), SPECS, workers=2))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("size", [(16, 16), (8, 12), (40, 48)])
def test_crops_on_the_device_are_those_of_the_host(tmp_path, device, size):
    for index, (width, height) in enumerate([(24, 20), (15, 24), (60, 22), (9, 7), (23, 23)]):
        (tmp_path / str(index % 2)).mkdir(exist_ok=True)
        photo(width, height, index).save(tmp_path / str(index % 2) / f"{index}.png")
    dataset = ImageDataset(open_data(tmp_path).splits["train"], VIEW, crop_area=(0.1, 1), cache=True)
    specs = [BatchSpec(np.arange(20) % 5, seed, size) for seed in range(3)]
    expected = torch.cat([dataset[spec].pixels for spec in specs])
    dataset.resident = DeviceImages(dataset.cached.pixels, dataset.cached.shapes, torch.device(device))
    dataset.cached = None
    actual = torch.cat([dataset[spec].pixels for spec in specs])
    assert actual.device.type == device
    errors = (actual.cpu().int() - expected).abs().float()
    assert errors.mean() < 0.3  # the host rounds and clips between the two axes
    assert errors.quantile(0.99) <= 2


def test_a_transforms_error_reaches_the_trainer(split):
    with pytest.raises(ZeroDivisionError):
        list(BatchLoader(ImageDataset(split, VIEW, transform=lambda _: 1 / 0), SPECS, workers=2))


@pytest.mark.parametrize(
    ("cores", "environment", "expected"),
    [
        (96, {}, 11),
        (12, {"SLURM_NTASKS": "8", "SLURM_CPUS_PER_TASK": "12"}, 11),
        (96, {"SLURM_NTASKS": "8", "SLURM_CPUS_PER_TASK": "12"}, 11),  # tasks that are not bound to cores
        (12, {"SLURM_NTASKS": "8", "SLURM_CPUS_ON_NODE": "96"}, 11),
        (96, {"SLURM_NTASKS": "2", "SLURM_CPUS_PER_TASK": "96", "LOCAL_WORLD_SIZE": "8"}, 11),  # torchrun under srun
        (4, {}, 1),
    ],
)
def test_each_of_eight_gpus_gets_its_share_of_the_cores(monkeypatch, cores, environment, expected):
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.setattr(parallel, "usable_cores", lambda: cores)
    assert default_workers(torch.device("cuda"), local_processes=8) == expected


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/pod/app", {"pod/cpu.max": "200000 100000\n", "pod/app/cpu.max": "max 100000\n"}, 2),
        (
            "3:cpu,cpuacct:/docker/1",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            1,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, membership, files, expected):
    for name, text in {"membership": f"5:memory:/\n{membership}\n", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    quota = parallel.cpu_quota(tmp_path, tmp_path / "membership")
    monkeypatch.setattr(parallel, "cpu_quota", lambda: quota)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert parallel.usable_cores() == expected
