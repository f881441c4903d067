"""How well a model's unknown rule works, and what it costs.

python scripts/benchmark_decisions.py MODEL KNOWN_PHOTOS OTHER_PHOTOS...
"""

import argparse
import statistics
import time
from itertools import islice

import numpy as np

import vit
from vit.infer.batches import expand, successes
from vit.model.metrics import compute_roc_auc


def novelty(classifier: vit.Classifier, folder: str) -> np.ndarray:
    outcomes = classifier.run(expand(folder), lambda pixels: classifier.engine.outputs(pixels).novelty)
    return np.array([value for _, _, value in successes(outcomes)])


def extra_time(classifier: vit.Classifier, folder: str, turns: int = 100) -> float:
    """The median share of time that the rule adds to a batch, measured in turns with and without it."""
    engine, configs = classifier.engine, [classifier.config, classifier.config.without_decisions()]
    pixels = np.stack([classifier.pixels(image) for image in islice(expand(folder), engine.batch_size)])
    engine.outputs(pixels)
    seconds: list[list[float]] = [[], []]
    for turn in range(turns):
        for index in (turn % 2, 1 - turn % 2):
            engine.config = configs[index]
            started = time.perf_counter()
            engine.outputs(pixels)
            seconds[index].append(time.perf_counter() - started)
    engine.config = configs[0]
    return statistics.median(with_rule / without for with_rule, without in zip(*seconds, strict=True)) - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("known", help="test images of the model's own classes")
    parser.add_argument("others", nargs="*", help="folders of images that belong to no class")
    options = parser.parse_args()
    classifier = vit.load(options.model)
    print(f"The rule adds {extra_time(classifier, options.known):.1%} to the time of a batch.")
    if options.others:
        known = novelty(classifier, options.known)
        print(f"{options.known}: {np.mean(known > 1):.1%} of {len(known):,} flagged")
    for folder in options.others:
        other = novelty(classifier, folder)
        area = compute_roc_auc(np.concatenate([known, other]), np.arange(len(known) + len(other)) >= len(known))
        print(f"{folder}: {np.mean(other > 1):.1%} of {len(other):,} flagged, AUROC {area:.3f}")


if __name__ == "__main__":
    main()
