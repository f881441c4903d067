"""`vit text fit` and `vit text translate`"""

import argparse
import io
import sys
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from vit.cli import fit
from vit.cli.common import Failures, add_device_option, positive, printable

if TYPE_CHECKING:
    from vit.text.translator import Translator

_LINES_AT_ONCE = 2000


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    parser.add_argument("action", choices=("fit", "translate"), help="see `vit text ACTION --help`")
    action = parser.parse_args(arguments[:1]).action
    summary = (
        "Train a translator on line-aligned files."
        if action == "fit"
        else "Translate sentences, and print one line for each."
    )
    inner = argparse.ArgumentParser(f"vit text {action}", description=summary, allow_abbrev=False)
    inner.set_defaults(command="text")
    return fit.main(inner, arguments[1:], "translate") if action == "fit" else _translate(inner, arguments[1:])


def _translate(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    parser.add_argument(
        "sentences",
        nargs="*",
        metavar="SENTENCE",
        help="the sentences to translate (default: the lines of standard input)",
    )
    parser.add_argument("--model", required=True, metavar="RUN", help="a run folder, model folder or checkpoint")
    parser.add_argument(
        "--beams",
        type=positive,
        default=1,
        metavar="K",
        help="the width of the beam search (default: 1, which is greedy search)",
    )
    add_device_option(parser)
    options = parser.parse_intermixed_args(arguments)

    from vit.text.translator import load_translator

    translator, failures = load_translator(options.model, device=options.device), Failures(options)
    typed = not options.sentences and sys.stdin.isatty()
    lines = iter([word.encode(errors="surrogateescape") for word in options.sentences] or sys.stdin.buffer)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as the input is
    numbered = enumerate(lines, 1)
    while batch := list(islice(numbered, 1 if typed else _LINES_AT_ONCE)):
        print(*map(printable, _translations(translator, batch, options.beams, failures)), sep="\n", flush=True)
    return failures.status


def _translations(
    translator: "Translator", batch: list[tuple[int, bytes]], beams: int, failures: Failures
) -> list[str]:
    """A line that fails is named, and comes out empty."""
    sentences = [""] * len(batch)
    for index, (number, line) in enumerate(batch):
        try:
            sentences[index] = line.decode("utf-8-sig")
        except UnicodeDecodeError:
            failures(f"line {number}", "it is not UTF-8 text")
    return translator.translate(sentences, beams, lambda index, cause: failures(f"line {batch[index][0]}", cause))
