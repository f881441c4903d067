"""`vit.calibrate`: fit a model's temperature, unknown rule and thresholds, and write it as a new model folder."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import torch

from vit.analysis.evaluate import classifier_for, run_over, with_groups
from vit.analysis.evaluation_result import Evaluation
from vit.data.duplicates.identity import compute_content_ids
from vit.data.duplicates.leakage import find_record, open_run_data, remove_leaks
from vit.data.images import Files
from vit.data.labelled import LabelledData, Split
from vit.data.objects import DataInput
from vit.data.options import ReaderOptions
from vit.data.sources import open_data
from vit.errors import UsageError, VitError, some_of
from vit.infer.batches import OnError
from vit.infer.classifier import Classifier
from vit.infer.loading import load
from vit.model.calibration import (
    DEFAULT_UNKNOWN_SHARE,
    LabelledOutputs,
    fit_decisions,
    flag_unknown,
    sample_rule_indices,
)
from vit.model.config import ModelConfig
from vit.model.fit_thresholds import check_enough_images
from vit.model.thresholds import Target
from vit.storage.run_directory import RunDirectory
from vit.storage.split_record import FILE_NAME, SplitRecord
from vit.storage.validation import ValidationPredictions, read_metrics
from vit.utils.files import StrPath, create_output_directory
from vit.weights.load import load_model

log = logging.getLogger(__name__)
_FEWEST_IMAGES, _FEWEST_FOR_TEMPERATURE = 10, 50


@dataclass(frozen=True)
class Calibration:
    config: ModelConfig
    before: Evaluation  # on the held-out images, without thresholds
    after: Evaluation


def calibrate(
    model: Classifier | StrPath,
    *,
    out: StrPath,
    data: DataInput | None = None,
    min_recall: Mapping[str, float] | None = None,
    min_precision: Mapping[str, float] | None = None,
    unknown_share: float | None = None,
    bands: Sequence[int] | None = None,
    on_error: OnError = None,
    **options: Unpack[ReaderOptions],
) -> Classifier:
    """Fit a model's temperature, unknown rule and decision thresholds on held-out images, and save it as a new model.

    Args:
        model: A `Classifier`, or any name or path that `vit.load` accepts. It cannot be an exported or optimized model.
        out: A new folder for the calibrated model.
        data: Labelled images, in any form that `vit.evaluate` takes. The default is the validation images of the
            model's run, or its cross-validated predictions. The model's outputs on its training images are never used.
        min_recall: The recall that each named class must reach on new images, such as `{"defective": 0.9}`.
        min_precision: The same for precision. If you give neither, the targets that the model stores are refitted.
        unknown_share: The fraction of normal images that may be flagged as unknown; 0 turns the rule off. The default
            is the model's current value. A model without a rule gets 0.01 if the data has images of every class.
        bands: The bands to read from multi-band TIFFs, numbered from 1. The default is the bands that the model stores.
        on_error: A function that is called with the path and the cause for each unreadable image, which is then
            skipped. Without it, such an image raises `ImageError`.
        options: The `--data.*` options of the command, needed only if the data is ambiguous: see `ReaderOptions`.

    Returns:
        The calibrated model, loaded from `out`.
    """
    targets = [Target(name, min_recall=share) for name, share in (min_recall or {}).items()]
    targets += [Target(name, min_precision=share) for name, share in (min_precision or {}).items()]
    found = None if data is None else open_data(data, **options)
    write_calibrated(model, out, found, targets, unknown_share=unknown_share, bands=bands, on_error=on_error)
    return load(out)


def write_calibrated(
    model: Classifier | StrPath,
    out: StrPath,
    data: LabelledData | None,
    targets: Sequence[Target],
    *,
    unknown_share: float | None,
    bands: Sequence[int] | None,
    on_error: OnError,
) -> Calibration:
    if unknown_share is not None and not 0 <= unknown_share <= 0.5:
        raise UsageError(f"the unknown share must be a fraction from 0 to 0.5, such as 0.01, not {unknown_share}")
    classifier = model if isinstance(model, Classifier) else load(model)
    classifier.torch_engine("calibrate")
    run = RunDirectory.find_containing(classifier.source)
    if data is None and (stored := _load_cross_validation(classifier.with_bands(bands), run)):
        return _calibrate_from_predictions(classifier, stored, out, targets, unknown_share)
    if (data := data or (open_run_data(run) if run else None)) is None:
        raise UsageError("this model has no run folder with validation images. Pass labelled images with --data")
    classifier = classifier_for(classifier, data, bands)
    uncalibrated, engine = classifier.torch_model("calibrate"), classifier.torch_engine("calibrate")
    config = uncalibrated.config
    targets = targets or config.targets
    record = find_record(classifier.source)
    held, train = _choose_images(data, config, record)
    check_enough_images(config, held.labels, targets)
    unknown_share = _unknown_share(config, train or held, unknown_share)

    with create_output_directory(out) as folder:
        held, held_out = _examples(classifier, held, on_error)
        if len(held) < _FEWEST_IMAGES:
            raise VitError(
                f"calibrating needs at least {_FEWEST_IMAGES} held-out images, and there are {len(held)}. "
                "Pass more labelled images with --data"
            )
        if len(held) >= _FEWEST_FOR_TEMPERATURE:
            config = replace(
                config, temperature=config.task.fit_temperature(held_out.logits, held_out.labels, (0.5, 10))
            )
        else:
            log.info(
                "Fitting the temperature needs at least %d images, so it is left unchanged.", _FEWEST_FOR_TEMPERATURE
            )
        examples = None
        if unknown_share and train and not config.unknown:
            examples = _examples(classifier, train.subset(sample_rule_indices(train.labels)), on_error)[1]
        config = fit_decisions(
            config, examples, held_out, embed=engine.features, targets=targets, unknown_share=unknown_share
        )
        replace(uncalibrated, config=config).save(folder)
        (record or SplitRecord()).add_tuned(compute_content_ids(held)).save(folder / FILE_NAME)

    return _create_calibration(config, held, held_out)


def _load_cross_validation(classifier: Classifier, run: RunDirectory | None) -> ValidationPredictions | None:
    """Return None unless `run` was cross-validated, and `classifier` is its unchanged final model."""
    if not run or not (metrics := read_metrics(run.score_file)) or metrics["method"] != "cross-validation":
        return None
    config = classifier.torch_model("calibrate").config
    if str(classifier.source).endswith(".ckpt") or config != load_model(run.model).config:
        return None
    return ValidationPredictions.load(run.validation_file, config)


def _calibrate_from_predictions(
    classifier: Classifier,
    stored: ValidationPredictions,
    out: StrPath,
    targets: Sequence[Target],
    unknown_share: float | None,
) -> Calibration:
    """Training has fitted the temperature to `stored` already, which has no features for a new unknown rule."""
    model, outputs = classifier.torch_model("calibrate"), stored.outputs
    config, embed = model.config, classifier.torch_engine("calibrate").features
    if unknown_share is None:
        unknown_share = config.unknown.share if config.unknown else 0
    if unknown_share and (config.unknown is None or outputs.distances is None):
        raise UsageError("this run stores no distances for an unknown rule. Pass new labelled images with --data")
    with create_output_directory(out) as directory:
        config = fit_decisions(
            config, None, outputs, embed=embed, targets=targets or config.targets, unknown_share=unknown_share
        )
        replace(model, config=config).save(directory)
        (find_record(classifier.source) or SplitRecord()).save(directory / FILE_NAME)
    split = Split(Files(stored.paths), np.arange(len(outputs)), outputs.labels, outputs.groups)
    return _create_calibration(config, split, outputs)


def _create_calibration(config: ModelConfig, held: Split, held_out: LabelledOutputs) -> Calibration:
    unknown = flag_unknown(config, held_out)
    before = Evaluation(
        "held-out", config.classes, held, held_out.logits / config.temperature, config.task, flagged=unknown
    )
    return Calibration(config, before, replace(before, thresholds=config.thresholds))


def _choose_images(data: LabelledData, config: ModelConfig, record: SplitRecord | None) -> tuple[Split, Split | None]:
    """The held-out images, and any training images beside them. A test split is kept for the final score."""
    data, bands = data.align_classes(config.classes, config.task), config.preprocessing.bands
    for name in [name for name in ("val", "train") if name in data.splits] or ["test"]:
        if len(held := remove_leaks(data, name, [record], bands)[0]):
            train = data.splits.get("train")
            if train and name == "train":
                train = train.subset(~np.isin(train.rows, held.rows))
            return with_groups(held, record, bands), train
    raise VitError(
        "the model trained on all of these images or on near-copies of them: give labelled images that it has not seen "
        "with --data, or train again with some held out, as with --data.val_fraction 0.3"
    )


def _examples(classifier: Classifier, split: Split, on_error: OnError) -> tuple[Split, LabelledOutputs]:
    """The images that can be read, and the model's outputs on them."""
    engine, width = classifier.torch_engine("calibrate"), classifier.config.architecture.feature_width
    outputs = run_over(classifier, split, engine.features, width, on_error)
    split, features = split.subset(outputs.read), outputs.rows[outputs.read]
    with torch.inference_mode():
        logits = engine.model.network.head(torch.from_numpy(features).to(engine.device)).cpu().numpy()
    return split, LabelledOutputs(features, logits, split.labels, split.groups)


def _unknown_share(config: ModelConfig, known: Split, asked: float | None) -> float:
    """A new rule is learned from the `known` images, and would flag every class that they lack."""
    if config.unknown:
        return config.unknown.share if asked is None else asked
    counts = known.count_classes(len(config.classes))
    absent = some_of(config.classes[index].label for index in np.flatnonzero(counts == 0))
    if absent and asked is None:
        log.info("No unknown rule is fitted, because the data has no images of %s. --unknown-share forces one.", absent)
        return 0
    if absent and asked:
        log.warning("The data has no images of %s, so such images may be flagged as unknown.", absent)
    return DEFAULT_UNKNOWN_SHARE if asked is None else asked
