"""Models with thresholds and an unknown rule, and ways to use a loaded model from elsewhere."""

import multiprocessing
from dataclasses import replace

import numpy as np
from PIL import Image

from tests.helpers import photo, tiny_model
from vit.images.preprocess import load_pixels
from vit.infer.torch_engine import TorchEngine
from vit.model.fit_unknown import fit_unknown_rule
from vit.model.labelled_outputs import LabelledOutputs
from vit.model.thresholds import Threshold
from vit.weights.model import Model

FOREIGN = [Image.new("RGB", (40, 30), colour) for colour in ("black", "white", "red", "lime", "blue", "yellow")]


def pixels_of(images, config):
    return np.stack([load_pixels(image, config.preprocessing) for image in images])


def balanced_model(**changes):
    """Its classes are about equally common among `photo`s, and its scores are far from uniform."""
    model = tiny_model(**{"pooling": "mean", "depth": 1} | changes)
    pixels = pixels_of([photo(seed=seed) for seed in range(1000, 1200)], model.config)
    head = model.network.head
    head.bias.data -= head.bias.new_tensor(TorchEngine(model, exact=True).logits(pixels).mean(axis=0))
    for weight in head.parameters():
        weight.data *= 10
    return model


def with_decisions(model, **changes):
    """`photo`s are known to it and `FOREIGN` images are not. A threshold favours its first class."""
    engine, pixels = TorchEngine(model, exact=True), pixels_of([photo(seed=n) for n in range(2000, 2300)], model.config)
    logits = engine.logits(pixels)
    examples = LabelledOutputs(engine.features(pixels), logits, model.config.task.predict_labels(logits))
    rule = fit_unknown_rule(model.config, examples, None, embed=engine.features, backbone_trained=False)
    config = replace(model.config, **{"unknown": rule, "thresholds": (Threshold(0, 0.1),)} | changes)
    return Model(config, model.network)


def in_forked_child(work):
    """The result of `work`, or the message of its error. A child that hangs fails the test."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()

    def report():
        try:
            sender.send(work())
        except ValueError as error:
            sender.send(str(error))

    child = context.Process(target=report)
    child.start()
    try:
        assert receiver.poll(60), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()
