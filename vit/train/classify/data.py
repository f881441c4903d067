"""The Lightning data module for labelled images."""

import copy
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self, Unpack

import numpy as np
import torch
from lightning.pytorch import LightningDataModule, Trainer
from torch import Tensor

from vit.data.augment import Augmentation, apply_augmentation, draw_augmentation, one_hot_targets
from vit.data.dataset import Batch, BatchSpec, ImageDataset
from vit.data.duplicates.identity import compute_content_ids
from vit.data.duplicates.leakage import find_record
from vit.data.labelled import LabelledData, Split
from vit.data.loading import BatchLoader, default_workers
from vit.data.objects import store_data
from vit.data.options import ReaderOptions, check_option_names
from vit.data.pixel_range import fit_preprocessing
from vit.data.sampling import Sampling, balancing_weights
from vit.data.sources import download_data, open_data
from vit.data.splits import create_split_record, split_by_position, split_for_training
from vit.errors import UsageError, VitError, some_of
from vit.model.architecture import ViTConfig
from vit.model.classes import Class
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.model.settings import Size
from vit.nn.hardware import normalize
from vit.storage.migrations import migrate_data_state
from vit.storage.run_directory import RunDirectory
from vit.storage.split_record import CHECKPOINT_KEY, SplitRecord
from vit.train.base_module import TrainingModule
from vit.train.classify.features import TokenCache
from vit.train.config import check_data_options
from vit.train.resuming import check_same_data
from vit.train.workarounds import Checkpoint, EvaluationBatches, TrainingBatches, skip_validation
from vit.utils.files import StrPath, fingerprint

log = logging.getLogger(__name__)
SPLIT_OF_STAGE = {"fit": "train", "validate": "val", "test": "test"}
MIN_VALIDATION_SIZE = 50  # images; fewer neither calibrate a model nor give its score


@dataclass(frozen=True)
class IndexedBatch:
    """(images, labels), as any loader gives them, with each image's index so that none is counted twice.

    It is not a tuple, because DDP rebuilds tuples on a GPU, and would lose the indices.
    """

    images: Tensor
    labels: Tensor
    indices: Tensor

    def __len__(self) -> int:
        return 2

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.images, self.labels))

    def __getitem__(self, index: int) -> Tensor:
        return (self.images, self.labels)[index]


