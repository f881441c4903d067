"""`vit similar`"""

import argparse
import json
from collections.abc import Sequence

from vit.cli.common import (
    Failures,
    add_embedding_options,
    add_format_option,
    open_model,
    positive,
    print_csv,
    printable,
)
from vit.cli.data_options import add_data_options, get_input_options


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    parser.usage = "%(prog)s (QUERY | --text TEXT) PATH [PATH ...] [options]"
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="QUERY PATH",
        help="the query image, then the images, folders, tables, archives or `vit embed` files to search",
    )
    parser.add_argument("--text", help="search by this description instead of a QUERY image")
    add_embedding_options(parser, default="base, or siglip2 with --text")
    parser.add_argument("--top-k", type=positive, default=5, metavar="K", help="how many images to list (default: 5)")
    add_format_option(parser)
    add_data_options(parser)
    options = parser.parse_intermixed_args(arguments)
    query = options.paths.pop(0) if options.text is None else None
    if not options.paths:
        parser.error("give an image or --text to search by, and then the images to search")
    if options.text is not None:
        options.default_model = "siglip2"

    from vit.analysis.similarity import similar

    classifier, failures = open_model(options, predict_only=True), Failures(options)
    matches = similar(
        classifier,
        query,
        options.paths,
        options.top_k,
        text=options.text,
        on_error=failures,
        **get_input_options(options),
    )
    if options.format == "csv":
        print_csv([("path", "similarity"), *((match.path, match.similarity) for match in matches)])
    for match in matches:
        if options.format == "jsonl":
            print(json.dumps({"path": match.path, "similarity": match.similarity}))
        elif options.format == "table":
            print(printable(f"{match.similarity:6.3f}  {match.path}"))
    return failures.status
