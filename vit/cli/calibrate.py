"""`vit calibrate`"""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from vit.cli.common import Failures, add_model_options, open_model, printable
from vit.cli.data_options import DATA_HELP, add_data_options, get_bands, get_reader_options
from vit.cli.evaluate import aligned, with_interval

if TYPE_CHECKING:
    from vit.analysis.calibrate import Calibration
    from vit.analysis.evaluation_result import Evaluation

_MOST_CLASSES = 50


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    add_model_options(parser, default=None)
    parser.add_argument("--out", required=True, metavar="DIR", help="a new folder for the calibrated model")
    parser.add_argument("--data", metavar="DATA", help=f"{DATA_HELP} (default: the run's validation images)")
    for metric in ("recall", "precision"):
        parser.add_argument(
            f"--min-{metric}",
            type=_target,
            action="extend",
            nargs="+",
            default=[],
            metavar="CLASS=0.9",
            help=f"the {metric} that a class must reach on new images; you can give several",
        )
    parser.add_argument(
        "--unknown-share",
        type=_share,
        metavar="SHARE",
        help="the fraction of normal images that may be flagged as unknown; 0 turns the rule off "
        "(default: the model's current value, or 0.01)",
    )
    add_data_options(parser)
    options = parser.parse_args(arguments)

    from vit.analysis.calibrate import write_calibrated
    from vit.data.sources import open_data
    from vit.model.thresholds import Target

    targets = [Target(name, min_recall=share) for name, share in options.min_recall]
    targets += [Target(name, min_precision=share) for name, share in options.min_precision]
    failures = Failures(options)
    calibration = write_calibrated(
        open_model(options),
        options.out,
        open_data(options.data, **get_reader_options(options)) if options.data else None,
        targets,
        unknown_share=options.unknown_share,
        bands=get_bands(options),
        on_error=failures,
    )
    print(*map(printable, [*_summary(calibration), "", f"The calibrated model is in {options.out}"]), sep="\n")
    return failures.status


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a fraction such as 0.01 or 1%") from None


def _target(text: str) -> tuple[str, float]:
    name, _, share = text.rpartition("=")
    if not name or not 0 < _share(share) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a class and a fraction between 0 and 1, as in crack=0.9")
    return name, _share(share)


def _summary(calibration: "Calibration") -> list[str]:
    config, after = calibration.config, calibration.after
    flagged = f"flags {after.unknown.sum():,} of these images" if config.unknown else "none"
    lines = [f"{len(after.split):,} held-out images", "", f"Temperature   {config.temperature:.2f}"]
    lines.append(f"Unknown rule  {flagged}")
    thresholds = sorted(config.thresholds, key=lambda entry: not (entry.min_recall or entry.min_precision))
    rows = [["Threshold", "Recall (95%)", "Precision (95%)", "False alarms", "Class"]]
    for threshold in thresholds[:_MOST_CLASSES]:
        label = config.classes[threshold.index].label
        rows.append(["0.5", *_operating_point(calibration.before, threshold.index), f"{label}, before"])
        rows.append([f"{threshold.value:.3g}", *_operating_point(after, threshold.index), f"{label}, now"])
    if len(thresholds) > _MOST_CLASSES:
        rows.append(["", "", "", "", f"and {len(thresholds) - _MOST_CLASSES:,} more classes"])
    return [*lines, "", *aligned(rows)] if thresholds else lines


def _operating_point(evaluation: "Evaluation", index: int) -> list[str]:
    row = next(row for row in evaluation.per_class if row["index"] == index)
    alarms = evaluation.decided[~evaluation.labelled[:, index], index]
    return [
        with_interval(row["recall"], row["recall_interval"]),
        with_interval(row["precision"], row["precision_interval"]),
        f"{alarms.sum():,} of {len(alarms):,} ({alarms.sum() / max(1, len(alarms)):.1%})",
    ]
