"""The licence of pretrained weights, as their files state it."""

import logging
import re
from contextlib import suppress
from pathlib import Path

from vit.model.config import ModelConfig
from vit.utils.files import StrPath
from vit.weights.folder import CONFIG, MODEL_CARD, Json, read_json_or_empty

log = logging.getLogger(__name__)

# The hub's identifiers of the licences that require at most attribution.
_PERMISSIVE = re.compile(r"apache-2\.0|mit|isc|bsd(-[23]-clause(-clear)?)?|cc0-1\.0|cc-by-\d\.\d|unlicense")


def read_license(directory: Path) -> str | None:
    """Return the licence in config.json, or else in the model card's metadata. None if neither states one."""
    config = read_json_or_empty(directory / CONFIG)
    for metadata in (config.get("pretrained_cfg") or {}, config, _read_card_metadata(directory / MODEL_CARD)):
        if stated := metadata.get("license_name") or metadata.get("license"):  # the first goes with "license: other"
            return ", ".join(map(str, stated)) if isinstance(stated, list) else str(stated)
    return None


def warn_if_restricted(config: ModelConfig, name: StrPath) -> None:
    """Log a warning if the weights `name`, which training starts from, have a licence that is not permissive."""
    if config.license and not all(map(_PERMISSIVE.fullmatch, config.license.lower().split(", "))):
        log.warning(
            "The weights of %s are licensed under %s. Check that its terms allow your use of the trained model.",
            name,
            config.license,
        )


def _read_card_metadata(path: Path) -> Json:
    """Return the YAML front matter of a model card, or nothing if it is missing or invalid."""
    import yaml

    with suppress(OSError, ValueError, yaml.YAMLError):
        front_matter = re.match(r"\s*---\n(.*?)\n---", path.read_text(encoding="utf-8-sig"), re.DOTALL)
        if front_matter and isinstance(metadata := yaml.safe_load(front_matter[1]), dict):
            return metadata
    return {}
