"""`vit.evaluate`: score one model, or several, on labelled images that they did not train on."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Unpack, overload

import numpy as np

from vit.analysis.comparison import Comparison
from vit.analysis.evaluation_result import Evaluation
from vit.data.duplicates.groups import assign_groups, find_groups
from vit.data.duplicates.identity import compute_content_ids, get_membership_mask
from vit.data.duplicates.leakage import find_record, remove_leaks
from vit.data.duplicates.links import ConcatenatedSplits, find_links
from vit.data.labelled import LabelledData, Split
from vit.data.objects import DataInput, store_data
from vit.data.options import ReaderOptions
from vit.data.sources import open_data
from vit.data.splits import MAX_COMPARED_IMAGES
from vit.errors import UsageError, VitError
from vit.infer.batches import OnError, successes
from vit.infer.classifier import Classifier
from vit.infer.loading import load
from vit.infer.zero_shot import for_classes
from vit.storage.split_record import SplitRecord
from vit.utils.files import StrPath
from vit.utils.progress import progress

log = logging.getLogger(__name__)
_SPLIT_PREFERENCE = "test", "val", "train"


@dataclass(frozen=True)
class Pass:
    """One pass of a model over a split."""

    rows: np.ndarray  # one for each image; zeros where it could not be read
    read: np.ndarray  # booleans
    images_per_second: float


@overload
def evaluate(
    classifier: Classifier | StrPath,
    data: DataInput,
    *,
    split: str | None = None,
    include_training: bool = False,
    bands: Sequence[int] | None = None,
    on_error: OnError = None,
    **options: Unpack[ReaderOptions],
) -> Evaluation: ...


@overload
def evaluate(
    classifier: list[Classifier] | list[str] | tuple[Classifier | StrPath, ...],
    data: DataInput,
    *,
    split: str | None = None,
    include_training: bool = False,
    bands: Sequence[int] | None = None,
    on_error: OnError = None,
    **options: Unpack[ReaderOptions],
) -> Comparison: ...


def evaluate(
    classifier: Classifier | StrPath | Sequence[Classifier | StrPath],
    data: DataInput,
    *,
    split: str | None = None,
    include_training: bool = False,
    bands: Sequence[int] | None = None,
    on_error: OnError = None,
    **options: Unpack[ReaderOptions],
) -> Evaluation | Comparison:
    """Score a model on labelled images, or compare several models on the same images.

    Args:
        classifier: A `Classifier`, or any name or path that `vit.load` accepts. Pass a list to compare models. A
            zero-shot model without labels uses the class names of the data.
        data: Labelled images: class folders, a table of paths and labels, an archive, Parquet files, tar shards, a hub
            data set, a DataFrame, a pair (images, labels), a torch Dataset or a `datasets.Dataset`.
        split: "train", "val" or "test". The default is test if the data has it, then val, then all the images.
        include_training: Score the split as it stands. By default, the images that a model was trained on and their
            near-copies are left out.
        bands: The bands to read from multi-band TIFFs, numbered from 1. The default is the bands that the model stores.
        on_error: A function that is called with the path and the cause for each unreadable image, which is then
            skipped. Without it, such an image raises `ImageError`.
        options: The `--data.*` options of the command, needed only if the data is ambiguous: see `ReaderOptions`.

    Returns:
        An `Evaluation` for one model, or a `Comparison` for a list.
    """
    data = store_data(data, options)
    models = [classifier] if isinstance(classifier, Classifier | str | PathLike) else list(classifier)
    if not models:
        raise UsageError("give at least one model to evaluate")
    classifiers = [model if isinstance(model, Classifier) else load(model) for model in models]
    records, candidates = [find_record(each.source) for each in classifiers], (split,) if split else _SPLIT_PREFERENCE
    # The leak check reads the training split, and a zero-shot model takes its classes from it.
    needs_all_splits = any(records) or not all(each.classes for each in classifiers)
    found = open_data(data, splits=() if needs_all_splits else candidates, **options)
    split = split or next(name for name in candidates if name in found.splits)
    if split not in found.splits:
        raise VitError(f"{data} has no {split} split, only {', '.join(found.splits)}")
    classifiers = [classifier_for(each, found, bands) for each in classifiers]
    if len({each.config.task for each in classifiers}) > 1:
        raise UsageError("models of different task types have different metrics. Evaluate them separately")

    images, bands = found.splits[split], classifiers[0].config.preprocessing.bands
    unseen, trained_count = (images, 0) if include_training else remove_leaks(found, split, records, bands)
    if not len(unseen):
        raise VitError(
            f"the model trained on all {len(images):,} of these images or on near-copies of them, so their score says "
            "nothing about new ones. Give other images, or pass --include-training"
        )
    unseen = with_groups(unseen, records[0], bands)
    chosen = replace(found, splits={split: unseen}).select_split(split)
    splits = [chosen.align_classes(each.classes, each.config.task).splits[split] for each in classifiers]
    passes = [_outputs(each, unseen, on_error) for each in classifiers]
    if not (read := np.all([each.read for each in passes], axis=0)).any():
        raise VitError(f"none of the images in {data} can be read")
    title = f"{data} ({split})" if set(found.splits) != {"train"} else str(data)
    evaluations = tuple(
        Evaluation(
            title,
            each.classes,
            labelled.subset(read),
            outputs.rows[read, :-1] / each.config.temperature,
            each.config.task,
            unreadable=int((~read).sum()),
            trained_on=trained_count,
            leaked=len(images) - len(unseen) - trained_count,
            model=str(each.source or f"model {number}"),
            thresholds=each.config.thresholds,
            flagged=outputs.rows[read, -1] > 1 if each.config.unknown else None,
            preprocessing=each.config.preprocessing,
            images_per_second=outputs.images_per_second,
        )
        for number, (each, labelled, outputs) in enumerate(zip(classifiers, splits, passes, strict=True), 1)
    )
    for evaluation, record in zip(evaluations, records, strict=True):
        if record and not include_training:
            _warn_of_tuned_images(evaluation, record)
    return Comparison(evaluations) if isinstance(classifier, list | tuple) else evaluations[0]


def _warn_of_tuned_images(evaluation: Evaluation, record: SplitRecord) -> None:
    if (is_tuned := get_membership_mask(evaluation.split, record.tuned, ())).any():
        others = "" if is_tuned.all() else f", and {evaluation.correct[~is_tuned].mean():.1%} of the others"
        log.warning(
            f"{is_tuned.sum():,} of these images were used to calibrate or optimize {evaluation.model}, so its figures "
            f"may be too high. It is right on {evaluation.correct.mean():.1%} of all the images{others}. "
            "For unbiased figures, evaluate it on new images."
        )


def classifier_for(classifier: Classifier, data: LabelledData, bands: Sequence[int] | None) -> Classifier:
    """The model, ready for this data. One with a text tower and no head takes the data's class names."""
    classifier = for_classes(classifier, data.classes, data.task)
    classifier.require_head()
    return classifier.with_bands(bands)


