"""Find the faults of a labelled data set before training on it."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Unpack

import numpy as np

from vit.analysis.label_errors import LabelQualityScores, score_labels
from vit.analysis.report import write_page
from vit.analysis.scan import ImageScan, concatenate_splits, scan_images
from vit.data.duplicates.groups import assign_groups, list_components
from vit.data.duplicates.leakage import find_record
from vit.data.duplicates.links import MIN_REPORTED_SIMILARITY, ConcatenatedSplits, link_identical_files
from vit.data.duplicates.look_alikes import remove_look_alikes
from vit.data.labelled import LabelledData
from vit.data.objects import DataInput, store_data
from vit.data.options import ReaderOptions
from vit.data.sources import open_data
from vit.errors import UsageError, some_of
from vit.infer.classifier import Classifier
from vit.infer.loading import load
from vit.model.preprocessing import Preprocessing
from vit.storage.run_directory import RunDirectory
from vit.storage.validation import ValidationPredictions
from vit.utils.files import StrPath

log = logging.getLogger(__name__)

Problem = Literal["unreadable", "label", "outlier", "leak", "duplicate"]
TITLES: dict[Problem, str] = {
    "unreadable": "Unreadable files",
    "label": "Probably wrong labels",
    "outlier": "Outliers",
    "leak": "Leaks between splits",
    "duplicate": "Copies",
}
_SPLIT_ORDER = ("train", "val", "test")
_MOST_BLANK = 0.1  # in a set with a larger share of blank pictures, they are meant
_MOST_SHOWN = 96  # pictures of each problem in the report


@dataclass(frozen=True)
class Finding:
    """One suspected problem with one image.

    Attributes:
        path: The image.
        problem: "label" (probably mislabelled), "outlier" (fits no class), "duplicate" (a copy within one split),
            "leak" (has a near-copy in another split) or "unreadable".
        label: The image's label in the data. Several labels are joined with "|".
        suggested: The label that fits better. For a duplicate, it is the other copy's label if this one is suspect.
        score: The confidence in the finding, from 0.5 to 1. With `top`, a label's may be lower.
        detail: The path of the other image for a duplicate or a leak, or the cause for an unreadable file.
    """

    path: str
    problem: Problem
    label: str
    suggested: str | None
    score: float
    detail: str | None = None


@dataclass(frozen=True)
class Audit:
    """The result of `vit.audit`. You can iterate over it and index it like its list of findings.

    Attributes:
        data: The data that was audited.
        findings: Every `Finding`, with the most confident first.
    """

    data: str
    findings: list[Finding]
    _pool: ConcatenatedSplits = field(repr=False)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __len__(self) -> int:
        return len(self.findings)

    def __getitem__(self, index: int) -> Finding:
        return self.findings[index]

    @property
    def images(self) -> int:
        """The number of images that were checked."""
        return len(self._pool)

    def of(self, problem: Problem) -> list[Finding]:
        """Return the findings of one kind: "label", "outlier", "duplicate", "leak" or "unreadable"."""
        return [finding for finding in self.findings if finding.problem == problem]

    def write_report(self, path: StrPath) -> None:
        """Write a self-contained HTML page that shows the images of the most confident findings."""
        indices = {self._pool.get_name(index): index for index in range(self.images)}
        write_page(
            path,
            "audit.html",
            Preprocessing(bands=self._pool.bands),
            audit=self,
            titles=TITLES,
            most_shown=_MOST_SHOWN,
            source=lambda name: self._pool.get_source(indices[name]),
        )


def audit(
    data: DataInput,
    *,
    model: StrPath | Classifier = "small",
    top: int | None = None,
    device: str = "auto",
    bands: Sequence[int] | None = None,
    **options: Unpack[ReaderOptions],
) -> Audit:
    """Find wrong labels, outliers, duplicates, leaks between splits and unreadable files. No file is changed.

    Args:
        data: Labelled images: class folders, a table of paths and labels, an archive, Parquet files, tar shards, a hub
            data set, a DataFrame, a pair (images, labels), a torch Dataset or a `datasets.Dataset`.
        model: The model that embeds the images. It needs no head. A run that was fine-tuned on this data judges the
            labels by its out-of-sample predictions (`validation.csv`).
        top: List this many of the most suspect labels. The default is those that are more likely wrong than right.
        device: "cpu", "cuda", "mps" or another torch device. "auto" picks the fastest available.
        bands: The bands to read from multi-band TIFFs, numbered from 1. The default is the bands that the model stores.
        options: The `--data.*` options of the command, needed only if the data is ambiguous: see `ReaderOptions`.
    """
    if top is not None and top < 1:
        raise UsageError(f"top must be at least 1, got {top}")
    data = store_data(data, options)
    opened = open_data(data, **options)
    classifier = model if isinstance(model, Classifier) else load(model, device=device)
    pool = concatenate_splits(
        [opened.splits[name] for name in _SPLIT_ORDER if name in opened.splits], classifier, bands
    )
    found = scan_images(pool, classifier)
    logits = _load_validation_logits(classifier, opened, pool)
    return Audit(str(data), _list_findings(opened, pool, found, logits, top), pool)


def _load_validation_logits(classifier: Classifier, data: LabelledData, pool: ConcatenatedSplits) -> np.ndarray:
    """Return the out-of-sample logits that the model's run stores for `pool`, and NaN for the other images."""
    logits, config = np.full((len(pool), len(data.classes)), np.nan, np.float32), classifier.config
    run, indices = RunDirectory.find_containing(classifier.source), {c.id: i for i, c in enumerate(config.classes)}
    is_compatible = config.task == data.task and all(entry.id in indices for entry in data.classes)
    if run and run.validation_file.is_file() and is_compatible:
        stored = ValidationPredictions.load(run.validation_file, config)
        rows = {image: row for row, image in enumerate(stored.ids.tolist())}
        is_stored, columns = np.isin(pool.ids, stored.ids), [indices[entry.id] for entry in data.classes]
        logits[is_stored] = stored.outputs.logits[[rows[image] for image in pool.ids[is_stored].tolist()]][:, columns]
        log.info("The labels of %s images are judged by %s.", f"{is_stored.sum():,}", run.validation_file)
    record = find_record(classifier.source)
    if record and (count := (np.isin(pool.ids, record.trained) & np.isnan(logits[:, 0])).sum()):
        log.warning(
            f"The model trained on {count:,} of these images and has no out-of-sample prediction for them, so wrong "
            "labels among them may be missed. Use a run of `vit finetune --folds 5`, or pretrained weights."
        )
    return logits / config.temperature


