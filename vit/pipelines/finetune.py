"""`vit finetune`: the recipe `configs/finetune.yaml`, with the settings that depend on the data planned."""

import functools
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack, get_args

from vit.data.objects import DataInput, store_data
from vit.data.options import ReaderOptions
from vit.errors import UsageError
from vit.infer.classifier import Classifier
from vit.model.settings import Size
from vit.pipelines import fit
from vit.pipelines.cost_model import TimeLimit
from vit.pipelines.planner import Mode, Planner, apply_plan, set_data_defaults
from vit.train.runner import RunOptions, TrainingResult, open_run
from vit.utils.files import StrPath
from vit.utils.recipes import shipped_recipe
from vit.weights.load import load_model

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FinetuningRequest:
    """The arguments of `finetune` that determine the plan."""

    data: StrPath
    model: StrPath | None
    mode: Mode | None
    time_limit: TimeLimit | None
    epochs: int | None
    folds: int | None
    image_size: int | Size | None
    flip: bool
    colour: bool
    pad: bool
    any_orientation: bool

    def to_shorthands(self) -> dict[str, object]:
        if self.mode not in (None, *get_args(Mode)):
            raise UsageError(f"mode must be probe, lora or full, got {self.mode!r}")
        if not isinstance(self.model, str | os.PathLike | None):
            raise UsageError(f"model must be a name or a path, not a {type(self.model).__name__}; save it to use it")
        return {
            "data.root": self.data,
            "model.weights": None if self.model == "auto" else self.model,
            "trainer.max_epochs": self.epochs,
            "folds": self.folds,
            "model.image_size": self.image_size,
            "model.pad": self.pad or None,
            "data.augmentation.flip": self.flip,
            "data.augmentation.colour": self.colour,
            "data.augmentation.any_orientation": self.any_orientation or None,
        }


def run_finetuning(request: FinetuningRequest, options: RunOptions) -> TrainingResult:
    with open_run(fit.CLASSIFICATION, options, shipped_recipe("finetune"), request.to_shorthands()) as run:
        dataset, load_once, plan = fit.load_dataset(run), functools.cache(load_model), None
        if run.source:
            _check_same_request(run, request)
        else:
            set_data_defaults(run, dataset)
            planner = Planner(run, dataset, request.mode, request.time_limit, load_once)
            plan = run.cluster.run_on_main(planner.create_plan)  # another rank might measure something differently
            apply_plan(run, plan, request.mode)
        pretrained = fit.load_weights(run, load_once)
        fit.fit_batch_to_memory(run, pretrained)
        if options.print_config:
            return run.describe_config()
        module, data = fit.build_classifier(run, dataset, pretrained, plan.record if plan else None)
        del pretrained  # the module has its own copy
        load_once.cache_clear()
        return fit.train_classifier(run, module, data)


def _check_same_request(run: fit.ClassificationRun, request: FinetuningRequest) -> None:
    trainer, model = run.config.trainer, run.config.model
    stored_mode = "probe" if trainer.max_steps == 0 else "lora" if model.lora_rank else "full"
    is_overridden = trainer.is_explicit("max_steps") or model.is_explicit("lora_rank")
    if stored_mode not in ((request.mode,) if request.mode else ("full", "probe")) and not is_overridden:
        raise UsageError(f"this run began with --mode {stored_mode}, which cannot change: choose another --out")
    if request.time_limit:
        log.info("A resumed run keeps its original plan, so the time limit is ignored.")


def finetune(
    data: DataInput,
    *,
    out: StrPath | None = None,
    model: StrPath | None = "auto",
    mode: Mode | None = None,
    time: str | float | None = None,
    epochs: int | None = None,
    folds: int | None = None,
    image_size: int | Size | None = None,
    flip: bool = True,
    colour: bool = True,
    pad: bool = False,
    any_orientation: bool = False,
    bands: Sequence[int] | None = None,
    auto_resume: bool = False,
    overrides: Mapping[str, object] | None = None,
    **options: Unpack[ReaderOptions],
) -> Classifier:
    """Adapt pretrained weights to labelled images, write a run directory, print its summary, and return its model.

    Args:
        data: Class directories, a directory of splits, a table of paths and labels, or an archive of any of these.
            It may also be a DataFrame, a pair (images, labels), a torch Dataset or a datasets.Dataset.
        out: A new directory for the run. By default runs/1, runs/2 and so on.
        model: Anything that `vit.load` takes. "auto" chooses a backbone from a sample of the data.
        mode: Train a linear head only ("probe"), LoRA adapters ("lora"), or all the weights ("full").
            By default, as many of the blocks as the time allows.
        time: How long the call should take: seconds, or text such as "10m".
        epochs: The number of passes over the data. The default is 2 to 12, and higher for less data.
        folds: Cross-validate in this many folds, or with 0 not at all. By default, 2 to 5 folds if there are too few
            images for a validation split.
        image_size: The input size, in pixels.
        flip: False never mirrors the images. Use it if a mirror image may belong to another class.
        colour: False never changes the colours or the brightness. Use it if they decide the class.
        pad: Pad the whole image to the input size instead of cropping it. Use it if the edges matter.
        any_orientation: Also train on 90-degree rotations, as suits microscope and satellite images.
        bands: Up to three bands of a multi-band TIFF, numbered from 1.
        auto_resume: Continue if `out` already holds this run.
        overrides: Any options of `vit fit`, such as {"model.lr": 1e-4}, or objects, as in {"trainer.callbacks": [...]}.
        options: The `--data.*` options of the command, which are needed only if the data is ambiguous: see
            `ReaderOptions`.
    """
    time_limit, root = TimeLimit.parse(time), store_data(data, options)
    request = FinetuningRequest(
        root, model, mode, time_limit, epochs, folds, image_size, flip, colour, pad, any_orientation
    )
    overrides = fit.merge_data_options(overrides, options, bands)
    return fit.load_result(run_finetuning(request, RunOptions(overrides=overrides, out=out, auto_resume=auto_resume)))
