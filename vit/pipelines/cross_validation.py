"""Cross-validate a run's recipe: predict each training image with a probe and a network that did not train on it."""

import copy
import logging
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from lightning.pytorch import Trainer

from vit.data.duplicates.identity import compute_content_ids
from vit.data.duplicates.leakage import get_trained_mask
from vit.data.labelled import Split
from vit.model.fit_unknown import measure_distances, sample_rule_indices
from vit.model.folds import assign_folds
from vit.model.labelled_outputs import LabelledOutputs
from vit.model.tasks import dump_task
from vit.storage.run_directory import RunDirectory
from vit.storage.validation import FoldOutputs
from vit.train.callbacks.keeper import FoldGuard
from vit.train.callbacks.progress_bar import RunProgressBar
from vit.train.classify.data import ImageData
from vit.train.classify.features import FeatureExtractor, IndexedFeatures
from vit.train.classify.module import ClassifierModule
from vit.train.classify.probe import Head, add_groups, fit_probe
from vit.train.classify.report import CrossValidation, get_metric_name
from vit.train.classify.stages import FeatureCache, fit_head_scaling, load_class_embeddings
from vit.train.config import ClassifierConfig, ImageDataConfig
from vit.train.runner import Run
from vit.utils.files import fingerprint

log = logging.getLogger(__name__)
_NEVER_HELD_OUT = -1


def cross_validate(
    run: Run[ClassifierConfig, ImageDataConfig], module: ClassifierModule, directory: RunDirectory, cache: FeatureCache
) -> CrossValidation | None:
    """Run or load each fold, and select the probe if it scores higher. None if no image can be held out.

    `module` has its initial weights, or else the run has a checkpoint, which is written only after the last fold.
    """
    data, trainer = module.data, run.config.trainer
    if not (data and (fold_count := run.config.data.folds)) or trainer.fast_dev_run:
        return None
    runner = FoldRunner(run, module, data, fold_count, cache.get("train"))
    if not (runner.has_steps or module.settings.probe):
        return None
    split = data.datasets["train"].split
    ids = compute_content_ids(split)
    identity = fingerprint([], ids.tobytes(), split.labels.tobytes(), trainer.max_epochs, trainer.max_steps, fold_count)
    folds = []
    for fold in range(fold_count):
        file = directory.get_fold_file(fold)
        stored_file = run.stored_run.get_fold_file(fold) if run.stored_run else file
        outputs = run.cluster.run_on_main(partial(FoldOutputs.load, stored_file, identity))
        if outputs is None and run.checkpoint:
            log.warning("%s is missing or belongs to another run length, so the folds give no score.", stored_file)
            return None
        outputs = outputs or runner.run_fold(fold)
        run.cluster.run_on_main(partial(outputs.save, file, identity))
        folds.append(outputs)
    return _select_candidate(module, data, [outputs for outputs in folds if len(outputs.indices)])


def _select_candidate(module: ClassifierModule, data: ImageData, folds: list[FoldOutputs]) -> CrossValidation | None:
    if not folds:
        return None
    indices = np.concatenate([fold.indices for fold in folds])
    order, metric = np.argsort(indices), get_metric_name(module)
    labels = data.datasets["train"].split.labels[indices[order]]
    groups = np.concatenate([fold.groups for fold in folds])[order]
    candidates = {
        name: LabelledOutputs(
            np.zeros((len(indices), 0), np.float32),
            np.concatenate([fold.logits[name] for fold in folds])[order],
            labels,
            groups,
            np.concatenate([fold.distances[name] for fold in folds])[order],
        )
        for name in folds[0].logits
    }
    scores = {name: module.config.task.compute_metrics(it.logits, labels)[metric] for name, it in candidates.items()}
    selected = max(scores, key=lambda name: (scores[name], name == "trained"))
    return CrossValidation(indices[order], candidates[selected], len(folds), selected == "probe", scores)


def assign_scored_folds(train: Split, is_trained: np.ndarray, fold_count: int) -> np.ndarray:
    """Return each image's fold, or `_NEVER_HELD_OUT`.

    That is for the groups with an image in `is_trained`, and for a class whose only group is all that could teach it.
    """
    groups = np.arange(len(train)) if train.groups is None else train.groups
    strata, folds = train.task.get_strata(train.labels), np.full(len(train), _NEVER_HELD_OUT)
    if (is_new := ~np.isin(groups, groups[is_trained])).any():
        folds[is_new] = assign_folds(strata[is_new], groups[is_new], fold_count)
    fold_counts = np.bincount(np.unique(np.column_stack([strata, folds]), axis=0)[:, 0])
    return np.where(np.isin(groups, groups[fold_counts[strata] > 1]), folds, _NEVER_HELD_OUT)