class ImageData(LightningDataModule):
    derived_arguments = ("preprocessing",)
    trainer: Trainer
    config: ModelConfig  # of the model that the images are prepared for

    def __init__(
        self,
        root: str | Path | None = None,
        *,
        download: Literal["cifar10", "cifar100"] | None = None,
        bands: int | list[int] | str | None = None,
        batch_size: int = 64,
        augmentation: Augmentation = Augmentation(),  # noqa: B008 (it is frozen)
        transform: Callable[..., object] | None = None,
        repeats: int = 1,
        balance: bool = False,
        resolution_ramp: tuple[float, ...] = (1.0,),
        val_fraction: float = 0.1,
        skip_unreadable: bool = False,
        cache: bool | None = None,
        workers: int | None = None,
        seed: int = 0,
        preprocessing: Preprocessing = Preprocessing(),  # noqa: B008
        **reader_options: Unpack[ReaderOptions],
    ) -> None:
        """Labelled images. It also takes the keywords of `ReaderOptions`, for data that is ambiguous.

        Args:
            root: Class directories, a directory of splits, a table of paths and labels, or an archive of any of these.
                In Python, also a DataFrame, a pair (images, labels), a torch Dataset or a datasets.Dataset.
            download: The data set to fetch when there is no root.
            bands: Up to three bands of a multi-band TIFF, numbered from 1, such as 4,3,2. The model stores them.
            batch_size: The total over all processes, so more devices do not change the recipe.
            augmentation: Random changes to the training images.
            transform: Your own pipeline for each training image. It replaces `augmentation`, except for erase, mixup
                and cutmix. It returns an image, which is then normalised, or a normalised float tensor.
            repeats: Repeated augmentation: each sampled image is used this many times. An epoch keeps its length.
            balance: Draw all classes equally often, and pick the best weights by balanced accuracy.
            resolution_ramp: Progressive resizing: (0.5, 1.0) trains the first half of the run at half the input's
                side, and the second half at full size.
            val_fraction: The fraction of each class to validate on when the data has no validation split.
            skip_unreadable: Skip the files that cannot be read, instead of stopping.
            cache: Keep decoded images on disk. By default, a split is cached if it needs up to 16 GB.
            workers: Loading threads for each training process. The default depends on the machine.
            seed: The seed for the order of the images and their augmentation.
            preprocessing: The input size and normalisation, for a Lightning module of your own. `ClassifierModule`
                supplies its own.
        """
        super().__init__()
        check_option_names(reader_options)
        self.root = None if root is None else store_data(root, reader_options)
        check_data_options(val_fraction, resolution_ramp)
        if repeats < 1 or (workers or 0) < 0:
            raise UsageError(f"repeats must be at least 1 and workers at least 0, got {repeats} and {workers}")
        if transform is not None:
            augmentation = replace(augmentation, crop=1, shift=0, flip=False, any_orientation=False, randaugment=0)
        self.download, self.reader_options, self.bands = download, reader_options, parse_bands(bands)
        self.batch_size, self.augmentation, self.repeats, self.balance = batch_size, augmentation, repeats, balance
        self.transform, self.resolution_ramp, self.workers, self.seed = transform, resolution_ramp, workers, seed
        self.val_fraction, self.skip_unreadable, self.cache = val_fraction, skip_unreadable, cache
        self.preprocessing = preprocessing
        self.stage: str | None = None  # that `datasets` are prepared for
        self.datasets: dict[str, ImageDataset] = {}
        self.token_caches: dict[str, TokenCache] = {}  # by split; they replace `datasets` as the source of batches
        self.split_data: LabelledData | None = None  # `listing`, with a validation split
        self.record: SplitRecord | None = None  # of that split; if it is set beforehand, the split reproduces it
        self.leaked = np.zeros(0, int)  # in training, the indices of validation images with a near-copy in train
        self._is_split_by_position = False
        self._augment: Callable[..., tuple[Tensor, Tensor]] | None = None

    @cached_property
    def listing(self) -> LabelledData:
        return open_dataset(self.root, self.download, self.reader_options)

    @property
    def classes(self) -> tuple[Class, ...]:
        """The classes, in the order of the labels."""
        return self.listing.classes

    def get_training_classes(self) -> tuple[Class, ...]:
        check_trainable(self.listing, self.root or self.download)
        return self.classes

    def create_split(self, weights: StrPath | None = None, bands: Sequence[int] | None = None) -> LabelledData:
        """Return the data with a validation split, which has no image that `weights` were trained on."""
        if self.split_data is None:
            self.split_data, self.record = split_for_training(
                self.listing, self.val_fraction, self.record, bands=self.bands or bands, inherited=find_record(weights)
            )
        return self.split_data

    def use_positional_split(self) -> None:
        self.split_data, self._is_split_by_position = split_by_position(self.listing, self.val_fraction), True
        self.record = create_split_record(self.split_data)

    def prepare_training(self, config: ModelConfig, weights: StrPath | None, is_resuming: bool) -> ModelConfig:
        """Open the training and validation splits. Return `config` with the images' bands and value range."""
        train = self.create_split(None if self.record else weights, config.preprocessing.bands).splits["train"]
        if not is_resuming:
            config = replace(config, preprocessing=fit_preprocessing(config.preprocessing, train, self.bands))
        self._open_splits(config, "fit")
        return config

    def _open_splits(self, config: ModelConfig, stage: str) -> None:
        preprocessing, needs_split = config.preprocessing, self.split_data or stage != "test"
        data = self.create_split(bands=preprocessing.bands) if needs_split else self.listing
        if SPLIT_OF_STAGE[stage] not in data.splits:
            raise VitError(f"{self.root or self.download} has no {SPLIT_OF_STAGE[stage]} split with labels")
        if stage != "fit":
            data = data.select_split(SPLIT_OF_STAGE[stage])
            config = replace(config, preprocessing=replace(preprocessing, bands=self.bands or preprocessing.bands))
        if (data.classes, data.task) != (config.classes, config.task):
            data = data.align_classes(config.classes, config.task)
        self.config, self.datasets, self.token_caches, self.leaked = config, {}, {}, np.zeros(0, int)
        for name in filter(data.splits.__contains__, ("train", "val") if stage == "fit" else data.splits):
            self.datasets[name] = self._open_split(name, data.splits[name])
        if errors := [error for dataset in self.datasets.values() for error in dataset.errors]:
            causes = some_of(errors, limit=100, separator="\n  ")
            if not self.skip_unreadable or not all(self.datasets.values()):
                raise VitError(
                    f"fix these unreadable files, or start a run with --data.skip_unreadable true:\n  {causes}"
                )
            log.warning("Skipping %d files that cannot be read:\n  %s", len(errors), causes)
        sizes = ", ".join(f"{len(dataset):,} {name}" for name, dataset in self.datasets.items())
        task = "" if data.task.exclusive else f" ({data.task.name})"
        log.info("%s classes%s; images: %s", f"{len(config.classes):,}", task, sizes)
        if stage == "fit" and "val" not in self.datasets:
            log.info("There is no validation split: all images train the saved model.")
        elif stage == "fit" and self.record and len(self.record.leaked):
            self.leaked = np.flatnonzero(np.isin(compute_content_ids(self.datasets["val"].split), self.record.leaked))
        self.stage = stage

    def _open_split(self, name: str, split: Split) -> ImageDataset:
        # The mode "pad" preserves the edges of the image, which a crop would remove.
        is_cropped = name == "train" and self.augmentation.crop < 1 and self.config.preprocessing.mode != "pad"
        is_train_uncached = "train" in self.datasets and self.datasets["train"].cached is None
        return ImageDataset(
            split,
            self.config.preprocessing,
            crop_area=(self.augmentation.crop, 1.0) if is_cropped else None,
            cache=False if is_train_uncached else self.cache,
            title=f"Reading {name}",
            transform=self.transform if name == "train" else None,
            skip_unreadable=self.skip_unreadable,
        )

    def select_training_rows(self, rows: np.ndarray) -> Self:
        """Return a copy that trains on `rows` and has no validation split. It shares the decoded images."""
        data, train = copy.copy(self), copy.copy(self.datasets["train"])
        train.readable, train.split = train.readable[rows], train.split.subset(rows)
        data.datasets, data.leaked = {"train": train}, np.zeros(0, int)
        data.token_caches = {"train": self.token_caches["train"].subset(rows)} if self.token_caches else {}
        return data

    def get_unleaked_mask(self, indices: np.ndarray) -> np.ndarray:
        """Mark the validation images with no near-copy in train, or all of them if too few would remain."""
        mask = ~np.isin(indices, self.leaked)
        return mask if mask.sum() >= min(MIN_VALIDATION_SIZE, len(mask) / 2) else np.ones_like(mask)

    def get_held_out_rows(self) -> np.ndarray:
        """Return the unleaked validation indices, shuffled with a fixed seed."""
        rows = np.random.default_rng(0).permutation(len(self.datasets.get("val", ())))
        return rows[self.get_unleaked_mask(rows)]

    def _prepare_stage(self, stage: str) -> None:
        """Open the splits when Lightning asks for a loader, which is after a checkpoint has set the module's config."""
        if self.stage == stage:
            return
        if not isinstance(config := getattr(self.trainer.lightning_module, "config", None), ModelConfig):
            patch_size = math.gcd(16, *self.preprocessing.size)  # the resolution ramp's unit; the rest is unused
            architecture = ViTConfig.preset(
                "S", image_size=patch_size, patch_size=patch_size, num_classes=len(self.classes)
            )
            config = ModelConfig(
                architecture=architecture,
                preprocessing=self.preprocessing,
                classes=self.classes,
                task=self.listing.task,
            )
        if stage == "fit":
            self.get_training_classes()
            self.preprocessing = self.prepare_training(config, None, is_resuming=False).preprocessing
        else:
            self._open_splits(config, stage)

    def train_dataloader(self) -> TrainingBatches[Batch]:
        self._prepare_stage("fit")
        dataset, is_weighted = self.datasets["train"], self.balance and self.config.task.exclusive
        sampling = replace(
            self._create_sampling(dataset),
            accumulation=self.trainer.accumulate_grad_batches,
            repeats=self.repeats,
            weights=balancing_weights(dataset.split.labels) if is_weighted else None,
        )
        if "val" not in self.datasets:
            skip_validation(self.trainer)
        if (device := self.trainer.strategy.root_device).type != "cpu" and not dataset.keep_on(device):
            log.info("Each training process loads images with %d workers.", self._count_workers())

        def iterate_epoch(epoch: int, start: int) -> Iterable[Batch]:
            pairs = zip(sampling.training(epoch, start), self._get_batch_sizes(epoch, sampling)[start:], strict=True)
            return self.load_batches("train", [replace(spec, size=size) for spec, size in pairs])

        return TrainingBatches(self.trainer, iterate_epoch, sampling.batches)

    def val_dataloader(self) -> EvaluationBatches[Batch]:
        return self._load_evaluation_batches("val", "fit" if self.trainer.state.fn == "fit" else "validate")

    def test_dataloader(self) -> EvaluationBatches[Batch]:
        return self._load_evaluation_batches("test", "test")

    def _load_evaluation_batches(self, split: str, stage: str) -> EvaluationBatches[Batch]:
        self._prepare_stage(stage)
        specs = self._create_sampling(self.datasets[split]).evaluation() if split in self.datasets else []
        return EvaluationBatches(self.load_batches(split, specs) if specs else [], len(specs))

    def load_batches(self, split: str, specs: Sequence[BatchSpec]) -> Iterable[Batch]:
        if cache := self.token_caches.get(split):
            return cache.load_batches(specs)
        dataset, device = self.datasets[split], self.trainer.strategy.root_device
        if dataset.resident is None:
            dataset.keep_on(device)
        return BatchLoader(dataset, specs, workers=self._count_workers(), pin_memory=device.type == "cuda")

    def on_after_batch_transfer(self, batch: Batch, dataloader_idx: int) -> tuple[Tensor, Tensor] | IndexedBatch:
        preprocessing = self.config.preprocessing
        if batch.pixels.ndim == 3:  # tokens
            return IndexedBatch(batch.pixels, batch.labels, batch.indices)
        if batch.seed is None:
            return IndexedBatch(normalize(batch.pixels, preprocessing), batch.labels, batch.indices)
        targets = one_hot_targets(batch.labels, len(self.config.classes))
        scale = batch.pixels.shape[-1] / preprocessing.size[1]  # below 1 on the resolution ramp
        augmentation = replace(self.augmentation, shift=round(scale * self.augmentation.shift))
        module = self.trainer and self.trainer.lightning_module
        if self._augment is None:
            is_compiled = isinstance(module, TrainingModule) and module.settings.compile
            self._augment = torch.compile(apply_augmentation, dynamic=False) if is_compiled else apply_augmentation
        draws = draw_augmentation(batch.pixels, augmentation, batch.seed)
        return self._augment(batch.pixels, targets, draws, augmentation, preprocessing)

    def teardown(self, stage: str) -> None:
        self.stage = self._augment = None  # a compiled function cannot be pickled

    def write_run_files(self, directory: RunDirectory) -> None:
        if self.record and not (directory.split_file.exists() and directory.has_weights()):
            self.record.save(directory.split_file)

    def dump_record(self) -> Checkpoint:
        content = bytearray(self.record.to_bytes()) if self.record else None
        return {CHECKPOINT_KEY: torch.frombuffer(content, dtype=torch.uint8)} if content else {}

    def restore(self, config: ModelConfig, checkpoint: Checkpoint) -> None:
        """Adopt the split record and the preprocessing of a checkpoint whose model has the settings `config`."""
        if self.record is None and CHECKPOINT_KEY in checkpoint:
            self.record = SplitRecord.load("the checkpoint", checkpoint[CHECKPOINT_KEY].numpy().tobytes())
        if self.stage == "fit" and config.preprocessing != self.config.preprocessing:
            self._open_splits(config, "fit")

    def state_dict(self) -> Checkpoint:
        if "train" not in self.datasets:
            return {}
        identity = fingerprint([], self.datasets["train"].split.labels.tobytes(), self.config.classes)
        return {"identity": identity, "split_by_position": self._is_split_by_position}

    def load_state_dict(self, state_dict: Checkpoint) -> None:
        if self.trainer.state.fn == "fit":
            self._prepare_stage("fit")
            if migrate_data_state(state_dict)["split_by_position"] and not self._is_split_by_position:
                self.use_positional_split()
                self._open_splits(self.config, "fit")
            check_same_data(state_dict["identity"], self.state_dict()["identity"])

    def _count_workers(self) -> int:
        if self.workers is not None:
            return self.workers
        return default_workers(self.trainer.strategy.root_device, self.trainer.num_devices)

    def _create_sampling(self, dataset: ImageDataset) -> Sampling:
        rank, processes = self.trainer.global_rank, self.trainer.world_size
        return Sampling(images=len(dataset), batch_size=self.batch_size, seed=self.seed, rank=rank, processes=processes)

    def _get_batch_sizes(self, epoch: int, sampling: Sampling) -> list[Size]:
        """Return the image size of each batch of `epoch`."""
        patch_size, size = self.config.architecture.patch_size, self.config.preprocessing.size
        ramp = [scale_size(size, scale, patch_size) for scale in self.resolution_ramp]
        steps = (epoch * self.trainer.num_training_batches + np.arange(sampling.batches)) // sampling.accumulation
        phases = steps * len(ramp) // max(1, self.trainer.estimated_stepping_batches)
        return [ramp[min(int(phase), len(ramp) - 1)] for phase in phases]


