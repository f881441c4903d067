import csv

import numpy as np

from tests.helpers import tiny_model
from vit.model.labelled_outputs import LabelledOutputs
from vit.storage.validation import ValidationPredictions


def test_paths_and_labels_stay_text_in_a_spreadsheet_and_read_back_unchanged(tmp_path):
    names = ["=1+1", "@a", "'b", "-1", "plain"]
    config, indices, path = tiny_model(names).config, np.arange(5), tmp_path / "validation.csv"
    outputs = LabelledOutputs(np.zeros((5, 0)), np.eye(5), indices, indices)
    ValidationPredictions(names, indices, outputs).save(path, config)
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    expected = ["'=1+1", "'@a", "''b", "'-1", "plain"]
    assert [row["path"] for row in rows] == [row["label"] for row in rows] == expected
    loaded = ValidationPredictions.load(path, config)
    assert (list(loaded.paths), loaded.outputs.labels.tolist()) == (names, indices.tolist())
