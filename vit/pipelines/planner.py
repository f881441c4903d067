"""Choose a fine-tuning's backbone, resize policy and schedule from the tables below, and log each reason."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from huggingface_hub import try_to_load_from_cache
from lightning.pytorch.callbacks import EarlyStopping

from vit.data.duplicates.leakage import find_record
from vit.data.labelled import LabelledData, Split
from vit.data.splits import split_for_training
from vit.errors import UsageError, VitError, some_of
from vit.model.architecture import ViTConfig
from vit.model.config import ModelConfig
from vit.model.settings import Size, to_size
from vit.pipelines.cost_model import (
    DeviceTiming,
    Schedule,
    TimeLimit,
    Workload,
    count_operations,
    count_tokens,
    format_duration,
    measure_timing,
)
from vit.pipelines.dataset_sample import MAX_SAMPLE_SIZE, DatasetSample, ResizePolicy, select_resize_policy
from vit.pipelines.fit import ClassificationRun
from vit.storage.split_record import SplitRecord
from vit.train.classify.data import MIN_VALIDATION_SIZE, parse_bands
from vit.train.classify.probe import CandidateScores, add_groups, embed_class_names, needs_class_names
from vit.train.parsing import resolve_weights
from vit.weights.folder import WEIGHTS
from vit.weights.locate import ALIASES
from vit.weights.model import Model

log = logging.getLogger(__name__)
Mode = Literal["probe", "lora", "full"]


class Recipe(NamedTuple):
    backbone: str
    frozen_fraction: float  # of the blocks
    uses_ramp: bool
    may_cache_tokens: bool
    min_batch_size: int
    strong_backbone_budget: float  # without a time limit, its operations as a multiple of `backbone`'s


STRONG_BACKBONE, _INSPECTION_BACKBONE = "siglip2", "facebook/dinov2-small"
# By device and by kind of image. Inspection images train at full resolution, so that small defects stay visible.
RECIPES = {
    ("cpu", "photo"): Recipe("small", 0, True, True, 16, 1),
    ("cpu", "inspection"): Recipe(_INSPECTION_BACKBONE, 1 / 2, False, True, 16, 1),
    ("gpu", "photo"): Recipe(STRONG_BACKBONE, 0, False, False, 32, math.inf),
    ("gpu", "inspection"): Recipe(_INSPECTION_BACKBONE, 0, False, False, 32, math.inf),
}
# When the recipe exceeds the budget, half of the blocks are frozen. Then, at each scale of the input's side, these
# fractions are frozen, and then only the head is fitted.
_FALLBACK_SCALES, _FALLBACK_FROZEN_FRACTIONS = (1, 6 / 7, 5 / 7, 4 / 7, 3 / 7), (2 / 3, 5 / 6)
_MIN_STEP_FRACTION, _MIN_STEP_COUNT = 0.6, 10  # for a schedule to be preferred to the next; the second is for 5/6
_MIN_OPERATION_BUDGET = 4e12  # enough for a linear head on the strong backbone, however few the images
# A backbone that trains fewer blocks loses its lead as the labels grow. Above the first count of training images it
# must be significantly better, and from the second it is not tried.
_MAX_IMAGES_FOR_ANY_LEAD, _MAX_IMAGES_FOR_COMPARISON = 500, 2000

_STRONG_ARCHITECTURE = ViTConfig.preset("B", pooling="attention", num_classes=0)  # known before the download
_INSPECTION_PATCH_SIZE = 14
_DOWNLOAD_SIZES = {"small": "90 MB", STRONG_BACKBONE: "1.5 GB", _INSPECTION_BACKBONE: "90 MB"}
_SAMPLE_TIME_FRACTION, _SAMPLE_PASS_COUNT = 0.15, 6  # two resize policies, and a backbone of four times the cost
_UNCROPPED_RAMP = 0.5, 0.64, 0.79, 1.0  # it ends at full size, because no crop magnifies
_TRAINED_PATCH_COUNT = 32  # of each image's cached tokens; dropping the others is their only augmentation
_SELF_SUPERVISED_LR_FACTOR = 0.2  # the full rate destroys the features of SigLIP, CLIP and DINO
_MAX_VALIDATION_SIZE, _IMBALANCE_RATIO, _LOGIT_ADJUSTMENT = 2000, 5, 0.5
# By default, the folds may cost as much as the rest of the run, of which starting the process is a few seconds' work.
_MIN_FOLD_COUNT, _MAX_FOLD_COUNT, _STARTUP_OPERATIONS = 2, 5, 2.5e11
_PIXEL_AUGMENTATIONS = "crop", "shift", "any_orientation", "randaugment", "erase", "mixup", "cutmix"


@dataclass(frozen=True)
class FinetuningPlan:
    weights: str
    record: SplitRecord
    policy: ResizePolicy
    schedule: Schedule
    workload: Workload
    val_group_count: int


class Backbone(NamedTuple):
    name: str
    model: Model


def get_recipe(run: ClassificationRun, is_inspection: bool = False) -> Recipe:
    return RECIPES["cpu" if run.cluster.device.type == "cpu" else "gpu", "inspection" if is_inspection else "photo"]


def set_data_defaults(run: ClassificationRun, dataset: LabelledData) -> None:
    """Set the options that follow from the number of images in each class."""
    config, train = run.config, dataset.splits["train"]
    counts = train.count_classes(len(dataset.classes))
    sizes = (f"{dataset.classes[index].id} ({counts[index]:,})" for index in np.argsort(-counts, kind="stable"))
    log.info("Training images: %s", some_of(sizes, limit=12))
    fraction = min(0.1, max(_MAX_VALIDATION_SIZE, len(counts)) / len(train))
    can_validate = np.floor(counts * fraction + 0.5).sum() >= MIN_VALIDATION_SIZE and np.median(counts) >= 10
    is_imbalanced = bool(dataset.task.exclusive and counts.max() >= _IMBALANCE_RATIO * counts.min())
    if is_imbalanced and not config.data.is_explicit("balance"):
        log.info("The classes are imbalanced, so each gets the same weight, and balanced accuracy picks the model.")
    batch_size = max(get_recipe(run).min_batch_size, 16 if len(train) <= 8000 else 32 if len(train) <= 30_000 else 64)
    config.data.set_defaults(
        val_fraction=fraction if can_validate and not config.data.folds else 0.0,
        balance=is_imbalanced,
        batch_size=batch_size,
    )
    if not (config.data.is_explicit("batch_size") or config.trainer.is_explicit("accumulate_grad_batches")):
        config.data.global_batch_size = config.data.global_batch_size or batch_size
    config.trainer.set_defaults(max_epochs=min(12, max(2, round(150 / math.sqrt(len(train))))))
    lr = config.model.lr * math.sqrt(batch_size / 16)
    config.model.set_defaults(lr=lr, logit_adjustment=_LOGIT_ADJUSTMENT if config.data.balance else 0.0)


@dataclass(frozen=True)
class ScheduleSelector:
    """Selects a schedule from counts alone. Options that the user set stay as they are."""

    run: ClassificationRun
    mode: Mode | None
    recipe: Recipe
    policy: ResizePolicy
    workload: Workload

    def get_default(self, weights: ModelConfig) -> Schedule:
        trainer, model, data = self.run.config.trainer, self.run.config.model, self.run.config.data
        epoch_count = 0 if self.mode == "probe" else max(0, trainer.max_epochs or 0)
        ramp = data.resolution_ramp if self.policy.mode == "crop" else _UNCROPPED_RAMP
        ramp = ramp if self.recipe.uses_ramp else (1.0,)
        freeze = model.freeze if self.mode or model.is_explicit("freeze") else self.recipe.frozen_fraction
        return Schedule(
            weights.architecture,
            self.policy.get_size(weights),
            ramp=tuple(data.resolution_ramp if data.is_explicit("resolution_ramp") else ramp),
            frozen_block_count=round(freeze * weights.architecture.depth),
            caches_tokens=model.cache_tokens,
            patch_dropout=model.patch_dropout,
            lora_rank=model.lora_rank if model.is_explicit("lora_rank") else 16 * (self.mode == "lora"),
            step_count=trainer.max_steps if trainer.max_steps >= 0 else epoch_count * self.workload.steps_per_epoch,
        )

    def select(self, weights: ModelConfig, budget: float, timing: DeviceTiming) -> tuple[Schedule, bool]:
        """Return the first schedule that fits `budget`, with as many steps as fit, or else the cheapest and False."""
        for schedule, min_steps in self._iterate_schedules(weights):
            if min_steps and not self.run.config.trainer.has_explicit_length:
                schedule = schedule.fit_steps_to_budget(budget, self.workload, timing)
                schedule = replace(schedule, step_count=max(min_steps, schedule.step_count))
            if schedule.estimate_cost(self.workload, timing) <= budget:
                return schedule, True
        return schedule, False

    def _iterate_schedules(self, weights: ModelConfig) -> Iterator[tuple[Schedule, int]]:
        """Yield the schedules from the best to the cheapest, each with its minimum step count."""
        default = self.get_default(weights)
        scaled = [replace(default, size=self.policy.get_size(weights, scale)) for scale in _FALLBACK_SCALES]
        min_steps = math.ceil(_MIN_STEP_FRACTION * default.step_count)
        if self.mode or not min_steps or self.run.config.model.is_explicit("freeze", "cache_tokens", "lora_rank"):
            yield from ((schedule, min_steps) for schedule in scaled)
            yield scaled[-1], min(min_steps, 1)
            return
        yield default, min_steps
        yield replace(default, frozen_block_count=default.architecture.depth // 2), min_steps
        for schedule in scaled:
            for fraction, step_count in zip(_FALLBACK_FROZEN_FRACTIONS, (min_steps, _MIN_STEP_COUNT), strict=True):
                yield self._freeze_blocks(schedule, fraction), step_count
            if not self.run.config.trainer.has_explicit_length:
                yield replace(schedule, step_count=0), 0

    def _freeze_blocks(self, schedule: Schedule, fraction: float) -> Schedule:
        """Also cache the frozen blocks' tokens, if they fit in memory and the user has not requested augmentation."""
        config, cluster, architecture = self.run.config, self.run.cluster, schedule.architecture
        count = min(architecture.depth - 1, round(fraction * architecture.depth))
        image_count = self.workload.train_count + self.workload.val_count
        cache_bytes = 4 * image_count * count_tokens(architecture, schedule.size) * architecture.width
        can_cache = (
            self.recipe.may_cache_tokens and cluster.world_size == 1 and cache_bytes <= cluster.memory_bytes // 4
        )
        augmentations = (f"augmentation.{name}" for name in _PIXEL_AUGMENTATIONS)
        if not (count and can_cache) or config.data.is_explicit("transform", "resolution_ramp", *augmentations):
            return replace(schedule, frozen_block_count=count)
        dropout = round(max(0.0, 1 - _TRAINED_PATCH_COUNT / math.prod(architecture.grid_for(schedule.size))), 3)
        # Dropping patches removes as much as a crop does, and rotary positions need the whole grid.
        can_drop = self.policy.min_crop_area < 1 and architecture.positions != "rotary"
        if config.model.is_explicit("patch_dropout") or not can_drop:
            dropout = schedule.patch_dropout
        return replace(schedule, frozen_block_count=count, caches_tokens=True, ramp=(1.0,), patch_dropout=dropout)


