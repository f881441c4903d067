"""`vit audit`"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict, astuple, fields
from typing import TYPE_CHECKING

from vit.cli.common import add_device_option, add_format_option, positive, print_csv, printable, say
from vit.cli.data_options import DATA_HELP, add_data_options, get_bands, get_reader_options

if TYPE_CHECKING:
    from vit.analysis.audit import Audit, Finding

_MOST_LINES = 20  # of each problem in the table


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--model",
        default="small",
        metavar="M",
        help="the model that embeds the images, or a fine-tuned run (default: small)",
    )
    parser.add_argument(
        "--top",
        type=positive,
        metavar="N",
        help="list the N most suspect labels (default: those that score 0.5 or more)",
    )
    add_device_option(parser)
    add_format_option(parser)
    parser.add_argument("--report", metavar="FILE.html", help="also write an HTML report that shows the images")
    add_data_options(parser)
    options = parser.parse_args(arguments)
    if options.report and not options.report.lower().endswith((".html", ".htm")):
        parser.error("the report's name must end in .html")

    from vit.analysis.audit import audit
    from vit.utils.memory import keep_freed_memory

    keep_freed_memory()
    result = audit(
        options.data,
        model=options.model,
        top=options.top,
        device=options.device,
        bands=get_bands(options),
        **get_reader_options(options),
    )
    try:  # the rows are not lost with a report that cannot be written, nor the report with a closed pipe
        if options.report:
            result.write_report(options.report)
            say(f"The report is in {options.report}")
    finally:
        _print(result, options.format, options.top)
    return 0


def _print(result: "Audit", style: str, top: int | None) -> None:
    from vit.analysis.audit import TITLES, Finding

    if style == "csv":
        print_csv([[column.name for column in fields(Finding)], *map(astuple, result)])
    elif style == "jsonl":
        for finding in result:
            print(json.dumps(asdict(finding)))
    else:
        for problem, title in TITLES.items():
            findings, line_count = result.of(problem), top if top and problem == "label" else _MOST_LINES
            print(f"{title}: {len(findings):,}")
            for finding in findings[:line_count]:
                print(printable(f"  {finding.score:.2f}  {finding.path}  {_remark(finding)}"))
            if len(findings) > line_count:
                print(f"  and {len(findings) - line_count:,} more; --format csv lists all")
    say(f"{len(result):,} findings among {result.images:,} images. No file was changed.")


def _remark(finding: "Finding") -> str:
    labelled = f"is labelled {finding.label or 'nothing'}"
    alternative = (
        f"looks like {finding.suggested or 'nothing'}"
        if finding.score > 0.5
        else f"may be {finding.suggested or 'something else'}"
    )
    return {
        "unreadable": f"({finding.detail})",
        "label": f"{labelled}, and {alternative}",
        "outlier": f"{labelled}, and is unlike every class",
        "leak": f"is a near-copy of {finding.detail}",
        "duplicate": f"is a copy of {finding.detail}",
    }[finding.problem]
