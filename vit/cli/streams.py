"""Standard streams that may be closed or full."""

import io
import os
import sys
from typing import Any


class _Messages(io.FileIO):
    """Ctrl-C also ends the `tee` that a run writes to, and a lost message must not cost the run its checkpoint."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def prepare() -> None:
    if sys.stdout is None:
        sys.stdout = io.StringIO()
    elif isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output would otherwise use the locale's encoding, such as cp1252, which cannot hold every path.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    elif not sys.stderr.isatty():
        messages = _Messages(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(messages, sys.stderr.encoding, "backslashreplace", write_through=True)


def drop_unwritable_output() -> None:
    """Or Python would try again at exit, and report the failure a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
