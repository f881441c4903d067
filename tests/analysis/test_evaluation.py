import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

import vit
from tests.data.layouts import write_official_archives
from tests.helpers import photo, tiny_model, write_classes
from vit.analysis.comparison import Comparison
from vit.analysis.evaluation_result import Evaluation
from vit.data.images import Files
from vit.data.labelled import Split
from vit.model.classes import create_classes
from vit.model.tasks import infer_task
from vit.model.thresholds import Threshold

MARKUP = '<img src=x onerror="document.title=1">{{7*7}}'


def evaluation(logits, labels, file="unused", names=None):
    split = Split(Files([str(file)]), np.zeros(len(labels), int), labels)
    return Evaluation(
        "data", create_classes(names or map(str, range(logits.shape[1]))), split, logits, infer_task(labels)
    )


def figures(rows, *names):
    return np.array([[row[name] for row in rows] for name in names])


@given(st.integers(0, 999), st.integers(20, 80))
def test_figures_equal_scikit_learns(seed, images):
    random = np.random.default_rng(seed)
    labels = random.integers(9, size=images)
    logits = random.normal(size=(images, 12)) + 2 * np.eye(12)[labels]
    ours, guesses = evaluation(logits, labels), logits.argmax(1)
    expected = reference.precision_recall_fscore_support(labels, guesses, zero_division=0)
    assert np.allclose(figures(ours.per_class, "precision", "recall", "f1", "images"), expected)
    present = [row for row in ours.per_class if row["images"]]
    for metric, score in (
        ("roc_auc", reference.roc_auc_score),
        ("average_precision", reference.average_precision_score),
    ):
        expected = [score(labels == row["index"], softmax(logits, axis=1)[:, row["index"]]) for row in present]
        assert np.allclose(figures(present, metric), expected)
        assert ours.summary[metric] == pytest.approx(np.mean(expected))
    row = present[0]
    interval = binomtest(round(row["recall"] * row["images"]), row["images"]).proportion_ci(method="wilson")
    assert row["recall_interval"] == pytest.approx(tuple(interval), abs=1e-6)
    matrix = [[ours.confusion[true, guess] for guess in range(12)] for true in range(12)]
    assert np.array_equal(matrix, reference.confusion_matrix(labels, guesses, labels=range(12)))
    interval = binomtest(int((guesses == labels).sum()), images).proportion_ci(method="wilson")
    assert ours.summary["top1_interval"] == pytest.approx(tuple(interval), abs=1e-6)
    scores = softmax(logits, axis=1).max(1)
    right, claimed = calibration_curve(guesses == labels, scores, n_bins=15)
    counts = np.histogram(scores, 15, (0, 1))[0]
    assert ours.summary["calibration_error"] == pytest.approx(abs(right - claimed) @ counts[counts > 0] / images)


def test_multi_label_figures_equal_scikit_learns(tmp_path):
    random = np.random.default_rng(0)
    labels = random.random((50, 4)) < 0.4
    logits = random.normal(size=(50, 4)) + labels
    photo().save(tmp_path / "a.png")
    ours = evaluation(logits, labels, tmp_path / "a.png")
    expected = reference.precision_recall_fscore_support(labels, logits > 0)
    assert np.allclose(figures(ours.per_class, "precision", "recall", "f1", "images"), expected)
    assert np.allclose(
        figures(ours.per_class, "average_precision"), reference.average_precision_score(labels, logits, average=None)
    )
    assert len(ours.mistakes(99)) == (labels != (logits > 0)).any(1).sum()
    ours.write_report(tmp_path / "report.html")
    assert f"mAP<b>{ours.summary['map']:.1%}" in (tmp_path / "report.html").read_text()


def test_thresholds_and_unknown_images_change_the_decisions_and_not_the_ranking(tmp_path):
    random = np.random.default_rng(0)
    labels, flagged = random.integers(2, size=300), random.random(300) < 0.1
    logits = random.normal(size=(300, 2)) + np.eye(2)[labels]
    photo().save(tmp_path / "a.png")
    plain = evaluation(logits, labels, tmp_path / "a.png")
    ours = replace(plain, thresholds=(Threshold(1, 0.2, min_recall=0.8),), flagged=flagged, model=MARKUP)
    decided = np.where(flagged, -1, softmax(logits, axis=1)[:, 1] > 0.2)
    expected = reference.precision_recall_fscore_support(labels, decided, labels=[0, 1])
    assert np.allclose(figures(ours.per_class, "precision", "recall", "f1", "images"), expected)
    assert (ours.summary["top1"], ours.summary["unknown_share"]) == (plain.summary["top1"], flagged.mean())
    assert ours.summary["decision_accuracy"] == np.mean(decided == labels)
    assert sum(ours.confusion.values()) + figures(ours.per_class, "unknown").sum() == 300
    assert (expected[0][1], expected[1][1]) in zip(*ours.precision_recall_curve(1), strict=True)
    ours.write_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Evaluation of &lt;img" in page and "Flagged unknown" in page and "threshold of 0.2" in page
    assert "Top-5" not in page and "<img src=x" not in page


