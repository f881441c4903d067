"""Options and output that several commands share."""

import argparse
import csv
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from vit.errors import UsageError

if TYPE_CHECKING:
    from vit.infer.classifier import Classifier


MODEL_HELP = "tiny, small, base, siglip2, a Hugging Face id, a model or run folder, a checkpoint or a torchvision .pth"
ANY_MODEL_HELP = f"{MODEL_HELP}; also a folder that `vit export` or `vit optimize` wrote"


def add_model_options(parser: argparse.ArgumentParser, default: str | None, model_help: str = MODEL_HELP) -> None:
    add_model_choice(parser, default, model_help)
    add_engine_options(parser)


def add_embedding_options(parser: argparse.ArgumentParser, default: str) -> None:
    """Labels have no effect on embeddings, so there are no label options."""
    parser.add_argument("--model", metavar="M", help=f"{MODEL_HELP} (default: {default})")
    parser.set_defaults(default_model="base", labels=None, labels_file=None, template=None, multi_label=False)
    add_engine_options(parser)


def add_engine_options(parser: argparse.ArgumentParser) -> None:
    text = "auto uses bf16 if the hardware supports it; fp32 is exact but slower (default: auto)"
    parser.add_argument("--precision", choices=("auto", "fp32"), default="auto", help=text)
    add_device_option(parser)


def add_model_choice(parser: argparse.ArgumentParser, default: str | None = None, model_help: str = MODEL_HELP) -> None:
    """`--model` and the label options. With no `default`, one of them is required."""
    defaults = f"{default}, or siglip2 with --labels" if default else "siglip2 with --labels, otherwise required"
    parser.add_argument("--model", metavar="M", help=f"{model_help} (default: {defaults})")
    parser.set_defaults(default_model=default)
    add_label_options(parser)


def add_label_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("zero-shot classification (from class names, with no training)")
    given = group.add_mutually_exclusive_group()
    given.add_argument("--labels", metavar="A,B,C", help='class names; add a description as "name: description"')
    given.add_argument("--labels-file", metavar="FILE", help="a file with one class name on each line")
    group.add_argument(
        "--template",
        action="append",
        metavar="TEXT",
        help="the prompt, with {} for the label; repeat to average several",
    )
    group.add_argument("--multi-label", action="store_true", help="score each label independently, with a sigmoid")


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", default="auto", metavar="D", help="cpu, cuda or mps (default: the fastest available)"
    )


def add_format_option(parser: argparse.ArgumentParser) -> None:
    formats = "table", "jsonl", "csv"
    parser.add_argument("--format", choices=formats, default="table", help="the output format (default: table)")


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="image files, folders (searched recursively), tables of paths, or .zip, Parquet or tar files",
    )


def has_labels(options: argparse.Namespace) -> bool:
    return options.labels is not None or options.labels_file is not None


def model_name(options: argparse.Namespace) -> str:
    if options.model is not None:
        return options.model
    if has_labels(options):
        return "siglip2"
    if options.default_model is None:
        raise UsageError("give --model, or --labels for zero-shot classification")
    return options.default_model


def open_model(options: argparse.Namespace, model: str | None = None, *, predict_only: bool = False) -> "Classifier":
    """With `predict_only`, it starts sooner and takes less memory, and has no network to explain or save."""
    from vit.infer.labels import read_labels_file
    from vit.infer.loading import load
    from vit.utils.memory import keep_freed_memory

    keep_freed_memory()
    return load(
        model or model_name(options),
        labels=options.labels if options.labels_file is None else read_labels_file(options.labels_file),
        template=options.template,
        multi_label=options.multi_label,
        device=getattr(options, "device", "cpu"),
        precision=getattr(options, "precision", "auto"),
        bands=getattr(options, "data.bands", None),
        _predict_only=predict_only,
    )


def chosen_model(options: argparse.Namespace) -> "str | Classifier":
    """A zero-shot classifier if label options were given, and otherwise the model's name as it was typed."""
    return (
        open_model(options) if has_labels(options) or options.template or options.multi_label else model_name(options)
    )


@dataclass(frozen=True)
class ShardSelector:
    """Every `count`-th image. Shards 0 and `count` are the same, so a job array may count from 0 or from 1."""

    index: int = 0
    count: int = 1

    def of[T](self, images: Iterable[T]) -> Iterator[T]:
        return islice(images, self.index % self.count, None, self.count)


def add_shard_option(parser: argparse.ArgumentParser) -> None:
    text = "process only shard I of N, for parallel jobs; count I from 0 to N-1 or from 1 to N"
    parser.add_argument("--shard", type=_parse_shard, default=ShardSelector(), metavar="I/N", help=text)


def _parse_shard(text: str) -> ShardSelector:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not match or int(match[2]) < max(1, int(match[1])):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shard I/N with I from 0 to N, such as 3/8")
    return ShardSelector(int(match[1]), int(match[2]))


class Failures:
    """Names each file that fails, as it does, and remembers for the exit status."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.command, self.status = options.command, 0

    def __call__(self, path: str | None, cause: str) -> None:
        self.status = 1
        print(printable(f"vit {self.command}: {path}: {cause}"), file=sys.stderr)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def printable(text: str) -> str:
    """A file name or a label cannot move the cursor or recolour the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def print_csv(rows: Iterable[Sequence[object]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)


def _cell(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    return round(value, 6) if isinstance(value, float) else value


def say(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_messages() -> None:
    """Print the library's log on standard error."""
    logger = logging.getLogger("vit")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
