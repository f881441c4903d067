import numpy as np
from sklearn.covariance import ShrunkCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tests.model.synthetic import generate_clusters
from vit.model.folds import assign_folds
from vit.model.lda import ClassStatistics

DATA = generate_clusters(90, 0, spread=0.6)


def test_the_head_equals_scikit_learns_up_to_a_factor():
    statistics = ClassStatistics.from_features(DATA.features, DATA.labels, 3)
    weight, bias = statistics.fit_head(0.3)
    reference = LinearDiscriminantAnalysis("lsqr", covariance_estimator=ShrunkCovariance(shrinkage=0.3))
    expected = reference.fit(DATA.features, DATA.labels).decision_function(DATA.features)
    logits = (DATA.features @ weight.T + bias) / statistics.covariance.diagonal().mean()
    np.testing.assert_allclose(logits - logits[:, :1], expected - expected[:, :1], atol=1e-3)


def test_subtracting_a_fold_equals_giving_it_zero_weight():
    in_fold = np.arange(90) < 20
    total = ClassStatistics.from_features(DATA.features, DATA.labels, 3)
    difference = total - ClassStatistics.from_features(DATA.features[in_fold], DATA.labels[in_fold], 3)
    weighted = ClassStatistics.from_features(DATA.features, DATA.labels, 3, 1.0 - in_fold)
    np.testing.assert_allclose(difference.means, weighted.means, atol=1e-10)
    np.testing.assert_allclose(difference.covariance, weighted.covariance, atol=1e-10)


def test_folds_keep_groups_whole_and_balance_each_stratum():
    groups = np.repeat(np.arange(30), 4)
    folds = assign_folds(groups % 3, groups, 5)
    assert (np.ptp(folds.reshape(30, 4), axis=1) == 0).all()
    assert (np.bincount(groups % 3 * 5 + folds) == 8).all()