def test_two_multi_label_models_differ_only_where_one_is_better():
    random = np.random.default_rng(0)
    labels, noise = random.random((400, 3)) < 0.3, random.normal(size=(3, 400, 3))
    models = [noise[0] + labels, noise[0] + 1.15 * labels, noise[0] + 0.1 * noise[1] + labels]
    better, same = Comparison(tuple(evaluation(logits, labels) for logits in models)).differences
    precisions = [reference.average_precision_score(labels, logits) for logits in models]
    assert better["difference"] == pytest.approx(precisions[1] - precisions[0])
    assert 0 < better["interval"][0] < better["difference"] < better["interval"][1]
    assert same["interval"][0] < 0 < same["interval"][1]


def test_the_command_matches_classes_by_name_and_goes_on_past_a_bad_file(vit_command, model_folder, tmp_path):
    write_classes(tmp_path / "train", {"cat": 1, "Fox": 1, "unknown to the model": 1})
    test = write_classes(tmp_path / "test", {"cat": 5, "Fox": 4})
    classifier = vit.load(model_folder)
    places = [
        [p.label for p in classifier.predict(path, 6)].index(path.parent.name.lower()) for path in test.glob("*/*")
    ]
    (test / "cat/bad.jpg").write_text("no")
    status, out, err = vit_command("evaluate", tmp_path, "--model", model_folder, "--format=json")
    scores = json.loads(out)
    assert (status, "bad.jpg" in err, scores["images"], scores["unreadable"]) == (1, True, 9, 1)
    assert (scores["top1"], scores["top5"]) == (np.mean(np.array(places) == 0), np.mean(np.array(places) < 5))
    assert f"{scores['top1']:.1%}" in vit_command("evaluate", tmp_path, "--model", model_folder)[1]
    with pytest.raises(vit.ImageError, match=r"bad\.jpg"):
        vit.evaluate(classifier, tmp_path)


def test_weights_with_no_head_are_not_evaluated(vit_command, colours, tmp_path):
    tiny_model(labels=()).save(tmp_path)
    assert "vit finetune" in vit_command("evaluate", colours, "--model", tmp_path)[2]


@pytest.mark.parametrize(("classes", "images", "part"), [(5, 200, "#matrix"), (1000, 50_000, "#pairs")])
def test_the_page_in_a_browser(tmp_path, classes, images, part):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the path")
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=images)
    logits = random.standard_normal((images, classes), dtype=np.float32)
    logits[np.arange(images), labels] += 2 * (labels > 0)
    photo().save(file := tmp_path / f"{MARKUP}.png")
    names = [MARKUP, *(f"class {number}" for number in range(1, classes))]
    evaluation(logits, labels, file, names).write_report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 2_000_000

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 375, "height": 700})
        problems, requests = [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert (problems, requests, page.title()) == ([], [page.url], "Evaluation of data")
        assert page.locator(part).is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [50] * 48
        assert MARKUP in page.locator("figcaption").first.inner_text()
        for descending in (False, True):
            page.get_by_role("button", name="Recall").click()
            recalls = [float(text[:-1]) for text in page.locator("#classes td:nth-child(4)").all_text_contents()]
            assert (len(recalls), recalls) == (classes, sorted(recalls, reverse=descending))
        page.fill("#filter", "ONERROR")
        assert page.locator("#classes tbody tr:visible td.text").all_text_contents() == [MARKUP]


def test_archives_and_a_folder_in_a_csv(tmp_path):
    tiny_model(labels=("n01440764", "n02102040")).save(tmp_path / "model")
    classifier, plain = (
        vit.load(tmp_path / "model"),
        write_classes(tmp_path / "plain", {"n01440764": 3, "n02102040": 2}),
    )
    packed = vit.evaluate(classifier, write_official_archives(plain, plain, tmp_path / "archives"))
    assert packed.summary["loss"] == pytest.approx(vit.evaluate(classifier, plain).summary["loss"], abs=1e-5)
    packed.write_report(tmp_path / "report.html")
    (tmp_path / "rows.csv").write_text("path,label\nplain/n01440764,n01440764\nplain/n02102040/0.png,n02102040")
    with pytest.raises(vit.VitError, match="n01440764"):
        vit.evaluate(classifier, tmp_path / "rows.csv")