def with_groups(split: Split, record: SplitRecord | None, bands: tuple[int, ...] | None) -> Split:
    """The split with its groups of near-copies: those that the run knows, and those that a search finds."""
    if split.groups is not None:  # a group column replaces the search
        return replace(split, groups=find_groups(ConcatenatedSplits([split], bands)))
    if record and not record.name_depths:
        split = replace(split, groups=record.get_groups(compute_content_ids(split)))
    if len(split) > MAX_COMPARED_IMAGES:
        log.warning(
            "Over %s images are not searched for near-copies. If they include video frames or bursts, the intervals "
            "are too narrow, unless a table's `group` column marks them.",
            f"{MAX_COMPARED_IMAGES:,}",
        )
        return split
    pool = ConcatenatedSplits([split], bands)
    return replace(split, groups=assign_groups(pool, find_links(pool)))


def run_over(
    classifier: Classifier, split: Split, compute: Callable[[np.ndarray], np.ndarray], width: int, on_error: OnError
) -> Pass:
    """`compute` maps a batch of pixels to `width` numbers an image."""
    rows, read = np.zeros((len(split), width), np.float32), np.zeros(len(split), bool)
    batches: list[tuple[float, int]] = [(time.perf_counter(), 0)]

    def timed(pixels: np.ndarray) -> np.ndarray:
        outputs = compute(pixels)
        batches.append((time.perf_counter(), len(pixels)))
        return outputs

    outcomes = classifier.run(map(split.get_source, range(len(split))), timed)
    for index, _, row in successes(progress(outcomes, split.__len__), on_error):
        rows[index], read[index] = row, True
    times, sizes = zip(*batches[1:] if len(batches) > 2 else batches, strict=True)  # the first batch warms up
    return Pass(rows, read, sum(sizes[1:]) / max(times[-1] - times[0], 1e-9))


def _outputs(classifier: Classifier, split: Split, on_error: OnError) -> Pass:
    """Each row is an image's logits, then its novelty."""
    width = len(classifier.classes) + 1
    return run_over(
        classifier, split, lambda pixels: np.column_stack(classifier.engine.outputs(pixels)), width, on_error
    )
