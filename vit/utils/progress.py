"""Progress on standard error: a bar on a terminal, and a plain line now and then in a log file."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

_QUIET_SECONDS = 2
_LOG_SECONDS = 30


def progress[T](
    work: Iterable[T], total: Callable[[], int], title: str | None = None, unit: str = "images"
) -> Iterator[T]:
    """Short work shows nothing, and pays neither for counting its `total` nor for importing the bar."""
    started = time.monotonic()
    remaining = iter(work)
    for done, entry in enumerate(remaining, 1):
        yield entry
        if time.monotonic() - started > _QUIET_SECONDS:
            with progress_bar(total(), title, unit=unit, initial=done, leave=False) as bar:
                for entry in remaining:
                    yield entry
                    bar.update()


def progress_bar(
    total: float,
    title: str | None = None,
    *,
    unit: str = "images",
    initial: int = 0,
    bar_format: str = "{l_bar}{bar}{r_bar}",
    smoothing: float = 0.3,
    leave: bool = True,
    disable: bool = False,
) -> "tqdm[NoReturn]":
    """A tqdm bar. Where standard error is not a terminal or a notebook, it prints a line every 30 seconds."""
    from tqdm import tqdm

    redraws = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    return tqdm(
        desc=title,
        total=total,
        initial=initial,
        unit=f" {unit}",
        bar_format=bar_format if redraws else re.sub(r"\|?\{bar(:\w+)?\}", "", bar_format),
        file=sys.stderr if redraws else _Lines(),
        mininterval=0.2 if redraws else _LOG_SECONDS,
        miniters=1,
        smoothing=smoothing,
        leave=leave,
        disable=disable or initial >= total,
    )


class _Lines:
    """Turns each of tqdm's redrawings into a line of its own."""

    def write(self, text: str) -> None:
        text = re.sub(r" \[\d\d:\d\d<\?.*\]", "", text)  # the first line has no rate yet
        if line := text.replace("\x1b[A", "").replace("||", ",").replace("%|", "%,").strip():
            print(line, file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass
