"""The model that a run starts from: a new network or stored weights, with a head, frozen blocks and LoRA adapters."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace

import torch
from torch import Tensor, nn

from vit.errors import UsageError, VitError, some_of
from vit.model.architecture import ViTConfig
from vit.model.classes import Class, create_classes, match_classes
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.model.settings import THUMBNAIL_SIDE, to_size
from vit.model.tasks import TaskType
from vit.nn.mimetic import initialize_mimetic
from vit.nn.vit import ViT
from vit.train.config import ClassifierConfig
from vit.train.process_state import use_seed
from vit.utils.files import StrPath
from vit.weights.load import load_model
from vit.weights.model import Model, State

log = logging.getLogger(__name__)


def create_initial_model(weights: StrPath | Model | None, settings: ClassifierConfig) -> Model:
    if settings.cache_tokens and not settings.freeze:
        raise UsageError("cache_tokens caches the output of frozen blocks, so it needs freeze > 0")
    if settings.patch_dropout and not settings.cache_tokens:
        raise UsageError("patch_dropout works only with cache_tokens")
    if weights:
        pretrained = weights if isinstance(weights, Model) else load_model(weights)
        model = _adapt_pretrained(pretrained, _check_architecture(settings.architecture_overrides))
    else:
        with use_seed(settings.seed):
            model = _create_model(create_architecture(settings), settings.mimetic)
    if settings.patch_dropout and model.config.architecture.positions == "rotary":
        raise UsageError("patch_dropout cannot be used with rotary positions, which need the whole grid")
    preprocessing = model.config.preprocessing
    if settings.pad or settings.squash:
        preprocessing = replace(preprocessing, mode="pad" if settings.pad else "squash", resize=preprocessing.size)
    return Model(replace(model.config, preprocessing=preprocessing), model.network)


def to_classes(entries: Sequence[str | Class]) -> tuple[Class, ...]:
    created = create_classes(entry if isinstance(entry, str) else entry.id for entry in entries)
    return tuple(entry if isinstance(entry, Class) else new for entry, new in zip(entries, created, strict=True))


def create_architecture(settings: ClassifierConfig) -> ViTConfig:
    return ViTConfig.preset(settings.preset, **_check_architecture(settings.architecture_overrides), num_classes=0)


def _check_architecture(overrides: Mapping[str, object]) -> Mapping[str, object]:
    if unknown := overrides.keys() - ({field.name for field in fields(ViTConfig)} - {"num_classes"}):
        raise UsageError(f"architecture has no setting {some_of(sorted(unknown))}")
    return overrides


def _create_model(architecture: ViTConfig, mimetic: bool) -> Model:
    height, width = size = to_size(architecture.image_size)
    # Thumbnails are not cropped. Photos get ImageNet's usual central crop of 87.5%.
    resize = size if max(size) <= THUMBNAIL_SIDE else (height * 8 // 7, width * 8 // 7)
    preprocessing = Preprocessing(size=size, resize=resize, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
    network = ViT(architecture)
    if mimetic:
        initialize_mimetic(network)
    return Model(ModelConfig(architecture=architecture, preprocessing=preprocessing, classes=()), network)


def _adapt_pretrained(model: Model, overrides: Mapping[str, object]) -> Model:
    allowed = {name: overrides[name] for name in overrides.keys() & {"image_size", "dropout", "drop_path"}}
    stored = asdict(model.config.architecture)
    if ignored := sorted(name for name in overrides.keys() - allowed.keys() if overrides[name] != stored[name]):
        log.warning("The starting weights fix %s, so the values in model.architecture are ignored.", ", ".join(ignored))
    requested = replace(model.config.architecture, **allowed)  # type: ignore[arg-type]
    model = resize_model(model, requested.image_size if "image_size" in allowed else model.config.preprocessing.size)
    architecture = replace(model.config.architecture, dropout=requested.dropout, drop_path=requested.drop_path)
    state = {name: tensor.clone() for name, tensor in model.network.state_dict().items()}  # they may be memory-mapped
    return Model.assemble(replace(model.config, architecture=architecture), state)


def resize_model(model: Model, size: int | tuple[int, int]) -> Model:
    """Drop the thresholds and the unknown rule first, so that resizing does not warn about them."""
    return Model(model.config.without_decisions(), model.network).at_size(size)


def create_trainable_model(
    model: Model, classes: tuple[Class, ...], task: TaskType, settings: ClassifierConfig
) -> Model:
    """Give `model` a head for `classes`, from the old head's rows if it has them all. Apply LoRA and `freeze`."""
    old, state, rows = model.config, model.network.state_dict(), None
    _warn_about_dropped_classes(old.classes, classes)
    if task == old.task:
        with suppress(VitError):
            rows = match_classes(classes, old.classes)
    architecture = replace(old.architecture, num_classes=len(classes))
    if rows is None:
        architecture = replace(architecture, normalize_features=False)  # a zero head learns slowly on unit vectors
        weight, bias = torch.zeros(len(classes), architecture.feature_width), torch.zeros(len(classes))
    else:
        weight, bias = state["head.weight"][rows], state["head.bias"][rows]
    config = replace(old, architecture=architecture, classes=classes, task=task, temperature=1.0)
    model = Model.assemble(config, state | {"head.weight": weight, "head.bias": bias})
    with use_seed(settings.seed):
        select_trainable_parameters(model.network, round(settings.freeze * architecture.depth), settings.lora_rank)
    return model


def _warn_about_dropped_classes(old: tuple[Class, ...], new: tuple[Class, ...]) -> None:
    if len(old) >= 1000 and re.fullmatch(r"n\d{8}", old[0].id):  # users expect to lose ImageNet's classes
        return
    kept = {name.casefold() for entry in new for name in (entry.id, entry.label)}
    if dropped := [entry.label for entry in old if not {entry.id.casefold(), entry.label.casefold()} & kept]:
        log.warning(
            "The new model drops these classes of the model that it starts from, because the data has no images of "
            "them: %s. To keep them, add their images to the data.",
            some_of(map(repr, dropped), limit=20),
        )


class LoRALinear(nn.Module):
    """A frozen linear layer plus a trainable low-rank update."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.lora_in = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.lora_out = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, tokens: Tensor) -> Tensor:
        return nn.functional.linear(tokens, self.weight, self.bias) + tokens @ self.lora_in.T @ self.lora_out.T


def select_trainable_parameters(network: ViT, frozen_block_count: int, lora_rank: int) -> None:
    if lora_rank:
        network.requires_grad_(False).head.requires_grad_(True)
        for module in list(network.encoder.blocks[frozen_block_count:].modules()):
            for name, layer in list(module.named_children()):
                if isinstance(layer, nn.Linear):
                    module.add_module(name, LoRALinear(layer, lora_rank))
    for parameters in network.layers()[: frozen_block_count + 1] if frozen_block_count else []:  # with the embeddings
        for parameter in parameters:
            parameter.requires_grad_(False)


def merge_lora_weights(network: ViT) -> State:
    """Return the state dict of an equivalent ViT without adapters."""
    state = network.state_dict()
    for layer in [name.removesuffix("lora_in") for name in state if name.endswith("lora_in")]:
        state[f"{layer}weight"] = state[f"{layer}weight"] + state.pop(f"{layer}lora_out") @ state.pop(f"{layer}lora_in")
    return state
