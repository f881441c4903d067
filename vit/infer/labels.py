"""The labels of zero-shot classification: reading them, and turning class names into words."""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vit.errors import UsageError, some_of
from vit.model.classes import Class, create_classes, normalize_unicode
from vit.model.tasks import TaskType
from vit.utils.files import StrPath

log = logging.getLogger(__name__)

# Names, pairs of a name and its description, a dict of those, or one text as `--labels` takes it.
Labels = str | Mapping[str, str] | Iterable[str | tuple[str, str]]

_DEFAULT_TEMPLATES = ("a photo of a {}.", "a photo of {}.")  # chosen on validation images: see docs/zero-shot.md
_MOST_LABELS_WITH_BOTH = 100  # with ImageNet's 1,000, the second prompt doubles the time and gains 0.1 points
_MOST_LABELS, _MOST_FILE_BYTES = 100_000, 20_000_000
_MOST_TYPED_LABELS = 100  # longer lists are published ones, and those repeat names: ImageNet has two cranes
_LABEL_HEADER, _DESCRIPTION_HEADER = r"(class|label|category|name)([ _]?name)?(s|es)?", r"(description|prompt|text)s?"
_SECOND_ARTICLE = re.compile(r"^a photo of a (?=(an?|the) )", re.IGNORECASE)
# Numbers, with at most one letter or a word such as "class" before them, and single letters.
_NAMELESS = re.compile(r"[\W\d_]*|[a-z]|(class|cls|label|category|type|group|cluster|id|[a-z])[\W_]*\d[\W\d_]*")


@dataclass(frozen=True)
class DescribedClasses:
    classes: tuple[Class, ...]
    texts: tuple[str, ...]  # what stands for each class in a prompt

    def prompts(self, templates: Sequence[str]) -> list[list[str]]:
        """Each class's prompts. With no templates, the default ones."""
        if templates:
            return [[template.replace("{}", text) for template in templates] for text in self.texts]
        defaults = _DEFAULT_TEMPLATES[: 2 if len(self.texts) <= _MOST_LABELS_WITH_BOTH else 1]
        prompts = [[template.format(text) for template in defaults] for text in self.texts]
        return [[_SECOND_ARTICLE.sub("a photo of ", prompt) for prompt in each] for each in prompts]

    @property
    def nameless(self) -> list[str]:
        """The texts that say nothing about a picture, such as `0` or `class 7`."""
        return [text for text in self.texts if _NAMELESS.fullmatch(text.lower())]


def read_labels(labels: Labels, task: TaskType) -> DescribedClasses:
    entries = parse_labels(labels) if isinstance(labels, str) else labels
    pairs = [_pair(entry) for entry in (entries.items() if isinstance(entries, Mapping) else entries)]
    if not pairs or not all(name for name, _ in pairs):
        raise UsageError("a label is empty" if pairs else "the list of labels is empty")
    if len(pairs) > _MOST_LABELS:
        raise UsageError(f"{len(pairs):,} labels are more than the limit of {_MOST_LABELS:,}")
    if len(pairs) == 1 and task.exclusive:
        raise UsageError(
            f"there is only one label, {pairs[0][0][:80]!r}, so every image would score 100%. Separate labels with "
            "commas, or put each on its own line in a file. To score a single label, add --multi-label"
        )
    named = describe(create_classes(name for name, _ in pairs), [description for _, description in pairs])
    if repeated := [repr(text) for text, count in Counter(map(str.casefold, named.texts)).items() if count > 1]:
        if len(pairs) <= _MOST_TYPED_LABELS:
            raise UsageError(
                f"these labels are given more than once, which would split their score: {some_of(repeated)}. "
                "List each label once"
            )
        log.warning("These labels are given more than once, and share their score: %s", some_of(repeated))
    return named


def _pair(entry: str | tuple[str, str]) -> tuple[str, str]:
    name, description = entry if isinstance(entry, tuple) else (entry, "")
    if not isinstance(name, str) or not isinstance(description, str | None):
        raise UsageError(f"labels and their descriptions must be strings, not {entry!r}")
    return normalize_unicode(" ".join(name.split())), normalize_unicode(" ".join((description or "").split()))


def parse_labels(text: str) -> list[tuple[str, str]]:
    """`cat, dog: a small brown dog, "tench, Tinca tinca"`"""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [_split_description(cell) for row in rows for cell in row if cell.strip()]


