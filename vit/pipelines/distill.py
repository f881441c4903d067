"""`vit distill`: run the teacher once on each image, and train a student on its stored logits."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack, cast

import numpy as np
import torch

from vit.data.objects import DataInput, is_data_object, store_data
from vit.data.options import ReaderOptions, select_reader_options
from vit.data.sources import find_class_parents
from vit.errors import UsageError
from vit.infer.classifier import Classifier
from vit.infer.labels import Labels, read_labels, read_templates
from vit.infer.loading import load
from vit.model.settings import Size
from vit.model.tasks import select_task
from vit.pipelines import fit, student
from vit.pipelines.cost_model import TimeLimit
from vit.pipelines.distillation_images import DistillationImages
from vit.pipelines.teacher import DistillationRun, run_teacher
from vit.storage.split_record import SplitRecord
from vit.storage.teacher_outputs import TeacherOutputs
from vit.train.classify.data import ImageData, parse_bands
from vit.train.classify.features import FeatureExtractor
from vit.train.classify.module import ClassifierModule
from vit.train.classify.probe import Head
from vit.train.classify.stages import FeatureCache, prepare_training
from vit.train.config import ClassifierConfig
from vit.train.distill.data import TeacherData, TeacherDataConfig
from vit.train.distill.module import StudentModule, StudentTracker
from vit.train.parsing import TrainSpec, resolve_path
from vit.train.resuming import ResumeSource, check_same_data
from vit.train.runner import RunOptions, TrainingResult, create_trainer, open_run, score_run, summarize_run
from vit.utils.files import StrPath
from vit.weights.locate import is_deployed, resolve_model

DISTILLATION = TrainSpec(StudentModule, ClassifierConfig, TeacherData, TeacherDataConfig)
_MAX_HEAD_SAMPLES = 2000
_RIDGE_PENALTY = 0.05  # as a fraction of the features' mean variance


@dataclass(frozen=True)
class DistillationRequest:
    """The arguments of `distill` that determine the plan."""

    data: Sequence[StrPath]
    teacher: StrPath | None
    labels: Labels | None
    template: str | Sequence[str] | None
    multi_label: bool
    model: StrPath | None
    image_size: int | Size | None
    epochs: int | None
    time_limit: TimeLimit | None

    def to_shorthands(self) -> dict[str, object]:
        if self.teacher is None and self.labels is None:
            raise UsageError('say which model teaches, with --teacher M, or name the classes, with --labels "a,b,c"')
        for name, value in (("teacher", self.teacher), ("model", self.model)):
            if not isinstance(value, str | os.PathLike | None):
                raise UsageError(f"{name} must be a name or a path, not a {type(value).__name__}; save it to use it")
        named = None if self.labels is None else read_labels(self.labels, select_task(self.multi_label))
        return {
            "data.roots": list(map(resolve_path, self.data)),
            "data.teacher": self.teacher or "siglip2",
            "data.labels": named and [(it.id, text) for it, text in zip(named.classes, named.texts, strict=True)],
            "data.template": list(read_templates(self.template)) or None,
            "data.sigmoid": self.multi_label,
            "model.weights": self.model,
            "model.image_size": self.image_size,
            "trainer.max_epochs": self.epochs,
        }


def run_distillation(options: RunOptions, request: DistillationRequest | None = None) -> TrainingResult:
    """Without `request`, resume `options.source`."""
    with open_run(DISTILLATION, options, student.RECIPE, request.to_shorthands() if request else None) as run:
        roots, time_limit = run.config.data.roots or [], request.time_limit if request and not run.source else None
        # Unlabelled photos are found at any depth, and the run's curves.png would be one.
        fit.check_output_directory(run, (path for root in roots for path in find_class_parents(root) or [Path(root)]))
        if run.stored_run:
            pretrained = fit.load_weights(run)
            images, outputs, record = _load_stored_outputs(run)
        else:
            teacher = _load_teacher(run)
            images = DistillationImages.gather(roots, teacher.config, select_reader_options(run.config.data.extra))
            pretrained = student.plan_student(run, teacher, images, time_limit)
            if options.print_config and not time_limit:
                return run.describe_config()
            images, outputs, record = run_teacher(run, teacher, images, pretrained)
            del teacher
            if time_limit:
                student.fit_steps_to_time(run, pretrained, outputs, time_limit)
        fit.fit_batch_to_memory(run, pretrained)
        if options.print_config:
            return run.describe_config()

        data = _build_data(run, images, outputs, record)
        module = fit.build_module(run, data, pretrained)
        module.tracker = StudentTracker(module, data)
        trainer, keeper = create_trainer(run, module)
        features = prepare_training(module, trainer, run.checkpoint is not None, _fit_ridge_head)
        trainer.fit(module, datamodule=data, ckpt_path=run.checkpoint)
        fit.calibrate_and_save(module, keeper, features, outputs.teacher.targets)
        return summarize_run(run, trainer, keeper, module.tracker.summarize({}, keeper.best_details))


def _load_teacher(run: DistillationRun) -> Classifier:
    data = run.config.data
    if not data.teacher or not data.roots:
        raise UsageError("a distillation needs images and a teacher: vit distill DATA --teacher M")
    has_own_runtime = is_deployed(resolve_model(data.teacher))
    teacher = load(
        data.teacher,
        labels=data.labels,
        template=data.template,
        multi_label=data.sigmoid,
        device="auto" if has_own_runtime else str(run.cluster.device),
        precision="fp32" if run.cluster.is_fp32 and run.config.trainer.precision and not has_own_runtime else "auto",
        bands=parse_bands(data.bands),
    )
    teacher.require_head()
    return teacher


def _load_stored_outputs(run: DistillationRun) -> tuple[DistillationImages, TeacherOutputs, SplitRecord]:
    assert run.stored_run
    outputs, data = TeacherOutputs.load(run.stored_run.teacher_file), run.config.data
    images = DistillationImages.gather(data.roots or [], outputs.teacher, select_reader_options(data.extra))
    images = images.select_ids(outputs.ids)
    check_same_data(len(outputs.ids), len(images))
    return images, outputs, SplitRecord.load(run.stored_run.split_file)


def _build_data(
    run: DistillationRun, images: DistillationImages, outputs: TeacherOutputs, record: SplitRecord
) -> TeacherData:
    data: TeacherData = run.config.data.build(run.options.data_class)
    data.set_images(images.to_split(outputs.predict_labels(outputs.logits)), images.is_labelled, outputs)
    data.record = record
    return data


def _fit_ridge_head(module: ClassifierModule, extractor: FeatureExtractor, cache: FeatureCache) -> Head:
    """Regress the teacher's logits on the features, unless the starting weights have a head for these classes."""
    data, head = extractor.data, Head(**module.network.head.state_dict())
    assert isinstance(data, TeacherData) and data.outputs
    if head.weight.any():
        return head
    split = data.datasets["train"].split
    sample = np.sort(np.random.default_rng(0).permutation(len(split))[:_MAX_HEAD_SAMPLES])
    indices, features = extractor.compute_features("train", sample)
    inputs, logits = (torch.from_numpy(it).double() for it in (features, data.outputs.logits[split.rows[indices]]))
    logits = logits - (logits.mean(dim=1, keepdim=True) if module.config.task.exclusive else 0)
    centred = inputs - inputs.mean(dim=0)
    gram = centred.T @ centred
    gram.diagonal().add_(_RIDGE_PENALTY * gram.diagonal().mean() + 1e-6)
    weight = torch.linalg.solve(gram, centred.T @ logits).T
    return extractor.cluster.run_on_main(lambda: Head(weight, logits.mean(dim=0) - weight @ inputs.mean(dim=0)))