@dataclass
class Planner:
    run: ClassificationRun
    dataset: LabelledData
    mode: Mode | None
    time_limit: TimeLimit | None
    load: Callable[[str], Model]
    timing: DeviceTiming = field(default_factory=DeviceTiming)  # the latest
    comparisons: list[CandidateScores] = field(default_factory=list)  # the resize policies' probes, the chosen first

    def create_plan(self) -> FinetuningPlan:
        config, cluster = self.run.config, self.run.cluster
        is_automatic = not config.model.is_explicit("weights")
        backbone = self._load_default_backbone() if is_automatic else self._load_requested_backbone()
        bands = parse_bands(config.data.bands) or backbone.model.config.preprocessing.bands
        inherited = find_record(backbone.name)
        data, record = split_for_training(self.dataset, config.data.val_fraction, bands=bands, inherited=inherited)
        train, val = add_groups(data.splits["train"], self.dataset, bands), data.splits.get("val")
        workload = Workload(len(train), len(val or ()), max(1, config.step_size), cluster.world_size)
        chooses_folds = config.data.folds is None and self._needs_folds(workload.val_count - len(record.leaked))
        workload = replace(workload, fold_count=config.data.folds or _MIN_FOLD_COUNT * chooses_folds)

        sample = self._read_sample(train, bands, backbone.model, workload)
        recipe = get_recipe(self.run, sample.is_inspection)
        size_fits = not any(side % _INSPECTION_PATCH_SIZE for side in to_size(config.model.image_size or 0))
        if is_automatic and sample.is_inspection and size_fits and (loaded := self._try_loading(recipe.backbone)):
            message = "The images are grey, as in inspection or microscopy, so %s replaces %s."
            log.info(message, loaded.name, backbone.name)
            backbone = loaded
        policy, self.comparisons = select_resize_policy(config.model, config.data, sample, backbone.model)

        selector = ScheduleSelector(self.run, self.mode, recipe, policy, workload)
        schedule = self._select_schedule(selector, backbone)
        if is_automatic and backbone.name != STRONG_BACKBONE:
            backbone, schedule = self._compare_backbones(selector, sample, backbone, schedule)
        elif is_automatic:
            log.info("Backbone: %s. With `--model small`, prediction is about four times as fast.", backbone.name)
        for _ in range(2):  # again only if the timing changes what is trained
            timing = measure_timing(backbone.model, schedule, workload, cluster, self.time_limit)
            timed, self.timing = schedule, replace(timing, image_read=sample.seconds_per_read)
            schedule = self._select_schedule(selector, backbone) if self.time_limit else schedule
            if replace(timed, step_count=0) == replace(schedule, step_count=0):
                break
        if chooses_folds and not (self.time_limit and schedule.step_count):
            workload = replace(workload, fold_count=select_fold_count(schedule, workload))
        log.info("Framing: %s.", policy.describe(schedule.size, is_augmented=schedule.is_augmented))
        log.info("Training: %s.", _describe_schedule(schedule, workload))
        if workload.fold_count:
            log.info("Score: cross-validation of that in %d folds, before the fit on all images.", workload.fold_count)
        log.info("Expect about %s.", format_duration(seconds := schedule.estimate_cost(workload, self.timing)))
        if self.time_limit and seconds > 1.1 * self.time_limit.remaining_seconds + 1:
            log.warning("That is more than the time allows, but nothing quicker can be planned with these options.")

        group_count = len(val or ()) if val is None or val.groups is None else len(np.unique(val.groups))
        return FinetuningPlan(backbone.name, record, policy, schedule, workload, group_count)

    def _needs_folds(self, held_out_count: int) -> bool:
        """A small validation split still gives the score if the user sized it, or selects an epoch with it."""
        trainer, callbacks = self.run.config.trainer, self.run.config.trainer.extra["callbacks"]
        callbacks = callbacks if isinstance(callbacks, list | tuple) else [callbacks]
        stops_early = any(isinstance(callback, EarlyStopping) for callback in callbacks)
        selects_epoch = stops_early or trainer.is_explicit("val_check_interval", "check_val_every_n_epoch")
        is_requested = selects_epoch or self.run.config.data.is_explicit("val_fraction")
        return held_out_count < (1 if is_requested else MIN_VALIDATION_SIZE)

    def _read_sample(
        self, train: Split, bands: tuple[int, ...] | None, model: Model, workload: Workload
    ) -> DatasetSample:
        """Under a time limit, the sample's size follows from a timing of inference."""
        architecture, native, size = model.config.architecture, model.config.preprocessing, MAX_SAMPLE_SIZE
        if limit := self.time_limit:
            self.timing = measure_timing(model, Schedule(architecture, native.size), workload, self.run.cluster, limit)
            seconds = _SAMPLE_PASS_COUNT * self.timing.inference * count_operations(architecture, native.size)
            size = min(size, max(20, int(_SAMPLE_TIME_FRACTION * limit.remaining_seconds / seconds)))
        reading = replace(native, bands=bands, value_range=None, legacy_reading=False)
        return DatasetSample(train, reading, self.run.cluster.device, size)

    def _select_schedule(self, selector: ScheduleSelector, backbone: Backbone) -> Schedule:
        if not self.time_limit:
            return selector.get_default(backbone.model.config)
        return selector.select(backbone.model.config, self.time_limit.remaining_seconds, self.timing)[0]

    def _compare_backbones(
        self, selector: ScheduleSelector, sample: DatasetSample, default: Backbone, schedule: Schedule
    ) -> tuple[Backbone, Schedule]:
        """Choose between `default`, whose schedule is `schedule`, and the strong backbone."""
        dataset, image_count = self.dataset, selector.workload.train_count

        def keep_default(reason: str) -> tuple[Backbone, Schedule]:
            log.info("Backbone: %s, because %s.", default.name, reason)
            return default, schedule

        def select_strong_schedule(weights: ModelConfig) -> tuple[Schedule, bool]:
            if limit := self.time_limit:
                probe_cost = len(sample.images) * count_operations(weights.architecture, schedule.size)
                return selector.select(
                    weights, limit.remaining_seconds - probe_cost * self.timing.inference, self.timing
                )
            full = replace(selector, mode=None).get_default(default.model.config)
            single = replace(selector, workload=replace(selector.workload, fold_count=0))
            costs = (option.estimate_cost(single.workload, DeviceTiming()) for option in (schedule, full))
            budget = selector.recipe.strong_backbone_budget * max(_MIN_OPERATION_BUDGET, *costs)
            selected, fits = single.select(weights, budget, DeviceTiming())
            return replace(selected, step_count=min(selected.step_count, schedule.step_count)), fits

        def score_backbone(backbone: Backbone, size: Size) -> CandidateScores | None:
            text = None
            if needs_class_names(dataset.splits["train"], len(dataset.classes), dataset.task):
                text = embed_class_names(backbone.name, [dataset.classes[index] for index in sample.class_indices])
            preprocessing = selector.policy.get_preprocessing(backbone.model.config, size)
            return sample.score_probe(backbone.model, preprocessing, text=text)

        expected_config = replace(default.model.config, architecture=_STRONG_ARCHITECTURE, classes=())
        estimated, fits = select_strong_schedule(expected_config)
        trains_less = estimated.trained_fraction < min(0.5, schedule.trained_fraction)
        if not fits:
            return keep_default(f"{STRONG_BACKBONE} would take too long")
        if trains_less and image_count >= _MAX_IMAGES_FOR_COMPARISON:
            return keep_default(f"with this many labels, training more blocks gains more than {STRONG_BACKBONE} does")
        ours = self.comparisons[0] if self.comparisons else score_backbone(default, schedule.size)
        if ours and ours.is_correct[ours.best_index].all():
            return keep_default(f"a linear probe with it made no mistake on {len(ours.labels)} images")
        if not (strong := self._try_loading(STRONG_BACKBONE)):
            return keep_default(f"{STRONG_BACKBONE} cannot be used")
        strong_schedule, _ = select_strong_schedule(strong.model.config)
        reason = "it usually learns more from few labels, and there are too few images to compare backbones"
        if ours and (theirs := score_backbone(strong, strong_schedule.size)):
            reason = f"a linear probe on {len(ours.labels)} images scored {theirs.accuracy:.0%} with {strong.name}"
            reason += f" and {ours.accuracy:.0%} with {default.name}"
            if theirs.accuracy <= ours.accuracy:
                return keep_default(reason)
            # A probe understates what training gains, and most of all on small defects.
            loses_lead = trains_less and (image_count > _MAX_IMAGES_FOR_ANY_LEAD or not strong_schedule.step_count)
            if (sample.is_inspection or loses_lead) and theirs.compute_interval()[0] <= ours.accuracy:
                return keep_default(f"{reason}, and {strong.name} must be clearly better to be chosen")
        strong_cost, default_cost = (count_operations(it.architecture, it.size) for it in (strong_schedule, schedule))
        message = "Backbone: %s, because %s. It takes %.1f times as long as %s to predict."
        log.info(message, strong.name, reason, strong_cost / default_cost, default.name)
        return strong, strong_schedule

    def _load_requested_backbone(self) -> Backbone:
        if not (weights := self.run.config.model.weights):
            raise UsageError("fine-tuning needs weights to start from; `vit fit` trains from scratch")
        return Backbone(str(weights), self.load(str(weights)))

    def _load_default_backbone(self) -> Backbone:
        """If the recipe's backbone cannot be downloaded, use any other that is on disk."""
        try:
            return self._load_backbone(default := get_recipe(self.run).backbone)
        except VitError:
            for name in filter(_is_on_disk, (STRONG_BACKBONE, "base", "small", "tiny")):
                log.info("%s cannot be downloaded, so %s is used, which is on disk.", default, name)
                return self._load_backbone(name)
            raise

    def _try_loading(self, name: str) -> Backbone | None:
        try:
            return self._load_backbone(name)
        except VitError as error:
            log.info("Continuing without %s: %s", name, error)
            return None

    def _load_backbone(self, name: str) -> Backbone:
        start_time, is_on_disk = time.monotonic(), _is_on_disk(name)
        if not is_on_disk:
            hint = "" if name == "small" else " To avoid it, give `--model small`."
            log.warning("Downloading %s (%s), once.%s", name, _DOWNLOAD_SIZES[name], hint)
        model = self.load(resolve_weights(name))
        if self.time_limit and not is_on_disk:  # downloads do not count
            self.time_limit.deadline += time.monotonic() - start_time
        return Backbone(name, model)


