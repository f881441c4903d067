"""A network with its settings, and the model folder that stores the two."""

import hashlib
import logging
from argparse import Namespace
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypedDict, cast

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from vit.errors import VitError, some_of
from vit.model.config import ModelConfig
from vit.model.settings import Size, to_size
from vit.nn.vit import ViT
from vit.storage.model_config import dump_config, parse_config
from vit.utils.files import StrPath, atomic
from vit.weights.folder import CONFIG, WEIGHTS

log = logging.getLogger(__name__)
State = dict[str, Tensor]
_RULE_KEY = "vit_unknown_rule"  # in the header of the weights file, so that config.json stays readable


class Checkpoint(TypedDict, total=False):
    """What we read of a training checkpoint."""

    model_config: str
    model_weights: State
    translator: dict[str, str]  # the texts of its files
    state_dict: State  # Lightning's
    args: Namespace  # of timm's train.py


@dataclass(frozen=True)
class Model:
    config: ModelConfig
    network: ViT

    def __post_init__(self) -> None:
        """Thresholds and the unknown rule stay only with the weights and the framing that they were fitted to."""
        if not (self.config.thresholds or self.config.unknown):
            return
        digest = self._digest()
        if self.config.fitted_to in (None, digest):
            config = replace(self.config, fitted_to=digest)
        else:
            log.warning(
                "This model's weights or image size changed after its thresholds and unknown rule were fitted, so "
                "these are not used. Fit them again with `vit calibrate`."
            )
            config = self.config.without_decisions()
        object.__setattr__(self, "config", config)

    def _digest(self) -> str:
        """Of the head and a sample of each other weight, which is quick. Stored models rely on how it is computed."""
        parts = [repr((*self.config.preprocessing.size, self.config.preprocessing.mode)).encode()]
        for name, weight in self.network.named_parameters():
            if not name.startswith("positions."):  # exports store computed positions as weights
                values = weight.detach().flatten()
                sample = values if name.startswith("head.") else values[:: len(values) // 61 + 1]
                parts.append(sample.float().cpu().numpy().tobytes())
        return hashlib.sha256(b"".join(sorted(parts))).hexdigest()[:16]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Open a model folder that `save` wrote."""
        state = read_tensors(folder / WEIGHTS)
        with safe_open(folder / WEIGHTS, "numpy") as file:
            arrays = (file.metadata() or {}).get(_RULE_KEY)
        return cls.assemble(parse_config((folder / CONFIG).read_bytes(), arrays=arrays), state)

    @classmethod
    def assemble(cls, config: ModelConfig, state: Mapping[str, Tensor]) -> Self:
        with torch.device("meta"):
            network = ViT(config.architecture)
        return cls(config, filled(network, state))

    def at_size(self, image_size: int | Size) -> Self:
        """The same model for another input size, with its positions resampled."""
        architecture = replace(self.config.architecture, image_size=image_size)
        state = self.network.state_dict()
        if (table := state.get("positions.table")) is not None:
            state["positions.table"] = self.network.positions.on_grid(architecture.grid, table.device).detach()
        else:  # computed positions are resampled in each pass, from the grid that they were trained on
            architecture = self.config.architecture
        preprocessing = self.config.preprocessing.at_size(to_size(image_size))
        return self.assemble(replace(self.config, architecture=architecture, preprocessing=preprocessing), state)

    def save(self, folder: StrPath) -> None:
        """Write a model folder. It replaces a model folder of ours, and no other library's files."""
        try:
            config = self.assemble(self.config, self.network.state_dict()).config
        except VitError as error:
            raise VitError(f"the network no longer fits its settings, and would not load again: {error}") from error
        header = {_RULE_KEY: config.unknown.encode_arrays()} if config.unknown else None
        write_model_folder(folder, {CONFIG: dump_config(config, arrays=False)}, self.network.state_dict(), header)


def filled[Network: nn.Module](network: Network, state: Mapping[str, Tensor]) -> Network:
    """Give an empty network these very tensors. Every one must fit: there is no partial load."""
    wanted = network.state_dict()
    problems = {
        "unexpected weights": state.keys() - wanted.keys(),
        "missing weights": wanted.keys() - state.keys(),
        "weights of the wrong shape": {key for key in state.keys() & wanted if state[key].shape != wanted[key].shape},
    }
    for problem, keys in problems.items():
        if keys:
            raise VitError(f"it has {problem}: {some_of(sorted(keys))}")
    network.load_state_dict({key: tensor.detach().float() for key, tensor in state.items()}, assign=True)
    return network.eval()


def write_model_folder(
    folder: StrPath, texts: Mapping[str, str], state: State, header: dict[str, str] | None = None
) -> None:
    folder = Path(folder).expanduser()
    if not folder.exists():
        with atomic(folder) as partial:
            partial.mkdir()
            write_model_folder(partial, texts, state, header)
        return
    taken = (folder / CONFIG).exists() or (folder / WEIGHTS).exists()
    if taken and not is_model_folder(folder):
        raise VitError(f"{folder} holds another program's {CONFIG} or {WEIGHTS}; save to a new folder")
    with ExitStack() as renames:  # no file is replaced until all are written
        for name, text in texts.items():
            renames.enter_context(atomic(folder / name)).write_text(text, encoding="utf-8")
        write_tensors(state, renames.enter_context(atomic(folder / WEIGHTS)), header)


def is_model_folder(folder: Path) -> bool:
    return (folder / CONFIG).is_file() and b'"format_version"' in (folder / CONFIG).read_bytes()


def write_tensors(state: State, path: Path, header: dict[str, str] | None = None) -> None:
    path.touch()
    mode = path.stat().st_mode
    try:
        save_file({key: tensor.cpu().contiguous() for key, tensor in state.items()}, path, header)
    except SafetensorError as error:
        raise OSError(f"cannot write the weights in {path.parent}: {error}") from error
    path.chmod(mode)  # safetensors makes its files private to their owner


def read_checkpoint(path: Path) -> Checkpoint:
    return cast(Checkpoint, read_tensors(path))


def read_tensors(path: Path) -> State:
    """Open a file of tensors. No code in it can run."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals([Namespace]):  # training scripts store their options in one
            return dict(torch.load(path, map_location="cpu", weights_only=True).items())
    except PermissionError:
        raise
    except Exception as error:
        raise VitError(f"{path.name} is damaged, or holds Python objects that are not safe to load") from error
