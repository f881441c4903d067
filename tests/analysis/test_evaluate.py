"""Which images `vit evaluate` scores, and what it prints."""

import csv
import json
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from scipy.special import softmax
from sklearn.metrics import log_loss

import vit
from tests.analysis.runs import write_parts, write_run
from tests.data.test_splits import save_image
from tests.helpers import COLOURS, photo, tiny_model, write_classes
from tests.weights.families import save_family
from vit.analysis.evaluate import with_groups
from vit.data.sources import open_data


@pytest.mark.parametrize("layout", ["same", "link", "beside an unlabelled test"])
def test_training_images_are_left_out_and_counted(vit_command, parts, tmp_path, layout):
    data = parts / "data" if layout == "same" else tmp_path / "data"
    if layout == "link":
        data.symlink_to(parts / "data")
    elif layout != "same":
        shutil.copytree(parts / "data", data / "train")
        (data / "test").mkdir()
        photo().save(data / "test/1.png")
    status, out, err = vit_command("evaluate", data, "--model", parts / "run", "--format=json")
    assert (status, json.loads(out)["images"], json.loads(out)["trained_on"]) == (0, 120, 180)
    assert "Leaving out 180 images" in err


def test_only_training_images_are_refused_unless_asked_for(vit_command, tmp_path):
    run = write_run(tmp_path / "run", write_parts(tmp_path / "data", 5), 0)
    status, out, err = vit_command("evaluate", tmp_path / "data", "--model", run)
    assert (status, out, "trained on all 10" in err, "--include-training" in err) == (1, "", True, True)
    out = vit_command("evaluate", tmp_path / "data", "--model", run, "--include-training")[1]
    assert out.startswith(f"{run} on 10 images") and "Top-1" in out and "Top-5" not in out


def test_copies_do_not_narrow_the_intervals(model_folder, tmp_path):
    for name, copies in (("once", 1), ("often", 5)):
        (tmp_path / name / "cat").mkdir(parents=True)
        for number in range(12 * copies):
            photo(64, 64, seed=number % 12).save(tmp_path / name / f"cat/{number}.png")
    once, often = (vit.evaluate(model_folder, tmp_path / name).summary for name in ("once", "often"))
    assert (often["images"], often["top5_interval"]) == (60, pytest.approx(once["top5_interval"]))


def test_a_row_for_each_image_agrees_with_predict(vit_command, parts):
    rows = list(
        csv.DictReader(
            vit_command("evaluate", parts / "data", "--model", parts / "run", "--format=csv")[1].splitlines()
        )
    )
    predictions = vit.load(parts / "run").predict([row["path"] for row in rows])
    assert len(rows) == 120
    for row, predicted in zip(rows, predictions, strict=True):
        assert row["label"] == row["path"].split("/")[-2]
        assert (row["top1"], [row["decision"]]) == (predicted[0].label, predicted.decision)
        assert float(row["score"]) == pytest.approx(predicted[0].score, abs=0.02)
        assert row["correct"] == json.dumps(row["label"] == row["decision"])


def test_several_models_are_compared_on_the_images_that_none_trained_on(vit_command, parts, tmp_path):
    tiny_model(labels=("free", "other", "defective")).save(tmp_path)
    arguments = ["evaluate", parts / "data", "--model", tmp_path, "--model", parts / "run"]
    result = json.loads(vit_command(*arguments, "--format=json")[1])
    (guessing, trained), (difference,) = result["models"], result["differences"]
    assert (guessing["images"], trained["images"], trained["images_per_second"] > 0) == (120, 120, True)
    assert trained["top1"] == vit.evaluate(parts / "run", parts / "data").summary["top1"]
    assert 0 < difference["interval"][0] < trained["top1"] - guessing["top1"] == difference["difference"]
    line = next(line for line in vit_command(*arguments)[1].splitlines() if line.endswith("run"))
    assert f"{100 * difference['difference']:+.1f} (" in line


def test_the_data_options_pick_a_column_and_bands(vit_command, model_folder, tmp_path):
    pixels = np.asarray(photo())
    Image.fromarray(pixels).save(tmp_path / "a.tif")
    Image.fromarray(pixels[..., ::-1]).save(tmp_path / "b.tif")
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"file,first,second\n{name}.tif,cat,dog\n")
    options = ["--model", model_folder, "--format=json", "--data.label_column=second"]
    swapped = json.loads(vit_command("evaluate", tmp_path / "a.csv", *options, "--data.bands=3,2,1")[1])
    assert [row["label"] for row in swapped["classes"] if row["images"]] == ["dog"]
    a, b = (vit.evaluate(model_folder, tmp_path / f"{name}.csv", label_column=3).summary["loss"] for name in "ab")
    assert a != swapped["loss"] == b


