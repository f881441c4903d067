import csv
import io
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import vit
from tests.analysis.runs import write_cross_validation, write_parts, write_run
from tests.data.test_splits import save_image
from tests.helpers import COLOURS, photo, write_classes
from vit.analysis.label_errors import score_labels


def clusters(classes=8, each=100, spread=1.0):
    random = np.random.default_rng(0)
    labels = np.repeat(range(classes), each)
    features = random.normal(size=(classes, 32))[labels] + spread * random.normal(size=(len(labels), 32))
    return features.astype(np.float32), labels, np.arange(len(labels))


@pytest.mark.parametrize("habitual", [False, True])
def test_swapped_labels_are_found_and_corrected(habitual):
    features, labels, groups = clusters()
    swapped = groups % 10 == 0
    shift = 1 if habitual else np.random.default_rng(1).integers(1, 8, len(labels))
    scores = score_labels(features, (labels + swapped * shift) % 8, groups)
    flagged = scores.error_probability > 0.5
    assert swapped[flagged].mean() > 0.95 and flagged[swapped].mean() > 0.95
    assert (scores.suggested == labels)[flagged & swapped].mean() > 0.95


@pytest.mark.parametrize("spread", [1, 3, 100])
def test_right_labels_are_not_accused_even_where_classes_overlap(spread):
    assert (score_labels(*clusters(spread=spread)).error_probability > 0.5).mean() < 0.01


def test_defects_that_the_features_do_not_show_are_not_accused():
    features, labels = np.random.default_rng(0).normal(3, 1, (230, 32)).astype(np.float32), np.arange(230) // 170
    features[190:, :4] += 4  # 20 of the 60 defects stay invisible
    probabilities = score_labels(features, labels, np.arange(230)).error_probability
    assert probabilities.max() < 0.3 and set(np.argsort(-probabilities)[:20]) == set(range(170, 190))


def test_a_runs_validation_predictions_judge_its_training_labels(vit_command, tmp_path):
    run = write_run(tmp_path / "run", write_parts(tmp_path / "data", 30), 0)
    assert "no out-of-sample prediction" in vit_command("audit", tmp_path / "data", "--model", run)[2]
    is_wrong = np.isin(np.arange(60), [3, 40])
    margins = np.where(is_wrong, 8, np.linspace(1, 8, 60))[:, None]
    paths = write_cross_validation(run, tmp_path / "data", lambda labels: margins * np.eye(2)[labels ^ is_wrong])
    findings = vit.audit(tmp_path / "data", model=run).of("label")
    assert {(finding.path, finding.suggested) for finding in findings} == {(paths[3], "free"), (paths[40], "defective")}


def test_of_two_copies_with_different_labels_the_larger_is_not_assumed_right(model_folder, tmp_path):
    write_classes(tmp_path, dict.fromkeys(COLOURS, 15))
    Image.open(tmp_path / "red/0.png").save(larger := tmp_path / "blue/larger.png", compress_level=0)
    (finding,) = vit.audit(tmp_path, model=model_folder).of("duplicate")
    assert (finding.path, finding.suggested, finding.detail) == (str(larger), "red", str(tmp_path / "red/0.png"))


def test_both_copies_are_listed_if_the_features_support_neither_label(model_folder, tmp_path):
    for index in range(12):
        save_image(photo(seed=index), tmp_path / "ab"[index % 2] / f"{index}.png")
    shutil.copy(tmp_path / "a/0.png", tmp_path / "b/0.png")
    result = vit.audit(tmp_path, model=model_folder)
    assert [finding.suggested for finding in result.of("duplicate")] == [None]
    assert {(finding.label, finding.suggested) for finding in result.of("label")} == {("a", "b"), ("b", "a")}


def test_copies_of_a_mislabelled_image_do_not_vouch_for_each_other():
    features, labels, groups = clusters(each=12)
    features, labels = np.r_[features, features[[0] * 30]], np.r_[labels, [5] * 30]
    labels[0] = 5
    assert (score_labels(features, labels, np.r_[groups, [0] * 30]).error_probability[-30:] > 0.5).all()
    assert not (score_labels(features, labels, np.arange(len(labels))).error_probability[-30:] > 0.5).any()