def select_fold_count(schedule: Schedule, workload: Workload) -> int:
    """Return the most folds that at most double the run's operations."""

    def estimate_cost(fold_count: int) -> float:
        return _STARTUP_OPERATIONS + schedule.estimate_cost(replace(workload, fold_count=fold_count), DeviceTiming())

    counts = range(_MIN_FOLD_COUNT, _MAX_FOLD_COUNT + 1)
    return max((count for count in counts if estimate_cost(count) <= 2 * estimate_cost(0)), default=_MIN_FOLD_COUNT)


def _describe_schedule(schedule: Schedule, workload: Workload) -> str:
    if not schedule.step_count:
        return "a linear head only"
    depth, epochs = schedule.architecture.depth, round(schedule.step_count / workload.steps_per_epoch, 1)
    text = f"the top {depth - schedule.frozen_block_count} of {depth}" if schedule.frozen_block_count else "all"
    text = f"a linear head, then {'LoRA adapters on ' if schedule.lora_rank else ''}{text} blocks"
    text += f" for {schedule.step_count:,} steps ({epochs:,g} epoch{'' if epochs == 1 else 's'})"
    if schedule.caches_tokens:
        text += ". The frozen blocks run once for each image"
    if schedule.patch_dropout:
        text += f", and each step takes a random {1 - schedule.patch_dropout:.0%} of their patch tokens"
    return text