def score(source: ResumeSource, stage: str, arguments: Sequence[str] = ()) -> Mapping[str, float]:
    def build(run: DistillationRun, stage: str) -> tuple[ClassifierModule, ImageData]:
        if stage == "test" or run.config.data.root:
            return fit.build_for_scoring(run, stage)
        data = _build_data(run, *_load_stored_outputs(run))
        module: ClassifierModule = run.config.model.build(StudentModule, weights=fit.load_weights(run))
        module.tracker = StudentTracker(module, data)
        return module, data

    return score_run(DISTILLATION, build, source, stage, arguments)


def distill(
    data: DataInput | Sequence[StrPath],
    *,
    teacher: StrPath | None = None,
    labels: Labels | None = None,
    template: str | Sequence[str] | None = None,
    multi_label: bool = False,
    out: StrPath | None = None,
    model: StrPath | None = None,
    image_size: int | Size | None = None,
    time: str | float | None = None,
    epochs: int | None = None,
    bands: Sequence[int] | None = None,
    auto_resume: bool = False,
    overrides: Mapping[str, object] | None = None,
    **options: Unpack[ReaderOptions],
) -> Classifier:
    """Train a small model on a large one's outputs, write a run directory, print its summary, and return the student.

    Args:
        data: Labelled data in any form, a directory of unlabelled photos, or a list of several of these.
        teacher: Any name or path that `vit.load` takes. With labels, the default is "siglip2".
        labels: Class names for a zero-shot teacher, or a dict from each name to a longer description.
        template: A zero-shot teacher's prompt, with `{}` for the label.
        multi_label: Make a zero-shot teacher score each label independently, with a sigmoid.
        out: A new directory for the run. By default runs/1, runs/2 and so on.
        model: The weights that the student starts from. The default is the widest of base, small and tiny that
            can be about ten times as fast as the teacher.
        image_size: The student's input size, in pixels. The default is the largest that reaches that speed.
        time: How long the call should take: seconds, or text such as "10m".
        epochs: The number of passes over the images. The default is 3 to 20, and higher for fewer images.
        bands: Up to three bands of a multi-band TIFF, numbered from 1. By default, the teacher's.
        auto_resume: Continue if `out` already holds this run.
        overrides: Any options of `vit fit`, such as {"model.lr": 1e-4}.
        options: The `--data.*` options of the command, which are needed only if the first data is ambiguous: see
            `ReaderOptions`.
    """
    time_limit, is_single = TimeLimit.parse(time), is_data_object(data) or isinstance(data, str | os.PathLike)
    roots = [store_data(cast(DataInput, data), options)] if is_single else cast(Sequence[StrPath], data)
    request = DistillationRequest(roots, teacher, labels, template, multi_label, model, image_size, epochs, time_limit)
    overrides = fit.merge_data_options(overrides, options, bands)
    return fit.load_result(run_distillation(RunOptions(overrides=overrides, out=out, auto_resume=auto_resume), request))
