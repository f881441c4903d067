"""transformers' ViT, DeiT, DINOv2, DINOv3, CLIP and SigLIP, read from their files: it need not be installed."""

from pathlib import Path

from vit.model.architecture import MAX_WIDTH, Activation, PoolingKind, TextConfig, ViTConfig
from vit.model.config import ModelConfig
from vit.model.settings import check_range, to_size
from vit.weights.convert import Rules, labelled_classes, read_task, refuse, rename, translate, zero_biases
from vit.weights.folder import Json
from vit.weights.image_processors import read_preprocessing
from vit.weights.model import State

_BLOCK_NAMES: Rules = {
    r"^(encoder\.|model\.)?layers?\.": "encoder.blocks.",
    r"\.(layernorm_before|norm1|layer_norm1)\.": ".attention_norm.",
    r"\.(attention\.attention|self_attn)\.": ".attention.",
    r"\.q_proj\.": ".query.",
    r"\.k_proj\.": ".key.",
    r"\.v_proj\.": ".value.",
    r"\.attention\.in_proj_": ".attention.qkv.",
    r"\.attention\.(output\.dense|out_proj|o_proj)\.": ".attention.output.",
    r"\.layer_scale1\.lambda1$": ".attention_residual.scale",
    r"\.(layernorm_after|norm2|layer_norm2)\.": ".mlp_norm.",
    r"\.mlp\.weights_in\.": ".mlp.gate_up.",
    r"\.mlp\.gate_proj\.": ".mlp.gate.",
    r"\.(intermediate\.dense|mlp\.fc1|mlp\.up_proj)\.": ".mlp.up.",
    r"\.(output\.dense|mlp\.fc2|mlp\.down_proj|mlp\.weights_out)\.": ".mlp.down.",
    r"\.layer_scale2\.lambda1$": ".mlp_residual.scale",
}
_NAMES: Rules = {
    r"mask_token$|(^|\.)pooler\.|position_ids$": None,  # for pre-training only, or not weights
    r"^(text_model|text_projection|logit_scale|logit_bias)": None,
    r"^(vit|deit|dinov2|dinov2_with_registers|vision_model)\.": "",
    r"^embeddings\.(cls_token|class_embedding)$": "class_token",
    r"^embeddings\.distillation_token$": "distillation_token",
    r"^embeddings\.register_tokens$": "registers",
    r"^embeddings\.position_embedding(s|\.weight)$": "positions.table",
    r"^embeddings\.patch_embeddings?\.(projection\.)?": "patches.projection.",
    r"^pre_layrnorm\.": "input_norm.",
    **_BLOCK_NAMES,
    r"^(post_)?layernorm\.": "norm.",
    r"^head\.layernorm\.": "pool.norm.",
    r"^head\.": "pool.",
    r"^visual_projection\.": "projection.linear.",
    r"^(cls_)?classifier\.": "head.",
    r"^distillation_classifier\.": "distillation_head.",
}
_TEXT_NAMES: Rules = {
    r"^(?!text_)|position_ids$": None,
    r"^text_model\.": "",
    r"^embeddings\.token_embedding\.weight$": "embeddings",
    r"^embeddings\.position_embedding\.weight$": "positions",
    **_BLOCK_NAMES,
    r"^final_layer_norm\.": "norm.",
    r"^(head|text_projection)\.": "projection.",
}
_ACTIVATIONS: dict[str, Activation] = {
    "gelu": "gelu",
    "gelu_python": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "quick_gelu": "quick_gelu",
    "relu": "relu",
}

