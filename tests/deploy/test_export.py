import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch

import vit
from tests.deploy.helpers import FOREIGN, balanced_model, pixels_of, with_decisions
from tests.helpers import photo, tiny_model
from tests.pages import ROOT
from vit.deploy import to_onnx
from vit.model.preprocessing import Preprocessing
from vit.utils.extras import require
from vit.weights.model import Model

UNUSUAL = {"pooling": "mean", "positions": "sincos", "position_mode": "concat", "registers": 2, "layer_scale": 0.1}


@pytest.fixture(scope="module")
def exported(model_folder, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:  # as in a later torch
        patch.setattr("torch.onnx._constants.ONNX_DEFAULT_OPSET", 21, raising=False)
        patch.setattr("torch.onnx._internal.exporter._constants.ONNX_IR_VERSION", 11, raising=False)
        return vit.export(model_folder, format="onnx", out=tmp_path_factory.mktemp("onnx"))


def assert_matches_torch(file, network):
    session = require("onnxruntime", "onnx").InferenceSession(file)
    for batch in (1, 3, 8):
        images = torch.randn(batch, *session.get_inputs()[0].shape[1:])
        np.testing.assert_allclose(
            session.run(None, {"images": images.numpy()})[0], network(images).detach(), atol=1e-4
        )
    return session


def test_onnx_is_one_file_that_matches_torch_and_describes_itself(exported, model_folder):
    metadata = assert_matches_torch(exported, vit.load(model_folder).network).get_modelmeta().custom_metadata_map
    assert [file.name for file in exported.parent.iterdir()] == ["model.onnx"]
    assert json.loads(metadata["labels"]) == ["ant", "bee", "cat", "dog", "eel", "fox"]
    assert json.loads(metadata["preprocessing"])["resize"] == [18, 18]
    assert vit.__path__[0].encode() not in exported.read_bytes()


def test_onnx_versions_are_the_documented_ones(exported):
    model = require("onnx_ir", "onnx").load(exported)
    assert (model.opset_imports, model.ir_version) == ({"": 20}, 10)
    assert "opset 20 and IR version 10" in (ROOT / "docs/deploy.md").read_text(encoding="utf-8")


def test_a_large_unusual_model_at_another_size_gets_external_data(tmp_path, monkeypatch):
    monkeypatch.setattr(to_onnx, "LARGEST_SINGLE_FILE", 100)
    tiny_model(**UNUSUAL).save(tmp_path / "model")
    classifier = vit.load(tmp_path / "model", image_size=(8, 12), precision="fp32")
    assert_matches_torch(vit.export(classifier, format="onnx", out=tmp_path / "out"), classifier.network)
    loaded, weights = vit.load(tmp_path / "out"), tmp_path / "out/model.onnx.data"
    weights.write_bytes(bytes(weights.stat().st_size))
    np.testing.assert_allclose(loaded.logits(photo()), classifier.logits(photo()), atol=1e-4)


def test_onnx_keeps_the_thresholds_the_unknown_rule_and_the_reading_of_bands(tmp_path):
    model = with_decisions(balanced_model())
    preprocessing = replace(model.config.preprocessing, value_range=(0, 4095), bands=(4, 3, 2))
    Model(replace(model.config, preprocessing=preprocessing), model.network).save(tmp_path / "model")
    exact = vit.load(tmp_path / "model", precision="fp32")
    loaded = vit.load(vit.export(exact, format="onnx", out=tmp_path / "out"))
    assert (loaded.config.preprocessing, loaded.config.thresholds) == (preprocessing, model.config.thresholds)
    pixels = pixels_of([photo(), *FOREIGN], model.config)
    novelty = loaded.engine.outputs(pixels).novelty
    np.testing.assert_allclose(novelty, exact.engine.outputs(pixels).novelty, rtol=1e-3)
    assert novelty[0] < 1 < novelty[1:].min()


def test_an_export_predicts_the_same_without_torch(exported, model_folder, tmp_path):
    photo().save(tmp_path / "a.png")
    script = (
        "import sys, os, vit; print(vit.load(sys.argv[1]).logits(sys.argv[2]).tolist());"
        "assert 'torch' not in sys.modules and os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, exported.parent, tmp_path / "a.png"])
    expected = vit.load(model_folder, precision="fp32").logits(photo())
    np.testing.assert_allclose(json.loads(printed), expected, atol=1e-4)


def test_what_needs_torch_refuses_an_export_by_name(exported, tmp_path, vit_command):
    classifier = vit.load(exported)
    for name, call in {
        "network": lambda: classifier.network,
        "embed": lambda: classifier.embed(photo()),
        "explain": lambda: vit.explain(classifier, photo()),
        "export": lambda: vit.export(classifier, format="timm", out=tmp_path / "out"),
    }.items():
        with pytest.raises(vit.VitError, match=f"`{name}` needs a torch model"):
            call()
    status, _, message = vit_command("export", "--model", exported, "--format=timm", "--out", tmp_path / "out")
    assert (status, "needs the torch model" in message, list(tmp_path.iterdir())) == (1, True, [])


def test_a_missing_engine_and_a_damaged_file_are_named(exported, tmp_path, monkeypatch):
    (tmp_path / "model.onnx").write_bytes(exported.read_bytes()[:999])
    with pytest.raises(vit.VitError, match="damaged"):
        vit.load(tmp_path)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(vit.VitError, match=r'pip install "\.\[onnx\]"'):
        vit.load(exported)


def test_an_export_overwrites_nothing(model_folder, vit_command):
    status, _, message = vit_command("export", "--model", model_folder, "--format=timm", "--out", model_folder)
    assert (status, "is not empty" in message) == (1, True)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        UNUSUAL,
        {"norm_before_encoder": True, "norm_eps": 1e-5, "activation": "quick_gelu", "registers": 1},
        {"norm_eps": 1e-5, "activation": "gelu_tanh", "norm_after_pooling": True, "mlp_ratio": 1.3},
        {"pooling": "mean", "activation": "relu", "image_size": (16, 24)},
    ],
)
def test_timm_loads_the_export_with_the_same_scores(changes, tmp_path):
    model = tiny_model(**changes)
    Model(replace(model.config, temperature=1.5), model.network).save(tmp_path / "model")
    folder = vit.export(tmp_path / "model", format="timm", out=tmp_path / "timm")
    theirs = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))
    ours, back = vit.load(tmp_path / "model", precision="fp32"), vit.load(folder, precision="fp32")
    np.testing.assert_allclose(theirs(transform(photo())[None])[0].detach(), ours.logits(photo()) / 1.5, atol=1e-4)
    assert theirs.pretrained_cfg["label_names"] == [entry.id for entry in ours.classes]
    assert back.predict(photo())[0].score == pytest.approx(ours.predict(photo())[0].score, abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "resize", "named"),
    [({"norm_eps": 1e-3}, 18, "epsilon"), ({"pooling": "class+mean"}, 18, "pooling"), ({}, 30, "resize")],
)
def test_what_timm_cannot_express_is_refused_by_name(changes, resize, named, tmp_path):
    model = tiny_model(**changes)
    config = replace(model.config, preprocessing=Preprocessing(size=(16, 16), resize=(18, resize)))
    Model(config, model.network).save(tmp_path / "model")
    with pytest.raises(vit.VitError, match=f"timm cannot express.*{named}"):
        vit.export(tmp_path / "model", format="timm", out=tmp_path / "timm")
