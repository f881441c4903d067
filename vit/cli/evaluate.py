"""`vit evaluate`"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from vit.cli.common import (
    ANY_MODEL_HELP,
    Failures,
    add_engine_options,
    add_label_options,
    has_labels,
    open_model,
    print_csv,
    printable,
)
from vit.cli.data_options import DATA_HELP, add_data_options, get_bands, get_reader_options

if TYPE_CHECKING:
    from vit.analysis.comparison import Comparison
    from vit.analysis.evaluation_result import Evaluation
    from vit.analysis.rows import Interval

_MOST_CLASSES, _MOST_IN_A_MATRIX, _PAIRS = 100, 12, 10


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument("--model", action="append", metavar="M", help=f"{ANY_MODEL_HELP}; repeat it to compare models")
    add_engine_options(parser)
    parser.add_argument(
        "--split",
        choices=("train", "val", "test"),
        help="the split to score (default: test if there is one, then val, then all images)",
    )
    parser.add_argument(
        "--include-training", action="store_true", help="also score the model's training images and their near-copies"
    )
    parser.add_argument(
        "--format",
        choices=("table", "json", "csv"),
        default="table",
        help="the output format; csv has one row for each image (default: table)",
    )
    parser.add_argument(
        "--report", metavar="FILE.html", help="also write an HTML report with plots and the worst mistakes"
    )
    add_label_options(parser)
    add_data_options(parser)
    options = parser.parse_args(arguments)
    if options.report and not options.report.lower().endswith((".html", ".htm")):
        parser.error("the report's name must end in .html")
    if not options.model and not has_labels(options):
        parser.error("give --model, or --labels for zero-shot classification")
    if options.report and len(options.model or ()) > 1:
        parser.error("a report describes one model: give one --model")

    from vit.analysis.evaluate import evaluate

    failures = Failures(options)
    comparison = evaluate(
        [open_model(options, name) for name in options.model or [None]],
        options.data,
        split=options.split,
        include_training=options.include_training,
        bands=get_bands(options),
        on_error=failures,
        **get_reader_options(options),
    )
    try:  # the figures are not lost with a report that cannot be written, nor the report with a closed pipe
        if options.report:
            comparison.evaluations[0].write_report(options.report)
            print(f"The report is in {options.report}", file=sys.stderr)
    finally:
        _print(comparison, options.format)
    return failures.status


def _print(comparison: "Comparison", format: str) -> None:
    first, *others = comparison.evaluations
    if format == "csv":
        print_csv(_image_rows(comparison.evaluations))
    elif format == "json":
        print(json.dumps((comparison if others else first).to_dict()))
    else:
        counts = {"training images": first.trained_on, "near-copies of training images": first.leaked}
        left_out = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        heading = f"{len(first.split):,} images of {first.data}" + (f" ({left_out} left out)" if left_out else "")
        lines = [heading, "", *_compared(comparison)] if others else [f"{first.model} on {heading}", "", *_table(first)]
        print(*map(printable, lines), sep="\n")


def _image_rows(evaluations: Sequence["Evaluation"]) -> Iterator[Sequence[object]]:
    yield "path", "label", "top1", "score", "unknown", "decision", "correct", "model"
    for evaluation in evaluations:
        for row in evaluation.rows():
            labels, decision = "|".join(row["labels"]), "|".join(row["decision"])
            unknown, correct = json.dumps(row["unknown"]), json.dumps(row["correct"])
            yield row["path"], labels, row["top1"], row["score"], unknown, decision, correct, evaluation.model


def with_interval(share: float, interval: "Interval") -> str:
    return f"{share:.1%} ({interval[0]:.1%} to {interval[1]:.1%})"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Columns to the right, but for the last, which holds names."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in rows]


def _table(evaluation: "Evaluation") -> list[str]:
    lines, classes = [], evaluation.per_class
    for name, title in evaluation.headlines().items():
        interval = evaluation.intervals.get(name)
        bounds = "  (95%: {:.1%} to {:.1%})".format(*interval) if interval else ""
        lines.append(f"{title:<18}{evaluation.figures[name]:7.1%}{bounds}")

    shown = sorted(classes, key=lambda row: row["f1"])[:_MOST_CLASSES]
    which = "the weakest first" if len(shown) == len(classes) else f"the weakest {len(shown)} of {len(classes):,}"
    rows = [["Images", "Precision (95%)", "Recall (95%)", "F1", "AP", "AUC", f"Class ({which})"]]
    for row in shown:
        precision = "{:.1%} ({:4.0%} to {:4.0%})".format(row["precision"], *row["precision_interval"])
        recall = "{:.1%} ({:4.0%} to {:4.0%})".format(row["recall"], *row["recall_interval"])
        others = ["-" if x is None else f"{x:.1%}" for x in (row["f1"], row["average_precision"], row["roc_auc"])]
        threshold = f" (threshold {row['threshold']:.3g})" if "threshold" in row else ""
        rows.append([str(row["images"]), precision, recall, *others, row["label"] + threshold])
    lines += ["", *aligned(rows)]

    if evaluation.confusion and len(classes) <= _MOST_IN_A_MATRIX:
        lines += ["", *aligned(_matrix(evaluation))]
    elif pairs := evaluation.most_confused(_PAIRS):
        lines += ["", "Images  Most confused (labelled -> predicted)"]
        lines += [f"{images:6}  {labelled} -> {predicted}" for labelled, predicted, images in pairs]
    return lines


def _matrix(evaluation: "Evaluation") -> list[list[str]]:
    classes = evaluation.per_class
    rows = [[*(row["label"][:9] for row in classes), "unknown", "<- predicted"]]
    for row in classes:
        counts = [evaluation.confusion[row["index"], column["index"]] for column in classes]
        rows.append([*map(str, counts), str(row["unknown"]), row["label"]])
    return rows if evaluation.unknown.any() else [[*row[:-2], row[-1]] for row in rows]


def _compared(comparison: "Comparison") -> list[str]:
    titles = {name: title for each in comparison.evaluations for name, title in each.headlines().items()}
    others = [name for name in ("balanced_accuracy", "unknown_share") if name in titles]
    header = [cell for name in comparison.metrics for cell in (titles[name], "Difference (95%)")]
    rows = [[*header, *map(titles.__getitem__, others), "Images/s", "Model"]]
    for place, evaluation in enumerate(comparison.evaluations):
        cells = []
        for name in comparison.metrics:
            cells += [f"{evaluation.figures[name]:.1%}", ""]
            if place:
                change = comparison.difference(evaluation, name)
                points = (100 * share for share in (change["difference"], *change["interval"]))
                cells[-1] = "{:+.1f} ({:+.1f} to {:+.1f})".format(*points)
        cells += [f"{evaluation.figures[name]:.1%}" for name in others]
        rows.append([*cells, f"{evaluation.images_per_second:,.1f}", evaluation.model])
    return [
        *aligned(rows),
        "",
        "Differences are percentage points against the first model. If an interval contains 0, it may be chance.",
    ]
