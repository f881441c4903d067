"""`vit embed`"""

import argparse
from collections.abc import Iterable, Iterator, Sequence

from vit.cli.common import Failures, add_embedding_options, add_paths, add_shard_option, open_model, say
from vit.cli.data_options import add_data_options, get_input_options
from vit.errors import VitError


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    add_paths(parser)
    add_embedding_options(parser, default="base")
    parser.add_argument(
        "--out", required=True, metavar="FILE.npz", help="a new file for the arrays `paths` and `embeddings`"
    )
    add_shard_option(parser)
    add_data_options(parser)
    options = parser.parse_intermixed_args(arguments)
    if not options.out.lower().endswith(".npz"):
        parser.error("the name after --out must end in .npz")

    from vit.analysis.embedding_file import refuse_existing, write_embeddings
    from vit.infer.batches import Inputs, successes
    from vit.utils.progress import progress

    refuse_existing(options.out)
    classifier, failures = open_model(options, predict_only=True), Failures(options)
    images = Inputs(options.paths, **get_input_options(options))
    outcomes = classifier.run(options.shard.of(images), classifier.torch_engine("embed").features)
    found = successes(progress(outcomes, lambda: sum(1 for _ in options.shard.of(images))), failures)
    count = write_embeddings(options.out, classifier, _unless_all_fail(found, failures))
    say(f"{count:,} embeddings are in {options.out}")
    return failures.status


def _unless_all_fail[T](found: Iterable[T], failures: Failures) -> Iterator[T]:
    """A shard may be empty without any failure, and then it gets an empty file."""
    empty = True
    for entry in found:
        empty = False
        yield entry
    if empty and failures.status:
        raise VitError("no image could be read")
