"""Training with Lightning. `ClassifierModule`, `ImageData` and `RunKeeper` also work with a plain `Trainer`."""

from vit.data.augment import Augmentation
from vit.train.callbacks.keeper import RunKeeper
from vit.train.classify.data import ImageData
from vit.train.classify.module import ClassifierModule

__all__ = ["Augmentation", "ClassifierModule", "ImageData", "RunKeeper"]
