"""Our logits against each source library's, from the image file on."""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from PIL import Image
from timm.models._hub import save_for_hf

import vit
from tests.helpers import photo, randomized
from vit.weights.locate import ALIASES

ASSETS = Path(__file__).parents[2] / "assets"
SMALL = {"embed_dim": 24, "depth": 2, "num_heads": 3, "img_size": 32, "patch_size": 8, "num_classes": 7}
SMALL_HF = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "image_size": 32, "patch_size": 8}


@pytest.fixture
def file(tmp_path):
    photo(500, 375).save(tmp_path / "photo.jpg")
    return tmp_path / "photo.jpg"


def gap(ours, theirs):
    return np.abs(ours - theirs[0].detach().numpy()).max()


def exact(source, **options):
    return vit.load(source, precision="fp32", device="cpu", **options)


def save_timm(folder, name, **changes):
    model = randomized(timm.create_model(name, **SMALL | changes))
    model.pretrained_cfg["input_size"] = (3, 32, 32)
    save_for_hf(model, folder, model_args=SMALL | changes, safe_serialization=True)
    return model


def timm_logits(model, file, **changes):
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model) | changes)
    return model.eval()(transform(Image.open(file).convert("RGB"))[None])


def transformers_output(model, source, file, **options):
    processor = transformers.AutoImageProcessor.from_pretrained(source, backend="pil")
    return model.eval()(**processor(Image.open(file), return_tensors="pt"), **options)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("vit_tiny_patch16_224", {}),
        ("vit_tiny_patch16_224", {"global_pool": "avg"}),
        ("vit_tiny_patch16_224", {"global_pool": "avg", "class_token": False, "fc_norm": False}),
        ("vit_tiny_patch16_224", {"act_layer": "gelu_tanh", "qkv_bias": False, "mlp_ratio": 2.5}),
        ("deit_tiny_patch16_224", {}),
        ("deit3_small_patch16_224", {}),
        ("vit_base_patch16_clip_224", {}),
        ("vit_base_patch16_clip_quickgelu_224", {}),
        ("vit_small_patch14_dinov2", {}),
        ("vit_small_patch14_reg4_dinov2", {}),
        ("vit_giant_patch14_reg4_dinov2", {}),
        ("deit_tiny_distilled_patch16_224", {}),
        ("vit_base_patch16_siglip_224", {}),
        ("vit_base_patch16_siglip_224", {"patch_size": 7, "reg_tokens": 1, "act_layer": "gelu_tanh"}),
        ("vit_base_patch16_siglip_gap_224", {}),
        ("vit_small_patch16_dinov3", {}),
        ("vit_small_plus_patch16_dinov3_qkvb", {"global_pool": "token"}),
        ("eva_giant_patch14_224", {}),
    ],
)
def test_timm(tmp_path, file, name, changes):
    model = save_timm(tmp_path / "timm", name, **changes)
    assert gap(exact(tmp_path / "timm").logits(file), timm_logits(model, file)) < 1e-4


@pytest.mark.parametrize(
    ("tag", "output_count", "class_count", "activation"),
    [("laion2b", 512, 0, "gelu"), ("openai", 512, 0, "quick_gelu"), ("openai", 7, 7, "gelu")],
)
def test_timms_clip_tower_has_no_classes_and_its_original_activation(
    tmp_path, tag, output_count, class_count, activation
):
    save_timm(tmp_path, f"vit_base_patch16_clip_224.{tag}", num_classes=output_count)
    config = vit.load(tmp_path).config
    assert (len(config.classes), config.architecture.activation) == (class_count, activation)


def test_the_comparison_notices_another_gelu(tmp_path, file):
    model = save_timm(tmp_path / "timm", "vit_tiny_patch16_224")
    for block in model.blocks:
        block.mlp.act = torch.nn.GELU("tanh")
    assert gap(exact(tmp_path / "timm").logits(file), timm_logits(model, file)) > 1e-4


@pytest.mark.parametrize("size", [(16, 16), (24, 48)])
def test_timm_at_another_size(tmp_path, file, size):
    model = save_timm(tmp_path / "timm", "vit_tiny_patch16_224", dynamic_img_size=True)
    images = torch.randn(1, 3, *size)
    assert gap(exact(tmp_path / "timm", image_size=size).network(images)[0].detach().numpy(), model(images)) < 1e-4


@pytest.mark.parametrize(
    ("name", "changes", "feature"),
    [
        ("eva02_tiny_patch14_224", {}, "EVA-02"),
        ("vit_tiny_patch16_224", {"qk_norm": True}, "qk_norm"),
        ("vit_tiny_patch16_224", {"global_pool": "max"}, "'max' pooling"),
        ("vit_tiny_patch16_224", {"act_layer": "silu"}, "SiLU"),
        ("vit_tiny_patch16_224", {"norm_layer": "rmsnorm"}, "RmsNorm"),
        ("vit_tiny_patch16_224", {"scale_mlp_norm": True}, "mlp.norm"),
        ("vit_giant_patch14_dinov2", {"act_layer": "gelu"}, "GluMlp"),
    ],
)
def test_timm_features_that_we_lack_are_named(tmp_path, name, changes, feature):
    save_timm(tmp_path, name, **changes)
    with pytest.raises(vit.VitError, match=feature):
        vit.load(tmp_path)


