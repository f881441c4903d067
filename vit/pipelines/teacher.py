"""Run the teacher once on each image, and time it beside the student."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from vit.data.duplicates.identity import load_or_compute
from vit.data.duplicates.leakage import find_record
from vit.data.duplicates.links import ConcatenatedSplits
from vit.data.duplicates.signatures import compute_signatures
from vit.errors import VitError, some_of
from vit.infer.classifier import Classifier
from vit.infer.engine import Engine
from vit.infer.torch_engine import TorchEngine
from vit.pipelines.cost_model import time_calls
from vit.pipelines.distillation_images import DistillationImages
from vit.storage.model_config import dump_config
from vit.storage.split_record import SplitRecord
from vit.storage.teacher_outputs import TeacherOutputs, predict_teacher_labels
from vit.train.classify.model_init import resize_model
from vit.train.config import ClassifierConfig
from vit.train.distill.data import TeacherDataConfig
from vit.train.runner import Run
from vit.utils.progress import progress
from vit.weights.model import Model

log = logging.getLogger(__name__)
type DistillationRun = Run[ClassifierConfig, TeacherDataConfig]
_CACHE_CHUNK_SIZE = 500  # images, up to twice as many; a kill loses at most one chunk


def run_teacher(
    run: DistillationRun, teacher: Classifier, images: DistillationImages, student: Model
) -> tuple[DistillationImages, TeacherOutputs, SplitRecord]:
    """Return the usable images, the teacher's outputs for them, and their split. The ranks share the work."""
    data, cluster, config = run.config.data, run.cluster, teacher.config
    if data.most_unlabelled is not None:
        unused = np.random.default_rng(0).permutation(np.flatnonzero(~images.is_labelled))[data.most_unlabelled :]
        images = images.subset(np.delete(np.arange(len(images)), unused))
    shard = np.array_split(np.arange(len(images)), cluster.world_size)[cluster.trainer.global_rank]
    rows = _iterate_rows(teacher, images.subset(shard), data.skip_unreadable)
    rows = progress(rows, shard.__len__, "Running the teacher") if cluster.is_main else rows
    table = np.concatenate(cluster.gather(np.fromiter(rows, np.dtype((np.float32, (len(config.classes) + 1,))))))
    is_unreadable, is_unknown = np.isnan(table[:, -1]), (table[:, -1] > 1) & ~images.is_labelled
    for mask, reason in ((is_unreadable, "cannot be read"), (is_unknown, "the teacher flags as unknown")):
        if mask.any():
            log.warning("Leaving out %s images that %s.", f"{mask.sum():,}", reason)
    if not (is_kept := ~is_unreadable & ~is_unknown).any():
        raise VitError("no image is left to learn from: give photos like those that the teacher was trained on")
    images, logits = images.subset(is_kept), table[is_kept, :-1] / np.float32(config.temperature)
    records = [record for name in (data.teacher, run.weights) if (record := find_record(name))]

    def create_outputs() -> TeacherOutputs:
        masks = images.create_split(predict_teacher_labels(config, logits), config, records, data.val_fraction)
        sized = resize_model(student, run.config.model.image_size or student.config.preprocessing.size)
        engines = teacher.engine, TorchEngine(sized, device=str(cluster.device), exact=teacher.exact)
        return TeacherOutputs(config, list(map(measure_speed, engines)), images.ids, logits, *masks)

    outputs = cluster.run_on_main(create_outputs)
    record = SplitRecord(validated=images.ids[outputs.validates], groups=outputs.groups[outputs.validates])
    trained = ConcatenatedSplits([images.to_split().subset(outputs.trains)], config.preprocessing.bands)
    record = record.add_trained(trained.ids, cluster.run_on_main(lambda: compute_signatures(trained)))
    return images, outputs, reduce(SplitRecord.inherit_from, records, record)


def _iterate_rows(teacher: Classifier, images: DistillationImages, skip_unreadable: bool) -> Iterator[np.ndarray]:
    # The logits for a fixed input identify the weights and the precision, whichever engine runs them.
    fingerprint = teacher.engine.logits(_create_noise(teacher.engine, 1)).tobytes()
    cache_key = dump_config(replace(teacher.config, temperature=1.0)), teacher.exact, fingerprint
    for chunk in map(images.subset, np.array_split(np.arange(len(images)), max(1, len(images) // _CACHE_CHUNK_SIZE))):
        rows = load_or_compute("teacher", [chunk.to_split()], partial(_predict_rows, teacher, chunk), cache_key)
        unreadable = np.flatnonzero(np.isnan(rows[:, -1]))
        if len(unreadable) and not skip_unreadable:
            outcomes = teacher.run(map(chunk.get_source, unreadable.tolist()), teacher.engine.logits)
            causes = some_of((f"{it.path}: {it.cause}" for it in outcomes), limit=100, separator="\n  ")
            raise VitError(f"fix these unreadable files, or add --data.skip_unreadable true:\n  {causes}")
        yield from rows


def _predict_rows(teacher: Classifier, images: DistillationImages) -> np.ndarray:
    """Return each image's logits followed by its novelty, or NaN if it cannot be read."""
    rows = np.full((len(images), len(teacher.classes) + 1), np.nan, np.float32)
    sources = map(images.get_source, range(len(images)))
    for index, outcome in enumerate(teacher.run(sources, lambda batch: np.column_stack(teacher.engine.outputs(batch)))):
        if not isinstance(outcome.value, VitError):
            rows[index] = outcome.value
    return rows


def measure_speed(engine: Engine) -> float:
    """Return the images per second, without file reading."""
    pixels = _create_noise(engine, engine.batch_size)
    return len(pixels) / time_calls(lambda: engine.outputs(pixels), min_call_count=3)


def _create_noise(engine: Engine, count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (count, *engine.config.preprocessing.size, 3), np.uint8)
