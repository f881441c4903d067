"""Check `vit explain` by deleting patches, `vit duplicates` by planting copies, and `vit audit` by swapping labels.

python scripts/benchmark_analysis.py deletion|duplicates|labels PHOTOS [--seed N]

PHOTOS is a folder of distinct photos: for `labels` in class folders, and otherwise at any depth.
`labels` needs cleanlab, its peer.
"""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
from measure import print_header, print_row

import vit
from vit.analysis.label_errors import score_labels
from vit.data.duplicates.groups import assign_groups
from vit.data.duplicates.links import ConcatenatedSplits, find_links
from vit.data.images import Files
from vit.data.labelled import Split
from vit.images.find import find_images
from vit.model.tasks import SINGLE_LABEL
from vit.model.unknown import normalize_l2


def deletion(paths: list[str], random: np.random.Generator) -> None:
    classifier, shares, scores = vit.load("small"), (0.1, 0.3), []
    for path in random.choice(paths, 40, replace=False):
        explanation, pixels = vit.explain(classifier, path), classifier.pixels(path)
        maps = explanation.class_map, explanation.rollout, random.random(explanation.rollout.shape)
        masks = [np.kron(heat > np.quantile(heat, 1 - share), np.ones((16, 16))) for heat in maps for share in shares]
        logits = classifier.engine.logits(np.where(np.array(masks)[..., None], 128, pixels).astype(np.uint8))
        scores.append([explanation.target.score, *SINGLE_LABEL.compute_scores(logits, 1)[:, explanation.target.index]])
    whole, *means = np.mean(scores, axis=0)
    title = f"The predicted class's mean score, from {whole:.2f}, as patches turn grey"
    print_header(title, "Patches chosen by", *(f"{share:.0%} deleted" for share in shares))
    for name, row in zip(("the class map", "rollout", "chance"), np.reshape(means, (3, -1)), strict=True):
        print_row(name, *(f"{score:.2f}" for score in row))


def duplicates(paths: list[str], random: np.random.Generator) -> None:
    kinds, planted = ("resized", "recompressed", "cropped", "all three"), {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, path in enumerate(random.choice(paths, 400, replace=False).tolist()):
            image, kind = vit.read_image(path), kinds[number % 4]
            if kind in ("cropped", "all three"):  # up to 8% from each edge
                left, top, right, bottom = random.uniform(0, 0.08, 4) * (image.size * 2)
                image = image.crop((left, top, image.width - right, image.height - bottom))
            if kind in ("resized", "all three"):
                image = image.resize(tuple((random.uniform(0.3, 0.8) * np.array(image.size)).astype(int)))
            quality = int(random.integers(25, 70)) if kind in ("recompressed", "all three") else 95
            image.save(copy := f"{scratch}/{number}.jpg", quality=quality)
            planted[frozenset((path, copy))] = kind
        found = {
            frozenset(pair) for group in vit.duplicates([*paths, scratch]) for pair in combinations(group.paths, 2)
        }
    print_header(f"400 copies planted among {len(paths):,} photos", "Copy", "Recall")
    for kind in kinds:
        print_row(kind, f"{np.mean([pair in found for pair in planted if planted[pair] == kind]):.0%}")
    print(f"\nPrecision: {len(found & planted.keys()) / len(found):.1%} of {len(found)} pairs. Not planted:")
    for pair in sorted(map(sorted, found - planted.keys())):
        print(*pair)


def labels(paths: list[str], random: np.random.Generator) -> None:
    paths = sorted(random.permutation(paths)[:5000].tolist())
    truth = np.unique([Path(path).parent.name for path in paths], return_inverse=True)[1]
    pool = ConcatenatedSplits([Split(Files(paths), np.arange(len(paths)), truth)])
    compare_with_cleanlab(vit.load("small").embed(paths), truth, assign_groups(pool, find_links(pool)), random)


def compare_with_cleanlab(
    features: np.ndarray, truth: np.ndarray, groups: np.ndarray, random: np.random.Generator
) -> None:
    from cleanlab.filter import find_label_issues
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    classes, swapped = truth.max() + 1, random.permutation(len(truth)) < len(truth) // 10
    shifts = {"to any class": random.integers(1, classes, len(truth)), "to the next class": 1}
    print_header(f"10% of {len(truth):,} labels swapped", "Swapped", "Found by", "Precision", "Recall")
    for kind, shift in shifts.items():
        given = (truth + swapped * shift) % classes
        verdicts = score_labels(features, given, groups)
        found = {"vit audit": (verdicts.error_probability > 0.5) & (verdicts.outlying <= 0.5)}
        for strength in (1, 10, 100):  # scikit-learn's default is 1
            probe = LogisticRegression(C=strength, max_iter=200)
            probabilities = cross_val_predict(probe, normalize_l2(features), given, cv=5, method="predict_proba")
            for rule in (
                "prune_by_noise_rate",
                "confident_learning",
                "predicted_neq_given",
            ):  # the first is the default
                found[f"cleanlab, C={strength}, {rule}"] = find_label_issues(
                    given, probabilities, filter_by=rule, n_jobs=1
                )
        for name, flagged in found.items():
            print_row(kind, name, f"{swapped[flagged].mean():.1%}", f"{flagged[swapped].mean():.1%}")


if __name__ == "__main__":
    checks = {"deletion": deletion, "duplicates": duplicates, "labels": labels}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=checks)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    checks[options.check](list(find_images(options.photos)), np.random.default_rng(options.seed))
