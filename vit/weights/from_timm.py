"""timm's ViT, DeiT, DeiT III, CLIP, SigLIP, DINOv2 and DINOv3, also as transformers saves them."""

import math
import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import nn

from vit.errors import VitError
from vit.model.architecture import MAX_CLASSES, MAX_DEPTH, MAX_WIDTH, Activation, PoolingKind, ViTConfig
from vit.model.classes import Class, get_imagenet_classes
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.model.settings import check_range, to_size
from vit.model.tasks import pop_task
from vit.weights.convert import PROBLEM_TYPES, Rules, labelled_classes, read_task, refuse, translate, zero_biases
from vit.weights.folder import CONFIG, Json, is_timm_clip_tower, write_json
from vit.weights.model import Checkpoint, State

_NAMES: Rules = {
    r"^dist_token$": "distillation_token",
    r"^cls_token$": "class_token",
    r"^reg_token$": "registers",
    r"^pos_embed$": "positions.table",
    r"^patch_embed\.proj\.": "patches.projection.",
    r"^norm_pre\.": "input_norm.",
    r"^fc_norm\.": "norm.",
    r"^blocks\.": "encoder.blocks.",
    r"\.norm1\.": ".attention_norm.",
    r"\.attn\.qkv\.": ".attention.qkv.",
    r"\.attn\.proj\.": ".attention.output.",
    r"\.attn\.q_bias$": ".attention.query.bias",
    r"\.attn\.v_bias$": ".attention.value.bias",
    r"\.(ls1\.gamma|gamma_1)$": ".attention_residual.scale",
    r"\.norm2\.": ".mlp_norm.",
    r"\.fc1_g\.": ".gate.",
    r"\.fc1(_x)?\.": ".up.",
    r"\.fc2\.": ".down.",
    r"\.(ls2\.gamma|gamma_2)$": ".mlp_residual.scale",
    r"^attn_pool\.latent$": "pool.probe",
    r"^attn_pool\.q\.": "pool.attention.query.",
    r"^attn_pool\.kv\.": "pool.attention.kv.",
    r"^attn_pool\.proj\.": "pool.attention.output.",
    r"^attn_pool\.": "pool.",
    r"^head\.[01]\.": "head.",  # at index 1, it follows a dropout
    r"^head_dist\.": "distillation_head.",
}
_ACTIVATIONS: dict[str, Activation] = {
    "GELU": "gelu",
    "GELUTanh": "gelu_tanh",
    "QuickGELU": "quick_gelu",
    "ReLU": "relu",
}
_POOLINGS: dict[str, PoolingKind] = {"token": "class", "avg": "mean", "map": "attention"}


def convert(state: State, config: ViTConfig) -> State:
    first: dict[str, str | None] = {}
    if not config.num_classes:
        first[r"^head(_dist)?\."] = None
    if config.activation == "swiglu":
        first[r"\.fc1\."] = ".gate_up."
    ours = translate(state, {**first, **_NAMES}, config)
    return zero_biases(ours, ("patches.projection", ".query", ".key", ".value", ".output", ".gate", ".up", ".down"))


def describe(folder: Path, stored: Json, state: State) -> ModelConfig:
    """The config names an architecture, and only timm knows what that name means: build it, empty, and inspect it."""
    _check_sizes(stored)
    import timm

    name, is_clip_tower = stored["architecture"], is_timm_clip_tower(stored)
    _check_registered(name)
    tag = stored.get("pretrained_cfg", {}).get("tag")
    registry = timm.list_pretrained()
    # The published config of a tower that was trained with QuickGELU names the GELU architecture.
    uses_quick_gelu = is_clip_tower and f"{name.replace('_clip_', '_clip_quickgelu_')}.{tag}" in registry
    try:
        with torch.device("meta"):
            model = timm.create_model(f"local-dir:{folder}", act_layer="quick_gelu" if uses_quick_gelu else None)
    except Exception as error:  # timm checks few of its arguments, so anything may come
        raise VitError(f"timm cannot build {name} from its settings ({error!r})") from error
    kind = type(model).__name__
    known = kind in ("VisionTransformer", "VisionTransformerDistilled", "Eva")
    refuse({f"the architecture {name} ({kind})": not known})
    count = 0 if is_clip_tower else model.num_classes
    if state and count and count != (output_count := _count_outputs(state)):
        raise VitError(f"its num_classes is {count:,}, and the head in its weights has {output_count:,} outputs")
    noted = dict(stored.get("vit", {}))  # what our export adds to timm's settings
    return ModelConfig(
        architecture=replace(_architecture(model), num_classes=count),
        preprocessing=replace(_preprocessing(timm.data.resolve_model_data_config(model)), **noted.pop("reading", {})),
        classes=_classes(count, {"label_names": stored.get("id2label")} | model.pretrained_cfg),
        task=pop_task(noted) if "vit" in stored else read_task(stored),
        license=timm.get_pretrained_cfg(f"{name}.{tag}").license if f"{name}.{tag}" in registry else None,
        **noted,
    )


