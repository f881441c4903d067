"""Find the images that a model was trained on. Scores, thresholds and calibration are valid only on the others."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from pickle import UnpicklingError
from typing import TYPE_CHECKING

import numpy as np

from vit.data.duplicates.groups import find_group_links, get_near_copy_mask
from vit.data.duplicates.identity import compute_content_ids, get_membership_mask, iterate_ids
from vit.data.duplicates.links import ConcatenatedSplits, find_links
from vit.data.duplicates.signatures import compute_signatures, match_signatures
from vit.data.labelled import LabelledData, Split
from vit.data.options import select_reader_options
from vit.data.sources import download_data, open_data
from vit.data.splits import MAX_COMPARED_IMAGES, create_split_record, split_by_position
from vit.errors import VitError
from vit.storage.migrations import get_positional_split
from vit.storage.run_directory import RunDirectory
from vit.storage.split_record import CHECKPOINT_KEY, FILE_NAME, SplitRecord
from vit.utils.files import StrPath, fingerprint

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger(__name__)


def find_record(model: StrPath | None) -> SplitRecord | None:
    """Return the split record of a run directory, a model directory, a file in one, or a checkpoint."""
    if not model:
        return None
    path = Path(model).expanduser()
    is_model_file = path.is_file() and path.suffix in (".onnx", ".json", ".safetensors")  # as `export` returns
    if (record_file := (path.parent if is_model_file else path) / FILE_NAME).is_file():
        return SplitRecord.load(record_file)
    if (run := RunDirectory.find_containing(model)) is None:
        stored = _read_checkpoint(path).get(CHECKPOINT_KEY) if path.suffix == ".ckpt" else None
        return None if stored is None else SplitRecord.load(path, stored.numpy().tobytes())
    if run.split_file.is_file():
        return SplitRecord.load(run.split_file)
    return _recompute_record(run) if run.splits_by_position else None


def _read_checkpoint(file: Path) -> Mapping[str, "Tensor"]:
    """Return an empty mapping if `file` is unreadable. It is memory-mapped, so its weights are not loaded."""
    import torch

    try:
        return torch.load(file, "cpu", weights_only=True, mmap=True)
    except (OSError, RuntimeError, UnpicklingError):
        return {}


def _recompute_record(run: RunDirectory) -> SplitRecord | None:
    try:
        data = open_run_data(run)
    except VitError as error:
        log.warning("Cannot tell which images %s trained on, because its data cannot be opened: %s", run.path, error)
        return None
    if data is None or "train" not in data.splits:
        return None
    val_fraction, label_digest = get_positional_split(run.read_data_settings(), _read_checkpoint(run.checkpoint))
    divided = split_by_position(data, val_fraction)
    current_digest = fingerprint([], divided.splits["train"].labels.tobytes(), data.classes)
    if "val" in data.splits or label_digest in (None, current_digest):
        return create_split_record(divided)
    log.warning(
        "The data of %s has changed and the run stores no split, so all of it counts as training data.", run.path
    )
    return create_split_record(data)


def get_trained_mask(
    split: Split, model: StrPath | SplitRecord | None, *, bands: Sequence[int] | None = None
) -> np.ndarray:
    """Return True for each image that `model` was trained on, for its copies, and for near-copies in `split`.

    The mask is all False for a model without a split record, such as one from the hub.
    """
    record = model if isinstance(model, SplitRecord) else find_record(model)
    if record is None:
        return np.zeros(len(split), dtype=bool)
    is_trained = get_membership_mask(split, record.trained, record.name_depths)
    images = ConcatenatedSplits([split], tuple(bands) if bands else None)
    if len(record.signatures) and not is_trained.all():
        is_trained[~is_trained] = match_signatures(compute_signatures(images)[~is_trained], record.signatures)
    if is_trained.any() and len(split) <= MAX_COMPARED_IMAGES:
        is_new = ~is_trained & ~get_membership_mask(split, record.validated, record.name_depths)
        if split.groups is not None:
            is_trained |= is_new & np.isin(split.groups, split.groups[is_trained])
        elif is_new.any():
            is_trained |= is_new & get_near_copy_mask(is_trained, find_links(images))
    return is_trained


def remove_leaks(
    data: LabelledData, name: str, records: Sequence[SplitRecord | None], bands: tuple[int, ...] | None
) -> tuple[Split, int]:
    """Return the split `name` without the training images of `records` and without their near-copies.

    The second result counts the removed images that are training files themselves.
    """
    split = data.splits[name]
    is_identical, is_leaked = np.zeros((2, len(split)), bool)
    for record in filter(None, records):
        is_identical |= get_membership_mask(split, record.trained, record.name_depths)
        is_leaked |= get_trained_mask(split, record, bands=bands)
        if name != "train" and not record.name_depths:
            is_leaked |= _search_training_split(data, split, record, bands)
    counts = {"that the model trained on": is_identical, "with a near-copy in training": is_leaked & ~is_identical}
    for reason, mask in counts.items():
        if mask.any():
            log.info("Leaving out %s images %s.", f"{mask.sum():,}", reason)
    return split.subset(~is_leaked), int(is_identical.sum())


def _search_training_split(
    data: LabelledData, split: Split, record: SplitRecord, bands: tuple[int, ...] | None
) -> np.ndarray:
    """Return True for each image of `split` with a near-copy among the trained images that `data` still has.

    Unlike signatures, this finds edited versions. Training runs the same search, so its result is usually cached.
    """
    images, train_count = ConcatenatedSplits(list(data.splits.values()), bands), len(data.splits.get("train", ()))
    if not (0 < train_count <= MAX_COMPARED_IMAGES and (is_trained := np.isin(images.ids, record.trained)).any()):
        return np.zeros(len(split), dtype=bool)
    return np.isin(compute_content_ids(split), images.ids[get_near_copy_mask(is_trained, find_group_links(images))])


def find_validation_data(model: StrPath, data: LabelledData | None = None) -> LabelledData | None:
    """Return the validation images of the model's run as the only split, `val`, or None if there are none.

    They are searched in `data`, which defaults to the data in the run's settings.
    """
    record, run = find_record(model), RunDirectory.find_containing(model)
    if record and run and not data:
        data = open_run_data(run)
    if not record or not data:
        return None
    for split in filter(None, map(data.splits.get, ("val", "train"))):
        for ids in iterate_ids(split, record.name_depths):
            if (mask := np.isin(ids, record.validated) & ~np.isin(ids, record.trained)).any():
                return replace(data, splits={"val": replace(split.subset(mask), groups=record.get_groups(ids[mask]))})
    return None


def open_run_data(run: RunDirectory) -> LabelledData | None:
    """Open the data in the run's settings, without applying its validation split."""
    settings = run.read_data_settings()
    if root := settings.get("root"):
        return open_data(root, is_strict=False, **select_reader_options(settings))
    return download_data(settings["download"]) if settings.get("download") else None
