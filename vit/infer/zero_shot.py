"""Zero-shot classifiers for the classes of a data set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vit.errors import VitError, some_of
from vit.infer.classifier import Classifier
from vit.infer.labels import DescribedClasses, describe
from vit.model.classes import Class
from vit.model.tasks import TaskType
from vit.utils.files import StrPath


def for_classes(classifier: Classifier, classes: Sequence[Class], task: TaskType) -> Classifier:
    """Give weights that have a text tower and no head these classes. Any other classifier is returned as it is."""
    embedder = classifier.text_embedder
    if classifier.classes or not embedder:
        return classifier
    from vit.infer.torch_engine import TorchEngine

    named = describe(classes)
    if _say_nothing(named) and not embedder.templates:
        raise VitError(
            f"class names such as {some_of(map(repr, named.nameless), 3)} do not describe the images, and "
            f'{classifier.source} classifies by the names alone. Describe each class, as in --labels "0: an intact '
            'tile, 1: a cracked tile", give a --template such as "the digit {}", or fine-tune a model'
        )
    if len(classes) < 2 and task.exclusive:
        raise VitError(
            "the data has only one class, so every prediction would be right. List all classes with --labels"
        )
    engine = classifier.torch_engine("zero-shot classification")
    model = embedder.with_head(replace(engine.model, config=classifier.config), named, task)
    engine = TorchEngine(model, device=str(engine.device), exact=classifier.exact)
    return Classifier(model.config, engine, exact=classifier.exact, source=classifier.source, text_embedder=embedder)


def zero_shot_head(model: StrPath, classes: Sequence[Class]) -> tuple[np.ndarray, np.ndarray] | None:
    """The weight and the bias that give zero-shot logits from unit-length features.

    None if the weights have no text tower, or if the names say nothing.
    """
    from vit.infer.text_embedder import TextEmbedder

    named, embedder = describe(classes), TextEmbedder.of(model)
    if not embedder or _say_nothing(named):
        return None
    tower = embedder.tower
    return tower.scale * embedder.embed_classes(named), np.full(len(classes), tower.bias or 0, np.float32)


def _say_nothing(named: DescribedClasses) -> bool:
    return 2 * len(named.nameless) >= len(named.texts)
