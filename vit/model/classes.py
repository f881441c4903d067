"""Naming classes, and matching a data set's classes to a model's."""

import json
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from vit.errors import VitError, some_of
from vit.utils.files import cache_folder, write_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Class:
    """One class of a model or a data set.

    Attributes:
        id: A unique name, such as a directory name or an ImageNet synset.
        label: The name to display. Two classes may share a label.
    """

    id: str
    label: str


def create_classes(labels: Iterable[str]) -> tuple[Class, ...]:
    """Return classes whose ids are their labels, or their indices if labels repeat. Synsets get their names."""
    labels = list(labels)
    if len(set(labels)) < len(labels):
        return tuple(Class(str(index), label) for index, label in enumerate(labels))
    synsets = labels and all(re.fullmatch(r"n\d{8}", label) for label in labels)
    known = {entry.id: entry for entry in get_imagenet_classes()} if synsets else {}
    return tuple(known.get(label, Class(label, label)) for label in labels)


def get_imagenet_classes(subset: str = "imagenet-1k") -> tuple[Class, ...]:
    """timm has the names. Importing it takes two seconds and 300 MB, so they are cached."""
    cached = cache_folder() / "configs" / f"{subset}-classes.json"
    with suppress(OSError, ValueError, TypeError):
        return tuple(Class(*entry) for entry in json.loads(cached.read_bytes()))
    from timm.data import ImageNetInfo

    info = ImageNetInfo(subset)
    entries = [(synset, info.label_name_to_description(synset)) for synset in info.label_names()]
    with suppress(OSError):  # the cache is optional
        write_text(cached, json.dumps(entries))
    return tuple(Class(*entry) for entry in entries)


def normalize_unicode(name: str) -> str:
    """Convert to NFC: macOS stores file names decomposed, while typed text is composed."""
    return unicodedata.normalize("NFC", name)


def normalize_integer_name(name: str) -> str:
    """Return `1` for `1.0` or `1E+00`, as pandas, NumPy and spreadsheets write it. Other names are unchanged."""
    if name.isdecimal() and not name.isascii():  # typed with a full-width keyboard
        return unicodedata.normalize("NFKC", name)
    if not re.fullmatch(r"-?\d+(\.0+|,00?|(\.\d+)?[eE]\+\d\d)", name):
        return name
    number = Decimal(name.replace(",", "."))
    return str(int(number)) if number == int(number) else name


def match_classes(data: Sequence[Class], model: Sequence[Class], *, by_index: bool = False) -> list[int]:
    """Return the model's index for each class of `data`, matched by id, then by an unambiguous label.

    With `by_index`, data whose classes are all numbers gives the indices themselves, unless the model has
    numbers for names: then `10` is the class of that name, at any index.
    """
    by_id = {entry.id: [index] for index, entry in enumerate(model)}
    by_label, by_synonym = defaultdict(list), defaultdict(list)
    for index, entry in enumerate(model):
        by_label[_normalize_name(entry.label)].append(index)
        for synonym in {_normalize_name(part) for part in (*entry.label.split(","), entry.id)}:
            by_synonym[synonym].append(index)
    numbers = [_normalize_name(entry.id) for entry in data]
    has_numbers = any(_normalize_name(name).isdecimal() for entry in model for name in (entry.id, entry.label))
    if by_index and not has_numbers and all(number.isdecimal() for number in numbers):
        return _check_indices([int(number) for number in numbers], model)
    matches = {
        entry.id: by_id.get(entry.id)
        or by_label[_normalize_name(entry.label)]
        or by_synonym[_normalize_name(entry.label)]
        or by_id.get(re.sub(r"^(n\d{8})\D.*", r"\1", entry.id), [])  # as in n02085620-Chihuahua
        for entry in data
    }
    if unknown := [name for name, indices in matches.items() if not indices]:
        raise VitError(
            f"the model has no class {some_of(map(repr, unknown))}; "
            f"its classes are {some_of(repr(entry.id) for entry in model)}"
        )
    for name, indices in matches.items():
        if len(indices) > 1:
            raise VitError(
                f"{name!r} matches several classes; use one of the ids {some_of(model[i].id for i in indices)}"
            )
    return [indices[0] for indices in matches.values()]


def _check_indices(indices: list[int], model: Sequence[Class]) -> list[int]:
    if max(indices) >= len(model):
        raise VitError(
            f"the data's classes are numbers up to {max(indices)}, and the model's {len(model):,} classes are "
            "numbered from 0: name the data's classes as the model does, "
            f"{some_of(repr(entry.id) for entry in model)}"
        )
    examples = some_of((f"{index} is {model[index].label!r}" for index in sorted(indices)), 3)
    log.info("Reading the data's class numbers as the model's class indices: %s.", examples)
    return indices


def _normalize_name(label: str) -> str:
    text = normalize_integer_name(normalize_unicode(label).replace("_", " ").strip().casefold())
    return re.sub(r"^0+(?=\d+$)", "", text)
