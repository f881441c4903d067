import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vit
from tests.analysis.runs import write_cross_validation, write_parts, write_run
from tests.helpers import photo, write_classes
from vit.deploy.sample import draw_sample
from vit.model.tasks import MULTI_LABEL
from vit.model.thresholds import Target
from vit.weights.load import load_model


def defective(evaluation):
    return evaluation.per_class[0]


def test_a_recall_holds_on_new_images_in_predict_and_evaluate(vit_command, parts, tmp_path):
    out = tmp_path / "strict"
    status, text, _ = vit_command("calibrate", "--model", parts / "run", "--min-recall", "defective=95%", "--out", out)
    assert (status, text.startswith("120 held-out images")) == (0, True)
    held_out = vit.evaluate(out, parts / "data")  # the new folder knows what the run trained on
    assert held_out.trained_on == 180
    assert f"{held_out.confusion[1, 0]} of 60" in next(line for line in text.splitlines() if line.endswith("now"))

    classifier = vit.load(out)
    before, after = (defective(vit.evaluate(model, parts / "new")) for model in (parts / "run", classifier))
    assert before["recall"] < 0.9 and after["recall_interval"][1] > 0.95 and after["precision"] > 0.55
    decisions = [each.decision for each in classifier.predict(parts / "new/defective")]
    assert decisions.count(["defective"]) / 200 == after["recall"]
    assert classifier.config.temperature != 1


def test_a_model_with_no_rule_gets_one(parts, tmp_path):
    foreign = [photo(seed=seed) for seed in range(30)] + [np.full((20, 20, 3), level, np.uint8) for level in (0, 255)]
    assert not any(each.unknown for each in vit.load(parts / "run").predict(foreign))
    classifier = vit.calibrate(parts / "run", out=tmp_path / "first")
    assert all(each.unknown and not each.decision for each in classifier.predict(foreign))
    assert vit.evaluate(classifier, parts / "new").summary["unknown_share"] < 0.04
    wary = vit.calibrate(classifier, data=parts / "data", unknown_share=0.2, out=tmp_path / "wary")
    assert 0.12 < vit.evaluate(wary, parts / "new").summary["unknown_share"] < 0.3
    assert vit.calibrate(wary, data=parts / "data", unknown_share=0, out=tmp_path / "off").config.unknown is None


def test_a_model_with_no_run_takes_data_and_keeps_its_targets(vit_command, parts, tmp_path):
    model = shutil.copytree(parts / "run/model", tmp_path / "model")
    status, _, err = vit_command("calibrate", "--model", model, "--out", tmp_path / "no")
    assert (status, "--data" in err) == (2, True)
    first = vit.calibrate(model, data=parts / "new", min_precision={"defective": 0.9}, out=tmp_path / "first")
    second = vit.calibrate(first, data=parts / "data", out=tmp_path / "second").config
    assert second.targets == (Target("defective", min_precision=0.9),)
    assert 0.5 < first.config.thresholds[0].value != second.thresholds[0].value


def test_a_multi_label_model_gets_a_threshold_for_each_class(vit_command, parts, tmp_path):
    model = load_model(parts / "run")
    model.network.head.bias.data = model.network.head.bias.data - 3
    replace(model, config=replace(model.config, task=MULTI_LABEL)).save(tmp_path / "shy")
    vit_command("calibrate", "--model", tmp_path / "shy", "--data", parts / "data", "--out", tmp_path / "tuned")
    before, after = (
        json.loads(vit_command("evaluate", parts / "new", "--model", tmp_path / name, "--format=json")[1])["classes"]
        for name in ("shy", "tuned")
    )
    assert all(new["threshold"] < 0.5 and new["f1"] > old["f1"] + 0.2 for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--min-recall", "defective=0.99"], 1, "at least 230 held-out images of 'defective', and there are 60"),
        (["--min-recall", "defective=90"], 2, "crack=0.9"),
        (["--min-recall", "0.9"], 2, "crack=0.9"),
        (["--min-recall", "broken=0.9"], 1, "no class 'broken'"),
        (["--unknown-share", "5"], 2, "from 0 to 0.5"),
    ],
)
def test_a_request_that_cannot_be_met_writes_nothing(vit_command, parts, tmp_path, options, status, message):
    result = vit_command("calibrate", "--model", parts / "run", "--out", tmp_path / "out", *options)
    assert (result[0], message in result[2], list(tmp_path.iterdir())) == (status, True, [])


def test_training_images_and_the_test_split_are_not_used_and_nothing_is_overwritten(parts, tmp_path):
    write_parts(tmp_path / "data/test", 10, seed=1)
    write_parts(tmp_path / "data/train", 10)
    with pytest.raises(vit.VitError, match="trained on all"):
        vit.calibrate(write_run(tmp_path / "run", tmp_path / "data", 0), out=tmp_path / "out")
    with pytest.raises(vit.VitError, match="nothing is overwritten"):
        vit.calibrate(parts / "run", out=parts / "run/model")


