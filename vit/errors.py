"""Errors that a user can fix. The command line prints them without a traceback."""

from collections.abc import Iterable


class VitError(ValueError):
    """Raised for bad input, such as a missing model or an ambiguous table. The message gives the cause and the fix."""


class ImageError(VitError):
    """Raised for an image that cannot be read. The message gives its path and the cause."""


class UsageError(VitError):
    """Raised for options that are invalid, alone or in combination. The command then exits with status 2."""


def some_of(names: Iterable[object], limit: int = 5, separator: str = ", ") -> str:
    """A list short enough for a message."""
    shown = [str(name) for name in names]
    rest = [f"and {len(shown) - limit:,} more"] if len(shown) > limit else []
    return separator.join(shown[:limit] + rest)
