"""The JSON form of a `ModelConfig`."""

import logging
from dataclasses import asdict, fields, replace

from vit.errors import VitError, some_of
from vit.model.architecture import ViTConfig
from vit.model.classes import Class
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.model.tasks import dump_task, pop_task
from vit.model.thresholds import Threshold
from vit.model.unknown import UnknownRule
from vit.storage.formats import MODEL

log = logging.getLogger(__name__)


def dump_config(config: ModelConfig, *, arrays: bool = True) -> str:
    """With `arrays=False`, the caller stores `config.unknown.encode_arrays()` and passes it to `parse_config`."""
    settings: dict[str, object] = {}
    for name, value in asdict(replace(config, unknown=None)).items():
        settings |= dump_task(config.task) if name == "task" else {name: value}
    settings["unknown"] = config.unknown and config.unknown.to_stored(arrays)
    if config.license is None:
        del settings["license"]
    return MODEL.dumps(settings)


def parse_config(text: str | bytes, *, arrays: str | None = None) -> ModelConfig:
    settings = MODEL.parse(text)
    task = pop_task(settings)
    if unexpected := sorted(settings.keys() - {field.name for field in fields(ModelConfig)}):
        raise VitError(f"a model has no setting {some_of(map(repr, unexpected))}")
    for name in ("classes", "thresholds"):
        entries = settings.get(name, [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise VitError(f"{name} must be a list of JSON objects")
    if not isinstance(rule := settings.pop("unknown", None), dict | None):
        raise VitError("unknown must be a JSON object, or null")
    if rule and not (arrays := rule.pop("arrays", arrays)):
        log.warning("The unknown rule is missing from these weights, so no image is flagged. Run `vit calibrate`.")
    return ModelConfig(
        architecture=ViTConfig(**settings.pop("architecture")),
        preprocessing=Preprocessing(**settings.pop("preprocessing")),
        classes=tuple(Class(**entry) for entry in settings.pop("classes")),
        task=task,
        thresholds=tuple(Threshold(**entry) for entry in settings.pop("thresholds", ())),
        unknown=UnknownRule.from_stored(arrays, **rule) if rule and arrays else None,
        **settings,
    )
