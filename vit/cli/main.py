"""Dispatch to a command, and turn a user's mistake into one message and an exit status."""

import argparse
import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from vit import __version__
from vit.cli import streams
from vit.cli.common import say, show_messages
from vit.errors import UsageError, VitError

# For each job, the name of each command and its (module, summary).
_GROUPS = {
    "use a model": {
        "predict": ("predict", "classify images, with a trained model or zero-shot from class names"),
        "explain": ("explain", "draw heat maps that show where a model looks"),
        "embed": ("embed", "write each image's embedding to a file"),
        "similar": ("similar", "find the images that are most like an image or a description"),
    },
    "train": {
        "finetune": ("finetune", "adapt pretrained weights to your own images"),
        "distill": ("distill", "train a small, fast model to imitate a large one; labels are optional"),
        "fit": ("fit", "train from a YAML recipe, or resume a run"),
        "validate": ("score", "score a run's model on its validation split"),
        "test": ("score", "score a run's model on its test split"),
    },
    "check a model and its data": {
        "inspect": ("inspect", "show how labelled data is read: its task, classes, splits, groups and unused files"),
        "evaluate": ("evaluate", "score or compare models on labelled images, and write a report"),
        "calibrate": ("calibrate", "fit a model's temperature, thresholds and rule for unknown images"),
        "audit": ("audit", "find wrong labels, outliers, copies and leaks in labelled data"),
        "duplicates": ("duplicates", "find duplicate images, including resized, recompressed or cropped ones"),
    },
    "deploy": {
        "optimize": ("optimize", "speed a model up on this CPU, within an accuracy budget"),
        "export": ("export", "write a model as ONNX, or for timm or transformers"),
        "serve": ("serve", "serve a model over HTTP"),
    },
    "translate text": {"text": ("text", "train or run an encoder-decoder translator")},
}
COMMANDS = {name: entry for commands in _GROUPS.values() for name, entry in commands.items()}
_LIGHTNING_COMMANDS = (*_GROUPS["train"], "text")


def main(arguments: Sequence[str]) -> int:
    """0: all done. 1: something failed, and the rest was still done. 2: wrong usage."""
    lines = ["A Vision Transformer image classifier."]
    for job, commands in _GROUPS.items():
        lines += ["", f"{job}:", *(f"  {name:<12}{summary}" for name, (_, summary) in commands.items())]
    parser = argparse.ArgumentParser(
        prog="vit",
        description="\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"vit {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="see `vit COMMAND --help`")
    if not arguments:
        parser.print_help(sys.stderr)
        return 2
    name = parser.parse_args(arguments[:1]).command
    module, summary = COMMANDS[name]
    command_parser = argparse.ArgumentParser(
        prog=f"vit {name}", description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    command_parser.set_defaults(command=name)
    show_messages()
    try:
        status: int = import_module(f"vit.cli.{module}").main(command_parser, arguments[1:])
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as in `vit predict ... | head`
        return 1
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "DefaultCPUAllocator" not in str(error):  # torch's MemoryError
            raise
        say(f"vit {name}: this machine ran out of memory. Pass fewer images at a time, or use a smaller model")
        return 1
    except (VitError, OSError) as error:
        say(f"vit {name}: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130


def run() -> None:
    """The process's entry point: settings that a library must leave to its host."""
    warnings.filterwarnings("ignore", module=r"PIL\.")  # odd metadata; a real fault is reported with its file
    streams.prepare()
    # Importing torch creates a million long-lived objects, and scanning them for garbage slows start-up. Do not add
    # `gc.freeze()`: triton's nanobind reports frozen objects as leaks at exit.
    gc.set_threshold(200_000)
    finished: list[int] = []
    if sys.argv[1:2] and sys.argv[1] not in _LIGHTNING_COMMANDS:  # those handle SIGTERM and own child processes
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # unwinding deletes partial files
        atexit.register(_exit_without_teardown, finished)  # the first to be registered is the last to run
    finished.append(status := main(sys.argv[1:]))
    streams.drop_unwritable_output()
    sys.exit(status)


def _exit_without_teardown(statuses: Sequence[int]) -> None:
    """Unloading torch's libraries would add a tenth to one photo's time, and 135 MB to the peak memory."""
    for status in statuses:  # none if the command raised
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)