def test_data_that_lacks_some_classes_gives_no_unknown_rule_unless_one_is_asked_for(model_folder, tmp_path):
    data = write_classes(tmp_path / "data", {"ant": 10, "bee": 10})
    assert vit.calibrate(model_folder, data=data, out=tmp_path / "default").config.unknown is None
    assert vit.calibrate(model_folder, data=data, unknown_share=0.01, out=tmp_path / "asked").config.unknown


def test_evaluate_recognises_the_images_that_calibrated_a_model(vit_command, parts, tmp_path):
    model = shutil.copytree(parts / "run/model", tmp_path / "model")  # with no record, as from the hub
    data = write_parts(tmp_path / "data", 10, seed=7)
    vit.calibrate(model, data=data, out=tmp_path / "tuned")
    others = vit.evaluate(tmp_path / "tuned", write_parts(tmp_path / "others", 15, seed=8)).correct.mean()
    assert "calibrate" not in vit_command("evaluate", tmp_path / "others", "--model", tmp_path / "tuned")[2]
    messages = vit_command("evaluate", write_parts(data, 15, seed=8), "--model", tmp_path / "tuned")[2]
    assert "20 of these images were used to calibrate" in messages
    assert f"{others:.1%} of the others" in messages


def test_near_copies_of_training_images_do_not_calibrate(vit_command, tmp_path):
    for seed in range(24):
        split, label = "train" if seed < 12 else "val", ("defective", "free")[seed % 2]
        (folder := tmp_path / "data" / split / label).mkdir(parents=True, exist_ok=True)
        photo(80, 60, seed).save(folder / f"{seed}.png")
    photo(80, 60, 0).save(tmp_path / "data/val/defective/again.jpg", quality=90)
    run = write_run(tmp_path / "run", tmp_path / "data", 0)
    assert vit_command("calibrate", "--model", run, "--out", tmp_path / "tuned")[1].startswith("12 held-out images")


def test_copies_of_deleted_training_images_neither_calibrate_nor_optimize(copies, tmp_path):
    with pytest.raises(vit.VitError, match="trained on all of these images or on near-copies"):
        vit.calibrate(copies / "run", data=copies / "copies", min_recall={"defective": 0.8}, out=tmp_path / "out")
    sample = draw_sample(copies / "mixed", vit.load(copies / "run").config, [copies / "run"], 10)
    assert sorted(int(Path(source).stem) for source in sample.sources) == list(range(30, 50))


def test_a_cross_validated_run_is_calibrated_without_its_data(vit_command, tmp_path):
    run = write_run(tmp_path / "run", write_parts(tmp_path / "data", 22), 0)
    margins = np.r_[np.linspace(-1, 3, 22), np.linspace(-4, 0, 22)]  # of "defective"
    write_cross_validation(run, tmp_path / "data", lambda _: margins[:, None] * [1, 0])
    shutil.rmtree(tmp_path / "data")
    out = vit_command("calibrate", "--model", run, "--min-recall", "defective=0.9", "--out", tmp_path / "out")[1]
    assert out.startswith("44 held-out images")
    # With 22 images, a recall of 90% is confirmed only if all are found.
    assert vit.load(tmp_path / "out").config.thresholds[0].value == pytest.approx(1 / (1 + np.e), abs=1e-3)


def test_a_threshold_that_rejects_every_part_is_refused(parts, tmp_path):
    """Four groups of defects cannot confirm the recall, and the extrapolated threshold is below every score."""
    files = sorted(parts.glob("new/*/*"))[::4]
    rows = [f"{file},{file.parent.name},{file.parent.name}{index % 4}" for index, file in enumerate(files)]
    (table := tmp_path / "labels.csv").write_text("\n".join(["file,label,group", *rows]))
    with pytest.raises(vit.VitError, match="the same answer"):
        vit.calibrate(parts / "run", data=table, min_recall={"defective": 0.95}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_killed_calibration_does_not_block_the_retry(parts, tmp_path, vit_command):
    """The process is killed after it has written the weights into an existing, empty --out."""
    script = (
        "import signal, sys, vit; from vit.storage.split_record import SplitRecord; "
        "SplitRecord.save = lambda *_: signal.raise_signal(signal.SIGKILL); vit.calibrate(sys.argv[1], out=sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", script, parts / "run", tmp_path]).returncode == -signal.SIGKILL
    assert any(tmp_path.iterdir())
    assert vit_command("calibrate", "--model", parts / "run", "--out", tmp_path)[0] == 0
    assert sorted(file.name for file in tmp_path.iterdir()) == ["config.json", "model.safetensors", "split.npz"]
