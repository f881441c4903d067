"""torchvision's ViT, from a file that holds its state dict."""

import hashlib
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

from vit.errors import VitError
from vit.model.architecture import ViTConfig
from vit.model.classes import create_classes, get_imagenet_classes
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.model.settings import to_size
from vit.weights.convert import refuse, translate
from vit.weights.model import State

if TYPE_CHECKING:
    from torchvision.models import WeightsEnum

_NAMES = {
    r"^conv_proj\.": "patches.projection.",
    r"^encoder\.pos_embedding$": "positions.table",
    r"^encoder\.layers\.encoder_layer_": "encoder.blocks.",
    r"\.ln_1\.": ".attention_norm.",
    r"\.self_attention\.in_proj_": ".attention.qkv.",
    r"\.self_attention\.out_proj\.": ".attention.output.",
    r"\.ln_2\.": ".mlp_norm.",
    r"\.mlp\.(0|linear_1)\.": ".mlp.up.",
    r"\.mlp\.(3|linear_2)\.": ".mlp.down.",
    r"^encoder\.ln\.": "norm.",
    r"^heads\.(head\.)?([01]\.)?(?=weight|bias)": "head.",  # at index 1, it follows a dropout
}
# A state dict does not record the number of heads. These are torchvision's own models, by width.
_FAMILIES = {768: ("b", 12), 1024: ("l", 16), 1280: ("h", 16)}


def convert(state: State, config: ViTConfig) -> State:
    return translate(state, _NAMES, config)


def describe(path: Path, state: State, heads: int | None) -> ModelConfig:
    refuse(
        {
            "a convolutional stem": "conv_proj.weight" not in state,
            "a hidden layer in the head (representation_size)": "heads.pre_logits.weight" in state,
        }
    )
    width, _, patch_size, _ = state["conv_proj.weight"].shape
    letter, usual_heads = _FAMILIES.get(width, ("b", None))
    if not (heads := heads or usual_heads):
        raise VitError(
            f"a torchvision file does not say how many attention heads it has, and none of torchvision's models "
            f"is {width} wide: convert it with vit.load(path, heads=N).save(folder)"
        )
    image_size = patch_size * math.isqrt(state["encoder.pos_embedding"].shape[1] - 1)
    count = next((len(tensor) for name, tensor in state.items() if name.startswith("heads.")), 0)
    architecture = ViTConfig(
        image_size=image_size,
        patch_size=patch_size,
        num_classes=count,
        width=width,
        depth=sum(name.endswith(".ln_1.weight") for name in state),
        heads=heads,
        mlp_ratio=next(len(state[name]) for name in state if re.search(r"\.mlp\.(0|linear_1)\.", name)) / width,
        resampling="corners",
    )
    published, is_same_file = _find_published_weights(path, f"vit_{letter}_{patch_size}", image_size)
    preset = published.transforms()
    preprocessing = Preprocessing(
        size=to_size(preset.crop_size[0]),
        resize=to_size(preset.resize_size[0]),
        interpolation=preset.interpolation.value,
        mean=preset.mean,
        std=preset.std,
    )
    return ModelConfig(
        architecture=architecture,
        preprocessing=preprocessing.at_size(image_size),
        license=published.meta.get("license") if is_same_file else None,
        classes=get_imagenet_classes() if count == 1000 else create_classes(map(str, range(count))),
    )


def _find_published_weights(path: Path, name: str, image_size: int) -> tuple["WeightsEnum", bool]:
    """Return the weights with this file's hash and True, or else the first of this model and size and False."""
    from torchvision import models

    published = list(models.get_model_weights(name if name in models.list_models() else "vit_b_16"))
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    same_file = [weights for weights in published if f"-{digest[:8]}." in weights.url]
    same_size = [weights for weights in published if weights.transforms().crop_size == [image_size]]
    return (same_file or same_size or published)[0], bool(same_file)
