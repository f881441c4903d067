import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from scipy.stats import binomtest
from sklearn import metrics as reference

from vit.model import metrics
from vit.model.tasks import MULTI_LABEL, SINGLE_LABEL


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 999), st.integers(1, 60))
def test_single_label_metrics_equal_scikit_learns(seed, images):
    random = np.random.default_rng(seed)
    logits, labels = random.normal(size=(images, 8)), random.integers(8, size=images)
    assert SINGLE_LABEL.compute_metrics(logits, labels) == pytest.approx(
        {
            "loss": reference.log_loss(labels, softmax(logits, axis=1), labels=range(8)),
            "top1": reference.accuracy_score(labels, logits.argmax(1)),
            "top5": reference.top_k_accuracy_score(labels, logits, k=5, labels=range(8)),
            "balanced_accuracy": reference.balanced_accuracy_score(labels, logits.argmax(1)),
        }
    )


@given(st.integers(0, 999))
def test_multi_label_metrics_equal_scikit_learns_with_ties(seed):
    random = np.random.default_rng(seed)
    logits, labels = random.normal(size=(40, 4)).round(), random.random((40, 4)) < 0.4
    assert MULTI_LABEL.compute_metrics(logits, labels) == pytest.approx(
        {
            "loss": reference.log_loss(labels.ravel(), expit(logits).ravel()),
            "map": reference.average_precision_score(labels, logits),
        }
    )


def test_balanced_accuracy_penalizes_always_predicting_the_majority():
    scores = SINGLE_LABEL.compute_metrics(np.tile([1.0, 0.0], (10, 1)), np.array([0] * 9 + [1]))
    assert (scores["top1"], scores["balanced_accuracy"]) == (0.9, 0.5)


def test_equal_logits_count_as_the_first_class():
    assert SINGLE_LABEL.compute_metrics(np.zeros((4, 4)), np.arange(4))["top1"] == 0.25


def test_the_temperature_is_recovered_and_bounded():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (5000, 5))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(1)
    assert SINGLE_LABEL.fit_temperature(2.5 * logits, labels) == pytest.approx(2.5, rel=0.05)
    assert SINGLE_LABEL.fit_temperature(0.3 * logits, labels) == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize(("margin", "images"), [(2, 100), (2, 1000), (1, 50)])
def test_confidence_without_errors_is_bounded_by_laplaces_rule(margin, images):
    temperature = SINGLE_LABEL.fit_temperature(np.tile([margin, 0.0], (images, 1)), np.zeros(images, int))
    assert temperature == pytest.approx(margin / np.log(images + 1), rel=0.01)


@given(st.integers(0, 999))
def test_curves_equal_scikit_learns_with_ties(seed):
    random = np.random.default_rng(seed)
    is_positive = np.arange(40) % 3 == 0
    scores = (random.normal(size=40) + is_positive).round(1)
    assert metrics.compute_roc_auc(scores, is_positive) == pytest.approx(reference.roc_auc_score(is_positive, scores))
    precision, recall, _ = reference.precision_recall_curve(is_positive, scores)
    assert np.allclose(metrics.compute_precision_recall_curve(scores, is_positive), [precision[-2::-1], recall[-2::-1]])


def test_a_group_of_near_copies_counts_once():
    is_correct, labels = np.arange(50) < 40, np.arange(50) % 2
    expected = binomtest(40, 50).proportion_ci(method="wilson")
    copied = [np.repeat(values, 6) for values in (is_correct, labels, np.arange(50))]
    assert metrics.compute_accuracy_interval(*copied) == pytest.approx(tuple(expected), abs=1e-6)
    assert metrics.compute_accuracy_interval(*copied, balanced=True) == pytest.approx(
        metrics.compute_accuracy_interval(is_correct, labels, balanced=True)
    )


@pytest.mark.parametrize(
    ("groups", "recalls"),
    [([40, 2, 1, 2], [0.97, 0.5, 0.7, 0.3]), ([1] * 200, [0.85] * 200), ([300, 300], [0.9, 0.7])],
)
def test_the_balanced_interval_covers_the_truth(groups, recalls):
    random, labels = np.random.default_rng(0), np.repeat(np.arange(len(groups)), groups)
    covered = []
    for _ in range(100):
        is_correct = random.random(len(labels)) < np.array(recalls)[labels]
        copied = [np.repeat(values, 3) for values in (is_correct, labels, np.arange(len(labels)))]
        low, high = metrics.compute_accuracy_interval(*copied, balanced=True)
        covered.append(low <= np.mean(recalls) <= high)
    assert np.mean(covered) >= 0.91
    assert high - low < (0.6 if sum(groups) < 100 else 0.13)


def test_the_paired_interval_covers_the_truth_and_is_narrower_than_two_separate_ones():
    draws = np.random.default_rng(0).random((300, 400))
    intervals = np.array([metrics.compute_paired_interval((draw > 0.02) & (draw < 0.7), draw < 0.71) for draw in draws])
    assert np.mean((intervals[:, 0] <= 0.03) & (intervals[:, 1] >= 0.03)) >= 0.92
    assert np.ptp(intervals, axis=1).mean() < 0.05