def read_training_arguments(path: Path, checkpoint: Checkpoint) -> Json:
    """Return the arguments of timm's train.py, from its checkpoint or else from the args.yaml beside it."""
    import yaml

    if "args" in checkpoint:
        return vars(checkpoint["args"])
    try:
        return yaml.safe_load(path.with_name("args.yaml").read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise VitError(f"it needs the args.yaml that timm's train.py wrote beside it ({error})") from error


def describe_training_run(arguments: Json, state: State) -> ModelConfig:
    """Convert the arguments of timm's train.py to the config.json of the model that it trained, and describe that."""
    import timm

    name = arguments["model"]
    _check_registered(name)
    defaults = timm.get_pretrained_cfg(name)
    model_arguments = {"global_pool": arguments.get("gp")} | (arguments.get("model_kwargs") or {})
    if image_size := model_arguments.get("img_size"):
        arguments = arguments | {"input_size": (3, *to_size(image_size))}
    data_config = timm.data.resolve_data_config(arguments, defaults.to_dict())
    model_arguments["img_size"] = data_config["input_size"][1:]
    stored = {
        "architecture": name.partition(".")[0],
        "num_classes": _count_outputs(state),
        "model_args": {key: value for key, value in model_arguments.items() if value is not None},
        "pretrained_cfg": data_config,
        "problem_type": PROBLEM_TYPES["multi-label"] if arguments.get("task") == "multilabel" else None,
    }
    with TemporaryDirectory() as directory:
        write_json(Path(directory, CONFIG), stored)
        config = describe(Path(directory), stored, state)
    return replace(config, license=defaults.license if arguments.get("pretrained") else None)


def _check_registered(name: str) -> None:
    import timm

    if not timm.is_model(name):
        raise VitError(f"timm {timm.__version__} does not know its architecture, {name}")


def _count_outputs(state: State) -> int:
    return next((len(tensor) for name, tensor in state.items() if re.fullmatch(r"head\.([01]\.)?weight", name)), 0)


def _check_sizes(stored: Json) -> None:
    """timm would start on a billion blocks."""
    for name, value in (stored.get("model_args") or {}).items():
        limit = MAX_DEPTH if "depth" in name else MAX_CLASSES if name == "num_classes" else MAX_WIDTH
        for number in value if isinstance(value, list) else [value]:
            if isinstance(number, int | float):
                check_range(name, number, 0, limit)


def _architecture(model: Any) -> ViTConfig:
    _refuse_other_layers(model)
    block, embed, rope = model.blocks[0], model.patch_embed, getattr(model, "rope", None)
    distilled = hasattr(model, "dist_token")
    pooling = "class+distillation" if distilled else _POOLINGS[model.global_pool]
    scaled = any(name in ("ls1.gamma", "gamma_1") for name, _ in block.named_parameters())
    return ViTConfig(
        image_size=tuple(embed.img_size),
        patch_size=embed.patch_size[0],
        num_classes=model.num_classes,
        width=model.embed_dim,
        depth=len(model.blocks),
        heads=block.attn.num_heads,
        mlp_ratio=block.mlp.fc2.in_features / model.embed_dim,
        activation=_activation(block.mlp),
        norm_eps=block.norm1.eps,
        layer_scale=1.0 if scaled else None,
        pooling=pooling,
        positions="rotary" if rope else "learned",
        rotary_base=rope.temperature if rope else 100.0,
        registers=model.num_prefix_tokens - (2 if distilled else pooling == "class"),
        norm_before_encoder=_present(model.norm_pre),
        norm_after_pooling=_present(model.fc_norm),
        partial_patches=any(side % embed.patch_size[0] for side in embed.img_size),
    )


def _refuse_other_layers(model: Any) -> None:
    """Those with weights of their own would be refused later in any case. Those without would go unnoticed."""
    block, embed, rope = model.blocks[0], model.patch_embed, getattr(model, "rope", None)
    for part, known in ((block, ("Block", "EvaBlock")), (embed, ("PatchEmbed",))):
        refuse({type(part).__name__: type(part).__name__ not in known})
    refuse({type(block.attn).__name__: type(block.attn).__name__ not in ("Attention", "EvaAttention")})
    pool = model.attn_pool
    refuse(
        {
            f"{model.global_pool!r} pooling": model.global_pool not in _POOLINGS,
            "pooling over the class token (pool_include_prefix)": getattr(model, "pool_include_prefix", False),
            "attention pooling with its own settings": pool and type(model).__name__ == "Eva",
            f"the normalisation {type(block.norm1).__name__}": not isinstance(block.norm1, nn.LayerNorm),
            "query-key normalisation (qk_norm)": _present(block.attn.q_norm),
            "no final normalisation, or two": _present(model.norm) == _present(model.fc_norm),
            "rotary positions other than DINOv3's (EVA-02 has its own)": rope and not _is_dinov3(rope),
            "no positions, or two kinds": (model.pos_embed is None) == (rope is None),
            "patches that are not square": embed.patch_size[0] != embed.patch_size[1],
            "padding to whole patches (dynamic_img_pad)": embed.dynamic_img_pad
            and any(side % embed.patch_size[0] for side in embed.img_size),
            f"{embed.proj.in_channels} input channels": embed.proj.in_channels != 3,
        }
    )


def _present(layer: nn.Module) -> bool:
    return not isinstance(layer, nn.Identity)


def _is_dinov3(rope: nn.Module) -> bool:
    wanted = {"rotate_half": True, "normalize_coords": "separate", "grid_offset": 0, "grid_indexing": "ij"}
    same = all(getattr(rope, name, None) == value for name, value in (wanted | {"min_period": None}).items())
    return same and type(rope).__name__ == "RotaryEmbeddingDinoV3"


def _activation(mlp: nn.Module) -> Activation:
    kind, function = type(mlp).__name__, type(mlp.act).__name__
    if kind in ("SwiGLU", "GluMlp") and function == "SiLU" and not getattr(mlp, "gate_last", False):
        return "swiglu"
    refuse({kind: kind != "Mlp", f"the activation {function}": function not in _ACTIVATIONS})
    return _ACTIVATIONS[function]


def _preprocessing(data: dict[str, Any]) -> Preprocessing:
    _, height, width = data["input_size"]
    modes: dict[str, Any] = {"center": "crop", "squash": "squash", "border": "pad"}
    return Preprocessing(
        size=(height, width),
        resize=(math.floor(height / data["crop_pct"]), math.floor(width / data["crop_pct"])),
        mode=modes[data["crop_mode"]],
        interpolation=data["interpolation"],
        mean=data["mean"],
        std=data["std"],
    )


def _classes(count: int, stored: Json) -> tuple[Class, ...]:
    from timm.data import infer_imagenet_subset

    if count and (names := stored.get("label_names")):
        classes = labelled_classes(names, count)
        descriptions = stored.get("label_descriptions") or {}
        if isinstance(descriptions, list):
            descriptions = dict(zip((entry.id for entry in classes), descriptions, strict=True))
        return tuple(Class(entry.id, str(descriptions.get(entry.id, entry.label))) for entry in classes)
    if subset := infer_imagenet_subset({"num_classes": count}):
        return get_imagenet_classes(subset)
    return labelled_classes({}, count)
