"""`vit inspect`"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict

from vit.cli.common import printable
from vit.cli.data_options import DATA_HELP, add_data_options, get_reader_options
from vit.data.sources import inspect


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--format", choices=("table", "json"), default="table", help="the output format (default: table)"
    )
    add_data_options(parser)
    options = parser.parse_args(arguments)
    summary = inspect(options.data, **get_reader_options(options))
    lines = [json.dumps(asdict(summary))] if options.format == "json" else str(summary).split("\n")
    print(*map(printable, lines), sep="\n")
    return 0
