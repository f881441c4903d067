"""open_clip's own ViT and text tower, as in BioCLIP, read from their files: it need not be installed."""

from pathlib import Path

from vit.model.architecture import MAX_WIDTH, TextConfig, ViTConfig
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.model.settings import check_range, to_size
from vit.weights.convert import CLIP_MEAN, CLIP_STD, Rules, refuse, rename, translate, zero_biases
from vit.weights.folder import Json
from vit.weights.model import State

_BLOCK_NAMES: Rules = {
    r"^transformer\.resblocks\.": "encoder.blocks.",
    r"\.ln_1\.": ".attention_norm.",
    r"\.attn\.in_proj_": ".attention.qkv.",
    r"\.attn\.out_proj\.": ".attention.output.",
    r"\.ls_1\.gamma$": ".attention_residual.scale",
    r"\.ln_2\.": ".mlp_norm.",
    r"\.c_fc\.": ".up.",
    r"\.c_proj\.": ".down.",
    r"\.ls_2\.gamma$": ".mlp_residual.scale",
}
_NAMES: Rules = {
    r"^(?!visual\.)": None,
    r"^visual\.": "",
    r"^class_embedding$": "class_token",
    r"^positional_embedding$": "positions.table",
    r"^conv1\.": "patches.projection.",
    r"^ln_pre\.": "input_norm.",
    **_BLOCK_NAMES,
    r"^ln_post\.": "norm.",
}
_TEXT_NAMES: Rules = {
    r"^visual\.|^logit_|attn_mask$": None,
    r"^text\.": "",
    r"^token_embedding\.weight$": "embeddings",
    r"^positional_embedding$": "positions",
    **_BLOCK_NAMES,
    r"^ln_final\.": "norm.",
    r"^text_projection\.": "projection.",
}
# Options that change the result without adding weights, or that bring a tower from another library.
_LACKING = ("attentional_pool", "scaled_cosine_attn", "timm_model_name")
_TEXT_LACKING = ("hf_model_name", "embed_cls", "no_causal_mask", "use_pad_mask", "tokenizer_kwargs", "tokenizer_type")
_MODES: Json = {"shortest": "crop", "squash": "squash"}


def convert(state: State, config: ViTConfig) -> State:
    ours = translate(state, _NAMES, config)
    ours["projection.linear.weight"] = ours.pop("proj").T.contiguous()
    return zero_biases(ours, ("patches.projection", "projection.linear"))


def describe(folder: Path, stored: Json, state: State) -> ModelConfig:
    model, framing = stored["model_cfg"], stored.get("preprocess_cfg") or {}
    vision = {"width": 768, "head_width": 64, "image_size": 224, "pool_type": "tok"} | model["vision_cfg"]
    mode = framing.get("resize_mode", "shortest")
    refuse(
        {name: vision.get(name) for name in _LACKING}
        | {
            "a ResNet image tower": isinstance(vision.get("layers"), list),
            f"{vision['pool_type']!r} pooling": vision["pool_type"] not in ("tok", "avg"),
            f"the resize mode {mode!r}": mode not in _MODES,
        }
    )
    for name in ("width", "head_width"):
        check_range(name, vision[name], 1, MAX_WIDTH)
    size, patch_size, by_class = (
        to_size(vision["image_size"]),
        vision.get("patch_size", 16),
        vision["pool_type"] == "tok",
    )
    architecture = ViTConfig(
        **_stack(model, vision | {"heads": vision["width"] // vision["head_width"]}),
        image_size=size,
        patch_size=patch_size,
        num_classes=0,
        pooling="class" if by_class else "mean",
        registers=0 if by_class else 1,
        norm_before_encoder=not vision.get("no_ln_pre"),
        norm_after_pooling=vision.get("final_ln_after_pool", False),
        projection_width=model["embed_dim"],
        partial_patches=any(side % patch_size for side in size),
    )
    preprocessing = Preprocessing(
        size=size,
        resize=size,
        mode=_MODES[mode],
        interpolation="bilinear" if framing.get("interpolation") == "bilinear" else "bicubic",
        mean=framing.get("mean") or CLIP_MEAN,
        std=framing.get("std") or CLIP_STD,
    )
    return ModelConfig(architecture=architecture, preprocessing=preprocessing, classes=())


def _stack(model: Json, tower: Json) -> Json:
    """The fields of a `StackConfig`."""
    width, ratio = tower["width"], tower.get("mlp_ratio", 4)
    check_range("width", width, 1, MAX_WIDTH)
    check_range("mlp_ratio", ratio, 0, MAX_WIDTH)
    gelu = "gelu_tanh" if (tower.get("act_kwargs") or {}).get("approximate") == "tanh" else "gelu"
    return {
        "width": width,
        "depth": tower.get("layers", 12),
        "heads": tower["heads"],
        "mlp_ratio": int(width * ratio) / width,
        "activation": "quick_gelu" if model.get("quick_gelu") else gelu,
        "norm_eps": (tower.get("norm_kwargs") or {}).get("eps", 1e-5),
        "layer_scale": None if tower.get("ls_init_value") is None else 1.0,
    }


def text_tower(stored: Json, state: State) -> tuple[TextConfig, State]:
    model = stored["model_cfg"]
    text = {"width": 512, "heads": 8, "pool_type": "argmax"} | model["text_cfg"]
    refuse(
        {f"a text tower with {name}": text.get(name) for name in _TEXT_LACKING}
        | {f"{text['pool_type']!r} text pooling": text["pool_type"] not in ("argmax", "eos")}
    )
    ours = rename(state, _TEXT_NAMES)
    if "text_projection" in ours:
        ours["projection.weight"] = ours.pop("text_projection").T
    config = TextConfig(
        **_stack(model, text),
        vocabulary=len(ours["embeddings"]),
        length=len(ours["positions"]),
        projection_width=model["embed_dim"],
        causal=True,
    )
    return config, zero_biases(ours, ("projection",))
