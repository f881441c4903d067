"""The files in a folder of weights, as vit, timm, transformers and open_clip write them."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from vit.errors import VitError

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
OPEN_CLIP_CONFIG = "open_clip_config.json"
PROCESSORS = ("preprocessor_config.json", "processor_config.json")  # the second holds a tokenizer's settings too
TOKENIZER, TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
BPE_FILES = ("vocab.json", "merges.txt")
MODEL_CARD = "README.md"
_INDEX = ".index.json"
# The weights that go with each file of settings, best first. A .bin file is only ever read with `weights_only`.
LAYOUTS = {
    CONFIG: (WEIGHTS, WEIGHTS + _INDEX, "pytorch_model.bin", "pytorch_model.bin" + _INDEX),
    OPEN_CLIP_CONFIG: ("open_clip_model.safetensors", "open_clip_pytorch_model.bin"),
}
MODEL_FILES = {*LAYOUTS, *(name for names in LAYOUTS.values() for name in names)}
_CLIP_PROJECTION_WIDTHS = (512, 640, 768, 1024, 1280)

Json = dict[str, Any]


def read_json(path: Path) -> Json:
    stored = json.loads(path.read_bytes())
    if not isinstance(stored, dict):
        raise VitError(f"its {path.name} is not a JSON object")
    return stored


def write_json(path: Path, settings: Mapping[str, object]) -> None:
    path.write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")


def read_json_or_empty(path: Path) -> Json:
    """For choosing among files. Loading reports a missing or damaged one."""
    try:
        return read_json(path)
    except (OSError, ValueError, RecursionError):
        return {}


def config_file(folder: Path) -> Path | None:
    """Return the preferred config file that has weights, or else the preferred one."""
    configs = iterate_configs(lambda name: folder / name if (folder / name).is_file() else None)
    return min(configs, key=lambda config: weights_file(config) is None, default=None)


def iterate_configs(find_file: Callable[[str], Path | None]) -> Iterator[Path]:
    """Yield a model's config files in order of preference, looking each up only when it is needed.

    config.json is first, unless it is timm's copy of an open_clip image tower. That copy has no text tower, and can
    differ from the trained model in its activation and its resize.
    """
    names = [CONFIG, OPEN_CLIP_CONFIG]
    config = find_file(CONFIG)
    if config and is_timm_clip_tower(read_json_or_empty(config)) and (original := find_file(OPEN_CLIP_CONFIG)):
        vision = read_json_or_empty(original).get("model_cfg", {}).get("vision_cfg", {})
        if not vision.get("timm_model_name"):  # a timm model that open_clip wraps is described only by timm's config
            names.reverse()
    yield from filter(None, map(find_file, names))


def is_timm_clip_tower(settings: Json) -> bool:
    """Whether this is timm's config of a CLIP image tower whose head is the projection, not a classifier."""
    has_labels = settings.get("label_names") or settings.get("id2label")
    is_clip = "_clip_" in str(settings.get("architecture"))
    return is_clip and settings.get("num_classes") in _CLIP_PROJECTION_WIDTHS and not has_labels


def weights_file(config: Path) -> Path | None:
    """The weights that go with this file of settings, or the index of their shards."""
    return next((config.parent / name for name in LAYOUTS[config.name] if (config.parent / name).is_file()), None)


def shards(weights: Path) -> list[Path]:
    if not weights.name.endswith(_INDEX):
        return [weights]
    names = sorted(set(read_json(weights)["weight_map"].values()))
    if any(Path(name).name != name for name in names):
        raise VitError(f"its {weights.name} names a file outside the folder")
    return [weights.parent / name for name in names]


def needs_processor(settings: Json) -> bool:
    """transformers keeps the preprocessing in a file of its own, except for a timm model that it wraps."""
    return "model_type" in settings and "architecture" not in settings


def has_two_towers(settings: Json) -> bool:
    """Whether these are the settings of a model that embeds texts as well as images."""
    classifies = any("ForImageClassification" in name for name in settings.get("architectures") or ())
    return "model_cfg" in settings or (settings.get("model_type") in ("clip", "siglip") and not classifies)