def test_a_zero_shot_model_takes_its_names_from_the_data(vit_command, tmp_path):
    save_family(model := tmp_path / "siglip", "siglip")
    data = write_classes(tmp_path / "data", {"Granny-Smith": 6, "golden_retriever": 6})
    figures = json.loads(vit_command("evaluate", data, "--model", model, "--precision=fp32", "--format=json")[1])
    logits = vit.load(model, labels=["granny smith", "golden retriever"], precision="fp32").logits(
        sorted(data.glob("*/*"))
    )
    assert figures["loss"] == pytest.approx(log_loss([0] * 6 + [1] * 6, softmax(logits, axis=1)), abs=1e-4)
    calibrated = vit.calibrate(model, data=data, out=tmp_path / "calibrated")
    assert ([entry.id for entry in calibrated.classes], calibrated.predict(photo()).unknown) == (
        ["Granny-Smith", "golden_retriever"],
        True,
    )
    numbered = write_classes(tmp_path / "numbered", {"0": 1, "1": 1})
    assert "do not describe" in vit_command("evaluate", numbered, "--model", model)[2]


@pytest.mark.parametrize("format", ["onnx", "timm"])
def test_the_path_that_export_returns_knows_the_training_images(parts, tmp_path, format):
    exported = vit.export(parts / "run", format=format, out=tmp_path / "out")
    assert vit.evaluate(exported, parts / "data").trained_on == 180


def test_edited_training_images_in_the_test_split_are_left_out(tmp_path):
    for seed in range(20):
        split, label = "train" if seed < 12 else "test", ("defective", "free")[seed % 2]
        save_image(photo(80, 60, seed), tmp_path / "data" / split / label / f"{seed}.png")
    run = write_run(tmp_path / "run", tmp_path / "data", 0)
    photo(80, 60, 0).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "data/test/defective/mirrored.jpg")
    evaluation = vit.evaluate(run, tmp_path / "data")
    assert (len(evaluation.split), evaluation.trained_on, evaluation.leaked) == (8, 0, 1)


def test_copies_of_deleted_training_images_are_left_out_of_every_headline(vit_command, copies, tmp_path):
    arguments = ["evaluate", copies / "mixed", "--model", copies / "run"]
    summary = json.loads(vit_command(*arguments, "--format=json")[1])
    assert (summary["images"], summary["trained_on"], summary["leaked"]) == (20, 0, 30)
    assert summary["top1"] == vit.evaluate(copies / "run", copies / "new").summary["top1"]
    out = vit_command(*arguments, "--report", tmp_path / "report.html")[1]
    assert "(30 near-copies of training images left out)" in out
    assert "Another 30 are left out because they are near-copies" in (tmp_path / "report.html").read_text()
    whole = vit.evaluate(copies / "run", copies / "mixed", include_training=True).summary
    assert (whole["images"], whole["leaked"]) == (50, 0) and whole["top1"] > summary["top1"]
    with pytest.raises(vit.VitError, match="trained on all 30 of these images or on near-copies"):
        vit.evaluate(copies / "run", copies / "copies")


def test_copies_are_grouped_in_a_large_set_and_past_the_limit_it_says_so(tmp_path, monkeypatch, caplog):
    (tmp_path / "cat").mkdir()
    for number in range(5001):
        if number < 12:
            photo(16, 16, seed=number).save(tmp_path / f"cat/{number}.png")
        else:
            (tmp_path / f"cat/{number}.png").hardlink_to(tmp_path / f"cat/{number % 12}.png")
    split = open_data(tmp_path).splits["train"]
    assert len(np.unique(with_groups(split, None, None).groups)) == 12
    monkeypatch.setattr("vit.analysis.evaluate.MAX_COMPARED_IMAGES", 5000)
    assert with_groups(split, None, None).groups is None
    assert "the intervals are too narrow" in caplog.text


def test_other_splits_are_requested_only_for_the_leak_check(parts, colours, tmp_path, monkeypatch):
    tiny_model(tuple(COLOURS)).save(tmp_path)
    monkeypatch.setattr("vit.analysis.evaluate.open_data", spy := Mock(wraps=open_data))
    vit.evaluate(tmp_path, colours, split="val")
    vit.evaluate(parts / "run", parts / "data")
    assert [call.kwargs["splits"] for call in spy.call_args_list] == [("val",), ()]
