"""From what the user typed to a file or folder on this machine."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeGuard

from vit.errors import VitError, some_of
from vit.storage.run_directory import RunDirectory
from vit.utils.files import StrPath
from vit.weights import hub
from vit.weights.folder import CONFIG, MODEL_FILES, config_file

ALIASES = {
    "tiny": "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k",
    "small": "timm/vit_small_patch16_224.augreg_in21k_ft_in1k",
    "base": "timm/vit_base_patch16_224.augreg2_in21k_ft_in1k",
    "siglip2": "google/siglip2-base-patch16-224",
}
ONNX = "model.onnx"
OPTIMIZED = "optimized.json"
_TIMM_CHECKPOINTS = ("model_best.pth.tar", "last.pth.tar")  # in the output directory of timm's train.py


def locate(model: StrPath, *, tokenizer: bool = False, check_config: hub.ConfigCheck | None = None) -> Path:
    """Return the model's local file or directory, after downloading it if necessary. See `hub.snapshot`."""
    source = resolve_model(model)
    return source if isinstance(source, Path) else hub.snapshot(source, tokenizer=tokenizer, check_config=check_config)


def resolve_model(model: StrPath) -> Path | str:
    """Return the path of a local model, or the hub id of any other. Nothing is downloaded."""
    name, path = os.fspath(model), Path(model).expanduser()
    is_shard = re.search(r"-\d{5}-of-\d{5}\.", path.name)
    if path.is_file() and path.name not in MODEL_FILES and not is_shard:
        return path
    run = RunDirectory(path)
    for folder in (path.parent,) if path.is_file() else (path, run.model):
        if config_file(folder):
            return folder
    for file_name in (ONNX, OPTIMIZED, *_TIMM_CHECKPOINTS):
        if (path / file_name).is_file():
            return path / file_name
    if run.checkpoint.is_file():
        raise VitError(
            f"the run {name} has no model yet: resume it with `vit fit --resume {name}`, or load {run.checkpoint}"
        )
    if isinstance(model, str) and name in ALIASES:
        return ALIASES[name]
    if path.is_file():
        raise VitError(f"{name} is only a part of a model: its folder has no {CONFIG}")
    if path.is_dir():
        raise VitError(f"{name} is not a model or run folder: it has no {CONFIG}{_models_inside(path)}")
    hub_id = isinstance(model, str) and (hub.parse_hub_id(name) or _find_timm_hub_id(name))
    if hub_id and not ("/" in name and _is_mistyped_run(path)):
        return hub_id
    raise VitError(
        f"there is no model {name!r}: give {', '.join(ALIASES)}, a hub id (owner/name), a timm name, a folder or a file"
    )


@contextmanager
def loading(model: StrPath) -> Iterator[None]:
    """Name the model in whatever is wrong with its files."""
    try:
        yield
    except VitError as error:
        raise VitError(f"cannot load {model}: {error}") from error
    except (KeyError, TypeError, AttributeError, ValueError, IndexError, ArithmeticError, RecursionError) as error:
        raise VitError(f"cannot load {model}: its files may be damaged or incomplete ({error!r})") from error


def local_path(model: StrPath) -> Path | None:
    """The absolute path of a model on disk. None for a hub's, also if some other folder here has its alias's name."""
    path = Path(model).expanduser()
    if not path.exists() or (isinstance(model, str) and model in ALIASES and isinstance(resolve_model(model), str)):
        return None
    return Path(os.path.abspath(path))


def is_deployed(source: Path | str) -> TypeGuard[Path]:
    """Whether a result of `resolve_model` was written for ONNX Runtime or OpenVINO."""
    return isinstance(source, Path) and source.is_file() and (source.suffix == ".onnx" or source.name == OPTIMIZED)


def _find_timm_hub_id(name: str) -> str | None:
    """Look up `architecture` or `architecture.tag` in timm's registry of pretrained weights."""
    if not re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)+(\.[\w-]+)?", name):  # importing timm takes seconds
        return None
    with suppress(ImportError, RuntimeError):  # an installation for ONNX only; an unknown tag
        from timm.models import get_pretrained_cfg

        if pretrained := get_pretrained_cfg(name):
            return pretrained.hf_hub_id
    return None


def _models_inside(folder: Path) -> str:
    """A hint for a folder of models, such as the checkpoint-N folders of transformers' Trainer. The latest is first."""
    inside = [path for path in folder.iterdir() if os.access(path, os.X_OK) and config_file(path)]
    inside.sort(key=lambda path: (len(path.name), path.name), reverse=True)
    return f". Name one of the models inside it: {some_of(inside)}" if inside else ""


def _is_mistyped_run(path: Path) -> bool:
    """`runs/fisrt` beside `runs/first` must not fetch a stranger's model of that name."""
    return any(RunDirectory(sibling).exists() for sibling in path.parent.glob("*/"))
