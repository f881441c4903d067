"""`vit predict`"""

import argparse
import json
import sys
from collections.abc import Iterable, Sequence
from itertools import tee
from typing import TYPE_CHECKING

from vit.cli.common import (
    ANY_MODEL_HELP,
    Failures,
    add_format_option,
    add_model_options,
    add_paths,
    add_shard_option,
    open_model,
    positive,
    print_csv,
    printable,
    say,
)
from vit.cli.data_options import add_data_options, get_input_options

if TYPE_CHECKING:
    from vit.model.results import Result


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    add_paths(parser)
    add_model_options(parser, default="base", model_help=ANY_MODEL_HELP)
    parser.add_argument(
        "--top-k", type=positive, default=5, metavar="K", help="how many classes to list for each image (default: 5)"
    )
    add_format_option(parser)
    parser.add_argument("--sort-into", metavar="DIR", help="also copy each image into DIR/<label>/")
    add_shard_option(parser)
    add_data_options(parser)
    options = parser.parse_intermixed_args(arguments)

    from vit.infer.batches import Inputs
    from vit.utils.progress import progress

    classifier, failures = open_model(options, predict_only=True), Failures(options)
    classifier.require_head()
    images: Iterable[object] = Inputs(options.paths, **get_input_options(options))
    sorter = None
    if options.sort_into is not None:
        from vit.infer.sorting import ImageSorter

        sorter = ImageSorter(options.sort_into, classifier.config)
        images = sorter.exclude_copies(images, options.paths)
    sources, streamed = tee(options.shard.of(images))
    results = classifier.stream(streamed, options.top_k)
    if not sys.stdout.isatty():  # rows that scroll past on a terminal are their own progress, and a bar would tear them
        results = progress(results, lambda: sum(1 for _ in options.shard.of(images)))
    if options.format == "csv":
        print_csv([["path", "rank", "index", "label", "score", "error", "unknown", "decision"]])
    show_decision = bool(classifier.config.thresholds) or not classifier.config.task.exclusive
    for result, source in zip(results, sources, strict=True):
        _print_result(result, options.format, show_decision)
        if result.error:
            failures(result.path, result.error)
        elif sorter:
            sorter.add(source, result.predictions, failures)
    if sorter:
        say(sorter.format_summary())
    return failures.status


def _print_result(result: "Result", format: str, show_decision: bool) -> None:
    if format == "jsonl":
        print(json.dumps(result.row()))
    elif format == "csv":
        decided = [json.dumps(result.unknown), "|".join(result.decision)]
        rows = [[rank, p.index, p.label, p.score, "", *decided] for rank, p in enumerate(result.predictions, 1)]
        print_csv([result.path, *row] for row in rows or [["", "", "", "", result.error, "", ""]])
    elif not result.error:
        print(printable(str(result.path)))
        if result.unknown:
            print("  unknown: unlike the images that this model was trained on")
        elif show_decision:  # otherwise the decision is the first row
            print(printable(f"  decision: {', '.join(result.decision) or 'none of the labels'}"))
        for prediction in result.predictions:
            print(f"  {prediction.score:6.1%}  {printable(prediction.label)}")
    sys.stdout.flush()
