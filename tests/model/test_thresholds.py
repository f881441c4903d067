from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.metrics import f1_score

from tests.model.synthetic import create_config, embed_as_outlier, generate_clusters
from vit.errors import VitError
from vit.model.calibration import LabelledOutputs, fit_decisions, flag_unknown
from vit.model.decisions import compute_decision_margin, decide
from vit.model.fit_thresholds import fit_thresholds
from vit.model.tasks import MULTI_LABEL
from vit.model.thresholds import Target, Threshold

TWO, THREE = create_config(2), create_config(3)


def fit_config(settings, held_out, *targets):
    return replace(settings, thresholds=fit_thresholds(settings, held_out, np.zeros(len(held_out), bool), targets))


def compute_recall_and_precision(settings, outputs, index):
    chosen, is_positive = decide(settings, outputs.logits, 0.0).chosen[:, index], outputs.labels == index
    return chosen[is_positive].mean(), is_positive[chosen].mean()


@given(st.integers(0, 999), st.floats(0.01, 0.99), st.floats(0.5, 3))
def test_with_two_classes_or_several_labels_a_threshold_is_on_the_score(seed, value, temperature):
    logits = np.random.default_rng(seed).normal(0, 3, (50, 2))
    single = replace(TWO, thresholds=(Threshold(1, value),), temperature=temperature)
    above = softmax(logits / temperature, axis=1)[:, 1] > value
    assert np.array_equal(decide(single, logits, 0.0).chosen, np.stack([~above, above], axis=1))
    several = decide(replace(single, task=MULTI_LABEL), logits, 0.0).chosen
    assert np.array_equal(several, expit(logits / temperature) > [0.5, value])
    assert compute_decision_margin(single, temperature * np.log([[1 - value, value]])) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(("images", "copies"), [(60, 1), (400, 1), (16, 6), (100, 6)])
def test_a_recall_holds_on_new_images_nine_times_in_ten(images, copies):
    new = generate_clusters(8000, 999, 2, spread=0.9)
    recalls = []
    for seed in range(100):
        sample = generate_clusters(images, seed, 2, spread=0.9, copies=copies)
        with suppress(VitError):  # the threshold gives all images one answer
            recalls.append(compute_recall_and_precision(fit_config(TWO, sample, Target("b", 0.9)), new, 1)[0])
    assert len(recalls) >= (100 if images >= 100 else 50)
    assert compute_recall_and_precision(TWO, new, 1)[0] < 0.8
    assert np.less(recalls, 0.9).sum() <= 15
    assert np.median(recalls) < (0.94 if images == 400 else 0.99)


def test_a_precision_holds_on_new_images():
    new, target = generate_clusters(8000, 999, 2, spread=0.7), Target("b", min_precision=0.92)
    settings = [fit_config(TWO, generate_clusters(1000, seed, 2, spread=0.7), target) for seed in range(60)]
    recalls, precisions = np.array([compute_recall_and_precision(each, new, 1) for each in settings]).T
    assert np.mean(precisions >= 0.92) >= 0.8
    assert np.median(recalls) > 0.5


def test_a_target_that_is_met_already_changes_no_decision():
    settings = fit_config(THREE, generate_clusters(300, 0), Target("b", 0.9, 0.9))
    assert settings.thresholds == (Threshold(1, 0.5, 0.9, 0.9),)
    assert settings.targets == (Target("b", 0.9, 0.9),)


def test_targets_for_competing_classes_are_all_met():
    held_out = generate_clusters(1500, 0, spread=0.6)
    settings = fit_config(THREE, held_out, Target("a", 0.85), Target("B", 0.85))
    assert min(compute_recall_and_precision(settings, held_out, index)[0] for index in (0, 1)) > 0.85


def test_an_unknown_image_counts_as_a_miss():
    held_out, unknown = generate_clusters(2000, 0, 2, spread=0.9), np.arange(2000) < 100
    settings = replace(TWO, thresholds=fit_thresholds(TWO, held_out, unknown, [Target("b", 0.9)]))
    assert 0.9 < decide(settings, held_out.logits, 2.0 * unknown).chosen[held_out.labels == 1, 1].mean() < 0.93
    with pytest.raises(VitError, match="50 of the 1,000 images of 'b' are flagged"):
        fit_thresholds(TWO, held_out, unknown, [Target("b", 0.97)])


