import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.covariance import ShrunkCovariance

from tests.helpers import photo, tiny_model
from tests.model.synthetic import WIDTH, create_config, embed_as_outlier, generate_clusters
from vit.infer.torch_engine import TorchEngine
from vit.model.calibration import LabelledOutputs, fit_decisions, fit_unknown_rule, sample_rule_indices
from vit.model.decisions import compute_novelty, decide
from vit.model.tasks import MULTI_LABEL, SINGLE_LABEL
from vit.model.thresholds import Threshold


def fit_rule(train, held_out=None, **options):
    return fit_unknown_rule(
        create_config(), train, held_out, embed=embed_as_outlier, **{"backbone_trained": False} | options
    )


def compute_flagged_fraction(rule, features):
    return np.mean(rule.compute_novelty(getattr(features, "features", features)) > 1)


def test_the_distance_equals_scipys_with_scikit_learns_covariance():
    train, new = generate_clusters(300, 0), generate_clusters(20, 1, spread=0.4)
    known, queries = (each.features / np.linalg.norm(each.features, axis=1, keepdims=True) for each in (train, new))
    means = np.stack([known[train.labels == label].mean(axis=0) for label in range(3)])
    precision = ShrunkCovariance(shrinkage=0.5).fit(known - means[train.labels]).precision_
    expected = cdist(queries, means, "mahalanobis", VI=precision).min(axis=1) ** 2
    rule = fit_rule(train)
    ratios = rule.compute_novelty(new.features) / expected
    assert ratios == pytest.approx(ratios[0], rel=1e-3)


@pytest.mark.parametrize("share", [0.01, 0.1])
@pytest.mark.parametrize("held_out", [0, 100, 3000])
def test_the_flagged_fraction_matches_unknown_share(share, held_out):
    rules = [
        fit_rule(
            generate_clusters(900, seed),
            generate_clusters(held_out, seed + 10),
            unknown_share=share,
        )
        for seed in range(8)
    ]
    new = generate_clusters(5000, 99)
    assert 0.6 * share < np.mean([compute_flagged_fraction(rule, new) for rule in rules]) < 1.5 * share
    assert compute_flagged_fraction(rules[0], np.random.default_rng(0).normal(size=(200, WIDTH))) > 0.97


def test_training_features_that_are_tighter_than_new_ones_do_not_set_the_limit():
    train, new = generate_clusters(600, 0, spread=0.12), generate_clusters(5000, 2)
    assert compute_flagged_fraction(fit_rule(train), new) > 0.1
    assert compute_flagged_fraction(fit_rule(train, generate_clusters(60, 1)), new) < 0.03
    assert fit_rule(train, generate_clusters(4, 1), backbone_trained=True) is None


def test_cross_validated_distances_set_the_limit():
    distances = np.linspace(1, 2, 1001)
    held_out = LabelledOutputs(np.zeros((1001, 0)), np.zeros((1001, 3)), np.arange(1001) % 3, distances=distances)
    assert fit_rule(generate_clusters(300, 0), held_out, backbone_trained=True).limit == pytest.approx(1.99)


def test_cross_validation_keeps_near_copies_together():
    train, new = generate_clusters(20, 0, copies=6), generate_clusters(3000, 1)
    assert (
        compute_flagged_fraction(fit_rule(train), new)
        < 0.06
        < compute_flagged_fraction(fit_rule(replace(train, groups=None)), new)
    )


def test_one_held_out_outlier_does_not_disable_the_rule():
    held_out = generate_clusters(80, 1)
    held_out.features[0] = -1
    assert (
        compute_flagged_fraction(
            fit_rule(generate_clusters(600, 0), held_out), np.random.default_rng(0).normal(size=(200, WIDTH))
        )
        > 0.97
    )


@pytest.mark.parametrize("images", [1, 2, 3])
def test_very_few_images_per_class_do_not_flag_most_new_ones(images):
    train, new = (
        generate_clusters(12 * images, 0, classes=12, spread=0.05),
        generate_clusters(600, 1, classes=12, spread=0.05),
    )
    assert compute_flagged_fraction(fit_rule(train), new) < 0.05


def test_too_few_images_give_no_rule_and_identical_ones_a_usable_one():
    assert fit_rule(generate_clusters(9, 0)) is None
    same = generate_clusters(30, 0, spread=0)
    assert compute_flagged_fraction(fit_rule(same), same) == 0


