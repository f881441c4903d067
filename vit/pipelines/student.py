"""Plan a distillation: the student's network, input size, augmentation and number of steps."""

import logging
import math

from vit.data.duplicates.links import ConcatenatedSplits, has_only_thumbnails
from vit.errors import UsageError
from vit.infer.classifier import Classifier
from vit.model.architecture import ViTConfig
from vit.model.config import ModelConfig
from vit.model.settings import Size, to_size
from vit.pipelines.cost_model import Schedule, TimeLimit, Workload, count_operations, format_duration, measure_timing
from vit.pipelines.distillation_images import DistillationImages
from vit.pipelines.fit import load_weights
from vit.pipelines.teacher import DistillationRun, measure_speed
from vit.storage.run_directory import RunDirectory
from vit.storage.teacher_outputs import TeacherOutputs
from vit.train.classify.data import scale_size
from vit.train.parsing import resolve_weights
from vit.weights.model import Model

log = logging.getLogger(__name__)
RECIPE = {
    "trainer": {"devices": 1, "gradient_clip_val": 1.0},  # batches this small gain nothing from more devices
    "model": {"probe": True, "calibrate": True, "lr": 2e-4, "layer_decay": 0.85},
    "data": {
        "batch_size": 32,
        "resolution_ramp": [0.43, 0.57, 0.71, 0.79],  # the crops magnify by about 1.3, which offsets the last scale
        "augmentation": {"crop": 0.25, "randaugment": 1},
    },
}
STUDENT_PRESETS = {"base": "B", "small": "S", "tiny": "Ti"}
_OPERATION_RATIO = 15  # for ten times the speed, because narrow networks are less efficient
_MIN_PHOTO_SIDE, _MIN_THUMBNAIL_SIDE = 176, 112  # below these, a narrower network at a larger size is more accurate
_MIN_PATCH_COUNT = 4  # on the longer side
_THUMBNAIL_CROP = 0.5  # a smaller crop no longer shows what the teacher saw
_MILD_CROP_RAMP, _UNCROPPED_RAMP = (0.5, 0.625, 0.75, 0.875, 1.0), (0.5, 0.75, 1.0)
_TEACHER_TIME_FRACTION, _MIN_UNLABELLED_COUNT = 0.5, 100


def plan_student(
    run: DistillationRun, teacher: Classifier, images: DistillationImages, time_limit: TimeLimit | None
) -> Model:
    """Set the options of a new run that the user did not set, and return the student's starting weights."""
    config, bands = run.config, teacher.config.preprocessing.bands
    if time_limit and config.trainer.has_explicit_length:
        raise UsageError("give either a time or a number of epochs or steps")
    has_thumbnails = has_only_thumbnails(ConcatenatedSplits(images.splits.splits, bands))
    if not run.source:
        config.model.set_defaults(weights=resolve_weights(select_student(teacher.config, has_thumbnails)))
    if not (model := load_weights(run)):
        raise UsageError("the student needs weights to start from: give --model")
    if run.source:
        return model
    config.model.set_defaults(image_size=select_student_size(teacher.config, model.config.architecture))
    config.data.set_defaults(bands=list(bands or ()))
    _inherit_augmentation(run, teacher.config, has_thumbnails)
    default_epochs = min(20, max(3, round(500 / math.sqrt(len(images)))))
    config.trainer.set_defaults(max_epochs=-1 if config.trainer.is_explicit("max_steps") else default_epochs)
    labelled_count = int(images.is_labelled.sum())
    log.info("Found %s labelled and %s unlabelled images.", f"{labelled_count:,}", f"{len(images) - labelled_count:,}")
    log.info("Student: %s at %dx%d pixels.", run.weights, *to_size(config.model.image_size or 0)[::-1])
    if time_limit and not config.data.is_explicit("most_unlabelled"):
        budget = _TEACHER_TIME_FRACTION * time_limit.remaining_seconds * run.cluster.world_size
        affordable_count = run.cluster.run_on_main(lambda: int(budget * measure_speed(teacher.engine)))
        if (count := max(_MIN_UNLABELLED_COUNT, affordable_count - labelled_count)) < len(images) - labelled_count:
            log.info("To keep to the time limit, only %s of the unlabelled photos are used.", f"{count:,}")
            config.data.most_unlabelled = count
    return model


