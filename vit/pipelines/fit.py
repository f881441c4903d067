"""`vit fit`, `vit validate` and `vit test` for a classifier, and the steps that the other pipelines share with them."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from vit.data.duplicates.leakage import find_validation_data, get_trained_mask
from vit.data.labelled import LabelledData
from vit.data.options import ReaderOptions, check_option_names, select_reader_options
from vit.data.sources import find_class_parents
from vit.errors import UsageError, VitError
from vit.infer.classifier import Classifier
from vit.infer.loading import load
from vit.model.settings import Size, to_size
from vit.model.tasks import dump_task
from vit.model.thresholds import Target
from vit.pipelines.cost_model import estimate_activation_bytes
from vit.pipelines.cross_validation import cross_validate
from vit.storage.split_record import SplitRecord
from vit.storage.unfinished import warn_if_unfinished
from vit.storage.validation import read_metrics
from vit.train.callbacks.keeper import RunKeeper
from vit.train.classify.data import SPLIT_OF_STAGE, ImageData, check_trainable, open_dataset
from vit.train.classify.model_init import create_architecture
from vit.train.classify.module import ClassifierModule
from vit.train.classify.report import CrossValidation, describe_metrics
from vit.train.classify.stages import FeatureCache, finish_training, prepare_training
from vit.train.cluster import set_accumulation
from vit.train.config import ClassifierConfig, ImageDataConfig
from vit.train.parsing import TrainSpec
from vit.train.resuming import ResumeSource, check_same_data
from vit.train.runner import Run, RunOptions, TrainingResult, create_trainer, open_run, score_run, summarize_run
from vit.train.workarounds import skip_training
from vit.weights.licenses import warn_if_restricted
from vit.weights.load import load_model
from vit.weights.locate import resolve_model
from vit.weights.model import Model

log = logging.getLogger(__name__)
CLASSIFICATION = TrainSpec(ClassifierModule, ClassifierConfig, ImageData, ImageDataConfig, has_folds=True)
type ClassificationRun = Run[ClassifierConfig, ImageDataConfig]


def fit(options: RunOptions) -> TrainingResult:
    with open_run(CLASSIFICATION, options) as run:
        pretrained = load_weights(run)
        fit_batch_to_memory(run, pretrained)
        if not (pretrained or run.source or run.config.model.is_explicit("unknown_share")):
            log.info("Features that are trained from scratch detect few unknown images, so no unknown rule is stored.")
            run.config.model.set_defaults(unknown_share=0.0)
        if options.print_config:
            return run.describe_config()
        module, data = build_classifier(run, load_dataset(run), pretrained)
        del pretrained  # the module has its own copy
        return train_classifier(run, module, data)


def load_dataset(run: ClassificationRun) -> LabelledData:
    data = run.config.data
    check_output_directory(run, find_class_parents(data.root) if data.root else [])
    dataset = open_dataset(data.root, data.download, select_reader_options(data.extra), is_strict=not run.source)
    check_trainable(dataset, data.root or data.download)
    return dataset


def check_output_directory(run: ClassificationRun, scanned: Iterable[Path]) -> None:
    path = run.directory.path if run.directory else Path("runs")
    for directory in scanned:
        if not run.is_in_place and path.resolve().is_relative_to(directory.resolve()):
            raise UsageError(f"{path} is inside the image directory {directory}: put --out elsewhere")


def load_weights(run: ClassificationRun, load_function: Callable[[str], Model] = load_model) -> Model | None:
    if not run.weights:
        return None
    model = load_function(str(run.weights))
    if isinstance(path := resolve_model(run.weights), Path):
        warn_if_unfinished(path)
    if not run.source:
        warn_if_restricted(model.config, run.weights)
    return model


def fit_batch_to_memory(run: ClassificationRun, pretrained: Model | None) -> None:
    settings = run.config.model
    architecture = pretrained.config.architecture if pretrained else create_architecture(settings)
    default_size = pretrained.config.preprocessing.size if pretrained else architecture.image_size
    size = to_size(cast(int | Size, settings.architecture_overrides.get("image_size")) or default_size)
    image_bytes = estimate_activation_bytes(architecture, size, run.cluster, settings.checkpoint_activations)
    set_accumulation(run.config, run.cluster, image_bytes)


def build_classifier(
    run: ClassificationRun, dataset: LabelledData, pretrained: Model | None, record: SplitRecord | None = None
) -> tuple[ClassifierModule, ImageData]:
    """`record` is the validation split, if a planner has made it."""
    data: ImageData = run.config.data.build(run.options.data_class)
    if run.checkpoint and pretrained:
        check_same_data(set(pretrained.config.classes), set(dataset.classes))
        dataset = dataset.align_classes(pretrained.config.classes, dataset.task)  # a stored run keeps its order
    data.listing, data.record = dataset, record

    def create_record() -> SplitRecord | None:
        bands = pretrained.config.preprocessing.bands if pretrained else None
        data.create_split(None if run.checkpoint else run.weights, bands)
        return data.record

    if run.stored_run and run.stored_run.splits_by_position:
        data.use_positional_split()
    elif run.stored_run and run.stored_run.split_file.is_file():
        data.record = SplitRecord.load(run.stored_run.split_file)
    elif record is None:  # on rank 0 only: another processor might round the comparison of two images differently
        data.record = run.cluster.run_on_main(create_record)
    module = build_module(run, data, pretrained)
    if pretrained:
        module.targets = _inherit_targets(pretrained.config.targets, dataset)
    return module, data


def _inherit_targets(targets: Sequence[Target], dataset: LabelledData) -> tuple[Target, ...]:
    class_ids = {entry.id for entry in dataset.classes}
    for name in (target.name for target in targets if target.name not in class_ids):
        log.warning("The starting model's recall or precision target for %r is dropped with that class.", name)
    return tuple(target for target in targets if target.name in class_ids)


def build_module(run: ClassificationRun, data: ImageData, pretrained: Model | None) -> ClassifierModule:
    head = {"classes": data.classes, **dump_task(data.listing.task)}
    module: ClassifierModule = run.config.model.build(run.options.module_class, weights=pretrained, **head)
    module.weights_name, module.runs_stages = run.weights, False
    module.attach_data(data, is_resuming=run.checkpoint is not None)
    return module


def train_classifier(run: ClassificationRun, module: ClassifierModule, data: ImageData) -> TrainingResult:
    trainer, keeper = create_trainer(run, module)
    features = prepare_training(module, trainer, is_resuming=run.checkpoint is not None)  # token cache, linear probe
    data.trainer = trainer
    if folds := cross_validate(run, module, keeper.directory, features):
        module.keeps_last = True
        if folds.selects_probe:
            skip_training(trainer)
    trainer.fit(module, datamodule=data, ckpt_path=run.checkpoint)  # on all training images
    calibrate_and_save(module, keeper, features, module.targets, folds)  # temperature, thresholds, unknown rule
    lines = module.tracker.summarize(keeper.best_metrics or {}, keeper.best_details)
    is_fitted = trainer.global_step > 0 or module.settings.probe
    if is_fitted and run.cluster.is_main and (metrics := read_metrics(keeper.directory.score_file)):
        lines += describe_metrics(metrics, data.datasets["train"].split.count_classes(len(data.classes)))
    return summarize_run(run, trainer, keeper, lines)


def calibrate_and_save(
    module: ClassifierModule,
    keeper: RunKeeper,
    features: FeatureCache,
    targets: Sequence[Target],
    folds: CrossValidation | None = None,
) -> None:
    """If the inherited `targets` cannot be met, save the model without them, and raise `VitError`."""
    try:
        finish_training(module, keeper, features, targets, folds)
    except VitError as error:
        if not targets:
            raise
        finish_training(module, keeper, features, (), folds)
        path = keeper.directory.model
        raise VitError(f"{path} was saved WITHOUT the inherited recall or precision target: {error}") from error


def merge_data_options(
    overrides: Mapping[str, object] | None, options: ReaderOptions, bands: Sequence[int] | None
) -> dict[str, object]:
    """Return a Python call's data keywords as dotted options. `overrides` take precedence."""
    check_option_names(options)
    settings = {f"data.{name}": value for name, value in {**options, "bands": bands}.items() if value is not None}
    return settings | dict(overrides or {})


