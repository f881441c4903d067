"""The Lightning module that trains a ViT to classify, from scratch or from stored weights."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vit.data.augment import one_hot_targets
from vit.errors import UsageError, VitError
from vit.model.classes import Class
from vit.model.tasks import TaskType, dump_task, select_task
from vit.model.thresholds import Target
from vit.nn.attention import Attend
from vit.nn.hardware import normalize
from vit.nn.vit import ViT
from vit.storage.migrations import infer_module_options
from vit.storage.model_config import dump_config, parse_config
from vit.train import workarounds
from vit.train.base_module import TrainingModule
from vit.train.callbacks.keeper import RunKeeper
from vit.train.classify import model_init, stages
from vit.train.classify.data import ImageData
from vit.train.classify.probe import Head
from vit.train.classify.validation import ValidationTracker
from vit.train.config import REMOVED_MODEL_OPTIONS, ClassifierConfig
from vit.train.resuming import check_same_data
from vit.utils.files import StrPath
from vit.weights.model import Model, read_checkpoint

# For each task type, a function of the logits, the targets and the label smoothing.
LOSSES: dict[str, Callable[[Tensor, Tensor, float], Tensor]] = {
    "single-label": lambda logits, targets, smoothing: F.cross_entropy(logits, targets, label_smoothing=smoothing),
    "multi-label": lambda logits, targets, _: F.binary_cross_entropy_with_logits(logits, targets),
}


def _normalize_options(options: dict[str, object], has_weights: bool) -> None:
    for name in REMOVED_MODEL_OPTIONS:
        options.pop(name, None)
    if not has_weights:
        options.setdefault("unknown_share", 0.0)


class ClassifierModule(TrainingModule[ViT, ClassifierConfig]):
    name, has_final_stage, matrix_owners = "classify", True, (nn.Linear, model_init.LoRALinear)
    static_shapes = True  # resampling the positions cannot be compiled for a symbolic size
    derived_arguments = "classes", "multi_label"
    runs_stages = True  # False in a pipeline, which calls the functions of `stages` itself

    def __init__(
        self,
        weights: str | Path | Model | None = None,
        *,
        classes: Sequence[str | Class] | None = None,
        multi_label: bool = False,
        **options: Any,  # those of `ClassifierConfig`, where the parser finds their types and defaults
    ) -> None:
        """A ViT classifier, for `ImageData` or any loader of (images, labels). `ClassifierConfig` lists its options.

        Args:
            weights: Any name or path that `vit.load` accepts, to start from. Its architecture replaces `preset`.
            classes: The names of the classes, in the order of the labels. `ImageData` supplies them by itself.
            multi_label: With `classes`: each image's label is a row of zeros and ones.
        """
        _normalize_options(options, has_weights=bool(weights))  # in place: the parser follows only a plain `**options`
        super().__init__(ClassifierConfig(**options))
        model = model_init.create_initial_model(weights, self.settings)
        self.config, self.network = model.config, model.network
        self.weights_name: StrPath | None = None if isinstance(weights, Model) else weights
        self.data: ImageData | None = None
        self.targets: tuple[Target, ...] = ()  # a pipeline fits the final thresholds to them
        self._initial_features: stages.FeatureCache = {}
        self.tracker, self.head_scaling = ValidationTracker(self), stages.HeadScaling()
        self._has_fixed_classes, self._has_new_head, self._logit_offsets = classes is not None, False, torch.zeros(())
        if classes is not None:
            self.set_classes(model_init.to_classes(classes), select_task(multi_label))

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: StrPath, map_location: object = None, **options: object) -> Self:  # type: ignore[override]
        """The module as it was saved. It needs neither the data nor the weights that the run started from."""
        stored = read_checkpoint(Path(checkpoint_path).expanduser())
        if "model_config" not in stored:
            raise VitError(f"{checkpoint_path} is not a ClassifierModule's checkpoint")
        config = parse_config(stored["model_config"])
        known = {"weights": checkpoint_path, "weights_only": True, "classes": config.classes, **dump_task(config.task)}
        known |= infer_module_options(stored, config.architecture.depth)
        return super().load_from_checkpoint(checkpoint_path, map_location, **known | options).eval()  # type: ignore[arg-type]

    @property
    def frozen_block_count(self) -> int:
        return round(self.settings.freeze * self.config.architecture.depth)

    def set_classes(self, classes: tuple[Class, ...], task: TaskType) -> None:
        model = model_init.create_trainable_model(self.to_model(), classes, task, self.settings)
        self.config, self._has_new_head = model.config, True
        self.set_network(model.network)

    def set_head(self, head: Head) -> None:
        for network in (self.network, self.eval_network):
            network.head.load_state_dict(head._asdict())

    def attach_data(self, data: ImageData, is_resuming: bool = False) -> None:
        """Take the classes and the pixel range from `data`, and prepare it for training this model."""
        classes = data.get_training_classes()
        if not self._has_fixed_classes and not (self._has_new_head and self.config.classes == classes):
            self.set_classes(classes, data.listing.task)
        self.config, self.data = data.prepare_training(self.config, self.weights_name, is_resuming), data

    def setup(self, stage: str) -> None:
        super().setup(stage)
        data = workarounds.get_data_module(self.trainer)
        if stage == "fit" and isinstance(data, ImageData) and (self.data is not data or data.stage != "fit"):
            self.attach_data(data)
        self.data = data if isinstance(data, ImageData) and stage != "predict" else None
        if stage == "fit" and not self._has_new_head and self.config.classes:
            self.set_classes(self.config.classes, self.config.task)

    def to_model(self) -> Model:
        return Model.assemble(self.config, model_init.merge_lora_weights(self.eval_network))

    def save_model(self, directory: Path) -> None:
        stages.save_model(self.to_model(), self.data, directory)

    def get_monitor(self) -> str:
        is_balanced = self.data and self.data.balance and self.config.task.exclusive
        return self.monitor or f"val_{'balanced_accuracy' if is_balanced else self.config.task.primary_metric}"

    def get_lr_scales(self) -> dict[nn.Parameter, float]:
        decay, depth = self.settings.layer_decay, self.config.architecture.depth
        return {weight: decay ** max(0, depth - i) for i, layer in enumerate(self.network.layers()) for weight in layer}

    def run_network(self, network: ViT, *inputs: Tensor, attend: Attend) -> Tensor:
        if not self.config.classes:
            raise UsageError("this model has no classes yet: give it `classes=[...]`, or fit it on `ImageData`")
        (images,), preprocessing = inputs, self.config.preprocessing
        if self.data and images.ndim == 3:  # cached tokens
            grid = network.config.grid_for(preprocessing.size)
            features = network.features_from(images, grid, self.frozen_block_count, attend=attend)
        else:
            images = normalize(images, preprocessing) if images.dtype == torch.uint8 else images
            features = network.features(images, attend=attend)
        if self.training:
            return network.head(features).float()
        with torch.autocast(features.device.type, enabled=False):  # as in prediction, the head runs in fp32
            return network.head(features.float())

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Override this for a loss of your own. `targets` has the shape of `logits`: one-hot rows, mixed by mixup."""
        return LOSSES[self.config.task.name](logits, targets, self.settings.label_smoothing)

    def compute_loss(self, *inputs: Tensor) -> Tensor:
        images, labels = inputs
        return self.loss(self(images) + self._logit_offsets, one_hot_targets(labels, len(self.config.classes)))

    def training_step(self, batch: Sequence[Tensor], batch_idx: int) -> Tensor:
        return self.run_training_step(*batch)

    def validation_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        self.tracker.add_batch(self(batch[0]), batch[1], getattr(batch, "indices", None))

    def predict_step(self, batch: Tensor | Sequence[Tensor], batch_idx: int) -> Tensor:
        return self(batch if isinstance(batch, Tensor) else batch[0])

    def score_epoch(self, split: str, loader: object) -> dict[str, float]:
        return self.tracker.score_epoch(split, loader)

    def on_fit_start(self) -> None:
        if self.runs_stages:
            self._initial_features = stages.prepare_training(self, self.trainer, self.trainer.ckpt_path is not None)
        if self.settings.logit_adjustment and self.data and self.config.task.exclusive:
            counts = torch.tensor(self.data.datasets["train"].split.count_classes(len(self.config.classes)))
            self._logit_offsets = self.settings.logit_adjustment * counts.to(self.device).clamp(min=1).log()
        super().on_fit_start()

    def on_train_start(self) -> None:
        super().on_train_start()
        self.head_scaling.apply({self.network.head, self.eval_network.head})  # `RunKeeper` has saved the probe

    def run_final_stage(self, keeper: RunKeeper) -> None:
        if self.runs_stages:
            stages.finish_training(self, keeper, self._initial_features)

    def on_save_checkpoint(self, checkpoint: workarounds.Checkpoint) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["model_config"] = dump_config(self.config)  # with these two keys, `vit.load` opens a checkpoint
        checkpoint["model_weights"] = model_init.merge_lora_weights(self.eval_network)
        checkpoint.update(targets=list(map(astuple, self.targets)), head_scaling=asdict(self.head_scaling))
        checkpoint.update(self.data.dump_record() if self.data else {})

    def on_load_checkpoint(self, checkpoint: workarounds.Checkpoint) -> None:
        stored = parse_config(checkpoint["model_config"])
        if workarounds.is_fitting(self):
            check_same_data(stored.classes, self.config.classes)
        elif not (self._has_new_head and self.config.classes == stored.classes):
            self.set_classes(stored.classes, stored.task)
        super().on_load_checkpoint(checkpoint)
        self.config = stored
        self.head_scaling = stages.HeadScaling(checkpoint.get("head_scaling", {}).get("factor", 1.0))
        self.targets = tuple(Target(*target) for target in checkpoint.get("targets", ()))
        if self.data:
            self.data.restore(stored, checkpoint)
