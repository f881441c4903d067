"""SigLIP, CLIP, DINOv3, DINOv2 giant and distilled DeiT against their own libraries."""

import json

import pytest
import torch
import transformers
from PIL import Image

import vit
from tests.helpers import photo
from tests.weights.families import TRANSFORMERS, save_family, save_open_clip, their_output
from tests.weights.test_parity import exact, gap
from vit.weights.load import load_model


def output(classifier, image):
    return classifier.logits(image) if classifier.classes else classifier.embed(image)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_transformers_from_the_file_on(tmp_path, name):
    model, processor = save_family(tmp_path, name)
    # DINOv3's processor resizes in floats, and we in bytes.
    photo(*(32, 32) if "dinov3" in name else (500, 375)).save(file := tmp_path / "photo.png")
    pixels = processor(Image.open(file), return_tensors="pt").pixel_values
    ours = exact(tmp_path)
    assert gap(output(ours, file), their_output(model, pixels)) < 1e-4
    ours.save(tmp_path / "ours")
    assert gap(output(exact(tmp_path / "ours"), file), their_output(model, pixels)) < 1e-4

    # The negative control: the same weights under another number of heads, which no shape reveals.
    stored = json.loads((tmp_path / "config.json").read_text())
    stored.get("vision_config", stored)["num_attention_heads"] = 2
    (tmp_path / "config.json").write_text(json.dumps(stored))
    assert gap(output(exact(tmp_path), file), their_output(model, pixels)) > 1e-3


@pytest.mark.parametrize("name", ["siglip", "clip", "deit-distilled", "dinov2-registers", "dinov3-gated"])
def test_transformers_at_another_size(tmp_path, name):
    model, images = save_family(tmp_path, name)[0], torch.randn(1, 3, 16, 48)
    theirs = their_output(model, images, **{} if "dino" in name else {"interpolate_pos_encoding": True})
    assert gap(load_model(tmp_path).at_size((16, 48)).network(images)[0].detach().numpy(), theirs) < 1e-4


@pytest.mark.parametrize(
    ("vision", "changes"),
    [
        ({}, {}),
        (
            {"pool_type": "avg", "no_ln_pre": True, "final_ln_after_pool": True, "ls_init_value": 1},
            {"quick_gelu": True},
        ),
    ],
)
def test_open_clip_from_the_file_on(tmp_path, vision, changes):
    model, transform, _ = save_open_clip(tmp_path, vision, **changes)
    photo(500, 375).save(file := tmp_path / "photo.jpg")
    theirs = model.encode_image(transform(Image.open(file))[None])
    assert gap(exact(tmp_path).embed(file), theirs) < 1e-4

    stored = json.loads((tmp_path / "open_clip_config.json").read_text())
    stored["model_cfg"]["quick_gelu"] = not changes
    (tmp_path / "open_clip_config.json").write_text(json.dumps(stored))
    assert gap(exact(tmp_path).embed(file), theirs) > 1e-3

    stored["model_cfg"]["vision_cfg"]["timm_model_name"] = "convnext_base"
    (tmp_path / "open_clip_config.json").write_text(json.dumps(stored))
    with pytest.raises(vit.VitError, match="timm_model_name"):
        vit.load(tmp_path)


def test_a_processor_saved_with_its_tokenizer_is_read(tmp_path):
    _, processor = save_family(tmp_path, "clip")
    expected = load_model(tmp_path).config.preprocessing
    (tmp_path / "preprocessor_config.json").unlink()
    transformers.CLIPProcessor(processor, transformers.AutoTokenizer.from_pretrained(tmp_path)).save_pretrained(
        tmp_path
    )
    assert load_model(tmp_path).config.preprocessing == expected