def _score_images(
    features: np.ndarray, labels: np.ndarray, groups: np.ndarray, logits: np.ndarray
) -> LabelQualityScores:
    quality = score_labels(features, labels, groups)
    if (mask := np.isfinite(logits[:, 0])).any() and logits.shape[1] > 1:
        stored = score_labels(features[mask], labels[mask], groups[mask], logits[mask])
        quality.error_probability[mask], quality.suggested[mask] = stored.error_probability, stored.suggested
        quality.recognised[mask] = stored.recognised
    return quality


def _list_findings(
    data: LabelledData, pool: ConcatenatedSplits, found: ImageScan, logits: np.ndarray, top: int | None
) -> list[Finding]:
    labels = np.concatenate([split.labels for split in pool.splits])
    links, findings = remove_look_alikes(found.links, found.thumbnails, pool.primary_labels), []

    def text(label: np.ndarray) -> str:
        return "|".join(data.classes[index].id for index in data.task.get_class_indices(label))

    def add(index: int, problem: Problem, score: float, suggested: np.ndarray | None, detail: str | None) -> None:
        better = None if suggested is None or np.array_equal(suggested, labels[index]) else text(suggested)
        findings.append(
            Finding(pool.get_name(index), problem, text(labels[index]), better, round(float(score), 4), detail)
        )

    for index, cause in found.errors.items():
        add(index, "unreadable", 1, None, cause)
    readable = np.setdiff1d(np.arange(len(pool)), list(found.errors))
    if found.features is None or not len(readable):
        return findings
    features = found.features[readable] if found.errors else found.features
    groups = assign_groups(pool, link_identical_files(pool.ids) if pool.has_groups else links)
    quality = _score_images(features, labels[readable], groups[readable], logits[readable])
    _warn_of_unrecognised(data, data.task.get_strata(labels)[readable], quality.recognised)
    blank = found.blank[readable]
    outlying = np.maximum(quality.outlying, blank) if blank.mean() < _MOST_BLANK else quality.outlying
    for row in np.flatnonzero(outlying > 0.5):  # no other label would be right either
        add(readable[row], "outlier", outlying[row], None, None)
    probabilities, suggested = np.zeros(len(pool)), labels.copy()
    probabilities[readable], suggested[readable] = quality.error_probability * (outlying <= 0.5), quality.suggested
    for index, original, similarity in _leaks(links, pool.split_indices):
        add(index, "leak", similarity, None, pool.get_name(original))
    for index, original, similarity in _duplicates(pool, found.copies, probabilities > 0.5):
        is_decided = probabilities[index] > 0.5 >= probabilities[original]
        add(index, "duplicate", similarity, labels[original] if is_decided else None, pool.get_name(original))
        if probabilities[index] <= 0.5 and not np.array_equal(labels[index], labels[original]):  # either may be wrong
            probabilities[[index, original]], suggested[[index, original]] = 0.5, labels[[original, index]]
    suspects = np.argsort(-probabilities, kind="stable")[: top or (probabilities >= 0.5).sum()]
    for index in suspects[probabilities[suspects] > 0]:
        add(index, "label", probabilities[index], suggested[index], None)
    return sorted(findings, key=lambda finding: -finding.score)


