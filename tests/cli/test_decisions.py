"""Unknown images and thresholds in the output of `vit predict`, and sorting by them."""

import csv
import io
import json
import stat
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import vit
from tests.helpers import COLOURS, photo, tiny_model, write_classes
from vit.model.calibration import LabelledOutputs, fit_decisions
from vit.model.decisions import compute_novelty
from vit.model.tasks import MULTI_LABEL
from vit.model.thresholds import Threshold


def save_with_scores(folder, logits, **settings):
    """A model that gives every image these logits."""
    model = tiny_model(tuple(logits))
    model.network.head.weight.data.zero_()
    model.network.head.bias.data = torch.tensor([float(value) for value in logits.values()])
    replace(model, config=replace(model.config, **settings)).save(folder)


def files(root):
    paths = (path for path in Path(root).rglob("*") if path.is_file() and path.name != "NOT-A-CLASS.txt")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def with_rule(tmp_path_factory):
    root, model = tmp_path_factory.mktemp("rule"), tiny_model(tuple(COLOURS))
    model.save(root / "plain")
    plain, data = vit.load(root / "plain"), write_classes(root / "data", dict.fromkeys(COLOURS, 40))
    examples = LabelledOutputs(plain.embed(data), plain.logits(data), np.arange(120) // 40)
    config = fit_decisions(model.config, examples, None, embed=plain.engine.features, backbone_trained=False)
    replace(model, config=config).save(root / "model")
    return root / "model"


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_classes(tmp_path / "photos", {"red": 1}, seed=5)
    Image.new("RGB", (20, 20)).save("photos/black.png")


def test_the_engine_applies_the_rule(with_rule):
    classifier = vit.load(with_rule)
    pixels = np.stack([classifier.pixels(path) for path in ("photos/black.png", "photos/red/0.png")])
    outputs = classifier.engine.outputs(pixels)
    expected = compute_novelty(classifier.config, classifier.engine.features(pixels), outputs.logits)
    assert np.allclose(outputs.novelty, expected, rtol=1e-2)
    black, red = classifier.predict("photos")
    assert (black.unknown, black.decision, red.unknown, red.decision) == (True, [], False, [red[0].label])
    assert [black, red] == vit.load(with_rule.with_name("plain")).predict("photos")
    assert not vit.load(with_rule.with_name("plain")).predict("photos/black.png").unknown
    assert [(row.unknown, row.decision) for row in classifier.stream("photos")] == [(True, []), (False, red.decision)]


def test_changed_weights_lose_the_rule(with_rule, caplog):
    classifier = vit.load(with_rule)
    classifier.network.head.weight.data.neg_()
    assert not classifier.predict("photos/black.png").unknown
    assert caplog.text.count("vit calibrate") == 1


def test_every_format_says_unknown(vit_command, with_rule):
    table, lines, sheet = (
        vit_command("predict", "photos", "gone.png", "--model", with_rule, "--top-k=1", f"--format={name}")[1]
        for name in ("table", "jsonl", "csv")
    )
    label = vit.load(with_rule).predict("photos/red/0.png")[0].label
    assert (table.splitlines()[1].split()[0], table.count("unknown")) == ("unknown:", 1)
    rows = [(row.get("unknown"), row.get("decision")) for row in map(json.loads, lines.splitlines())]
    assert rows == [(True, []), (False, [label]), (None, None)]
    scores = [json.loads(line)["unknown_score"] for line in lines.splitlines()[:2]]
    assert (
        scores[0] > 1 > scores[1] == pytest.approx(vit.load(with_rule).predict("photos/red/0.png").unknown_score, 0.1)
    )
    last_columns = [row[6:] for row in csv.reader(io.StringIO(sheet))]
    assert last_columns == [["unknown", "decision"], ["true", ""], ["false", label], ["", ""]]


def test_thresholds_change_the_decision_and_the_folder_but_not_the_ranking(vit_command):
    save_with_scores("model", {"ok": 1, "defective": 0}, thresholds=(Threshold(index=1, value=0.2),))
    predictions = vit.load("model").predict(photo(), top_k=1)
    assert (predictions[0].label, predictions.decision) == ("ok", ["defective"])
    out = vit_command("predict", "photos/black.png", "--model=model", "--sort-into=sorted")[1]
    assert ("decision: defective" in out, list(files("sorted"))) == (True, ["defective/black.png"])


@pytest.mark.parametrize(("top", "folders"), [(3, ["b", "c"]), (-1, ["no-label"])])
def test_a_multi_label_image_goes_into_each_of_its_folders(vit_command, top, folders):
    save_with_scores("model", {"a": -3, "b": top - 1, "c": top}, task=MULTI_LABEL)
    out = vit_command("predict", "photos/black.png", "--model=model", "--sort-into=sorted", "--format=csv")[1]
    assert sorted(files("sorted")) == [f"{folder}/black.png" for folder in folders]
    assert out.splitlines()[1].endswith("false,c|b" if top > 0 else "false,")


def test_unknown_images_get_a_folder_and_originals_stay(vit_command, with_rule):
    Path("photos/black.png").chmod(0o600)
    Path("photos/damaged.png").write_text("<html>")
    before, label = files("photos"), vit.load(with_rule).predict("photos/red/0.png")[0].label
    assert vit_command("predict", "photos", "--model", with_rule, "--sort-into=sorted")[0] == 1
    assert files("photos") == before
    assert files("sorted") == {"unknown/black.png": before["black.png"], f"{label}/0.png": before["red/0.png"]}
    assert stat.S_IMODE(Path("sorted/unknown/black.png").stat().st_mode) == 0o600


def test_nothing_is_overwritten_and_corrections_survive_a_second_run(vit_command):
    save_with_scores("model", {"cat": 1, "dog": 0})
    photo().save("photos/0.png")
    for folder in ("cat", "dog"):
        Path("photos/sorted", folder).mkdir(parents=True)
    Path("photos/sorted/cat/0.png").write_text("mine")
    assert vit_command("predict", "photos", "--model=model", "--sort-into=photos/sorted")[0] == 0
    assert sorted(files("photos/sorted")) == ["cat/0-2.png", "cat/0-3.png", "cat/0.png", "cat/black.png"]
    Path("photos/sorted/cat/0-3.png").rename("photos/sorted/dog/0-3.png")
    corrected = files("photos/sorted")
    status, _, err = vit_command("predict", "photos", "--model=model", "--sort-into=photos/sorted")
    assert (status, files("photos/sorted"), corrected["cat/0.png"]) == (0, corrected, b"mine")
    assert "3 images had been copied before" in err


@pytest.mark.parametrize("label", ["../outside", "..", "{tmp}/outside", "a\\..\\..\\b", "é" * 300])
def test_a_label_stays_inside_the_folder(vit_command, tmp_path, label):
    save_with_scores("model", {label.format(tmp=tmp_path): 1, "other": 0})
    before = files(".")
    assert vit_command("predict", "photos/black.png", "--model=model", "--sort-into=out/sorted")[0] == 0
    (new,) = map(Path, files(".").keys() - before.keys())
    assert (new.parent.parent, new.parent.name.startswith(".")) == (Path("out/sorted"), False)


def test_an_archives_members_are_sorted(vit_command):
    save_with_scores("model", {"cat": 1, "dog": 0})
    with zipfile.ZipFile("photos.zip", "w") as archive:
        archive.write("photos/black.png")
    assert vit_command("predict", "photos.zip", "--model=model", "--sort-into=sorted")[0] == 0
    assert files("sorted") == {"cat/black.png": Path("photos/black.png").read_bytes()}
