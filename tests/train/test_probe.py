import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from torch.utils._python_dispatch import TorchDispatchMode

from vit.data.images import Files
from vit.data.labelled import Split
from vit.model.tasks import SINGLE_LABEL
from vit.train.classify.probe import fit_logistic_head, fit_probe


def generate_clusters(classes, each, caught_warnings=1.0, width=24, seed=0):
    means, labels = np.random.default_rng(0).normal(size=(classes, width)), np.arange(classes * each) % classes
    features = means[labels] + caught_warnings * np.random.default_rng([seed, 1]).normal(size=(len(labels), width))
    return features.astype(np.float32), labels, means.astype(np.float32)


def run_probe(features, labels, names=None, groups=None, balance=False):
    split = Split(Files([]), np.arange(len(labels)), labels, groups)
    return fit_probe(features, split, labels.max() + 1, SINGLE_LABEL, balance, names)


def test_the_head_predicts_as_scikit_learns_discriminant():
    features, labels, _ = generate_clusters(3, 30, caught_warnings=3)
    fitted = run_probe(features, labels)
    shrinkage = (0.3, 0.03, 0.1, 0.7)[fitted.scores.best_index]
    reference = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage).fit(features, labels)
    assert fitted.head.compute_logits(torch.tensor(features)).argmax(1).tolist() == reference.predict(features).tolist()


def test_the_multi_label_head_is_scikit_learns_logistic_regression():
    features, labels, _ = generate_clusters(3, 30, caught_warnings=3, width=6)
    targets = np.stack([labels == 0, labels > 0], axis=1)
    scores = (
        fit_logistic_head(torch.tensor(features), torch.tensor(targets), 0.05)
        .compute_logits(torch.tensor(features))
        .sigmoid()
    )
    scale = np.linalg.norm(features - features.mean(0), axis=1).mean()
    reference = LogisticRegression(C=1 / (0.05 * scale**2), tol=1e-8).fit(features, targets[:, 1])
    assert np.allclose(scores[:, 1], reference.predict_proba(features)[:, 1], atol=5e-3)


def test_the_text_weight_falls_with_more_labels_and_is_zero_for_wrong_names():
    def get_text_weight(each, order):
        features, labels, means = generate_clusters(20, each, caught_warnings=2)
        names = means + np.random.default_rng(2).normal(size=means.shape).astype(np.float32)
        return run_probe(features, labels, names[order]).text_weight

    is_correct, wrong = np.arange(20), np.roll(np.arange(20), 1)
    assert get_text_weight(2, is_correct) > get_text_weight(60, is_correct)
    assert get_text_weight(5, wrong) == 0


def test_grouped_near_copies_do_not_inflate_the_estimate():
    groups = np.arange(240) // 4
    features = np.random.default_rng(0).normal(size=(60, 128)).astype(np.float32)[groups]
    assert run_probe(features, groups % 2).scores.accuracy > 0.9
    low, high = run_probe(features, groups % 2, groups=groups).scores.compute_interval()
    assert low < 0.5 < high


def test_the_prior_does_not_count_against_the_class_that_is_held_out():
    features, labels = np.zeros((30, 8), np.float32), np.arange(30) % 6
    assert run_probe(features, labels, groups=labels + 6 * (np.arange(30) // 12)).scores.accuracy == pytest.approx(
        1 / 6
    )


def test_single_images_give_a_head_and_no_estimate():
    features, labels, _ = generate_clusters(4, 1)
    fitted = run_probe(features, labels)
    assert fitted.scores is None
    assert fitted.head.compute_logits(torch.tensor(features)).argmax(1).tolist() == [0, 1, 2, 3]


def test_balance_ignores_how_common_a_class_is():
    labels = (np.arange(400) < 20).astype(int)
    features = (np.random.default_rng(0).normal(size=(400, 2)) + 0.7 * labels[:, None]).astype(np.float32)
    recall = [
        run_probe(features, labels, balance=on).head.compute_logits(torch.tensor(features[:20])).argmax(1)
        for on in (0, 1)
    ]
    assert recall[0].sum() < 5 < 10 < recall[1].sum()


def test_no_tensor_grows_as_images_times_classes():
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            result = function(*arguments, **options or {})
            self.size = max(self.size, result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    features, labels, _ = generate_clusters(5000, 2, caught_warnings=0.1)
    with Largest() as largest:
        assert run_probe(features, labels).scores.accuracy > 0.9
    assert largest.size < len(labels) * 5000 / 10
