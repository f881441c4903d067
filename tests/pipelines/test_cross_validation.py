"""The score, the saved weights and the unknown limit of a run with too few images for a validation split."""

import csv
import json
import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import vit
from tests.helpers import COLOURS, photo, tiny_model, write_classes
from tests.train.helpers import assert_same_weights, fit_run, resume_run
from vit.data.labelled import Split
from vit.model.thresholds import Threshold
from vit.pipelines.cross_validation import assign_scored_folds
from vit.storage.validation import ValidationPredictions
from vit.train import ClassifierModule
from vit.weights.model import Model

CPU = {"trainer.accelerator": "cpu", "trainer.precision": "32-true", "data.augmentation.crop": 1.0}
CPU |= {"data.augmentation.randaugment": 0, "data.resolution_ramp": [1]}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("folds")
    tiny_model(labels=(), pooling="mean").save(root / "weights")
    write_classes(root / "train", {"blue": 12, "green": 12, "red": 24})
    write_classes(root / "test", dict.fromkeys(COLOURS, 30), seed=1)
    return root


def run_finetune(root, out, overrides=None, data=None, **options):
    options = {"model": root / "weights", "epochs": 2, "folds": 2} | options
    return vit.finetune(data or root / "train", out=out, overrides=CPU | (overrides or {}), **options)


@pytest.fixture(scope="module")
def finished(root):
    run_finetune(root, root / "run")
    return root / "run"


def test_the_stored_predictions_give_the_reported_score(root, finished, vit_command):
    with (finished / "validation.csv").open() as file:
        rows = list(csv.DictReader(file))
    is_correct = [max(COLOURS, key=lambda name: float(row[f"logit:{name}"])) == row["label"] for row in rows]
    classifier, stored = vit.load(finished), json.loads((finished / "metrics.json").read_text())
    assert classifier.metrics | {"format_version": 1} == stored
    assert (stored["method"], stored["value"], len(rows)) == ("cross-validation", np.mean(is_correct), 48)
    assert all(row["label"] in row["path"] for row in rows)
    predictions = ValidationPredictions.load(finished / "validation.csv", classifier.config)
    assert np.bincount(predictions.outputs.labels).tolist() == [12, 12, 24]
    summary = vit_command("finetune", "--resume", finished)[1]
    assert "largest class gives 50.0%" in summary and "Lowest recall: " in summary


def test_the_score_measures_the_trained_network(root, finished, tmp_path):
    """Without a probe, the head starts at zero, so a vanishing learning rate learns only noise."""
    for name, lr in {"slow": 1e-9, "fast": 1e-2}.items():
        run_finetune(root, tmp_path / name, {"model.lr": lr, "model.probe": False}, epochs=8)
    slow, fast = (vit.load(tmp_path / name).metrics["value"] for name in ("slow", "fast"))
    assert slow + 0.1 < fast


def test_the_probe_is_saved_if_the_folds_show_that_training_harms(root, tmp_path, capsys):
    harmed = run_finetune(root, tmp_path / "full", {"model.lr": 3})
    assert "so the linear probe is saved" in capsys.readouterr().out
    probe = run_finetune(root, tmp_path / "probe", mode="probe", epochs=None)
    assert harmed.metrics["candidates"]["trained"] < harmed.metrics["value"] == probe.metrics["value"]
    assert np.array_equal(harmed.logits(photo()), probe.logits(photo()))
    assert resume_run(tmp_path / "full").is_complete
    assert np.array_equal(vit.load(tmp_path / "full").logits(photo()), probe.logits(photo()))


