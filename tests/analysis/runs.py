"""A model as a run leaves it, without the wait for training."""

import numpy as np
import torch
import yaml
from PIL import Image
from sklearn.linear_model import RidgeClassifier

import vit
from tests.helpers import photo, tiny_model
from vit.data.duplicates.identity import compute_content_ids
from vit.data.sources import open_data
from vit.data.splits import split_for_training
from vit.model.labelled_outputs import LabelledOutputs
from vit.storage.run_directory import RunDirectory
from vit.storage.validation import ValidationPredictions, write_metrics


def write_parts(root, count, seed=0):
    """Distinct pictures in two classes that overlap: defective ones are redder on average."""
    random = np.random.default_rng(seed)
    for name, red in (("defective", 140), ("free", 115)):
        (root / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            detail = np.asarray(photo(18, 18, random.integers(2**32)).convert("L"))[..., None] - 128.0
            pixels = 0.3 * detail + [random.normal(red, 14), 110, 110]
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(root / name / f"{seed}-{number}.png")
    return root


def write_run(folder, root, val_fraction):
    data, record = split_for_training(open_data(root), val_fraction)
    run, model, train = (
        RunDirectory(folder),
        tiny_model(labels=("defective", "free"), pooling="mean"),
        data.splits["train"],
    )
    model.save(run.model)
    head = RidgeClassifier(1e-2).fit(vit.load(run.model).embed(map(train.get_source, range(len(train)))), train.labels)
    signs = torch.tensor([-2.0, 2.0])
    weight, bias = signs[:, None] * torch.tensor(head.coef_).flatten(), signs * float(head.intercept_[0])
    model.network.head.load_state_dict({"weight": weight, "bias": bias})
    model.save(run.model)
    run.write_manifest("classify")
    run.write_settings(yaml.safe_dump({"data": {"root": str(root), "val_fraction": val_fraction}}))
    record.save(run.split_file)
    return folder


def write_cross_validation(run, root, compute_logits):
    """Store predictions for all images of `root`. `compute_logits` takes their labels."""
    split, run = open_data(root).splits["train"], RunDirectory(run)
    paths, config = [split.get_name(index) for index in range(len(split))], vit.load(run.model).config
    outputs = LabelledOutputs(np.zeros((len(split), 0)), compute_logits(split.labels), split.labels)
    ValidationPredictions(paths, compute_content_ids(split), outputs).save(run.validation_file, config)
    write_metrics(run.score_file, {"method": "cross-validation"})
    return paths