def _is_on_disk(name: str) -> bool:
    return Path(name).is_dir() or isinstance(try_to_load_from_cache(ALIASES.get(name, name), WEIGHTS), str)


def apply_plan(run: ClassificationRun, plan: FinetuningPlan, mode: Mode | None) -> None:
    """Write `plan` into the options that the user did not set."""
    trainer, model, data = run.config.trainer, run.config.model, run.config.data
    schedule, policy, architecture = plan.schedule, plan.policy, plan.schedule.architecture
    # These parts identify SigLIP, CLIP and DINO, and weights that were fine-tuned from them.
    is_self_supervised = (
        architecture.pooling == "attention" or architecture.norm_before_encoder or architecture.layer_scale
    )
    model.set_defaults(
        weights=resolve_weights(plan.weights),
        image_size=schedule.size,
        pad=policy.mode == "pad",
        squash=policy.mode == "squash",
        freeze=schedule.frozen_block_count / architecture.depth,
        cache_tokens=schedule.caches_tokens,
        patch_dropout=schedule.patch_dropout,
        lora_rank=schedule.lora_rank,
        lr=model.lr * (_SELF_SUPERVISED_LR_FACTOR if is_self_supervised else 1) * (10 if mode == "lora" else 1),
    )
    data.set_defaults(resolution_ramp=schedule.ramp)
    data.folds = plan.workload.fold_count
    data.set_augmentation_defaults(
        crop=policy.min_crop_area if schedule.is_augmented else 1.0,
        warp=policy.mode == "crop" or policy.min_crop_area < 1,
    )
    epoch_count, remainder = divmod(schedule.step_count, plan.workload.steps_per_epoch)
    if not schedule.step_count:
        trainer.set_defaults(max_steps=0)
    elif trainer.max_steps > 0 or remainder:
        trainer.set_defaults(max_steps=schedule.step_count, max_epochs=-1)
    else:
        trainer.set_defaults(max_epochs=epoch_count)
    # In a planned schedule, an earlier epoch that validates better than the last is usually noise.
    is_monitored = trainer.is_explicit("callbacks", "val_check_interval")
    compares_epochs = is_monitored or (trainer.has_explicit_length and plan.val_group_count >= MIN_VALIDATION_SIZE)
    if schedule.step_count and plan.val_group_count and not compares_epochs:
        trainer.set_defaults(check_val_every_n_epoch=epoch_count + bool(remainder))
