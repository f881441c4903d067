"""The stages before and after `Trainer.fit`: the token cache, the linear probe, calibration and the final save."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from lightning.pytorch import Trainer
from scipy.optimize import brentq

from vit.data.duplicates.identity import compute_content_ids
from vit.data.labelled import Split
from vit.errors import UsageError
from vit.model.calibration import fit_decisions, sample_rule_indices
from vit.model.config import ModelConfig
from vit.model.labelled_outputs import LabelledOutputs
from vit.model.thresholds import Target
from vit.storage.run_directory import RunDirectory
from vit.storage.split_record import FILE_NAME
from vit.storage.unfinished import set_unfinished
from vit.storage.validation import ValidationPredictions, write_metrics
from vit.train.callbacks.keeper import RunKeeper
from vit.train.callbacks.progress_bar import format_metrics
from vit.train.classify.data import MIN_VALIDATION_SIZE, ImageData
from vit.train.classify.features import FeatureExtractor, IndexedFeatures
from vit.train.classify.probe import Head, LinearProbe, add_groups, embed_class_names, fit_probe, needs_class_names
from vit.train.classify.report import CrossValidation, compute_run_metrics
from vit.train.classify.validation import SplitOutputs
from vit.train.cluster import Cluster
from vit.train.config import ClassifierConfig
from vit.utils.files import StrPath
from vit.weights.model import Model

if TYPE_CHECKING:
    from vit.train.classify.module import ClassifierModule

log = logging.getLogger(__name__)
_MAX_SCALING_SAMPLES, _MAX_HELD_OUT = 1000, 50_000
_MAX_STORED_LOGITS = 5_000_000  # about 45 MB of `validation.csv`
type FeatureCache = dict[str, IndexedFeatures]  # by split


@dataclass
class HeadScaling:
    """A confident head leaves the blocks little gradient, so the probe's head is scaled down for training."""

    factor: float = 1.0  # still to be applied when training starts

    def apply(self, heads: Iterable[torch.nn.Module]) -> None:
        for parameter in (parameter for head in heads for parameter in head.parameters()):
            parameter.detach().mul_(self.factor)
        self.factor = 1.0


def initialize_probe_head(module: "ClassifierModule", extractor: FeatureExtractor, cache: FeatureCache) -> Head:
    indices, features = cache["train"] = extractor.compute_features("train")
    probe = extractor.cluster.run_on_main(lambda: _fit_probe(extractor, indices, features, module.weights_name))
    module.head_scaling = fit_head_scaling(probe.head, features, extractor.data.datasets["train"].split.subset(indices))
    return probe.head


def prepare_training(
    module: "ClassifierModule",
    trainer: Trainer,
    is_resuming: bool,
    initialize_head: Callable[["ClassifierModule", FeatureExtractor, FeatureCache], Head] = initialize_probe_head,
) -> FeatureCache:
    """Cache the frozen blocks' tokens, then fit the head and validate it as step 0. Return the features used."""
    settings, data, probes = module.settings, module.data, module.settings.probe and not is_resuming
    cache: FeatureCache = {}
    if not (probes or settings.cache_tokens):
        return cache
    if data is None:
        raise UsageError("probe and cache_tokens need `ImageData`, which can give images without augmentation")
    data.trainer = trainer
    extractor = FeatureExtractor(module.to_model(), data)
    if settings.cache_tokens and (count := module.frozen_block_count):
        data.token_caches = {
            name: extractor.cache_tokens(name, count, settings.patch_dropout) for name in data.datasets
        }
    if probes:
        head = initialize_head(module, extractor, cache)
        module.set_head(head)
        extractor.model.network.head.load_state_dict(head._asdict())
        if "val" in data.datasets:
            indices, features = cache["val"] = extractor.compute_features("val")
            val = extractor.apply_head("val", indices, features)
            module.initial_metrics = module.tracker.score("val", SplitOutputs(indices, val.logits, val.labels), True)
            log.info("Linear probe: %s", format_metrics(module.initial_metrics))
    return cache


def _fit_probe(
    extractor: FeatureExtractor, indices: np.ndarray, features: np.ndarray, weights: StrPath | None
) -> LinearProbe:
    data, config = extractor.data, extractor.model.config
    train = add_groups(data.datasets["train"].split.subset(indices), data.listing, config.preprocessing.bands)
    text = load_class_embeddings(train, config, weights)
    probe = fit_probe(features, train, len(config.classes), config.task, data.balance, text)
    if text is not None:
        reason = "chosen by cross-validation" if probe.scores else "as there are too few images to cross-validate"
        log.info(
            "Head: the class names' zero-shot scores get %.0f%% of the weight, %s.", 100 * probe.text_weight, reason
        )
    return probe


def load_class_embeddings(train: Split, config: ModelConfig, weights: StrPath | None) -> np.ndarray | None:
    uses_names = needs_class_names(train, len(config.classes), config.task)
    return embed_class_names(weights, config.classes) if weights and uses_names else None


