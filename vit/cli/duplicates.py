"""`vit duplicates`"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from vit.cli.common import Failures, add_device_option, add_format_option, print_csv, printable, say
from vit.cli.data_options import add_data_options, get_bands, get_reader_options

if TYPE_CHECKING:
    from vit.analysis.duplicates import Group


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="image files, directories, tables or archives")
    parser.add_argument(
        "--look-alikes",
        action="store_true",
        help="also list mirrored or recoloured versions, bursts and very similar objects, which are not safe to delete",
    )
    parser.add_argument("--model", metavar="M", help="a model that suggests more pairs to compare (default: none)")
    add_device_option(parser)
    add_format_option(parser)
    add_data_options(parser)
    options = parser.parse_intermixed_args(arguments)

    from vit.analysis.duplicates import duplicates

    failures = Failures(options)
    groups = duplicates(
        options.paths,
        look_alikes=True,
        model=options.model,
        device=options.device,
        bands=get_bands(options),
        on_error=failures,
        **get_reader_options(options),
    )
    copies = [group for group in groups if group.kind == "copies"]
    _print_groups(groups if options.look_alikes else copies, options.format)
    say(_format_summary(copies, "copies"))
    if others := groups[len(copies) :]:
        say(_format_summary(others, "look-alikes") + ("" if options.look_alikes else "; --look-alikes lists them"))
    return failures.status


def _print_groups(groups: list["Group"], output_format: str) -> None:
    if output_format == "csv":
        print_csv([("group", "path", "crosses_splits", "labels_differ", "kind", "similarity")])
    for number, group in enumerate(groups, 1):
        if output_format == "jsonl":
            print(json.dumps(asdict(group) | {"crosses_splits": group.crosses_splits}))
        elif output_format == "csv":
            fields = group.crosses_splits, group.labels_differ, group.kind, group.similarity
            print_csv((number, path, *fields) for path in group.paths)
        else:
            notes = [f"Group {number}: {group.kind}, similarity {group.similarity:.3f}"]
            if group.crosses_splits:
                notes.append(f"crosses {' and '.join(group.splits)}")
            if group.labels_differ:
                notes.append(f"labelled {' and '.join(group.labels)}")
            print(*map(printable, ["; ".join(notes), *(f"  {path}" for path in group.paths)]), sep="\n")


def _format_summary(groups: list["Group"], kind: str) -> str:
    crossing, differing = sum(group.crosses_splits for group in groups), sum(group.labels_differ for group in groups)
    return f"{len(groups):,} groups of {kind}: {crossing:,} cross splits, {differing:,} have several labels"