def load_result(result: TrainingResult) -> Classifier:
    if result.summary:
        print(result.summary)
    return load(result.directory)


def score(source: ResumeSource, stage: str, arguments: Sequence[str] = ()) -> Mapping[str, float]:
    return score_run(CLASSIFICATION, build_for_scoring, source, stage, arguments)


def build_for_scoring(run: ClassificationRun, stage: str) -> tuple[ClassifierModule, ImageData]:
    data: ImageData = run.config.data.build(run.options.data_class)
    module: ClassifierModule = run.config.model.build(run.options.module_class, weights=load_weights(run))
    data.split_data = _select_scored_images(run, data, SPLIT_OF_STAGE[stage], module.config.preprocessing.bands)
    return module, data


def _select_scored_images(
    run: ClassificationRun, data: ImageData, name: str, bands: Sequence[int] | None
) -> LabelledData:
    """Return the split `name`, or all of other data that has no splits, without the model's training images."""
    is_own = run.stored_run is not None and data.root == run.stored_run.read_data_settings().get("root")
    dataset = data.listing = open_dataset(data.root, data.download, data.reader_options, is_strict=not is_own)
    weights = run.weights
    assert weights
    if is_own and (name in dataset.splits or name == "test"):
        return dataset
    if is_own or (name == "val" and set(dataset.splits) == {"train", "test"}):
        if (stored := find_validation_data(weights, dataset)) is not None:
            return stored
        if is_own:
            raise VitError(f"{data.root or data.download} holds no image that this run validated on")
        return data.create_split(weights)
    if (split := dataset.splits.get("train" if set(dataset.splits) == {"train"} else name)) is None:
        return dataset
    is_trained = get_trained_mask(split, weights, bands=data.bands or bands)
    if is_trained.all():
        raise VitError(f"the model trained on all of these images, so a score on them says nothing: {data.root}")
    if is_trained.any():
        log.info("Leaving out %s images that the model trained on.", f"{is_trained.sum():,}")
    return replace(dataset, splits={name: split.subset(~is_trained)})