def fit_head_scaling(head: Head, features: np.ndarray, train: Split) -> HeadScaling:
    """Find the factor at which the true class's mean score is halfway between chance and 1."""
    if not train.task.exclusive:
        return HeadScaling()
    rows = slice(None, None, len(train) // _MAX_SCALING_SAMPLES + 1)
    logits, labels = head.compute_logits(torch.from_numpy(features[rows])), train.labels[rows]

    def compute_excess(factor: float) -> float:
        true_scores = (factor * logits).softmax(dim=1).gather(1, torch.from_numpy(labels)[:, None])
        return true_scores.mean().item() - (1 + 1 / logits.shape[1]) / 2

    return HeadScaling(brentq(compute_excess, 0, 1, rtol=1e-3) if compute_excess(1) > 0 else 1.0)


def finish_training(
    module: "ClassifierModule",
    keeper: RunKeeper,
    initial_features: FeatureCache,
    targets: Sequence[Target] = (),
    folds: CrossValidation | None = None,
) -> None:
    """Select the best weights, calibrate them, and save the final model. Every rank calls it."""
    cluster, directory, last_step = Cluster(module.trainer), keeper.directory.model, module.trainer.global_step

    def is_calibrated() -> bool:
        needs_rule = module.settings.unknown_share > 0
        return keeper.has_finished_model() and not (needs_rule and Model.read(directory).config.unknown is None)

    if cluster.run_on_main(is_calibrated):  # a complete run was resumed
        return
    best_step = keeper.best_metrics["step"] if keeper.best_metrics else last_step
    model = module.to_model() if best_step == last_step else Model.read(directory)
    if best_step != last_step or keeper.stopped_early or not keeper.is_complete(module.trainer):
        folds = None  # they measured the whole schedule
    scored, held_out = None, None
    if data := module.data:
        extractor, cache = FeatureExtractor(model, data), initial_features if best_step == 0 else {}
        if folds:
            scored, held_out = data.datasets["train"].split.subset(folds.indices), folds.outputs
        elif len(rows := data.get_held_out_rows()[:_MAX_HELD_OUT]):
            indices, held_out = _compute_outputs(extractor, cache, "val", rows)
            scored = data.datasets["val"].split.subset(indices)
        config = model.config
        if module.settings.calibrate and held_out and (folds or len(held_out) >= MIN_VALIDATION_SIZE):
            outputs = SplitOutputs(folds.indices if folds else indices, held_out.logits, held_out.labels)
            config = replace(config, temperature=module.tracker.fit_temperature(outputs))
        elif module.settings.calibrate:
            log.info("There are too few validation images to calibrate the scores on, so the temperature stays 1.")
        model = Model(_fit_decisions(config, extractor, cache, held_out, targets, module.settings), model.network)
    else:  # a plain loader cannot be run again outside the trainer
        temperature = keeper.best_details.get("temperature", model.config.temperature)
        model = Model(replace(model.config, temperature=temperature), model.network)

    def save() -> None:
        if data and module.tracker.has_true_labels:
            write_metrics(keeper.directory.score_file, compute_run_metrics(module, held_out, folds))
            _save_predictions(keeper.directory, model.config, scored, held_out)
        save_model(model, module.data, directory)
        set_unfinished(directory, False)

    cluster.reduce_mean(0)  # a barrier: every rank has read the directory before it is replaced
    cluster.run_on_main(save)


def save_model(model: Model, data: ImageData | None, directory: Path) -> None:
    model.save(directory)
    if data and data.record:  # so that a copy of the directory is not scored on its training images
        data.record.save(directory / FILE_NAME)


def _save_predictions(
    directory: RunDirectory, config: ModelConfig, split: Split | None, outputs: LabelledOutputs | None
) -> None:
    directory.validation_file.unlink(missing_ok=True)
    if split and outputs:
        rows = np.sort(np.random.default_rng(0).permutation(len(split))[: _MAX_STORED_LOGITS // len(config.classes)])
        paths, ids = list(map(split.get_name, rows.tolist())), compute_content_ids(split.subset(rows))
        ValidationPredictions(paths, ids, outputs.subset(rows)).save(directory.validation_file, config)


def _compute_outputs(
    extractor: FeatureExtractor, cache: Mapping[str, IndexedFeatures], split: str, rows: np.ndarray
) -> tuple[np.ndarray, LabelledOutputs]:
    indices, features = cache.get(split) or extractor.compute_features(split, np.sort(rows))
    is_selected = np.isin(indices, rows) | (split not in cache)
    return indices[is_selected], extractor.apply_head(split, indices[is_selected], features[is_selected])


def _fit_decisions(
    config: ModelConfig,
    extractor: FeatureExtractor,
    cache: Mapping[str, IndexedFeatures],
    held_out: LabelledOutputs | None,
    targets: Sequence[Target],
    settings: ClassifierConfig,
) -> ModelConfig:
    """Return `config` with its thresholds and its unknown rule."""
    train = None
    if share := settings.unknown_share:
        rows = sample_rule_indices(extractor.data.datasets["train"].split.labels)
        train = _compute_outputs(extractor, cache, "train", rows)[1]
    return fit_decisions(config, train, held_out, embed=extractor.engine.features, targets=targets, unknown_share=share)