@pytest.mark.parametrize(
    ("images", "targets", "message"),
    [
        (40, [Target("b", 0.9)], "at least 22 held-out images of 'b', and there are 20"),
        (400, [Target("b", min_precision=0.99)], "at least 230 held-out"),
        (400, [Target("b", min_precision=0.98)], "support at most"),
        (900, [Target("b", 0.95), Target("b", min_precision=0.85)], "both that recall and that precision"),
        (900, [Target("a", 0.95), Target("b", 0.95)], "all of these targets at once"),
        (400, [Target("b", 0.9), Target("b", 0.8)], "twice"),
        (400, [Target("z", 0.9)], "no class 'z'"),
    ],
)
def test_a_target_that_cannot_be_confirmed_is_refused(images, targets, message):
    with pytest.raises(VitError, match=message):
        fit_config(TWO, generate_clusters(images, 0, 2, spread=0.9), *targets)


def test_the_limit_is_raised_for_a_high_variance_class_with_a_target():
    def sample(seed):
        outputs, varied = generate_clusters(3000, seed, 2), generate_clusters(3000, seed, 2, spread=0.2)
        outputs.features[1::2] = varied.features[1::2]
        return outputs.subset((outputs.labels == 0) | (np.arange(3000) < 150))

    plain, strict = (
        fit_decisions(TWO, sample(0), sample(1), embed=embed_as_outlier, targets=targets)
        for targets in ([], [Target("b", 0.9)])
    )
    new = generate_clusters(2000, 2, 2, spread=0.2).features[1::2]
    assert (
        np.mean(strict.unknown.compute_novelty(new) > 1) < 0.06 < 0.1 < np.mean(plain.unknown.compute_novelty(new) > 1)
    )


def test_one_outlier_in_a_small_sample_does_not_make_a_recall_unreachable(caplog):
    train, held_out = generate_clusters(600, 0, 2), generate_clusters(12, 1, 2, copies=5)
    held_out.features[5:10] = np.eye(16)[1] + 0.62 * (np.arange(16) % 3 == 2)
    settings = fit_decisions(TWO, train, held_out, embed=embed_as_outlier, targets=[Target("b", 0.9)])
    assert not flag_unknown(settings, held_out).any()
    assert "unknown images is raised" in caplog.text and "count as about 6" in caplog.text
    assert settings.unknown.compute_novelty(embed_as_outlier([0])) > 1


def test_near_copies_cannot_confirm_a_precision():
    with pytest.raises(
        VitError, match=r"at least 22 different images of 'b', and without near-copies there are about 10\."
    ):
        fit_config(TWO, generate_clusters(20, 0, 2, copies=6), Target("b", min_precision=0.9))


def test_a_target_needs_held_out_images():
    with pytest.raises(VitError, match="did not train on"):
        fit_decisions(TWO, generate_clusters(100, 0, 2), None, embed=embed_as_outlier, targets=[Target("b", 0.9)])


def test_multi_label_classes_get_thresholds_that_raise_f1_on_new_images():
    def sample(images, seed):
        random = np.random.default_rng(seed)
        labels = random.random((images, 3)) < [0.1, 0.4, 0.002]
        return LabelledOutputs(random.normal(size=(images, 16)), random.normal(2 * labels + [-3, 0.5, -3]), labels)

    plain, new = create_config(task=MULTI_LABEL), sample(5000, 1)
    tuned = fit_decisions(plain, None, sample(500, 0), embed=embed_as_outlier, unknown_share=0)
    before, after = (
        f1_score(new.labels, decide(each, new.logits, 0.0).chosen, average=None) for each in (plain, tuned)
    )
    assert (after[:2] > before[:2] + 0.08).all()
    assert [threshold.index for threshold in tuned.thresholds] == [0, 1]  # class 2 has too few images
    assert tuned.unknown is None
