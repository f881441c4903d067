"""Features and logits that are drawn from known distributions."""

from dataclasses import replace

import numpy as np

from tests.helpers import tiny_model
from vit.model.labelled_outputs import LabelledOutputs
from vit.model.tasks import SINGLE_LABEL

WIDTH = 16


def create_config(classes=3, task=SINGLE_LABEL):
    return replace(tiny_model(labels="abcdefgh"[:classes]).config, task=task)


def generate_clusters(images, seed, classes=3, spread=0.15, copies=1):
    """A cluster of features for each class. With `copies`, each image comes that many times, barely changed."""
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(images) % classes, copies)
    noise = np.repeat(random.normal(0, spread, (images, WIDTH)), copies, axis=0)
    features = (np.eye(WIDTH)[labels] + noise + random.normal(0, spread / 50, noise.shape)).astype(np.float32)
    return LabelledOutputs(features, 4 * features[:, :classes], labels, np.repeat(np.arange(images), copies))


def embed_as_outlier(pixels):
    """Stands for a network that puts every blank frame far from the classes."""
    return -np.ones((len(pixels), WIDTH), np.float32)
