"""The `--data.*` options of every command that reads labelled data or a table of images."""

import argparse
import re

from vit.cli.common import positive
from vit.data.options import InputOptions, ReaderOptions, select_reader_options, to_input_options

DATA_HELP = "class directories, a table of paths and labels, a .zip, Parquet files, tar shards or a hub data set"


def add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("data options (needed only if the data is ambiguous)")
    descriptions = dict(re.findall(r"(\w+): (.+)", ReaderOptions.__doc__ or ""))
    for name in ReaderOptions.__annotations__:
        flags = [f"--data.{name}", "--task"] if name == "task" else [f"--data.{name}"]
        parse = positive if name == "class_depth" else str
        group.add_argument(*flags, type=parse, metavar=name.rpartition("_")[2].upper(), help=descriptions.get(name))
    group.add_argument(
        "--data.bands",
        type=_parse_bands,
        metavar="N,N,N",
        help="Up to three bands to read from multi-band TIFFs, numbered from 1.",
    )


def get_reader_options(namespace: argparse.Namespace) -> ReaderOptions:
    return select_reader_options(vars(namespace), prefix="data.")


def get_input_options(namespace: argparse.Namespace) -> InputOptions:
    return to_input_options(get_reader_options(namespace))


def get_bands(namespace: argparse.Namespace) -> tuple[int, ...] | None:
    return getattr(namespace, "data.bands")


def _parse_bands(text: str) -> tuple[int, ...]:
    """Also accept `[4, 3, 2]`, the list syntax of `vit fit` and its YAML files."""
    numbers = text.strip("[]() ").replace(",", " ").split()
    if not 1 <= len(numbers) <= 3 or not all(number.isdecimal() and int(number) > 0 for number in numbers):
        raise argparse.ArgumentTypeError(f"{text!r} is not one to three band numbers from 1, such as 4,3,2")
    return tuple(map(int, numbers))
