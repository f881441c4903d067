"""The only module that knows older format versions. Each function presents old data in the current form.

| Format | Version 1 differs in that |
|---|---|
| model | Image files were read differently. ONNX files, checkpoints and optimized models embed this format |
| run | It has no `run.json` and no `split.npz`, and its checkpoint has other keys |
| optimized | Its `files` list no reference outputs, and its networks return no features. Both are optional when read |
| embeddings | It holds the two arrays and no settings |
| split | It has no `signatures`, which are optional when read, so it recognises only identical files |

The translator and teacher formats have one version each.
"""

from collections.abc import Mapping, Sized
from typing import Any, NamedTuple

type Json = dict[str, Any]

_VERSION_1_EMA_PREFIX = "average."


def migrate_settings(format_name: str, version: int, settings: Json) -> Json:
    """Return the settings of a stored file as the current version of its format has them."""
    if (format_name, version) == ("model", 1):
        settings["preprocessing"]["legacy_reading"] = True
    return settings


def get_implied_settings(format_name: str) -> Json:
    """Return the settings of an `.npz` file that stores none. Raise `KeyError` if its format always stores them."""
    implied: dict[str, Json] = {"embeddings": {}}
    return implied[format_name]


def infer_run_manifest(run_settings: Json) -> Json:
    """Return the manifest of a run that has no `run.json`, given its `config.yaml`."""
    task = "translate" if "tokenizer" in run_settings.get("model", {}) else "classify"
    return {"task": task, "split_by_position": True}


class PositionalSplit(NamedTuple):
    """What is known of the split of a run with `RunDirectory.splits_by_position`."""

    val_fraction: float
    label_digest: str | None  # of the training labels; None if it cannot show whether the data has changed


def get_positional_split(data_settings: Json, checkpoint: Mapping[str, Any]) -> PositionalSplit:
    """`checkpoint` is empty if it cannot be read."""
    digest = None if data_settings.get("skip_unreadable") else checkpoint.get("ImageData", {}).get("identity")
    return PositionalSplit(data_settings.get("val_fraction", 0.1), digest)


def migrate_state_dict[Value](state_dict: dict[str, Value]) -> None:
    """Rename the keys of a checkpoint's `state_dict` in place."""
    for name in [name for name in state_dict if name.startswith(_VERSION_1_EMA_PREFIX)]:
        state_dict["ema." + name.removeprefix(_VERSION_1_EMA_PREFIX)] = state_dict.pop(name)


def migrate_data_state(data_state: Mapping[str, object]) -> dict[str, object]:
    """Return a checkpoint's `ImageData` state with all of its current keys."""
    return {"split_by_position": True, **data_state}


def infer_module_options(checkpoint: Mapping[str, Any], depth: int) -> dict[str, float]:
    """Return the `ClassifierModule` arguments that determine its tensors, if `checkpoint` has no hyperparameters."""
    if "hyper_parameters" in checkpoint:
        return {}
    state: Mapping[str, Sized] = checkpoint["state_dict"]
    adapters = {name: tensor for name, tensor in state.items() if name.startswith("network.") and "lora_in" in name}
    adapted_blocks = {name.split(".")[3] for name in adapters}
    return {
        "lora_rank": max(map(len, adapters.values()), default=0),
        "freeze": 1 - len(adapted_blocks) / depth if adapters else 0,
        "average": 0.999 if any(name.startswith(_VERSION_1_EMA_PREFIX) for name in state) else 0,
    }
