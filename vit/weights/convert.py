"""What the converters from other libraries share."""

import re
from collections.abc import Mapping
from typing import cast

import torch
from einops import rearrange

from vit.errors import VitError, some_of
from vit.model.architecture import ViTConfig
from vit.model.classes import Class, create_classes, get_imagenet_classes
from vit.model.tasks import SINGLE_LABEL, TaskType, get_task
from vit.weights.model import State

Rules = Mapping[str, str | None]  # each rewrites a name in turn, by regular expression; None drops the tensor

CLIP_MEAN, CLIP_STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
# transformers' name for each of our task types.
PROBLEM_TYPES = {"single-label": "single_label_classification", "multi-label": "multi_label_classification"}
# Layers that other libraries store as one matrix.
_FUSED = {"qkv": ("query", "key", "value"), "kv": ("key", "value"), "gate_up": ("gate", "up")}
# The keys under which training scripts store a state dict. timm evaluates and loads the EMA weights if it has them.
_STATE_KEYS = ("state_dict_ema", "state_dict", "model_state_dict", "model")
# What a training wrapper stores beside the network: the class weights of its loss, and AveragedModel's counter.
_WRAPPER_BUFFERS = re.compile(r"(criterion|\w*loss\w*)\.|n_averaged$")


def extract_state(checkpoint: Mapping[str, object]) -> State:
    """Return the network's state dict from a checkpoint that either is one or contains one."""
    nested = (checkpoint.get(key) for key in _STATE_KEYS)
    state = cast(State, next((value for value in nested if isinstance(value, Mapping)), checkpoint))
    return strip_prefixes({name: tensor for name, tensor in state.items() if not _WRAPPER_BUFFERS.match(name)})


def strip_prefixes(state: State) -> State:
    """Undo torch.compile's renaming, and remove the prefixes that all names share, such as `module.` or `model.`."""
    state = {name.replace("_orig_mod.", ""): tensor for name, tensor in state.items()}
    while len({name.partition(".")[0] for name in state}) == 1 and all("." in name for name in state):
        state = {name.partition(".")[2]: tensor for name, tensor in state.items()}
    return state


def refuse(features: Mapping[str, object]) -> None:
    """Stop if any of these features, which our ViT lacks, is present."""
    if present := [name for name, value in features.items() if value]:
        raise VitError(f"it uses features that this ViT does not support: {some_of(present)}")


def rewrite_name(name: str, rules: Rules) -> str:
    for old, new in rules.items():
        if new is not None:
            name = re.sub(old, new, name)
    return name


def rename(state: State, rules: Rules) -> State:
    """Views of the tensors under our names. The rules may also give the names in `_FUSED`."""
    ours: State = {}
    for name, tensor in state.items():
        if any(new is None and re.search(old, name) for old, new in rules.items()):
            continue
        name = rewrite_name(name, rules)
        if fused := next((fused for fused in _FUSED if f".{fused}." in name), None):
            for part, piece in zip(_FUSED[fused], tensor.chunk(len(_FUSED[fused])), strict=True):
                ours[name.replace(fused, part)] = piece
        elif name in ours:
            raise VitError(f"it has more than one tensor for {name}")
        else:
            ours[name] = tensor
    return ours


def translate(state: State, rules: Rules, config: ViTConfig) -> State:
    """Another library's image tower under our names and in our shapes.

    The rules may also give `class_token`, `distillation_token`, `registers` and `distillation_head`.
    """
    ours = {name: tensor.float() for name, tensor in rename(state, rules).items()}
    ours["patches.projection.weight"] = ours["patches.projection.weight"].flatten(1)
    learned = [ours.pop(name) for name in ("class_token", "distillation_token", "registers") if name in ours]
    if learned:
        ours["prefix"] = torch.cat([tokens.reshape(-1, tokens.shape[-1]) for tokens in learned])
    if "positions.table" in ours:
        _arrange_positions(ours, config)
    if "distillation_head.weight" in ours:  # the mean of two heads is one head over both tokens
        ours["head.weight"] = torch.cat([ours["head.weight"], ours.pop("distillation_head.weight")], dim=1) / 2
        ours["head.bias"] = (ours["head.bias"] + ours.pop("distillation_head.bias")) / 2
    return ours


def _arrange_positions(state: State, config: ViTConfig) -> None:
    """Put the patches' positions on their grid, and add to the learned tokens those that are stored for them."""
    rows, columns = config.grid
    positions = state["positions.table"].flatten(0, -2)
    extra = len(positions) - rows * columns
    if extra not in (0, config.prefix_tokens - config.registers, config.prefix_tokens):
        raise VitError(f"its {len(positions)} positions do not fit the {rows}x{columns} patches of its settings")
    state["positions.table"] = rearrange(positions[extra:], "(gh gw) d -> gh gw d", gh=rows)
    if extra:
        state["prefix"][:extra] += positions[:extra]


def zero_biases(state: State, suffixes: tuple[str, ...]) -> State:
    """Zeros for the layers with these names that were built without a bias."""
    layers = [name.removesuffix(".weight") for name in state if name.removesuffix(".weight").endswith(suffixes)]
    return {f"{layer}.bias": torch.zeros(len(state[f"{layer}.weight"])) for layer in layers} | state


def labelled_classes(stored: object, count: int, unnamed: str = "{}") -> tuple[Class, ...]:
    """Classes from a list of labels, or from a mapping in either direction between labels and indices."""
    if isinstance(stored, dict):
        label_first = all(isinstance(value, int) for value in stored.values()) and not all(map(str.isdigit, stored))
        by_index = {int(b if label_first else a): str(a if label_first else b) for a, b in stored.items()}
        if outside := [index for index in by_index if not 0 <= index < count]:
            raise VitError(f"its labels name the outputs {some_of(outside)}, and its head has only {count}")
        labels = [by_index.get(index, unnamed.format(index)) for index in range(count)]
    elif isinstance(stored, list | tuple):
        labels = [str(label) for label in stored]
    else:
        raise VitError(f"its labels are {stored!r}, and must be a list or a mapping")
    if len(labels) == 1000:  # ImageNet's get the synsets as ids. Publishers spell a few of them in their own ways
        pairs = list(zip(get_imagenet_classes(), labels, strict=True))
        if sum(known.label.split(",")[0] == label.split(",")[0] for known, label in pairs) >= 950:
            return tuple(Class(known.id, label) for known, label in pairs)
    return create_classes(labels)


def read_task(settings: Mapping[str, object]) -> TaskType:
    """Return the task type for transformers' `problem_type`, which is single-label by default."""
    problem_type = settings.get("problem_type") or PROBLEM_TYPES[SINGLE_LABEL.name]
    names = [name for name, value in PROBLEM_TYPES.items() if value == problem_type]
    refuse({f"a {problem_type} head (problem_type)": not names})
    return get_task(names[0])
