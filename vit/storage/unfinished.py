"""The marker file of a model directory whose training run has not completed it. A copy of the directory keeps it."""

import logging
from pathlib import Path

from vit.utils.files import write_text

log = logging.getLogger(__name__)
_MARKER = "UNFINISHED"
_EXPLANATION = (
    "is unfinished: its training run was stopped or is still running, so it has intermediate weights, and no unknown "
    "rule or thresholds yet. To complete it, run `vit fit --resume RUN`."
)


def is_unfinished(model_path: Path) -> bool:
    """`model_path` is a model directory, or a file in one."""
    return ((model_path.parent if model_path.is_file() else model_path) / _MARKER).is_file()


def set_unfinished(model_directory: Path, unfinished: bool) -> None:
    """Set the marker before intermediate weights are written, and clear it after the final ones are."""
    if unfinished:
        write_text(model_directory / _MARKER, f"This model {_EXPLANATION}\n")
    else:
        (model_directory / _MARKER).unlink(missing_ok=True)


def warn_if_unfinished(model_path: Path) -> bool:
    """Return whether the model is unfinished."""
    if unfinished := is_unfinished(model_path):
        log.warning("The model in %s %s", model_path, _EXPLANATION)
    return unfinished
