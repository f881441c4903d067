import json
from dataclasses import replace

import pytest
from huggingface_hub import ModelCard
from transformers import pipeline

import vit
from tests.deploy.helpers import balanced_model, with_decisions
from tests.helpers import photo, tiny_model
from vit.model.classes import Class
from vit.model.tasks import MULTI_LABEL, SINGLE_LABEL
from vit.weights.model import Model


def saved(folder, architecture, preprocessing, **changes):
    model = tiny_model(**architecture)
    config = replace(model.config, preprocessing=replace(model.config.preprocessing, **preprocessing), **changes)
    classes = tuple(Class(f"n{index}", entry.label) for index, entry in enumerate(config.classes))
    config = replace(config, classes=classes)
    Model(config, model.network).save(folder)
    return folder


@pytest.mark.parametrize(
    ("architecture", "preprocessing", "task", "model_type"),
    [
        ({"norm_eps": 1e-12, "layer_scale": 0.1}, {"mode": "squash", "interpolation": "bilinear"}, SINGLE_LABEL, "vit"),
        ({"activation": "gelu_tanh", "positions": "sincos"}, {"crop_rounding": "down"}, MULTI_LABEL, "vit"),
        ({"pooling": "class+mean", "layer_scale": 0.1}, {"crop_rounding": "down"}, SINGLE_LABEL, "dinov2"),
        ({"image_size": 18, "partial_patches": True}, {}, SINGLE_LABEL, "timm_wrapper"),
        ({}, {}, SINGLE_LABEL, "timm_wrapper"),
        ({"pooling": "mean", "registers": 2}, {"mode": "pad", "resize": (16, 16)}, MULTI_LABEL, "timm_wrapper"),
    ],
)
def test_the_pipeline_gives_the_same_scores(architecture, preprocessing, task, model_type, tmp_path):
    source = saved(tmp_path / "model", architecture, preprocessing, temperature=1.5, task=task)
    folder = vit.export(source, format="transformers", out=tmp_path / "out")
    assert json.loads((folder / "config.json").read_text())["model_type"] == model_type
    theirs, ours = pipeline("image-classification", model=str(folder)), vit.load(source, precision="fp32")
    back = vit.load(folder, precision="fp32")
    for image in (photo(), photo(37, 50), photo(48, 37), photo(43, 37)):  # the last two leave an odd margin
        wanted = {entry.label: entry.score for entry in ours.predict(image, top_k=6)}
        assert {row["label"]: row["score"] for row in theirs(image, top_k=6)} == pytest.approx(wanted, abs=2e-3)
        assert {entry.label: entry.score for entry in back.predict(image, top_k=6)} == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(
    ("architecture", "preprocessing", "named"),
    [
        ({}, {"value_range": (0, 4095)}, "value range"),
        ({}, {"bands": (4, 3, 2)}, "bands"),
        ({"norm_eps": 1e-12}, {"mode": "pad"}, "pad"),
        ({"pooling": "class+mean", "registers": 1}, {}, "pooling"),
    ],
)
def test_what_transformers_cannot_represent_is_refused_by_name(architecture, preprocessing, named, tmp_path):
    with pytest.raises(vit.VitError, match=f"transformers cannot represent.*{named}"):
        vit.export(saved(tmp_path / "model", architecture, preprocessing), format="transformers", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_card_and_the_command_say_what_differs(tmp_path, vit_command):
    with_decisions(balanced_model()).save(tmp_path / "model")
    out = tmp_path / "out"
    status, _, message = vit_command("export", "--model", tmp_path / "model", "--format=transformers", "--out", out)
    assert (status, "folded into the head" in message, "cannot flag" in message) == (0, True, True)
    card = ModelCard.load(out / "README.md")
    assert (card.data.pipeline_tag, card.data.library_name) == ("image-classification", "transformers")
    assert '"ant": 0.1' in card.text
