import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax
from sklearn.preprocessing import MultiLabelBinarizer

import vit
from tests.helpers import COLOURS, photo, tiny_model
from vit.model.tasks import MULTI_LABEL, SINGLE_LABEL, TASKS, infer_task
from vit.model.tasks.single_label import SingleLabel

LOGITS = np.random.default_rng(0).normal(0, 3, (20, 4))


@pytest.mark.parametrize(
    ("task", "expected"), [(SINGLE_LABEL, softmax(LOGITS / 2, axis=1)), (MULTI_LABEL, expit(LOGITS / 2))]
)
def test_scores_equal_scipys_for_arrays_and_tensors(task, expected):
    np.testing.assert_allclose(task.compute_scores(LOGITS, 2), expected)
    np.testing.assert_allclose(task.compute_scores(torch.tensor(LOGITS), 2, xp=torch), expected)
    np.testing.assert_allclose(task.compute_scores(task.invert_scores(expected)), expected)


@pytest.mark.parametrize(("task", "rows"), [(SINGLE_LABEL, [[2], [0], [2]]), (MULTI_LABEL, [[0, 2], [], [2]])])
def test_labels_convert_to_scikit_learns_indicators(task, rows):
    labels, expected = task.encode_labels(rows, 3), MultiLabelBinarizer(classes=range(3)).fit_transform(rows)
    assert infer_task(labels) == pickle.loads(pickle.dumps(task))
    assert list(map(task.get_class_indices, labels)) == rows
    np.testing.assert_array_equal(task.count_classes(labels, 3), expected.sum(axis=0))
    np.testing.assert_array_equal(task.to_indicators(task.select_classes(labels, [0, 2]), 2), expected[:, [0, 2]])
    np.testing.assert_array_equal(MULTI_LABEL.convert_labels(labels, task, np.array([2, 1, 0]), 3), expected[:, ::-1])


def test_multi_label_data_is_refused_for_a_single_label_model():
    with pytest.raises(vit.VitError, match="the data is multi-label"):
        SINGLE_LABEL.convert_labels(np.eye(2, dtype=bool), MULTI_LABEL, np.arange(2), 2)


class SquaredScores(SingleLabel):
    name = "squared"

    def compute_scores(self, logits, temperature=1.0, xp=np):
        return super().compute_scores(logits, temperature, xp) ** 2


def test_a_registered_task_type_is_stored_and_determines_the_scores(tmp_path, monkeypatch, colours):
    model = tiny_model(tuple(COLOURS))
    replace(model, config=replace(model.config, task=SquaredScores())).save(tmp_path)
    stored = json.loads((tmp_path / "config.json").read_text())
    assert (stored["task"], stored["format_version"]) == ("squared", 2)
    with pytest.raises(vit.VitError, match="task must be one of single-label, multi-label, got 'squared'"):
        vit.load(tmp_path)
    monkeypatch.setitem(TASKS, "squared", SquaredScores())
    classifier = vit.load(tmp_path)
    assert classifier.predict(photo())[0].score == pytest.approx(softmax(classifier.logits(photo())).max() ** 2)
    assert vit.evaluate(classifier, colours).scores.sum(axis=1).max() < 0.999
