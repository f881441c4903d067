"""Open any supported weights as a `Model`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from vit import __version__
from vit.errors import VitError, some_of
from vit.model.architecture import ViTConfig
from vit.model.config import ModelConfig
from vit.model.tasks import MULTI_LABEL
from vit.storage import formats
from vit.storage.model_config import dump_config, parse_config
from vit.utils.files import StrPath, cache_folder, fingerprint, write_text
from vit.weights import from_open_clip, from_timm, from_torchvision, from_transformers
from vit.weights.convert import extract_state, strip_prefixes
from vit.weights.folder import CONFIG, LAYOUTS, MODEL_CARD, Json, config_file, read_json, shards, weights_file
from vit.weights.licenses import read_license
from vit.weights.locate import is_deployed, loading, locate
from vit.weights.model import Model, State, read_checkpoint, read_tensors

_TRANSLATOR = "it is a translator. Use it with `vit text translate`"
_CONVERTER_VERSION = 3  # increment it when a converter changes, to invalidate the cached configs


class _Converter(Protocol):
    """A module that reads another library's directories."""

    def describe(self, folder: Path, stored: Json, state: State) -> ModelConfig:
        """Raise `VitError` for an unsupported model. `state` is empty if the weights are still to be downloaded."""

    def convert(self, state: State, config: ViTConfig) -> State: ...


# By the key that identifies the library's config. A timm model that transformers saved has the first two.
_CONVERTERS: dict[str, _Converter] = {
    "architecture": from_timm,
    "model_type": from_transformers,
    "model_cfg": from_open_clip,
}


def load_model(model: StrPath, *, heads: int | None = None) -> Model:
    path = fetch_model(model)
    with loading(model):
        if is_deployed(path):
            raise VitError(
                "it is an ONNX export or an optimized model, and this step needs the torch model that it was made from"
            )
        loaded = _from_folder(path) if path.is_dir() else _from_file(path, heads)
    if len(loaded.config.classes) == 1 and loaded.config.task.exclusive:  # a softmax over one logit is always 1
        return Model(replace(loaded.config, task=MULTI_LABEL), loaded.network)
    return loaded


def fetch_model(model: StrPath, *, tokenizer: bool = False) -> Path:
    """Like `locate`, but refuse an unsupported model before its weights are downloaded."""

    def check_config(path: Path) -> None:
        with loading(model):
            if "format_version" not in (stored := read_json(path)):
                _get_converter(path, stored).describe(path.parent, stored, {})

    return locate(model, tokenizer=tokenizer, check_config=check_config)


def weight_files(config: Path) -> list[Path]:
    """The file, or the shards, of the weights that go with this file of settings."""
    if (weights := weights_file(config)) is None:
        raise VitError(f"it has no {LAYOUTS[config.name][0]}")
    if missing := [shard.name for shard in shards(weights) if not shard.is_file()]:
        raise VitError(f"it lacks the shard {some_of(missing)}")
    return shards(weights)


def read_state(config: Path) -> State:
    """Safetensors files are mapped, so a tensor that is never used is never read."""
    state = {name: tensor for path in weight_files(config) for name, tensor in read_tensors(path).items()}
    return strip_prefixes(state)


def _get_converter(path: Path, stored: Json) -> _Converter:
    for key, converter in _CONVERTERS.items():
        if key in stored:
            return converter
    raise VitError(f"its {path.name} was not written by vit, timm, transformers or open_clip")


def _from_folder(folder: Path) -> Model:
    path = config_file(folder) or folder / CONFIG
    stored = read_json(path)
    if "translator" in stored:
        raise VitError(_TRANSLATOR)
    sources = [*weight_files(path), *sorted(folder.glob("*config.json")), folder / MODEL_CARD]
    if "format_version" in stored:
        return Model.read(folder)
    converter, state = _get_converter(path, stored), read_state(path)

    def describe() -> ModelConfig:
        config = converter.describe(folder, stored, state)
        return replace(config, license=read_license(folder) or config.license)

    config = _load_or_describe(sources, describe)
    return Model.assemble(config, converter.convert(state, config.architecture))


def _from_file(path: Path, heads: int | None) -> Model:
    stored = read_checkpoint(path)
    if "translator" in stored:
        raise VitError(_TRANSLATOR)
    if "model_config" in stored:
        return Model.assemble(parse_config(stored["model_config"]), stored["model_weights"])
    state = extract_state(stored)
    if "class_token" in state:
        config = _load_or_describe([path], lambda: from_torchvision.describe(path, state, heads), heads)
        return Model.assemble(config, from_torchvision.convert(state, config.architecture))
    if "arch" in stored:
        arguments = from_timm.read_training_arguments(path, stored)
        config = _load_or_describe([path], lambda: from_timm.describe_training_run(arguments, state), arguments)
        return Model.assemble(config, from_timm.convert(state, config.architecture))
    raise VitError(
        "it is neither a checkpoint of vit or of timm's train.py, nor a torchvision ViT; for other libraries, give the "
        f"folder with its {CONFIG}. Its top-level keys are {some_of(dict.fromkeys(key.split('.')[0] for key in state))}"
    )


def _load_or_describe(sources: list[Path], describe: Callable[[], ModelConfig], *settings: object) -> ModelConfig:
    """Describing foreign weights imports their library, which takes seconds, so the result is cached."""
    key = fingerprint(sources, __version__, _CONVERTER_VERSION, formats.MODEL.version, *settings)
    cached = cache_folder() / "configs" / f"{key}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        return parse_config(cached.read_bytes())
    config = describe()
    with suppress(OSError):  # a read-only or full disk only costs the next start its speed
        write_text(cached, dump_config(config))
    return config
