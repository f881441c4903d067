"""`vit optimize`"""

import argparse
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from vit.cli.common import Failures, add_model_choice, chosen_model
from vit.cli.data_options import add_data_options, get_bands, get_reader_options

if TYPE_CHECKING:
    from vit.deploy.optimize import Optimized


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    add_model_choice(parser)
    parser.add_argument(
        "--data", required=True, help="500 or more images, with or without labels, that the model was not trained on"
    )
    parser.add_argument(
        "--max-drop",
        type=float,
        default=0.5,
        metavar="POINTS",
        help="the percentage points of accuracy that may be lost; with unlabelled images, "
        "of agreement with the fp32 model (default: 0.5)",
    )
    parser.add_argument(
        "--draft",
        metavar="M2",
        help="a smaller model with the same classes, which answers the easy images (default for base: small)",
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="a new folder for the optimized model")
    add_data_options(parser)
    options = parser.parse_args(arguments)

    from vit.deploy.optimize import optimize

    failures = Failures(options)
    result = optimize(
        chosen_model(options),
        options.data,
        out=options.out,
        max_drop=options.max_drop,
        draft=options.draft,
        on_error=failures,
        bands=get_bands(options),
        **get_reader_options(options),
    )
    print(*_table(result), sep="\n")
    print(f"\nSaved the candidate marked *. Use it with: vit predict PHOTO --model {shlex.quote(options.out)}")
    return failures.status


def _table(result: "Optimized") -> list[str]:
    lines = [
        f"Tuned on {result.tuning_images:,} images. These figures are from {result.checking_images:,} others.\n",
        f"  Images/s  Speed  {'Right' if result.labelled else 'Agree'}  Points lost (95%)       Budget  Candidate",
    ]
    for entry in result.candidates:
        speed = entry.images_per_second / result.candidates[0].images_per_second
        low, high = (100 * bound for bound in entry.drop_interval)
        lost = f"{100 * entry.drop:5.2f} ({low:.2f} to {high:.2f})"
        verdict = "kept" if entry.within_budget else "over" if 100 * entry.drop > result.max_drop else "risky"
        shares = ", ".join(f"{share:.0%}" for share in entry.shares)
        name = f"{entry.name} (answering {shares})" if len(entry.shares) > 1 else entry.name
        lines.append(
            f"{'*' if entry is result.chosen else ' '}{entry.images_per_second:9.1f} {speed:5.1f}x "
            f"{entry.accuracy:6.1%}  {lost:<23} {verdict:<8}{name}"
        )
    return lines
