"""Parallel text: two files, in which the lines with one number say the same."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vit.errors import VitError, some_of
from vit.text.tokens import Vocabulary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pair:
    source: list[int]
    target: list[int]
    reference: str  # the target as text, to score against


def read_lines(file: Path) -> list[str]:
    try:
        with file.open(encoding="utf-8-sig") as lines:
            return [line.strip() for line in lines]
    except FileNotFoundError:
        raise VitError(
            f"{file} is missing. The data is SPLIT.LANGUAGE files, such as train.fr and train.en; "
            "--data.source, .target, .train, .val and .test give other names, and --data.val null skips validation"
        ) from None
    except UnicodeDecodeError as error:
        raise VitError(f"{file} is not UTF-8 text: save it as that ({error})") from error


class Corpus:
    def __init__(self, source: Path, target: Path) -> None:
        self.files = source, target
        sources, targets = read_lines(source), read_lines(target)
        shared = min(len(sources), len(targets))
        if any(sources[shared:] + targets[shared:]):  # empty lines at the end do no harm
            raise VitError(
                f"{source} has {len(sources):,} lines and {target} has {len(targets):,}: "
                "each line needs its translation on the line with the same number"
            )
        self.sides = sources[:shared], targets[:shared]

    def pairs(self, vocabulary: Vocabulary, max_length: int, skip_unusable: bool) -> list[Pair]:
        sources, targets = map(vocabulary.encode, self.sides)
        for file, rows, others in zip(self.files, (sources, targets), (targets, sources), strict=True):
            long = [index + 1 for index, row in enumerate(rows) if len(row) > max_length]
            empty = [index + 1 for index, row in enumerate(rows) if others[index] and not row]
            for lines, fault, fix in (
                (long, f"has more than {max_length} tokens", "split them, raise --model.architecture.max_length"),
                (empty, "is empty where the other file is not", "check that the files are still aligned there"),
            ):
                if lines and not skip_unusable:
                    raise VitError(
                        f"{file} {fault}, on line {some_of(lines)}: {fix}, or pass --data.skip_unusable true"
                    )
                if lines:
                    log.warning("Skipping %d lines on which %s %s.", len(lines), file, fault)
        every = map(Pair, sources, targets, map(vocabulary.normalized, self.sides[1]))
        pairs = [pair for pair in every if all(0 < len(row) <= max_length for row in (pair.source, pair.target))]
        if not pairs:
            raise VitError(f"{self.files[0]} and {self.files[1]} have no pair of sentences to use")
        return pairs


def length_batches(pairs: list[Pair], batches: int, size: int, random: np.random.Generator) -> np.ndarray:
    """(batches, size) indices. A batch's sentences are alike in length, so little of it is padding."""
    drawn = np.resize(random.permutation(len(pairs)), batches * size)
    lengths = [max(len(pairs[index].source), len(pairs[index].target)) for index in drawn]
    return random.permutation(drawn[np.argsort(lengths, kind="stable")].reshape(batches, size))
