"""A sample of the training images, and the resize policy that suits it. No validation image is read."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from PIL import Image

from vit.data.labelled import Split
from vit.errors import VitError
from vit.images.crop import DRAWS, RandomCrop
from vit.images.preprocess import preprocess
from vit.images.read import read_image
from vit.infer.torch_engine import TorchEngine
from vit.model.config import ModelConfig
from vit.model.metrics import group_indices_by_label
from vit.model.preprocessing import Preprocessing
from vit.model.settings import THUMBNAIL_SIDE, Size, to_size
from vit.model.tasks import SINGLE_LABEL
from vit.train.classify.model_init import resize_model
from vit.train.classify.probe import CandidateScores, fit_probe
from vit.train.config import ClassifierConfig, ImageDataConfig
from vit.utils.parallel import map_ahead
from vit.utils.progress import progress
from vit.weights.model import Model

MAX_SAMPLE_SIZE = 240
_MIN_PER_CLASS, _MAX_PER_CLASS = 3, 30  # many small classes include the similar ones, which separate the backbones
_SAMPLE_SIDE = 448  # pixels
_THUMBNAIL_INPUT_SIDE = 160
_LONG_ASPECT, _OBLONG_ASPECT = 2.0, 1.6  # too long to crop; long enough for a non-square input
_MILD_CROP = 0.75
_STRONG_CROP_RETENTION, _MILD_CROP_RETENTION = 0.8, 0.65  # of the probe's accuracy above chance


@dataclass(frozen=True)
class ResizePolicy:
    mode: Literal["crop", "squash", "pad"]  # "crop" keeps the preprocessing of the weights
    min_crop_area: float
    reason: str = ""
    aspect: float = 1.0  # of the input: width over height
    is_for_thumbnails: bool = False
    fixed_size: Size | None = None  # the user's

    def get_size(self, weights: ModelConfig, scale: float = 1.0) -> Size:
        """Return a size with about as many patches as `weights` were trained on, times `scale` squared."""
        if self.fixed_size:
            return self.fixed_size
        native, patch_size = weights.preprocessing.size, weights.architecture.patch_size
        side, thumbnail_side = scale * math.sqrt(math.prod(native)), _THUMBNAIL_INPUT_SIDE // patch_size * patch_size
        if self.is_for_thumbnails and thumbnail_side < min(native):
            side = min(side, thumbnail_side)
        aspect = native[1] / native[0] if self.aspect == 1 else self.aspect
        rows = max(1, round(side / patch_size / math.sqrt(aspect)))
        return rows * patch_size, patch_size * max(1, round(min(rows * aspect, (side / patch_size) ** 2)))

    def describe(self, size: Size, is_augmented: bool) -> str:
        pixels, is_cropped = f"{size[1]}x{size[0]} pixels", is_augmented and self.min_crop_area < 1
        if self.mode != "crop":
            verb = "padded" if self.mode == "pad" else "squashed"
            crops = " and trained on slight crops" if is_cropped else ""
            return f"the whole image, {verb} to {pixels}{crops}, {self.reason}"
        if is_cropped:
            return f"{pixels}, trained on random crops, {self.reason}"
        return f"the backbone's own preprocessing, at {pixels}"

    def get_preprocessing(self, weights: ModelConfig, size: Size | None = None) -> Preprocessing:
        native = weights.preprocessing.at_size(size or self.get_size(weights))
        return native if self.mode == "crop" else replace(native, mode=self.mode, resize=native.size)


class DatasetSample:
    """An equal number of images from each of some classes."""

    def __init__(self, train: Split, reading: Preprocessing, device: torch.device, max_size: int) -> None:
        def read_row(row: int) -> Image.Image | None:
            with suppress(VitError):  # training reports unreadable files
                image = read_image(train.get_source(row), reading, min_side=_SAMPLE_SIDE)
                return image.reduce(max(1, min(*image.size, math.isqrt(image.width * image.height) // _SAMPLE_SIDE)))
            return None

        strata, start_time = train.task.get_strata(train.labels), time.perf_counter()
        rows = _sample_rows(strata, np.arange(len(train)) if train.groups is None else train.groups, max_size)
        images = list(map_ahead(read_row, rows.tolist(), 8))
        self.device, self.seconds_per_read = device, (time.perf_counter() - start_time) / len(rows)
        rows, self.images = rows[[image is not None for image in images]], [it for it in images if it is not None]
        self.class_indices, labels = np.unique(strata[rows], return_inverse=True)
        self.split = replace(train.subset(rows), labels=labels)
        self.has_thumbnails = all(max(image.size) <= THUMBNAIL_SIDE for image in self.images)
        # Large grey images mostly come from inspection, microscopy or medicine.
        chroma = (np.ptp(np.asarray(image.resize((8, 8))), axis=2).max() for image in self.images)
        self.is_inspection = not self.has_thumbnails and all(value <= 2 for value in chroma)

    def score_probe(
        self, model: Model, preprocessing: Preprocessing, min_crop_area: float = 1.0, text: np.ndarray | None = None
    ) -> CandidateScores | None:
        """Cross-validate a linear head on the preprocessed images, or on random crops if `min_crop_area` < 1."""
        if not 1 < len(self.class_indices) < len(self.images):
            return None
        model = resize_model(model, preprocessing.size)
        engine = TorchEngine(
            Model(replace(model.config, preprocessing=preprocessing), model.network), device=str(self.device)
        )
        draws = np.random.default_rng(0).random((len(self.images), DRAWS)).tolist()

        def get_pixels(index: int) -> np.ndarray:
            image = self.images[index]
            if min_crop_area == 1:
                return np.asarray(preprocess(image, preprocessing))
            box = RandomCrop(preprocessing.size, (min_crop_area, 1.0), draws[index]).box(*image.size)
            return np.asarray(image.resize(preprocessing.size[::-1], Image.Resampling.BICUBIC, box))

        batches = np.array_split(np.arange(len(self.images)), math.ceil(len(self.images) / engine.batch_size))
        shown = progress(batches, batches.__len__, "Trying a sample", "batches")
        features = np.concatenate(
            [engine.features(np.stack([get_pixels(row) for row in batch.tolist()])) for batch in shown]
        )
        return fit_probe(features, self.split, len(self.class_indices), SINGLE_LABEL, True, text).scores


def _sample_rows(strata: np.ndarray, groups: np.ndarray, max_size: int) -> np.ndarray:
    """Prefer classes that can be cross-validated, and one image from each group of near-copies."""
    random, members = np.random.default_rng(0), group_indices_by_label(strata)
    has_one_group = np.array([len(np.unique(groups[rows])) < 2 for rows in members])
    selected = np.lexsort((random.permutation(len(members)), has_one_group))[: max(2, max_size // _MIN_PER_CLASS)]
    sample = []
    for rows in (random.permutation(members[index]) for index in selected):
        is_repeat = np.ones(len(rows), bool)
        is_repeat[np.unique(groups[rows], return_index=True)[1]] = False
        sample.append(rows[np.argsort(is_repeat, kind="stable")][: min(_MAX_PER_CLASS, max_size // len(selected))])
    return np.sort(np.concatenate(sample))


def select_resize_policy(
    settings: ClassifierConfig, data: ImageDataConfig, sample: DatasetSample, model: Model
) -> tuple[ResizePolicy, list[CandidateScores]]:
    """Crop only where the aspect ratios and a probe allow it. Also return the compared scores, the chosen first."""
    fixed_size = to_size(settings.image_size) if settings.image_size else None
    cropped = ResizePolicy(
        "crop", data.augmentation.crop, is_for_thumbnails=sample.has_thumbnails, fixed_size=fixed_size
    )
    if settings.pad or model.config.preprocessing.mode == "pad":
        return replace(cropped, mode="pad", min_crop_area=1.0, reason="as you or the starting model asked"), []
    low, median, high = np.quantile([image.width / image.height for image in sample.images] or [1.0], [0.1, 0.5, 0.9])
    is_oblong = low >= _OBLONG_ASPECT or high <= 1 / _OBLONG_ASPECT
    whole = replace(cropped, mode="squash", min_crop_area=1.0, aspect=float(median) if is_oblong else 1.0)
    if settings.is_explicit("squash"):
        return replace(whole if settings.squash else cropped, reason="as you asked"), []

    def score(policy: ResizePolicy) -> CandidateScores | None:
        return sample.score_probe(model, policy.get_preprocessing(model.config), policy.min_crop_area)

    if max(high, 1 / low) >= _LONG_ASPECT:
        whole = replace(whole, reason="because a crop would cut the ends off long images")
    elif sample.is_inspection:
        whole = replace(whole, reason="because in grey images a crop may cut off a defect or a finding")
    elif data.is_explicit("augmentation.crop") or not (on_whole := score(whole)) or not (on_crops := score(cropped)):
        return replace(cropped, reason="as is usual for photos"), []
    else:
        reason = f"because a probe scored {on_crops.accuracy:.0%} on random crops"
        reason += f" and {on_whole.accuracy:.0%} on whole images"
        if on_whole.compute_interval()[0] <= (chance := 1 / len(np.unique(on_whole.labels))):
            return replace(whole, reason="because a probe learned too little to show that crops are safe"), [on_whole]
        retention = (on_crops.accuracy - chance) / (on_whole.accuracy - chance)
        whole = replace(whole, min_crop_area=_MILD_CROP if retention >= _MILD_CROP_RETENTION else 1.0)
        return replace(cropped if retention >= _STRONG_CROP_RETENTION else whole, reason=reason), [on_whole]

    if high / low < _LONG_ASPECT or not (squashed := score(whole)) or not (padded := score(replace(whole, mode="pad"))):
        return whole, []
    if padded.compute_interval()[0] <= squashed.accuracy:  # padding wastes patches, so it must be significantly better
        return whole, [squashed, padded]
    scores = f"a probe scored {padded.accuracy:.0%} on padded images and {squashed.accuracy:.0%} on squashed"
    return replace(whole, mode="pad", reason=f"{whole.reason}, and {scores}"), [padded, squashed]
