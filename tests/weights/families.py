"""A tiny random model of each family, saved by its own library."""

import json

import torch
import transformers as hf
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from tests.helpers import randomized
from tests.weights.test_parity import SMALL_HF, save_transformers

TOWER = {"hidden_size": 24, "intermediate_size": 40, "num_hidden_layers": 2, "num_attention_heads": 3}
VISION = SMALL_HF | TOWER
SQUARE = {"height": 32, "width": 32}
LABELS = {"id2label": dict(enumerate("abc"))}
TEXTS = ["a photo of a Granny-Smith apple.", "cat", "it's 2  crème brûlées / dogs!"]


def clip_processor():
    return hf.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=SQUARE)


def clip_config(**changes):
    text = TOWER | {"vocab_size": 600, "max_position_embeddings": 40, "bos_token_id": 0, "eos_token_id": 1}
    return hf.CLIPConfig(text_config=text, vision_config=VISION, projection_dim=10, **changes)


def siglip_config(**changes):
    text = TOWER | {"vocab_size": 600, "max_position_embeddings": 40, "bos_token_id": 2, "eos_token_id": 1}
    return hf.SiglipConfig(text_config=text, vision_config=VISION, **changes)


def dinov3(**changes):
    return hf.DINOv3ViTModel(hf.DINOv3ViTConfig(**VISION, **changes))


def bit():
    return hf.BitImageProcessorPil(size={"shortest_edge": 36}, crop_size=SQUARE)


def deit():
    return hf.DeiTImageProcessorPil(size={"height": 36, "width": 36}, crop_size=SQUARE)


def siglip():
    return hf.SiglipImageProcessorPil(size=SQUARE)


TRANSFORMERS = {
    "siglip": lambda: (hf.SiglipModel(siglip_config()), siglip()),
    "siglip-vision": lambda: (hf.SiglipVisionModel(hf.SiglipVisionConfig(**VISION | {"patch_size": 7})), siglip()),
    "siglip-classifier": lambda: (hf.SiglipForImageClassification(siglip_config(**LABELS)), siglip()),
    "clip": lambda: (hf.CLIPModel(clip_config()), clip_processor()),
    "clip-vision": lambda: (hf.CLIPVisionModel(clip_config().vision_config), clip_processor()),
    "clip-projected": lambda: (hf.CLIPVisionModelWithProjection(clip_config().vision_config), clip_processor()),
    "clip-classifier": lambda: (hf.CLIPForImageClassification(clip_config(**LABELS)), clip_processor()),
    "deit": lambda: (hf.DeiTForImageClassification(hf.DeiTConfig(**VISION, **LABELS)), deit()),
    "deit-distilled": lambda: (hf.DeiTForImageClassificationWithTeacher(hf.DeiTConfig(**VISION, **LABELS)), deit()),
    "dinov2-giant": lambda: (hf.Dinov2ForImageClassification(hf.Dinov2Config(**SMALL_HF, use_swiglu_ffn=True)), bit()),
    "dinov2-registers": lambda: (
        hf.Dinov2WithRegistersForImageClassification(hf.Dinov2WithRegistersConfig(**SMALL_HF)),
        bit(),
    ),
    "dinov3": lambda: (dinov3(rope_theta=30.0), hf.DINOv3ViTImageProcessor(size=SQUARE)),
    "dinov3-gated": lambda: (
        dinov3(use_gated_mlp=True, hidden_act="silu", num_register_tokens=4, query_bias=False, mlp_bias=False),
        hf.DINOv3ViTImageProcessor(size=SQUARE),
    ),
}


def save_family(folder, name):
    """The library's model and its image processor."""
    model, processor = TRANSFORMERS[name]()
    save_transformers(folder, model, processor)
    if name == "clip":
        hf.CLIPTokenizer().train_new_from_iterator(TEXTS, 600).save_pretrained(folder)
    if name == "siglip":
        save_gemma_tokenizer(folder)
    return model, processor


def save_gemma_tokenizer(folder):
    """SigLIP 2's kind: BPE over the whole text, which falls back to bytes."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    special = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokenizer.train_from_iterator(TEXTS, trainers.BpeTrainer(vocab_size=320, special_tokens=special))
    tokenizer.post_processor = processors.TemplateProcessing("$A <eos>", special_tokens=[("<eos>", 1)])
    stored = json.loads(tokenizer.to_str())
    (folder / "tokenizer.json").write_text(json.dumps(stored | {"added_tokens": stored["added_tokens"][:5]}, indent=2))
    rules = {"tokenizer_class": "GemmaTokenizer", "pad_token": "<pad>", "padding_side": "right"}
    (folder / "tokenizer_config.json").write_text(json.dumps(rules))


def save_open_clip(folder, vision=None, **changes):
    """The library's model, its image transform and its tokenizer, read back from the folder."""
    import open_clip
    from open_clip.push_to_hf_hub import save_for_hf

    shape = {"width": 24, "layers": 2}
    settings = {
        "embed_dim": 10,
        "vision_cfg": shape | {"head_width": 8, "image_size": 32, "patch_size": 8} | (vision or {}),
        "text_cfg": shape | {"heads": 3, "context_length": 40},
    }
    model = randomized(open_clip.CLIP(**settings, **changes))
    model.visual.image_mean, model.visual.image_std = (0.4, 0.5, 0.6), (0.2, 0.3, 0.4)
    save_for_hf(model, None, settings | changes, folder, safe_serialization=not changes)
    model, _, transform = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    return model.eval(), transform, open_clip.get_tokenizer(f"local-dir:{folder}")


@torch.no_grad()
def their_output(model, pixels, **options):
    """Logits, or else the vector that the library gives for an image."""
    if hasattr(model, "get_image_features"):
        return model.get_image_features(pixels, **options).pooler_output
    outputs = model(pixels, **options)
    return next(outputs[name] for name in ("logits", "image_embeds", "pooler_output") if name in outputs)
