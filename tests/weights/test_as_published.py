"""Weights in the forms that people have them, and settings that cannot be right."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from safetensors.torch import load_file, save_file

import vit
from tests.helpers import photo, randomized, tiny_model
from tests.weights.families import save_family, save_open_clip
from tests.weights.test_parity import SMALL_HF, exact, save_timm, save_transformers
from vit.weights.load import load_model
from vit.weights.to_timm import write_timm


def edit(file, path, value):
    """Set one value of a JSON file, named by a path with dots."""
    stored = place = json.loads(file.read_text())
    *outer, name = path.split(".")
    for key in outer:
        place = place[key]
    place[name] = value
    file.write_text(json.dumps(stored))


def save_vit(folder, **changes):
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**SMALL_HF, intermediate_size=40, **changes))
    return save_transformers(folder, model, transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}))


def are_sigmoids(classifier):
    scores = [prediction.score for prediction in sorted(classifier.predict(photo(), 7), key=lambda p: p.index)]
    return np.allclose(scores, 1 / (1 + np.exp(-classifier.logits(photo()))), atol=1e-6)


@pytest.mark.parametrize("library", ["transformers", "timm", "torchvision", "vit"])
def test_one_logit_is_a_sigmoid(tmp_path, library):
    source, options = tmp_path, {}
    if library == "transformers":
        save_vit(tmp_path, num_labels=1)
    elif library == "timm":
        save_timm(tmp_path, "vit_tiny_patch16_224", num_classes=1)
    elif library == "vit":
        tiny_model(labels=["defect"]).save(tmp_path)
    else:
        source, options = tmp_path / "vit.pth", {"heads": 3}
        torch.save(
            randomized(torchvision.models.VisionTransformer(32, 8, 1, 3, 24, 40, num_classes=1)).state_dict(), source
        )
    assert are_sigmoids(exact(source, **options))


@pytest.mark.parametrize("prefix", ["", "timm_model."])
def test_a_timm_model_that_transformers_saved(tmp_path, prefix):
    model = save_timm(tmp_path / "timm", "vit_tiny_patch16_224")
    config = transformers.TimmWrapperConfig.from_pretrained(tmp_path / "timm", id2label=dict(enumerate("abcdefg")))
    config.problem_type = "multi_label_classification"
    config.save_pretrained(tmp_path)
    save_file(model.state_dict(prefix=prefix), tmp_path / "model.safetensors")
    classifier = exact(tmp_path)
    assert np.array_equal(classifier.logits(photo()), exact(tmp_path / "timm").logits(photo()))
    assert are_sigmoids(classifier)
    assert [entry.label for entry in classifier.classes] == list("abcdefg")
    edit(tmp_path / "config.json", "problem_type", "regression")
    with pytest.raises(vit.VitError, match="regression"):
        vit.load(tmp_path)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"2": "eel", "0": "cat", "1": "dog"}, ["cat", "dog", "eel"]),
        ({"eel": 2, "cat": 0, "dog": 1}, ["cat", "dog", "eel"]),
        ({"0": "cat", "2": "eel"}, ["cat", "1", "eel"]),
        ({"0": 10, "1": 20, "2": 30}, ["10", "20", "30"]),
    ],
)
def test_timms_label_names_as_a_mapping(tmp_path, names, expected):
    save_timm(tmp_path, "vit_tiny_patch16_224", num_classes=3)
    edit(tmp_path / "config.json", "label_names", names)
    assert [entry.label for entry in load_model(tmp_path).config.classes] == expected


def test_a_timm_export_keeps_how_its_images_are_read(tmp_path):
    model = tiny_model()
    preprocessing = replace(model.config.preprocessing, legacy_reading=True)
    write_timm(replace(model, config=replace(model.config, preprocessing=preprocessing)), tmp_path)
    assert load_model(tmp_path).config.preprocessing == preprocessing


@pytest.mark.parametrize("reading", [{"value_range": (100, 4000)}, {"bands": (4, 1)}])
def test_a_timm_export_refuses_what_timm_would_read_differently(tmp_path, reading):
    model = tiny_model()
    config = replace(model.config, preprocessing=replace(model.config.preprocessing, **reading))
    replace(model, config=config).save(tmp_path / "model")
    with pytest.raises(vit.VitError, match="timm cannot represent"):
        vit.export(tmp_path / "model", format="timm", out=tmp_path / "out")


def test_sharded_weights(tmp_path):
    model = save_vit(tmp_path / "whole")
    model.save_pretrained(folder := tmp_path / "shards", max_shard_size="20kB")
    shutil.copy(tmp_path / "whole" / "preprocessor_config.json", folder)
    first, *others = sorted(folder.glob("*.safetensors"))
    assert others
    for source in (folder, first, folder / "model.safetensors.index.json"):
        assert np.array_equal(exact(source).logits(photo()), exact(tmp_path / "whole").logits(photo()))
    first.unlink()
    with pytest.raises(vit.VitError, match=f"lacks the shard {first.name}"):
        vit.load(folder)
    edit(folder / "model.safetensors.index.json", "weight_map", {"a": "../whole/model.safetensors"})
    with pytest.raises(vit.VitError, match="outside the folder"):
        vit.load(folder)


def test_half_precision_weights_of_two_towers(tmp_path):
    save_family(tmp_path, "clip")
    expected = exact(tmp_path).embed(photo())
    halves = {name: tensor.half() for name, tensor in load_file(tmp_path / "model.safetensors").items()}
    (tmp_path / "model.safetensors").unlink()
    torch.save(halves | {"vision_model.embeddings.position_ids": torch.arange(17)}, tmp_path / "pytorch_model.bin")
    assert np.allclose(exact(tmp_path).embed(photo()), expected, atol=0.02)


def test_a_trainers_folder_names_its_checkpoints_latest_first(tmp_path):
    save_vit(tmp_path / "checkpoint-500")
    shutil.copytree(tmp_path / "checkpoint-500", tmp_path / "checkpoint-1000")
    with pytest.raises(vit.VitError, match=r"inside it: \S+checkpoint-1000, \S+checkpoint-500$"):
        vit.load(tmp_path)


HUGE, NAN = 10**9, float("nan")
ABSURD = {
    "vit": {
        "architecture.depth": [HUGE, 0, 2.0, "2", True, None],
        "architecture.width": [10**30],
        "architecture.heads": [0, -2],
        "architecture.mlp_ratio": [-1, NAN, 1e300],
        "architecture.norm_eps": [-1e-6, NAN, "1e-6"],
        "architecture.image_size": [[16], "16", 16 * HUGE],
        "architecture.patch_size": [0],
        "architecture.registers": [-1, HUGE],
        "architecture.norm_after_pooling": ["false"],
        "architecture.layer_scale": [[1]],
        "temperature": [0, -1, NAN, "1"],
        "multi_label": ["no"],
    },
    "transformers": {
        "num_hidden_layers": [HUGE, "2"],
        "hidden_size": [0, "24"],
        "intermediate_size": ["40", -1],
        "layer_norm_eps": [-1, None],
        "id2label": [7, {"9": "far"}],
        "problem_type": ["ranking"],
    },
    "timm": {
        "model_args.depth": [HUGE, -1, 0, "2"],
        "model_args.num_heads": [0, 5],
        "model_args.embed_dim": [HUGE],
        "model_args.num_classes": [HUGE, 9_000_000],
        "label_names": ["abcdefg", ["one"]],
        "pretrained_cfg.crop_pct": [-1, 1e-9, "1"],
        "pretrained_cfg.std": [[0, 0, 0]],
        "vit": [{"temperature": 0}],
    },
    "open_clip": {
        "model_cfg.vision_cfg.layers": [HUGE],
        "model_cfg.vision_cfg.head_width": [0],
        "model_cfg.vision_cfg.patch_size": [0],
        "model_cfg.embed_dim": [-1, "10"],
    },
}


@pytest.mark.parametrize("library", ABSURD)
def test_absurd_settings_are_refused(tmp_path, library):
    savers = {"vit": tiny_model().save, "transformers": save_vit, "open_clip": save_open_clip}
    savers.get(library, lambda folder: save_timm(folder, "vit_tiny_patch16_224"))(tmp_path)
    file = tmp_path / ("open_clip_config.json" if library == "open_clip" else "config.json")
    sound = file.read_text()
    for path, values in ABSURD[library].items():
        for value in values:
            edit(file, path, value)
            with pytest.raises(vit.VitError, match="cannot load"):
                load_model(tmp_path)
                pytest.fail(f"{path} = {value!r} was accepted")
            file.write_text(sound)
    load_model(tmp_path)


def test_attention_pooling_goes_back_to_timm(tmp_path):
    model, images = tiny_model(pooling="attention", activation="gelu_tanh"), torch.randn(1, 3, 16, 16)
    write_timm(model, tmp_path)
    theirs = timm.create_model(f"local-dir:{tmp_path}", pretrained=True).eval()
    assert torch.allclose(theirs(images), model.network(images), atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"positions": "rotary"}, "rotary"),
        ({"activation": "swiglu"}, "SwiGLU"),
        ({"pooling": "class+distillation"}, "distillation"),
        ({"projection_width": 4}, "projection"),
        ({"normalize_features": True}, "normalised"),
        ({"final_norm": False}, "final norm"),
    ],
)
def test_what_the_timm_export_cannot_write_is_named(tmp_path, changes, named):
    with pytest.raises(vit.VitError, match=named):
        write_timm(tiny_model(**changes), tmp_path)