def _warn_of_unrecognised(data: LabelledData, labels: np.ndarray, recognised: np.ndarray) -> None:
    """Few findings in such a class are no sign that its labels are right."""
    missed = np.flatnonzero(np.bincount(labels, recognised) < 0.75 * np.bincount(labels))
    if len(missed):
        log.warning(
            "The labels of these classes cannot be checked well, because this model misses over a quarter of "
            "their images: %s. --top lists more suspects, and a fine-tuned or larger --model may help.",
            some_of((data.classes[index].id for index in missed), 10),
        )


def _leaks(links: np.ndarray, sides: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """Each image with a near-copy in an earlier split, that near-copy, and their similarity."""
    links = np.sort(links[links["similarity"] >= MIN_REPORTED_SIMILARITY], order="similarity")
    closest = {max(ends): (min(ends), value) for *ends, value in links.tolist() if sides[ends[0]] != sides[ends[1]]}
    for members, weakest in list_components(links):
        for index in members:
            if sides[index] > sides[members[0]]:
                yield index, *closest.get(index, (members[0], weakest))


def _duplicates(
    pool: ConcatenatedSplits, copies: np.ndarray, is_suspect: np.ndarray
) -> Iterator[tuple[int, int, float]]:
    """Each true copy within a split, the image to keep in its place, and their similarity.

    That image is the largest of the files whose label is not suspect.
    """
    sides = pool.split_indices
    for members, weakest in list_components(copies):
        for side in set(sides[members]):
            # A link and its target are one file, and deleting the target would lose both.
            files = {
                os.path.realpath(pool.get_name(index)): index for index in reversed(members) if sides[index] == side
            }
            kept, *others = sorted(
                files.values(), key=lambda index: (is_suspect[index], -len(pool.read_bytes(index)), index)
            )
            yield from ((index, kept, weakest) for index in others)
