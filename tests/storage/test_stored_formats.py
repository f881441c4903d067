"""Files that released versions wrote. `tests/stored/` is never regenerated.

Version 0.1.0 wrote those named `format-1`, and 0.2.0 those named `format-2`. `inputs.zip` has their training data, and
`expected.json` their outputs under the version that wrote them. A run named `-unfinished` was stopped by SIGTERM, and
the run without that suffix is a copy that 0.2.0 resumed. Paths in `config.yaml` were made relative.
"""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import vit
from tests.helpers import COLOURS, photo
from vit.storage.model_config import dump_config
from vit.storage.split_record import SplitRecord
from vit.train import ClassifierModule

STORED = Path(__file__).parents[1] / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())
IMAGES = [*(f"data/{name}/0.png" for name in COLOURS), Image.new("RGB", (20, 20))]
SENTENCES = ["un chat", "deux chiens"]
CHECKPOINT = "checkpoints/last.ckpt"


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    shutil.unpack_archive(STORED / "inputs.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


def copy_run(name):
    return shutil.copytree(STORED / name, Path("run"))


def read_column(run, name):
    with (run / "metrics.csv").open() as file:
        return [float(row[name]) for row in csv.DictReader(file) if row[name]]


def compute_logits(model, images=IMAGES):
    return vit.load(model, precision="fp32").logits(images)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "scores" in EXPECTED[name]])
def test_a_stored_model_gives_its_original_outputs(name):
    classifier = vit.load(STORED / name, precision="auto" if name.startswith("optimized") else "fp32")
    results, expected = classifier.predict(IMAGES), EXPECTED[name]
    scores = [[entry.score for entry in sorted(result, key=lambda entry: entry.index)] for result in results]
    np.testing.assert_allclose(scores, expected["scores"], atol=1e-4)
    assert classifier.config.preprocessing.legacy_reading == ("format-1" in name)
    if "decisions" in expected:
        assert [result.decision for result in results] == expected["decisions"]
        assert vit.evaluate(classifier, "data").trained_on == expected["trained_on"]


@pytest.mark.parametrize("name", ["model-format-2", "finetune-format-2/model"])
def test_a_config_is_written_byte_for_byte_as_before(name):
    assert dump_config(vit.load(STORED / name).config, arrays=False) == (STORED / name / "config.json").read_text()


@pytest.mark.parametrize("name", ["run-format-2", "finetune-format-2", "distill-format-2"])
def test_an_unfinished_run_resumes_to_the_weights_that_its_own_version_reached(name, vit_command):
    run = copy_run(f"{name}-unfinished")
    assert vit_command("fit", "--resume", run)[0] == 0
    assert read_column(run, "step") == read_column(STORED / name, "step")
    for part in (CHECKPOINT, "model"):
        np.testing.assert_allclose(compute_logits(run / part), compute_logits(STORED / name / part), atol=2e-3)
    assert [result.decision for result in vit.load(run).predict(IMAGES)] == EXPECTED[name]["decisions"]


@pytest.mark.parametrize("name", ["run-format-1-finished", "run-format-2", "finetune-format-2", "distill-format-2"])
def test_resuming_a_finished_run_keeps_its_weights(name, vit_command):
    run = copy_run(name)
    assert vit_command("fit", "--resume", run)[0] == 0
    np.testing.assert_array_equal(compute_logits(run), compute_logits(STORED / name))
    assert read_column(run, "step") == read_column(STORED / name, "step")


@pytest.mark.parametrize(("version", "model"), [(1, "finetune-format-1"), (2, "model-format-2")])
def test_stored_embeddings_are_searched(version, model):
    classifier = vit.load(STORED / model, precision="fp32")
    (match,) = vit.similar(classifier, "data/red/3.png", STORED / f"embeddings-format-{version}.npz", top_k=1)
    assert (match.path, match.similarity) == ("data/red/3.png", pytest.approx(1, abs=1e-5))


def test_a_version_1_split_record_is_kept_whole_and_gains_signatures():
    record = SplitRecord.load(file := STORED / "run-format-2/split.npz")
    assert record.signatures.shape == (0, 32)
    record.add_trained(record.trained[:1], np.ones((1, 32), np.int8)).save("split.npz")
    with np.load(file) as old, np.load("split.npz") as new:
        assert [json.loads(each["settings"].item())["format_version"] for each in (old, new)] == [1, 2]
        assert all(np.array_equal(old[name], new[name]) for name in set(old) - {"settings"})
    assert SplitRecord.load("split.npz").signatures.tolist() == [[1] * 32]


def test_a_version_2_translator_run_translates_and_resumes(vit_command):
    run, finished = copy_run("translator-format-2-unfinished"), STORED / "translator-format-2"
    assert vit.load_translator(run).translate(SENTENCES) == EXPECTED["translator-format-2-unfinished"]["translations"]
    assert vit_command("fit", "--resume", run)[0] == 0
    assert read_column(run, "val_loss") == pytest.approx(read_column(finished, "val_loss"), abs=2e-3)
    for model in (run, finished):
        assert vit.load_translator(model).translate(SENTENCES) == EXPECTED[finished.name]["translations"]


def test_a_version_1_run_opens_and_resumes(vit_command):
    run = copy_run("run-format-1")
    for part in ("", "model", CHECKPOINT):
        assert [entry.id for entry in vit.load(run / part).classes] == list(COLOURS)
    assert compute_logits(run, photo()) == pytest.approx([0.070652, -0.018478, 0.007005], abs=1e-4)
    assert vit_command("fit", "--resume", run, "--data.root=data")[0] == 0
    assert read_column(run, "step") == [1, 2, 3, 4, 5, 6]


def test_a_version_1_finetuning_scores_as_before_and_resumes(vit_command):
    """It has LoRA, an EMA, frozen blocks and accumulation, and its split is by position."""
    run = copy_run("finetune-format-1")
    assert compute_logits(run, photo()) == pytest.approx([-1.78834, -0.54611, 2.33444], abs=1e-4)
    assert "0.0180" in vit_command("validate", "--run", run)[1]
    module, images = ClassifierModule.load_from_checkpoint(run / CHECKPOINT), torch.ones(1, 3, 16, 16)
    torch.testing.assert_close(module(images), vit.load(run / CHECKPOINT).network(images))
    other_accumulation = "--data.batch_size=12", "--trainer.accumulate_grad_batches=1"
    assert vit_command("fit", "--resume", run, *other_accumulation, "--trainer.callbacks=null")[0] == 0
    assert (read_column(run, "step"), read_column(run, "epoch")) == (list(range(7)), [0, 1, 1, 2, 2, 3, 3])


def test_a_version_1_translator_run_translates_and_resumes(vit_command):
    run = copy_run("translator-format-1")
    assert vit.load_translator(run).translate(SENTENCES) == ["one one one one one", "two"]
    assert vit_command("fit", "--resume", run, "--data.root=text", "--trainer.callbacks=null")[0] == 0
    assert read_column(run, "step") == list(range(1, 61))
    assert read_column(run, "val_loss")[-1] == pytest.approx(0.124, abs=1e-3)