def read_labels_file(file: StrPath) -> Labels:
    """One label on each line. A CSV may have descriptions as its second column, and JSON is a list or a dict."""
    path = Path(file).expanduser()
    with path.open("rb") as opened:
        content = opened.read(_MOST_FILE_BYTES + 1)
    if len(content) > _MOST_FILE_BYTES:
        raise UsageError(f"{file} is larger than the limit of {_MOST_FILE_BYTES // 10**6} MB for a list of labels")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
        if "\0" in text:
            raise UnicodeError
        if path.suffix.lower() == ".json":
            if not isinstance(stored := json.loads(text), list | dict):
                raise ValueError("it holds neither a list nor a dict")
            return stored
        if path.suffix.lower() in (".csv", ".tsv") or "\t" in text:
            return _table_labels(text, "\t;," if path.suffix.lower() == ".csv" else "\t")
    except UnicodeError as error:
        raise UsageError(f"{file} is not UTF-8 text: save it as UTF-8, with one label on each line") from error
    except (ValueError, csv.Error) as error:
        raise UsageError(f"{file} is not a list of labels: {error}") from error
    return [_split_description(line.strip()) for line in text.split("\n") if line.strip()]


def _table_labels(text: str, separators: str) -> list[tuple[str, str]]:
    separator = max(separators, key=lambda mark: sum(mark in line for line in re.sub(r'"[^"]*"', "", text).split("\n")))
    lines = io.StringIO(text.removeprefix(f"sep={separator}\n"))  # Excel's hint
    cells = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = [[cell.strip() for cell in row] for row in cells if "".join(row).strip()]
    for number, row in enumerate(rows):
        label, description = _column(row, _LABEL_HEADER), _column(row, _DESCRIPTION_HEADER)
        # Below the first row, a lone "label" is more probably a class than a header.
        if label is not None and (number == 0 or description is not None):
            below = [dict(enumerate(entry)) for entry in rows[number + 1 :] if entry != row]
            return [
                (entry.get(label, ""), "" if description is None else entry.get(description, "")) for entry in below
            ]
    filled = [[cell for cell in row if cell] for row in rows]
    if any(len(row) > 2 for row in filled):
        raise ValueError("with no header, each row must hold one label, and optionally its description")
    return [(row[0], row[1]) if len(row) == 2 else _split_description(row[0]) for row in filled]


def _column(row: Sequence[str], header: str) -> int | None:
    return next((index for index, cell in enumerate(row) if re.fullmatch(header, cell, re.IGNORECASE)), None)


def _split_description(entry: str) -> tuple[str, str]:
    name, _, description = entry.partition(": ")
    return name, description


def read_templates(template: str | Sequence[str] | None) -> tuple[str, ...]:
    templates = (template,) if isinstance(template, str) else tuple(template or ())
    for text in templates:
        if "{}" not in text:
            raise UsageError(f'the template {text!r} has no {{}} for the label; write it like "a photo of {{}}."')
    return templates


def describe(classes: Sequence[Class], descriptions: Sequence[str] = ()) -> DescribedClasses:
    """A class with no description stands for itself by its name in words."""
    # The label of an ImageNet synset lists all of its synonyms, and the first is the usual name.
    names = [entry.label.split(",")[0] if re.fullmatch(r"n\d{8}", entry.id) else entry.label for entry in classes]
    words = to_words(names)
    texts = [description or name for description, name in zip(descriptions or words, words, strict=True)]
    return DescribedClasses(tuple(classes), tuple(texts))


def to_words(names: Sequence[str]) -> list[str]:
    """`Granny-Smith`, `golden_retriever`, `AnnualCrop` and `001.Black_Albatross`, as people would write them."""
    # Only a zero-padded number is surely an index: `10_euro` keeps its own.
    numbered = [re.fullmatch(r"n?(\d+)[._ -]+(\D.*)", name) for name in names]
    if all(numbered) and any(match and match[1].startswith("0") and len(match[1]) > 1 for match in numbered):
        shortened = [match[2] for match in numbered if match]
        names = shortened if len(set(shortened)) == len(names) else names
    return [_words(name) for name in names]


def _words(name: str) -> str:
    if " " not in name:  # with a space, it is written for people already
        name = re.sub(r"(?<=\w\w)-(?=\w)|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)  # `t-shirt` and `iPhone` stay
    return " ".join(name.replace("_", " ").split()) or name