# What transformers assumes where a file is silent.
_VIT: Json = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "hidden_act": "gelu",
    "layer_norm_eps": 1e-12,
    "image_size": 224,
    "patch_size": 16,
    "num_channels": 3,
}
_DINOV2 = _VIT | {"layer_norm_eps": 1e-6, "patch_size": 14, "mlp_ratio": 4}
_DINOV3 = _VIT | {"hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 6, "layer_norm_eps": 1e-5}
_CLIP = _VIT | {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5, "patch_size": 32}
_SIGLIP = _VIT | {"hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6}
_FAMILIES: dict[str, tuple[Json, str]] = {  # the defaults, and the usual image processor
    "vit": (_VIT, "ViT"),
    "deit": (_VIT, "DeiT"),
    "dinov2": (_DINOV2, "Bit"),
    "dinov2_with_registers": (_DINOV2 | {"patch_size": 16, "num_register_tokens": 4}, "Bit"),
    "dinov3_vit": (_DINOV3, "DINOv3ViT"),
    "clip": (_CLIP, "CLIP"),
    "siglip": (_SIGLIP, "Siglip"),
}
_TEXT_DEFAULTS = {
    "clip": _CLIP | {"hidden_size": 512, "intermediate_size": 2048, "num_attention_heads": 8},
    "siglip": _SIGLIP,
}


def convert(state: State, config: ViTConfig) -> State:
    unused: dict[str, None] = {}  # the classifiers of CLIP and SigLIP store layers that they never run
    if config.pooling == "mean":
        unused[r"(^|\.)head\."] = None
    if not config.final_norm:
        unused[r"post_layernorm\."] = None
    ours = translate(state, {**unused, **_NAMES}, config)
    optional: tuple[str, ...] = (".query", ".key", ".value", "projection.linear")
    if config.norm_before_encoder:
        optional += ("patches.projection",)
    if config.positions == "rotary":
        optional += (".output", ".gate", ".up", ".down")
    return zero_biases(ours, optional)


def describe(folder: Path, stored: Json, state: State) -> ModelConfig:
    family = stored["model_type"].removesuffix("_vision_model")
    named = "SigLIP 2 NaFlex (use a fixed-size SigLIP 2)" if family == "siglip2" else f"the architecture {family}"
    refuse({named: family not in _FAMILIES})
    defaults, processor = _FAMILIES[family]
    architecture = _architecture(family, defaults | _tower(stored, "vision"), state)
    labels = stored.get("id2label") if architecture.num_classes else None
    return ModelConfig(
        architecture=architecture,
        preprocessing=read_preprocessing(folder, processor),
        classes=labelled_classes(labels or {}, architecture.num_classes, "LABEL_{}"),
        task=read_task(stored),
    )


def _tower(stored: Json, name: str) -> Json:
    """The settings of one of two towers. Old CLIP files have them twice, and the second wins."""
    if stored["model_type"] not in _TEXT_DEFAULTS:
        return stored
    return (stored.get(f"{name}_config") or {}) | (stored.get(f"{name}_config_dict") or {})


def _stack(settings: Json) -> Json:
    """The fields of a `StackConfig`."""
    width, activation = settings["hidden_size"], settings["hidden_act"]
    check_range("hidden_size", width, 1, MAX_WIDTH)
    by_ratio = settings.get("model_type", "").startswith("dinov2")
    name = "mlp_ratio" if by_ratio else "intermediate_size"
    check_range(name, settings[name], 0, 16 * MAX_WIDTH)
    hidden = int(width * settings[name]) if by_ratio else settings[name]
    if settings.get("use_swiglu_ffn"):  # two thirds as wide, for as many weights, in whole multiples of 8
        hidden = (int(hidden * 2 / 3) + 7) // 8 * 8
    gated = settings.get("use_swiglu_ffn") or (settings.get("use_gated_mlp") and activation in ("silu", "swish"))
    refuse({f"the activation {activation}": not gated and activation not in _ACTIVATIONS})
    return {
        "width": width,
        "depth": settings["num_hidden_layers"],
        "heads": settings["num_attention_heads"],
        "mlp_ratio": hidden / width,
        "activation": "swiglu" if gated else _ACTIVATIONS[activation],
        "norm_eps": settings["layer_norm_eps"],
    }


def _architecture(family: str, settings: Json, state: State) -> ViTConfig:
    patch = to_size(settings["patch_size"])
    count = len(state.get("classifier.weight", state.get("cls_classifier.weight", ())))
    refuse(
        {
            f"{settings['num_channels']} input channels": settings["num_channels"] != 3,
            "patches that are not square": patch[0] != patch[1],
            "a classifier that transformers does not define for DINOv3": family == "dinov3_vit" and count,
        }
    )
    pooling = _pooling(family, settings, state, count)
    # A token that is never pooled is a register: DeiT's second token without its head, or a CLIP classifier's first.
    unpooled = (family, pooling) in (("deit", "class"), ("clip", "mean"))
    return ViTConfig(
        **_stack(settings),
        image_size=settings["image_size"],
        patch_size=patch[0],
        num_classes=count,
        layer_scale=1.0 if family.startswith("dino") else None,
        pooling=pooling,
        positions="rotary" if family == "dinov3_vit" else "learned",
        rotary_base=settings.get("rope_theta", 100.0),
        resampling="antialiased" if family == "dinov2_with_registers" else "plain",
        registers=1 if unpooled else settings.get("num_register_tokens", 0),
        norm_before_encoder=family == "clip",
        final_norm=not (family == "clip" and count),
        projection_width=len(state.get("visual_projection.weight", ())),
        partial_patches=any(side % patch[0] for side in to_size(settings["image_size"])),
    )


def _pooling(family: str, settings: Json, state: State, count: int) -> PoolingKind:
    if "distillation_classifier.weight" in state:
        return "class+distillation"
    if family == "siglip":
        return "attention" if settings.get("vision_use_head", True) and not count else "mean"
    if count and family == "clip":
        return "mean"
    return "class+mean" if count and family.startswith("dinov2") else "class"


def text_tower(stored: Json, state: State) -> tuple[TextConfig, State]:
    family = stored["model_type"]
    ours = zero_biases(rename(state, _TEXT_NAMES), ("projection",) if family == "clip" else ())
    config = TextConfig(
        **_stack(_TEXT_DEFAULTS[family] | _tower(stored, "text")),
        vocabulary=len(ours["embeddings"]),
        length=len(ours["positions"]),
        projection_width=len(ours["projection.weight"]),
        causal=family == "clip",
    )
    return config, ours