def test_a_missing_one_of_several_labels_is_suggested():
    random = np.random.default_rng(0)
    labels = random.random((300, 4)) < 0.3
    features = (labels @ random.normal(size=(4, 32)) + 0.3 * random.normal(size=(300, 32)) + 1).astype(np.float32)
    given = labels.copy()
    given[:10, 2] ^= True
    scores = score_labels(features, given, np.arange(300))
    assert np.flatnonzero(scores.error_probability > 0.5).tolist() == list(range(10))
    assert np.array_equal(scores.suggested, labels)


def test_an_image_of_no_class_is_an_outlier():
    features, labels, groups = clusters(spread=0.4)
    features[:3] = np.random.default_rng(1).normal(size=(3, 32))
    assert np.flatnonzero(score_labels(features, labels, groups).outlying > 0.5).tolist() == [0, 1, 2]


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1], [0] * 20 + [1]])
def test_classes_too_small_to_judge_are_not_accused(labels):
    features = np.random.default_rng(0).normal(size=(len(labels), 8)).astype(np.float32)
    scores = score_labels(features, np.array(labels), np.arange(len(labels)))
    assert scores.error_probability[-1] == 0 and np.isfinite([scores.error_probability, scores.outlying]).all()


MARKUP = "=<img src=x onerror=alert(1)>\"'.png"


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    root = tmp_path_factory.mktemp("faulty")
    write_classes(root / "train", dict.fromkeys(COLOURS, 25))
    write_classes(root / "val", dict.fromkeys(COLOURS, 4), seed=1)
    (root / "train/red/0.png").rename(root / "train/blue" / MARKUP)
    shutil.copy(root / "train/green/1.png", root / "train/green/copy.png")
    (root / "train/green/link.png").symlink_to(root / "train/green/2.png")
    save_image(
        Image.open(root / "train/red/3.png").transpose(Image.Transpose.FLIP_LEFT_RIGHT), root / "val/red/leak.png"
    )
    save_image(Image.new("RGB", (20, 20)), root / "train/red/black.png")
    (root / "val/blue/broken.png").write_text("not a picture")
    return root


def test_each_kind_of_fault_is_listed_and_no_file_changes(vit_command, model_folder, faulty):
    before = {path: path.stat().st_mtime_ns for path in faulty.rglob("*")}
    status, out, _ = vit_command("audit", faulty, "--model", model_folder, "--format=jsonl")
    rows = [json.loads(line) for line in out.splitlines()]
    found = {(row["problem"], row["path"].removeprefix(f"{faulty}/"), row["label"], row["suggested"]) for row in rows}
    assert status == 0
    assert {row for row in found if row[0] != "outlier" or "black" in row[1]} == {
        ("label", f"train/blue/{MARKUP}", "blue", "red"),
        ("duplicate", "train/green/copy.png", "green", None),
        ("leak", "val/red/leak.png", "red", None),
        ("outlier", "train/red/black.png", "red", None),
        ("unreadable", "val/blue/broken.png", "blue", None),
    }
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    table = list(csv.DictReader(io.StringIO(vit_command("audit", faulty, "--model", model_folder, "--format=csv")[1])))
    assert [row["path"] for row in table] == [row["path"] for row in rows]
    assert (
        f"leak.png  is a near-copy of {faulty}/train/red/3.png"
        in vit_command("audit", faulty, "--model", model_folder)[1]
    )
    assert before == {path: path.stat().st_mtime_ns for path in faulty.rglob("*")}


def test_top_lists_more_labels(vit_command, parts, model_folder):
    lines = vit_command("audit", parts / "data", "--model", model_folder, "--top=25")[1].splitlines()
    assert "Probably wrong labels: 25" in lines and sum("and may be" in line for line in lines) > 20


def test_file_names_stay_text_in_the_report(model_folder, faulty, tmp_path):
    result = vit.audit(faulty, model=model_folder)
    result.write_report(tmp_path / "audit.html")
    parser, texts, pictures = HTMLParser(), [], []
    parser.handle_data = texts.append
    parser.handle_starttag = lambda tag, attributes: tag == "img" and pictures.append(dict(attributes)["src"])
    parser.feed((tmp_path / "audit.html").read_text(encoding="utf-8"))
    assert f"train/blue/{MARKUP}" in texts
    assert len(pictures) == 5 + len(result.of("outlier"))
    assert all(source.startswith("data:image/jpeg") for source in pictures)