def test_memorized_labels_do_not_raise_the_score(root, tmp_path):
    for number in range(48):
        (directory := tmp_path / "data" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        photo(16, 16, seed=number).save(directory / f"{number}.png")
    tiny_model(labels=(), width=96, pooling="mean").save(tmp_path / "wide")
    options = {"data": tmp_path / "data", "model": tmp_path / "wide", "flip": False}
    classifier = run_finetune(root, tmp_path / "run", {"model.lr": 2e-3}, epochs=6, **options)
    low, high = classifier.metrics["interval"]
    assert low < 0.5 < high < np.mean(classifier.logits(tmp_path / "data").argmax(axis=1) == np.arange(48) // 24)


def test_images_that_the_starting_weights_trained_on_are_not_scored(root, finished, tmp_path, capsys):
    again = run_finetune(root, tmp_path / "again", model=finished, mode="probe", epochs=None)
    assert (again.metrics["value"], again.config.unknown) == (None, None)
    assert "The accuracy is unknown" in capsys.readouterr().out
    data = shutil.copytree(root / "train", tmp_path / "data")
    for name in COLOURS:
        for number in range(2):
            shutil.copy(root / f"test/{name}/{number}.png", data / name / f"new-{number}.png")
    run_finetune(root, tmp_path / "more", data=data, model=tmp_path / "again", mode="probe", epochs=None)
    paths = ValidationPredictions.load(tmp_path / "more/validation.csv", again.config).paths
    assert len(paths) == sum("new-" in path for path in paths) == 6


def test_a_trained_model_flags_unrelated_images(root, finished):
    classifier, random = vit.load(finished), np.random.default_rng(0)
    unrelated = [Image.fromarray(random.integers(0, 2, (4, 4, 3), np.uint8) * 255).resize((20, 20)) for _ in range(40)]
    assert np.mean([result.unknown for result in classifier.predict(unrelated)]) >= 0.9
    assert np.mean([result.unknown for result in classifier.predict(root / "test")]) <= 0.1
    distances = ValidationPredictions.load(finished / "validation.csv", classifier.config).outputs.distances
    assert np.quantile(distances, 0.9) < classifier.config.unknown.limit < 1.5 * distances.max()


def test_a_model_from_scratch_stores_no_unknown_rule(colours, tmp_path, caplog):
    caplog.set_level("INFO")
    fit_run(colours, tmp_path, trainer__max_epochs=1)
    assert (vit.load(tmp_path).config.unknown, vit.load(tmp_path).metrics["method"]) == (None, "validation")
    assert "no unknown rule is stored" in caplog.text


def test_a_run_that_is_stopped_in_a_fold_resumes_exactly(root, finished, tmp_path, monkeypatch):
    steps, training_step = [], ClassifierModule.training_step

    def count_step(module, *arguments):
        steps.append(1)
        if len(steps) == 3:  # each fold has 2 steps
            signal.raise_signal(signal.SIGTERM)
        return training_step(module, *arguments)

    monkeypatch.setattr(ClassifierModule, "training_step", count_step)
    with pytest.raises(vit.VitError, match="stopped during cross-validation"):
        run_finetune(root, tmp_path)
    resume_run(tmp_path)
    assert len(steps) == 3 + 2 + 6
    assert_same_weights(tmp_path, finished)
    assert (tmp_path / "validation.csv").read_text() == (finished / "validation.csv").read_text()


def test_cached_tokens_give_the_folds_that_pixels_give(root, tmp_path):
    for name in ("tokens", "pixels"):
        run_finetune(root, tmp_path / name, {"model.freeze": 0.5, "model.cache_tokens": name == "tokens"}, flip=False)
    tokens, pixels = (np.load(tmp_path / name / "folds/1.npz")["trained_logits"] for name in ("tokens", "pixels"))
    np.testing.assert_allclose(tokens, pixels, atol=1e-2)


def test_a_recall_target_is_refitted(root, tmp_path):
    model = tiny_model(tuple(COLOURS), pooling="mean")
    Model(replace(model.config, thresholds=(Threshold(2, 0.01, min_recall=0.8),)), model.network).save(tmp_path / "old")
    classifier = run_finetune(root, tmp_path / "run", model=tmp_path / "old", mode="probe", epochs=None)
    (threshold,) = classifier.config.thresholds
    assert (threshold.index, threshold.min_recall, threshold.value > 0.01) == (2, 0.8, True)


def test_a_group_stays_in_one_fold_and_a_class_of_one_group_always_trains():
    labels, groups = np.repeat([0, 1, 2], [8, 8, 2]), np.arange(18) // 2
    folds = assign_scored_folds(Split(None, np.arange(18), labels, groups), np.arange(18) == 0, 2)
    assert np.array_equal(folds[::2], folds[1::2])
    assert np.flatnonzero(folds < 0).tolist() == [0, 1, 16, 17]
    assert np.bincount(folds[labels == 1]).tolist() == [4, 4]