def test_multi_label_images_with_any_mix_of_classes_are_known():
    def sample(seed):
        random = np.random.default_rng(seed)
        labels = random.random((2000, 3)) < 0.4
        features = np.eye(WIDTH)[-1] + labels @ np.eye(3, WIDTH) + random.normal(0, 0.1, (2000, WIDTH))
        return LabelledOutputs(features, features[:, :3] - 0.5, labels)

    rule = fit_decisions(create_config(task=MULTI_LABEL), sample(0), sample(1), embed=embed_as_outlier).unknown
    assert compute_flagged_fraction(rule, sample(2)) < 0.025
    assert compute_flagged_fraction(rule, np.random.default_rng(0).normal(size=(200, WIDTH))) > 0.97


def test_blank_and_noise_frames_are_flagged_where_the_distance_alone_misses_them():
    def embed(pixels):
        """Like a small network, it sees little but the mean colour and how much large detail there is."""
        blocks = pixels.reshape(-1, 2, 8, 2, 8, 3).mean(axis=(2, 4)) / 255
        seen = [np.full(len(pixels), 8), blocks.mean(axis=(1, 2)), blocks.std(axis=(1, 2)).mean(axis=1)]
        return np.pad(np.column_stack(seen), ((0, 0), (0, WIDTH - 5))).astype(np.float32)

    random = np.random.default_rng(0)
    steps = np.repeat([-1, 1], 8)[:, None] * random.uniform(25, 100, (2000, 1, 1, 1))
    scenes = embed(random.normal(128, 60, (2000, 1, 1, 3)) + steps + np.zeros((16, 16, 3)))
    rule = fit_unknown_rule(
        create_config(), LabelledOutputs(scenes, scenes, np.zeros(2000, int)), None, embed=embed, backbone_trained=False
    )
    flat = [np.full((16, 16, 3), colour) for colour in (0, 255, 120, *random.integers(0, 256, (20, 3)))]
    frames = embed(np.stack(flat + list(random.integers(0, 256, (10, 16, 16, 3)))))
    assert compute_flagged_fraction(replace(rule, blank_direction=np.zeros(0)), frames) < 0.5
    assert compute_flagged_fraction(rule, frames) == 1
    assert compute_flagged_fraction(rule, scenes) < 0.02


def test_a_class_of_blank_frames_stays_known():
    model = tiny_model(labels=("empty", "part"))
    embed = TorchEngine(model, exact=True).features
    pixels = np.stack([np.asarray(photo(16, 16, seed)) * np.uint8(seed % 2) for seed in range(200)])
    train = LabelledOutputs(embed(pixels), np.zeros((200, 2)), np.arange(200) % 2)
    rule = fit_unknown_rule(model.config, train, None, embed=embed, backbone_trained=False)
    assert compute_flagged_fraction(rule, train.features[::2]) == 0


def test_a_rescaled_rule_flags_the_same_share_of_a_noisier_network():
    rule, exact = fit_rule(generate_clusters(1500, 0)), generate_clusters(3000, 1).features
    noisy = exact + np.random.default_rng(0).normal(0, 0.1, exact.shape)
    rescaled = rule.rescale_limit(rule.compute_novelty(noisy), reference=rule.compute_novelty(exact))
    assert compute_flagged_fraction(rescaled, noisy) < 0.02 < 0.04 < compute_flagged_fraction(rule, noisy)


def test_many_images_of_thousands_of_classes_need_little_memory():
    random = np.random.default_rng(0)
    labels = np.concatenate([np.arange(2000), random.zipf(1.5, 98_000) % 2000])
    rows = sample_rule_indices(labels)
    assert (len(rows), len(set(labels[rows]))) == (10_000, 2000)
    features = random.standard_normal((100_000, WIDTH), np.float32)
    outputs = LabelledOutputs(features, features[:, :3], labels)
    tracemalloc.start()
    fit_rule(outputs, outputs.subset(rows))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # every image against every class would take 800 MB


@pytest.mark.parametrize("task", [SINGLE_LABEL, MULTI_LABEL])
def test_tensors_give_the_same_decisions_as_arrays(task):
    rule = replace(
        fit_rule(generate_clusters(300, 0)),
        blank_direction=np.ones(WIDTH, np.float32),
        blank_bias=-5.0,
    )
    settings = replace(create_config(3, task), unknown=rule, thresholds=(Threshold(1, 0.05),), temperature=2.0)
    new = generate_clusters(200, 1, spread=0.2)
    expected = decide(settings, new.logits, compute_novelty(settings, new.features, new.logits))
    features, logits = torch.from_numpy(new.features), torch.from_numpy(new.logits)
    unknown, chosen = decide(settings, logits, compute_novelty(settings, features, logits, torch), torch)
    assert 0 < expected.unknown.mean() < 1
    assert not expected.chosen[expected.unknown].any()
    assert np.array_equal(unknown, expected.unknown) and np.array_equal(chosen, expected.chosen)
