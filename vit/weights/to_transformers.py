"""A folder that transformers' `pipeline("image-classification")` loads. The library need not be installed."""

from pathlib import Path

import torch
from einops import rearrange
from PIL import Image

from vit.errors import VitError
from vit.model.architecture import ViTConfig
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.model.settings import to_size
from vit.weights.convert import PROBLEM_TYPES, rewrite_name
from vit.weights.folder import CONFIG, PROCESSORS, WEIGHTS, read_json, write_json
from vit.weights.model import Model, State, write_tensors
from vit.weights.to_timm import write_timm

_SHARED_NAMES = {
    r"^patches\.": "embeddings.patch_embeddings.",
    r"\.blocks\.": ".layer.",
    r"\.attention\.(query|key|value)\.": r".attention.attention.\1.",
    r"\.attention\.output\.": ".attention.output.dense.",
    r"^norm\.": "layernorm.",
}
_NAMES = {
    "vit": {
        r"\.attention_norm\.": ".layernorm_before.",
        r"\.mlp_norm\.": ".layernorm_after.",
        r"\.mlp\.up\.": ".intermediate.dense.",
        r"\.mlp\.down\.": ".output.dense.",
    },
    "dinov2": {
        r"\.attention_norm\.": ".norm1.",
        r"\.mlp_norm\.": ".norm2.",
        r"\.mlp\.up\.": ".mlp.fc1.",
        r"\.mlp\.down\.": ".mlp.fc2.",
        r"\.attention_residual\.scale": ".layer_scale1.lambda1",
        r"\.mlp_residual\.scale": ".layer_scale2.lambda1",
    },
}
_CLASSES = {"vit": "ViTForImageClassification", "dinov2": "Dinov2ForImageClassification"}
_ACTIVATIONS = {"gelu": "gelu", "gelu_tanh": "gelu_pytorch_tanh", "quick_gelu": "quick_gelu", "relu": "relu"}


def write_transformers(model: Model, folder: Path) -> None:
    """As transformers' own ViT or DINOv2 if that gives the same scores, or else through its wrapper for timm.

    The model's positions must be a table at its input size, and its temperature 1.
    """
    config, preprocessing = model.config, model.config.preprocessing
    if not config.classes:
        raise VitError("transformers cannot represent weights with no classification head; export this model as onnx")
    family, processor = _family(config.architecture), _processor(preprocessing)
    if family and processor:
        settings = _settings(config.architecture, family) | _labels(config)
        write_json(folder / CONFIG, settings | {"license": config.license})
        write_json(folder / PROCESSORS[0], processor)
        write_tensors(_tensors(model, family), folder / WEIGHTS, {"format": "pt"})
        return
    try:
        write_timm(model, folder)
    except VitError as error:
        part = f"resize mode ({preprocessing.mode}) and crop" if family else "architecture"
        raise VitError(
            f"transformers cannot represent this model's {part}. It can also wrap a timm model, but {error}"
        ) from error
    stored = read_json(folder / CONFIG)
    wrapper = {"model_type": "timm_wrapper", "architectures": ["TimmWrapperForImageClassification"]}
    # The wrapper shows `label_names`, where timm keeps ids such as ImageNet's synsets.
    stored["label_names"] = [entry.label for entry in config.classes]
    del stored["label_descriptions"]
    write_json(folder / CONFIG, stored | wrapper | _labels(config))


def _family(config: ViTConfig) -> str | None:
    """None if any setting that these two families lack differs from its default."""
    if config.partial_patches or config.activation not in _ACTIVATIONS:
        return None
    free = ("width", "depth", "heads", "mlp_ratio", "activation", "norm_eps", "layer_scale", "dropout", "drop_path")
    free_too = ("image_size", "patch_size", "num_classes", "pooling", "resampling")
    if config != ViTConfig(**{name: getattr(config, name) for name in (*free, *free_too)}):
        return None
    if config.pooling == "class+mean" and config.mlp_width % config.width == 0:
        return "dinov2"
    return "vit" if config.pooling == "class" else None


def _processor(settings: Preprocessing) -> dict[str, object] | None:
    """None if transformers' processors would frame a photo differently: they cannot pad, and round a margin down."""
    (height, width), (to_height, to_width) = settings.size, settings.resize
    if settings.mode == "squash":
        size = {"height": to_height, "width": to_width}
    elif settings.mode == "crop" and to_height == to_width and settings.crop_rounding == "down":
        size = {"shortest_edge": to_height}
    else:
        return None
    if settings.crop_rounding != "down" and ((to_height - height) % 2 or (to_width - width) % 2):
        return None
    return {
        "image_processor_type": "BitImageProcessor",
        "size": size,
        "resample": Image.Resampling[settings.interpolation.upper()].value,
        "do_center_crop": True,
        "crop_size": {"height": height, "width": width},
        "image_mean": settings.mean,
        "image_std": settings.std,
    }


def _labels(config: ModelConfig) -> dict[str, object]:
    return {
        "id2label": {index: entry.label for index, entry in enumerate(config.classes)},
        "label2id": {entry.label: index for index, entry in enumerate(config.classes)},
        "problem_type": PROBLEM_TYPES[config.task.name],
    }


def _settings(config: ViTConfig, family: str) -> dict[str, object]:
    height, width = to_size(config.image_size)
    mlp = (
        {"intermediate_size": config.mlp_width} if family == "vit" else {"mlp_ratio": config.mlp_width // config.width}
    )
    return {
        "model_type": family,
        "architectures": [_CLASSES[family]],
        "image_size": height if height == width else [height, width],
        "patch_size": config.patch_size,
        "hidden_size": config.width,
        "num_hidden_layers": config.depth,
        "num_attention_heads": config.heads,
        "hidden_act": _ACTIVATIONS[config.activation],
        "layer_norm_eps": config.norm_eps,
        **mlp,
    }


def _tensors(model: Model, family: str) -> State:
    config, ours = model.config.architecture, model.network.state_dict()
    for index in range(config.depth):
        for branch, layer in (("attention", "attention.output"), ("mlp", "mlp.down")):
            block = f"encoder.blocks.{index}"
            scale = ours.pop(f"{block}.{branch}_residual.scale", torch.ones(config.width))
            if family == "dinov2":
                ours[f"{block}.{branch}_residual.scale"] = scale
            else:  # its ViT has no LayerScale, so the layer before takes it
                ours[f"{block}.{layer}.weight"] = ours[f"{block}.{layer}.weight"] * scale[:, None]
                ours[f"{block}.{layer}.bias"] = ours[f"{block}.{layer}.bias"] * scale
    patches = ours["patches.projection.weight"]
    ours["patches.projection.weight"] = rearrange(patches, "d (c ph pw) -> d c ph pw", c=3, ph=config.patch_size)
    positions = rearrange(ours.pop("positions.table"), "gh gw d -> 1 (gh gw) d")
    ours["embeddings.position_embeddings"] = torch.cat([torch.zeros(1, 1, config.width), positions], dim=1)
    ours["embeddings.cls_token"] = ours.pop("prefix")[None]
    if family == "dinov2":
        ours["embeddings.mask_token"] = torch.zeros(1, config.width)
    theirs = {f"classifier.{part}": ours.pop(f"head.{part}") for part in ("weight", "bias")}
    for name, tensor in ours.items():
        theirs[f"{family}.{rewrite_name(name, _SHARED_NAMES | _NAMES[family])}"] = tensor
    return {name: tensor.clone() for name, tensor in theirs.items()}  # views cannot be stored