@dataclass
class FoldRunner:
    """The folds share the decoded images, the frozen blocks' tokens and the initial weights' features."""

    run: Run[ClassifierConfig, ImageDataConfig]
    module: ClassifierModule
    data: ImageData
    fold_count: int
    initial_features: IndexedFeatures | None  # None without a probe

    @property
    def has_steps(self) -> bool:
        return 0 not in (self.run.config.trainer.max_steps, self.run.config.trainer.max_epochs)

    @cached_property
    def train(self) -> Split:
        split, bands = self.data.datasets["train"].split, self.module.config.preprocessing.bands
        groups = self.run.cluster.run_on_main(lambda: add_groups(split, self.data.listing, bands).groups)
        return replace(split, groups=np.arange(len(split)) if groups is None else groups)

    @cached_property
    def assignment(self) -> np.ndarray:
        train, bands = self.train, self.module.config.preprocessing.bands
        is_trained = self.run.cluster.run_on_main(lambda: get_trained_mask(train, self.run.weights, bands=bands))
        if is_trained.any():
            log.info("The starting weights trained on %s of these images, so those are not scored.", is_trained.sum())
        return assign_scored_folds(train, is_trained, self.fold_count)

    @cached_property
    def class_embeddings(self) -> np.ndarray | None:
        return load_class_embeddings(self.train, self.module.config, self.run.weights)

    def run_fold(self, fold: int) -> FoldOutputs:
        is_held_out, head = self.assignment == fold, None
        if not is_held_out.any():
            return FoldOutputs(np.zeros(0, int), np.zeros(0, int), {}, {})
        candidates: dict[str, tuple[Head, IndexedFeatures]] = {}
        if self.initial_features:
            indices, features = self.initial_features
            is_fitted = ~is_held_out[indices]
            head = self.run.cluster.run_on_main(lambda: self._fit_probe(indices[is_fitted], features[is_fitted]))
            candidates["probe"] = head, self.initial_features
        if self.has_steps:
            log.info("Cross-validation: training fold %d of %d.", fold + 1, self.fold_count)
            candidates["trained"] = self._train_network(is_held_out, head)
        held_out, logits, distances = np.flatnonzero(is_held_out), {}, {}
        for _, (indices, _) in candidates.values():  # an image that could not be read has no features
            held_out = np.intersect1d(held_out, indices)
        for name, (head, (indices, features)) in candidates.items():
            split, mask = self.train.subset(indices), np.isin(indices, held_out)
            assert split.groups is not None
            logits[name] = head.compute_logits(torch.from_numpy(features[mask])).numpy()
            distances[name] = measure_distances(features, split.task.get_strata(split.labels), split.groups, mask)
        assert self.train.groups is not None
        return FoldOutputs(held_out, self.train.groups[held_out], logits, distances)

    def _fit_probe(self, indices: np.ndarray, features: np.ndarray) -> Head:
        config, split = self.module.config, self.train.subset(indices)
        return fit_probe(
            features,
            split,
            len(config.classes),
            config.task,
            self.data.balance,
            self.class_embeddings,
            self.train.labels,
        ).head

    def _train_network(self, is_held_out: np.ndarray, head: Head | None) -> tuple[Head, IndexedFeatures]:
        """Train without the held-out images. Return the head, and the features of those and of a training sample."""
        config, rows = self.run.config, np.flatnonzero(~is_held_out)
        arguments = {"classes": self.module.config.classes, **dump_task(self.module.config.task)}
        module = config.model.build(type(self.module), weights=self.module.to_model(), **arguments)
        module.config, module.data, module.runs_stages = self.module.config, self.data.select_training_rows(rows), False
        module.create_optimizer, module.create_scheduler = config.create_optimizer, config.create_scheduler
        if head and self.initial_features:
            indices, features = self.initial_features
            is_fitted = ~is_held_out[indices]
            module.set_head(head)
            module.head_scaling = fit_head_scaling(head, features[is_fitted], self.train.subset(indices[is_fitted]))
        self._create_trainer(len(rows) / len(is_held_out)).fit(module, datamodule=module.data)
        needed = np.union1d(rows[sample_rule_indices(self.train.labels[rows])], np.flatnonzero(is_held_out))
        model = module.to_model()
        trained_head = Head(**{name: tensor.cpu() for name, tensor in model.network.head.state_dict().items()})
        return trained_head, FeatureExtractor(model, self.data).compute_features("train", needed)

    def _create_trainer(self, image_fraction: float) -> Trainer:
        """A fold takes as many epochs as the run. It has none of the user's callbacks or loggers, which hold state."""
        config = self.run.config.trainer
        return config.build(
            Trainer,
            callbacks=[FoldGuard(), *([] if config.enable_progress_bar is False else [RunProgressBar()])],
            max_steps=max(1, round(image_fraction * config.max_steps)) if config.max_steps > 0 else -1,
            **{name: copy.deepcopy(config.extra[name]) for name in ("strategy", "plugins")},
            **dict.fromkeys(("max_time", "profiler", "val_check_interval")),
            **dict.fromkeys(("logger", "enable_checkpointing", "enable_model_summary"), False),
            **self.run.cluster.trainer_options,
        )
