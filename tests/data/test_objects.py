"""Labelled images that are Python objects."""

import datasets
import numpy as np
import pandas
import polars
import pytest
import torch
from PIL import Image
from torchvision.datasets import ImageFolder

from vit import VitError, read_image
from vit.data.objects import store_data
from vit.data.sources import open_data

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 8, 3), dtype=np.uint8)
IMAGES = list(map(Image.fromarray, PIXELS))
NAMES, NUMBERS = ["ant", "bee", "ant bee"] * 2, [10, 2, 12] * 2
PATHS = [f"photos/{name}/{index}.png" for index, name in enumerate(NAMES)]
TENSORS = torch.from_numpy(PIXELS).permute(0, 3, 1, 2)


def create_hub_dataset():
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=NAMES[:3]))
    return datasets.Dataset.from_dict({"image": IMAGES, "label": [0, 1, 2] * 2}, features)


OBJECTS = {
    "pandas": (lambda: pandas.DataFrame({"file": PATHS, "grade": NUMBERS}), NUMBERS),
    "pandas index": (lambda: pandas.DataFrame({"file": PATHS, "grade": NUMBERS}).set_index("file"), NUMBERS),
    "pandas images": (lambda: pandas.DataFrame({"photo": IMAGES, "grade": NUMBERS}), NUMBERS),
    "polars": (lambda: polars.DataFrame({"path": PATHS, "label": NUMBERS}), NUMBERS),
    "paths": (lambda: (PATHS, NAMES), NAMES),
    "series": (lambda: (pandas.Series(PATHS), pandas.Series(NAMES)), NAMES),
    "PIL images": (lambda: (IMAGES, np.array(NUMBERS)), NUMBERS),
    "array": (lambda: (PIXELS, NAMES), NAMES),
    "one-hot": (lambda: (IMAGES, np.eye(3)[[0, 1, 2] * 2]), [0, 1, 2] * 2),
    "tensors": (lambda: (TENSORS / 255, torch.tensor(NUMBERS)), NUMBERS),
    "TensorDataset": (lambda: torch.utils.data.TensorDataset(TENSORS, torch.tensor(NUMBERS)), NUMBERS),
    "ImageFolder": (lambda: ImageFolder("photos", transform=lambda image: 1 / 0), NAMES),
    "Subset": (lambda: torch.utils.data.Subset(ImageFolder("photos"), [5, 3, 1, 4, 2, 0]), NAMES),
    "datasets": (create_hub_dataset, NAMES),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_an_object_gives_each_image_its_label(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for path, image in zip(PATHS, IMAGES, strict=True):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        image.save(path)
    create_object, labels = OBJECTS[name]
    stored = store_data(create_object(), {})
    assert store_data(create_object(), {}) == stored
    monkeypatch.chdir(tmp_path / "photos")
    data = open_data(stored)
    split = data.splits["train"]
    actual = {read_image(split.get_source(i)).tobytes(): data.classes[split.labels[i]].id for i in range(len(split))}
    assert actual == {pixels.tobytes(): str(label) for pixels, label in zip(PIXELS, labels, strict=True)}
    assert [entry.id for entry in data.classes] == list(map(str, sorted(set(labels))))


def test_grey_arrays_and_lists_of_labels():
    split = open_data((PIXELS[..., 0], [["a"], ["a", "b"], []] * 2)).splits["train"]
    assert split.labels.tolist() == [[True, False], [True, True], [False, False]] * 2
    assert np.array_equal(np.asarray(read_image(split.get_source(1)))[..., 2], PIXELS[1, ..., 0])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ((PIXELS, NAMES[:5]), "equal lengths"),
        ((PIXELS, np.linspace(0, 1, 6)), "--task regression"),
        ((IMAGES, [*NAMES[:5], None]), "has no label"),
        (7, "data must be a path, a DataFrame"),
    ],
)
def test_an_invalid_object_names_the_cause(data, cause):
    with pytest.raises(VitError, match=cause):
        open_data(data)