def save_transformers(folder, model, processor):
    randomized(model).save_pretrained(folder)
    processor.save_pretrained(folder)
    return model


@pytest.mark.parametrize("changes", [{}, {"hidden_act": "gelu_new", "layer_norm_eps": 0.1, "qkv_bias": False}])
@pytest.mark.parametrize("size", [32, 16])
def test_transformers_vit(tmp_path, file, changes, size):
    config = transformers.ViTConfig(**SMALL_HF, intermediate_size=40, id2label=dict(enumerate("abc")), **changes)
    processor = transformers.ViTImageProcessorPil(size={"height": size, "width": size})
    model = save_transformers(tmp_path / "hf", transformers.ViTForImageClassification(config), processor)
    ours = exact(tmp_path / "hf")
    theirs = transformers_output(model, tmp_path / "hf", file, interpolate_pos_encoding=True)
    assert gap(ours.logits(file), theirs.logits) < 1e-4
    assert [entry.label for entry in ours.classes] == ["a", "b", "c"]


def test_transformers_dinov2(tmp_path, file):
    config = transformers.Dinov2Config(**SMALL_HF)
    processor = transformers.BitImageProcessorPil(size={"shortest_edge": 27}, crop_size={"height": 24, "width": 24})
    model = save_transformers(tmp_path / "head", transformers.Dinov2ForImageClassification(config), processor)
    assert gap(exact(tmp_path / "head").logits(file), transformers_output(model, tmp_path / "head", file).logits) < 1e-4

    model = save_transformers(tmp_path / "bare", transformers.Dinov2Model(config), processor)
    bare = exact(tmp_path / "bare")
    assert gap(bare.embed(file), transformers_output(model, tmp_path / "bare", file).pooler_output) < 1e-4
    with pytest.raises(vit.VitError, match="vit finetune"):
        bare.predict(file)


@pytest.mark.parametrize("change", [{"model_type": "siglip2"}, {"hidden_act": "silu"}, {"model_type": "swin"}])
def test_transformers_features_that_we_lack_are_named(tmp_path, change):
    model = transformers.Dinov2Model(transformers.Dinov2Config(**SMALL_HF))
    save_transformers(tmp_path, model, transformers.BitImageProcessorPil())
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(vit.VitError, match=r"does not support: .*(NaFlex|silu|swin)"):
        vit.load(tmp_path)


@pytest.mark.parametrize(("width", "heads", "told"), [(768, 12, None), (24, 3, 3)])
def test_torchvision(tmp_path, file, width, heads, told):
    model = randomized(torchvision.models.VisionTransformer(224, 32, 2, heads, width, 40))
    torch.save({"model": model.state_dict(), "args": Namespace()} if told else model.state_dict(), tmp_path / "vit.pth")
    ours = exact(tmp_path / "vit.pth", heads=told)
    transform = torchvision.models.ViT_B_32_Weights.DEFAULT.transforms()
    assert gap(ours.logits(file), model(transform(Image.open(file))[None])) < 1e-4
    larger = torchvision.models.vision_transformer.interpolate_embeddings(320, 32, model.state_dict())
    table = exact(tmp_path / "vit.pth", heads=told, image_size=320).network.positions.table
    assert torch.allclose(table.flatten(0, 1), larger["encoder.pos_embedding"][0, 1:], atol=1e-6)
    assert ours.classes[217].id == "n02102040"
    if told:
        with pytest.raises(vit.VitError, match="heads=N"):
            vit.load(tmp_path / "vit.pth")


@pytest.mark.hub
@pytest.mark.parametrize("alias", ["tiny", "small", "base"])
def test_real_timm_weights(file, alias):
    model, ours = timm.create_model(f"hf-hub:{ALIASES[alias]}", pretrained=True), exact(alias)
    for path in (file, ASSETS / "coffee.png"):
        assert gap(ours.logits(path), timm_logits(model, path)) < 1e-4
    assert "cat" in vit.load(alias).predict(ASSETS / "chelsea.png")[0].label
    cranes = [p.index for p in ours.predict(file, top_k=1000) if p.label == "crane"]
    assert sorted(cranes) == [134, 517]


@pytest.mark.hub
def test_real_transformers_weights(file):
    classifier, backbone = "google/vit-base-patch16-224", "facebook/dinov2-small"
    for path in (file, ASSETS / "coffee.png"):
        theirs = transformers_output(
            transformers.ViTForImageClassification.from_pretrained(classifier), classifier, path
        )
        assert gap(exact(classifier).logits(path), theirs.logits) < 1e-4
        theirs = transformers_output(transformers.AutoModel.from_pretrained(backbone), backbone, path)
        assert gap(exact(backbone).embed(path), theirs.pooler_output) < 1e-4
    assert exact(classifier).classes[0].id == "n01440764"