def select_student(teacher: ModelConfig, has_thumbnails: bool) -> str:
    """Return the widest network that is fast enough at a useful input size."""
    min_side = _MIN_THUMBNAIL_SIDE if has_thumbnails else _MIN_PHOTO_SIDE
    sides = {name: max(select_student_size(teacher, ViTConfig.preset(it))) for name, it in STUDENT_PRESETS.items()}
    return next((name for name, side in sides.items() if side >= min_side), "tiny")


def select_student_size(teacher: ModelConfig, architecture: ViTConfig) -> Size:
    """Return the largest size with the teacher's aspect ratio that is fast enough, or else the smallest."""
    size, patch_size = teacher.preprocessing.size, architecture.patch_size
    budget = count_operations(teacher.architecture, size) / _OPERATION_RATIO
    counts = range(max(_MIN_PATCH_COUNT, max(size) // patch_size), _MIN_PATCH_COUNT - 1, -1)
    sizes = [scale_size(size, count * patch_size / max(size), patch_size) for count in counts]
    return next((size for size in sizes if count_operations(architecture, size) <= budget), sizes[-1])


def _inherit_augmentation(run: DistillationRun, teacher: ModelConfig, has_thumbnails: bool) -> None:
    """Use the teacher's resize mode, and avoid the augmentation that the teacher's own run avoided."""
    mode, data = teacher.preprocessing.mode, run.config.data
    directory = RunDirectory.find_containing(data.teacher)
    stored_model = directory.read_model_settings() if directory else {}
    stored = (directory.read_data_settings().get("augmentation") if directory else None) or {}
    are_crops_safe = stored_model.get("probe") and not stored_model.get("squash")  # as its fine-tuning measured
    run.config.model.set_defaults(pad=mode == "pad", squash=mode == "squash" and not are_crops_safe)
    inherited = {name: stored[name] for name in ("flip", "colour", "any_orientation", "warp") if name in stored}
    if mode == "pad" or not stored.get("warp", True):  # the edges of the image matter
        inherited |= {"crop": 1.0, "warp": False}
        data.set_defaults(resolution_ramp=_UNCROPPED_RAMP)
    elif (is_mild := _THUMBNAIL_CROP < stored.get("crop", 1.0) < 1) or has_thumbnails:
        inherited["crop"] = stored["crop"] if is_mild else _THUMBNAIL_CROP
        data.set_defaults(resolution_ramp=_MILD_CROP_RAMP)
    data.set_augmentation_defaults(**inherited)


def fit_steps_to_time(run: DistillationRun, student: Model, outputs: TeacherOutputs, time_limit: TimeLimit) -> None:
    config, cluster = run.config, run.cluster
    workload = Workload(int(outputs.trains.sum()), int(outputs.validates.sum()), config.step_size, cluster.world_size)
    size = to_size(config.model.image_size or student.config.preprocessing.size)
    schedule = Schedule(student.config.architecture, size, tuple(config.data.resolution_ramp), step_count=1)

    def count_steps() -> int:
        timing = measure_timing(student, schedule, workload, cluster, time_limit)
        return schedule.fit_steps_to_budget(time_limit.remaining_seconds, workload, timing).step_count

    config.trainer.set_defaults(max_steps=(step_count := cluster.run_on_main(count_steps)), max_epochs=-1)
    if step_count:
        epochs, duration = step_count / workload.steps_per_epoch, format_duration(time_limit.remaining_seconds)
        log.info("Training for %s steps (%.1f epochs), about %s.", f"{step_count:,}", epochs, duration)
    else:
        log.warning("No time is left to train the student's blocks, so only its head is fitted.")
