"""Optional libraries, with their usage reporting switched off."""

import os
import sys
from importlib import import_module
from typing import Any

from vit.errors import VitError


def require(library: str, extra: str) -> Any:
    """Import a library that the package's `extra` installs."""
    # These libraries report their use from the moment that they are imported, so this comes first.
    os.environ.update(ORT_DISABLE_TELEMETRY="1", NNCF_CI="1")
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    try:
        return import_module(library)
    except ModuleNotFoundError as error:
        raise VitError(
            f'this needs {error.name}, which is not installed. In the folder of vit\'s source: pip install ".[{extra}]"'
        ) from error