def open_dataset(
    root: StrPath | None, download: str | None, options: ReaderOptions, *, is_strict: bool = True
) -> LabelledData:
    if root is None and not download:
        raise UsageError("say where the images are, with --data.root")
    return download_data(str(download)) if root is None else open_data(root, is_strict=is_strict, **options)


def check_trainable(dataset: LabelledData, name: StrPath | None) -> None:
    if "train" not in dataset.splits:
        raise VitError(f"{name} has no train split with labels")
    if len(dataset.classes) < 2:
        raise VitError(f"training needs at least two classes, and the data has only {dataset.classes[0].id!r}")


def scale_size(size: Size, scale: float, patch_size: int) -> Size:
    """Scale both sides, and round them to whole patches."""
    height, width = (patch_size * max(1, round(scale * side / patch_size)) for side in size)
    return height, width


def parse_bands(bands: int | Sequence[int] | str | None) -> tuple[int, ...] | None:
    """Accept 4, [4, 3, 2] or "4,3,2"."""
    numbers = str(bands).replace(",", " ").split() if isinstance(bands, str | int) else bands
    try:
        return tuple(map(int, numbers)) if numbers else None
    except ValueError:
        raise UsageError(f"bands must be one to three numbers from 1, such as 4,3,2, not {bands!r}") from None
