"""A folder that `timm.create_model("local-dir:FOLDER", pretrained=True)` loads."""

import math
from pathlib import Path
from typing import Any

import torch
from einops import rearrange

from vit.errors import VitError, some_of
from vit.model.architecture import ViTConfig
from vit.model.preprocessing import Preprocessing
from vit.model.tasks import dump_task
from vit.weights.convert import rewrite_name
from vit.weights.folder import CONFIG, WEIGHTS, write_json
from vit.weights.model import Model, State, write_tensors

_NAMES = {
    r"^pool\.probe$": "pool.latent",
    r"^pool\.attention\.output\.": "pool.proj.",
    r"^pool\.": "attn_pool.",
    r"^input_norm\.": "norm_pre.",
    r"^encoder\.": "",
    r"\.attention_norm\.": ".norm1.",
    r"\.attention\.output\.": ".attn.proj.",
    r"\.attention\.query\.": ".attn.qkv.",
    r"\.attention_residual\.scale": ".ls1.gamma",
    r"\.mlp_norm\.": ".norm2.",
    r"\.up\.": ".fc1.",
    r"\.down\.": ".fc2.",
    r"\.mlp_residual\.scale": ".ls2.gamma",
}
# A stored setting cannot name LayerNorm's epsilon, so it comes with the architecture, whose shape is overridden.
_ARCHITECTURES = {1e-6: "vit_base_patch16_224", 1e-5: "vit_base_patch16_clip_224"}
_POOLINGS = {"class": "token", "mean": "avg", "attention": "map"}


def write_timm(model: Model, folder: Path) -> None:
    """The model's positions must be a table at its input size, and its temperature 1."""
    config, architecture = model.config, model.config.architecture
    lacking = {
        f"a LayerNorm epsilon of {architecture.norm_eps}": architecture.norm_eps not in _ARCHITECTURES,
        f"{architecture.pooling} pooling": architecture.pooling not in _POOLINGS,
        "rotary positions": architecture.positions == "rotary",
        "a SwiGLU MLP": architecture.activation == "swiglu",
        "CLIP's projection": architecture.projection_width,
        "a head over normalised features, as zero-shot models have": architecture.normalize_features,
        "no final normalisation": not architecture.final_norm,
        "a resize whose margins differ in height and width": _crop_share(config.preprocessing) is None,
    }
    if present := [name for name, value in lacking.items() if value]:
        raise VitError(f"timm cannot express {some_of(present)}; export this model as onnx")
    size = config.preprocessing.size
    stored = {
        "architecture": _ARCHITECTURES[architecture.norm_eps],
        "num_classes": architecture.num_classes,
        "label_names": [entry.id for entry in config.classes],
        "label_descriptions": {entry.id: entry.label for entry in config.classes},
        "model_args": {"img_size": size, **_arguments(architecture)},
        "pretrained_cfg": {
            "input_size": (3, *size),
            "fixed_input_size": True,
            "interpolation": config.preprocessing.interpolation,
            "crop_pct": _crop_share(config.preprocessing),
            "crop_mode": {"crop": "center", "squash": "squash", "pad": "border"}[config.preprocessing.mode],
            "mean": config.preprocessing.mean,
            "std": config.preprocessing.std,
            "first_conv": "patch_embed.proj",
            "classifier": "head",
            "license": config.license,
        },
        "vit": {  # timm ignores it
            **dump_task(config.task),
            "reading": {"legacy_reading": config.preprocessing.legacy_reading},
        },
    }
    write_json(folder / CONFIG, stored)
    write_tensors(_tensors(model), folder / WEIGHTS)


def _crop_share(preprocessing: Preprocessing) -> float | None:
    """timm resizes each side to floor(side / share)."""
    sides = list(zip(preprocessing.size, preprocessing.resize, strict=True))
    share = min(side / resized for side, resized in sides)
    for tried in (share, share - 1e-9):
        if all(math.floor(side / tried) == resized for side, resized in sides):
            return tried
    return None


def _arguments(config: ViTConfig) -> dict[str, Any]:
    return {
        "patch_size": config.patch_size,
        "embed_dim": config.width,
        "depth": config.depth,
        "num_heads": config.heads,
        "mlp_ratio": math.nextafter(config.mlp_width / config.width, math.inf),  # timm rounds the product down
        "act_layer": config.activation,
        "init_values": None if config.layer_scale is None else 1.0,
        "class_token": config.pooling == "class",
        "global_pool": _POOLINGS[config.pooling],
        "reg_tokens": config.registers,
        "no_embed_class": True,
        "pre_norm": config.norm_before_encoder,
        "fc_norm": config.norm_after_pooling,
    }


def _tensors(model: Model) -> State:
    config, ours = model.config.architecture, model.network.state_dict()
    weight, bias = ours.pop("patches.projection.weight"), ours.pop("patches.projection.bias")
    positions = ours.pop("positions.table")
    # Concatenating positions is adding them to channels that the patches leave at zero.
    weight, bias = (torch.cat([x, x.new_zeros(config.width - len(x), *x.shape[1:])]) for x in (weight, bias))
    positions = torch.nn.functional.pad(positions, (config.width - positions.shape[-1], 0))
    theirs = {
        "patch_embed.proj.weight": rearrange(weight, "d (c ph pw) -> d c ph pw", c=3, ph=config.patch_size),
        "pos_embed": rearrange(positions, "gh gw d -> 1 (gh gw) d"),
    }
    if config.norm_before_encoder:  # timm then has no bias there
        theirs["pos_embed"] = theirs["pos_embed"] + bias
    else:
        theirs["patch_embed.proj.bias"] = bias
    if config.prefix_tokens:
        tokens = ours.pop("prefix")[None].split([config.prefix_tokens - config.registers, config.registers], dim=1)
        theirs |= {name: part for name, part in zip(("cls_token", "reg_token"), tokens, strict=True) if part.numel()}
    if config.pooling == "attention":
        for kind in ("weight", "bias"):
            query, key, value = (ours.pop(f"pool.attention.{part}.{kind}") for part in ("query", "key", "value"))
            theirs |= {f"attn_pool.q.{kind}": query, f"attn_pool.kv.{kind}": torch.cat([key, value])}
    rules = _NAMES | ({r"^norm\.": "fc_norm."} if config.norm_after_pooling else {})
    for name, tensor in ours.items():
        if ".query." in name:
            tensor = torch.cat([ours[name.replace("query", part)] for part in ("query", "key", "value")])
        if ".key." not in name and ".value." not in name:
            theirs[rewrite_name(name, rules)] = tensor
    return {name: tensor.detach().clone() for name, tensor in theirs.items()}  # views cannot be stored
