"""Thresholds and the unknown rule are stored with a model, and invalid settings are refused."""

import json
import pickle
import sys
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.helpers import tiny_model
from tests.model.synthetic import embed_as_outlier, generate_clusters
from vit.errors import VitError
from vit.model.calibration import fit_decisions
from vit.model.classes import get_imagenet_classes
from vit.model.thresholds import Target
from vit.storage.model_config import dump_config, parse_config
from vit.weights.load import load_model


@pytest.fixture
def model():
    plain, outputs = tiny_model(labels="abc"), generate_clusters(300, 0, spread=0.6)
    config = fit_decisions(plain.config, outputs, outputs, embed=embed_as_outlier, targets=[Target("b", 0.9)])
    return replace(plain, config=config)


def test_decision_rules_survive_a_directory_a_checkpoint_and_pickling(model, tmp_path):
    assert model.config.unknown and model.config.thresholds
    model.save(tmp_path / "model")
    torch.save(
        {"model_config": dump_config(model.config), "model_weights": model.network.state_dict()}, tmp_path / "a.ckpt"
    )
    for copy in (load_model(tmp_path / "model"), load_model(tmp_path / "a.ckpt"), pickle.loads(pickle.dumps(model))):
        assert copy.config == model.config
    assert sorted(file.name for file in (tmp_path / "model").iterdir()) == ["config.json", "model.safetensors"]
    assert max(map(len, (tmp_path / "model/config.json").read_text().splitlines())) < 60


@pytest.mark.parametrize("name", ["head.bias", "norm.weight"])
def test_decision_rules_are_dropped_for_other_weights(model, name, tmp_path, caplog):
    model.save(tmp_path / "before")
    with torch.no_grad():
        model.network.get_parameter(name).add_(1e-3)
    model.save(tmp_path / "after")
    (tmp_path / "after/config.json").replace(tmp_path / "plain.json")
    (tmp_path / "after/config.json").write_bytes((tmp_path / "before/config.json").read_bytes())
    saved = parse_config((tmp_path / "plain.json").read_text())
    for config in (saved, replace(model).config, load_model(tmp_path / "after").config):
        assert (config.unknown, config.thresholds) == (None, ())


def test_decision_rules_are_dropped_for_another_image_size(model):
    assert model.at_size(16).config.unknown == model.config.unknown
    assert (model.at_size(32).config.unknown, model.at_size(32).config.thresholds) == (None, ())


def test_a_damaged_rule_is_refused(model, tmp_path):
    model.save(tmp_path)
    state = {name: tensor.clone() for name, tensor in load_file(tmp_path / "model.safetensors").items()}
    save_file(state, tmp_path / "model.safetensors", {"vit_unknown_rule": model.config.unknown.encode_arrays()[:400]})
    with pytest.raises(VitError, match="unknown rule is damaged"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        *[
            ("temperature", value, "temperature must be")
            for value in (0, -1, float("nan"), 1e999, "1", True, None, [1])
        ],
        ("multi_label", "false", "multi_label must be"),
        ("classes", [{"id": n, "label": None} for n in range(3)], "must be a string"),
        ("classes", "abc", "classes must be a list"),
        ("thresholds", [{"index": 3, "value": 0.5}], "its own class index"),
        ("thresholds", [{"index": 1, "value": 0.5}] * 2, "its own class index"),
        ("thresholds", [{"index": 1, "value": 1.5}], "a threshold must be"),
        ("thresholds", [{"index": 1, "value": 0.5, "min_recall": 90}], "min_recall must be"),
        ("unknown", {"share": 0.01, "limit": -1}, "limit must be"),
        ("unknown", 7, "unknown must be"),
        ("temprature", 2, "no setting 'temprature'"),
    ],
)
def test_invalid_settings_are_refused_by_name(model, tmp_path, key, value, message):
    model.save(tmp_path)
    file = tmp_path / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {key: value}))
    with pytest.raises(VitError, match=message):
        load_model(tmp_path)


def test_imagenet_names_come_from_the_cache_without_timm(tmp_path, monkeypatch):
    monkeypatch.setenv("VIT_CACHE", str(tmp_path))
    first = get_imagenet_classes()
    monkeypatch.setitem(sys.modules, "timm.data", None)
    assert get_imagenet_classes() == first
    assert (len(first), first[217].id, first[0].label) == (1000, "n02102040", "tench, Tinca tinca")
