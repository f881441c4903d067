"""`vit explain`"""

import argparse
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from pathlib import Path

from vit.cli.common import Failures, add_model_options, add_paths, open_model, printable
from vit.cli.data_options import add_data_options, get_input_options
from vit.utils.files import atomic


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    add_paths(parser)
    add_model_options(parser, default="base")
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="DIR",
        help="the folder for the pictures: NAME.png and NAME-heads.png for each image",
    )
    parser.add_argument(
        "--label", metavar="CLASS", help="the class to explain, by id or label (default: the predicted one)"
    )
    add_data_options(parser)
    options = parser.parse_intermixed_args(arguments)

    from vit.analysis.maps import class_index, explain
    from vit.infer.batches import attempt, expand, successes

    classifier, failures = open_model(options), Failures(options)
    index = class_index(classifier, options.label)
    sources = list(expand(options.paths, **get_input_options(options)))  # listed first, as --out may lie inside a PATH
    outcomes = (attempt(lambda image: explain(classifier, image, index), source) for source in sources)
    free_names = cache(lambda stem: _free_names(options.out.expanduser(), stem))
    for _, path, explanation in successes(outcomes, failures):
        targets = next(free_names(Path(str(path)).stem))
        for target, picture in zip(targets, (explanation.picture(), explanation.heads_picture()), strict=True):
            with atomic(target) as partial:
                picture.save(partial, "PNG", compress_level=1)
        print(printable(f"{path} -> {targets[0]}"), flush=True)
    return failures.status


def _free_names(folder: Path, stem: str) -> Iterator[tuple[Path, Path]]:
    """Nothing is overwritten: not a photo, nor the picture of another photo with the same name."""
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    pairs = ((folder / f"{name}.png", folder / f"{name}-heads.png") for name in names)
    return (pair for pair in pairs if not any(path.exists() for path in pair))
