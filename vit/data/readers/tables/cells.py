"""Parse the text of a cell into one label or several."""

import ast
import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress

from vit.errors import VitError, some_of
from vit.model.classes import normalize_integer_name, normalize_unicode

log = logging.getLogger(__name__)

NO_SEPARATOR = "none"
_SEPARATOR_NAMES = {"space": " ", "comma": ",", "tab": "\t", "\\t": "\t", "": NO_SEPARATOR}
_MISSING_NUMBERS = {"nan", "na", "n/a", "null", "none", "-", "?"}


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?", text))


def normalize_label(text: str) -> str:
    return normalize_unicode(" ".join(text.split()))


def parse_cells(cells: Collection[str], separator: str | None, location: str) -> dict[str, tuple[str, ...]]:
    """Return the labels of each distinct cell. If `separator` is None, it is inferred."""
    labels = {cell: names for cell in cells if (names := parse_list(cell)) is not None}
    texts = [cell for cell in cells if cell not in labels]
    if separator is None:
        has_lists = any(len(names) > 1 for names in labels.values())
        separator = NO_SEPARATOR if has_lists else _infer_separator(set(map(normalize_label, texts)) - {""}, location)
    if (separator := _SEPARATOR_NAMES.get(separator, separator)) != NO_SEPARATOR and texts:
        log.info("Splitting labels at %r. If each cell is one class, pass --data.label_separator none.", separator)
    for cell in texts:
        labels[cell] = (cell,) if separator == NO_SEPARATOR else tuple(cell.split(separator.strip(" ") or None))
    canonical = _canonicalize_labels({name for names in labels.values() for name in names})
    return {cell: tuple(sorted({canonical[name] for name in names} - {""})) for cell, names in labels.items()}


def _canonicalize_labels(names: set[str]) -> dict[str, str]:
    """Map `1` and `1.0` to the shortest spelling that occurs, and `NaN` among numbers to an empty string."""
    texts = {name: normalize_label(name) for name in names}
    present = [text for text in texts.values() if text and text.lower() not in _MISSING_NUMBERS]
    are_numbers = bool(present) and all(map(is_number, present))
    shortest = {
        normalize_integer_name(text): text for text in sorted(present, key=lambda text: (len(text), text), reverse=True)
    }
    return {
        name: shortest.get(normalize_integer_name(text), "" if are_numbers and text != "None" else text)
        for name, text in texts.items()
    }


def parse_list(cell: str) -> tuple[str, ...] | None:
    """Parse a list as JSON, Python or NumPy prints it, or Label Studio's choices. Return None for other text."""
    if not (cell.startswith(("[", "{", "('")) and cell.endswith(("]", "}", ")"))):
        return None
    if re.fullmatch(r"\[(\s*('[^']*'|\d+)(?=[\s\]]))+\s*\]", cell):  # NumPy writes no commas
        return tuple(quoted or number for quoted, number in re.findall(r"'([^']*)'|(\d+)", cell))
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return tuple(_iterate_labels(parse(cell)))
    return tuple(cell[1:-1].split(",")) if cell.startswith("[") and "," in cell else None


def _iterate_labels(value: object, is_label: bool = True) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items() if not value.get("was_cancelled") else ():
            if key != "prediction":  # Label Studio also exports a model's predictions
                yield from _iterate_labels(item, key in ("choices", "label", "labels"))
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from _iterate_labels(item, is_label)
    elif is_label and value is not None:
        yield str(value)


def _infer_separator(cells: set[str], location: str) -> str:
    for separator in "|;":
        if any(separator in cell for cell in cells):
            return separator
    for separator, name in ((",", "comma"), (" ", "space")):
        if (is_separator := _is_separator(separator, cells)) is None:
            examples = some_of(map(repr, sorted(cell for cell in cells if separator in cell)), 3)
            raise VitError(
                f"{location}: each of {examples} may be one class or several. "
                f"Pass --data.label_separator {name} for several, or --data.label_separator none for one"
            )
        if is_separator:
            return separator
    return NO_SEPARATOR


def _is_separator(separator: str, cells: set[str]) -> bool | None:
    """Labels recur alone and in other combinations, unlike the words of a class name. Return None if ambiguous."""
    sequences = [tuple(filter(None, map(str.strip, cell.split(separator)))) for cell in cells]
    compounds = [tokens for tokens in sequences if len(tokens) > 1]
    if not compounds or all(normalize_integer_name(cell).isdecimal() for cell in cells):  # 1,0 is a number
        return False
    singles = {tokens[0] for tokens in sequences if len(tokens) == 1}
    counts = Counter(token for tokens in sequences for token in set(tokens))
    if all(token.isdecimal() for token in counts):
        return True
    if 2 * sum(map(singles.issuperset, compounds)) >= len(compounds):
        # "orange juice" may be the only compound name among the classes "orange", "juice" and many more.
        return True if len(compounds) > 1 or len(singles) < 8 or separator == "," else None
    positions = {pair for tokens in sequences for pair in enumerate(tokens)}
    if len(positions) == len(counts) and {tokens[:-1] for tokens in compounds}.isdisjoint(sequences):
        # Each word has a fixed position. If every combination occurs, the words may be two attributes.
        firsts, lasts = {tokens[:1] for tokens in sequences}, {tokens[1:] for tokens in sequences}
        return None if min(len(firsts), len(lasts)) > 1 and len(firsts) * len(lasts) == len(cells) else False
    if len(counts) < len(cells):
        has_few_tokens = 2 * len(counts) <= len(cells) and len(set(map(len, sequences))) > 1
        return True if separator == "," or has_few_tokens else None
    quantifier = any if separator == "," else all
    recurring_count = sum(quantifier(counts[token] > 1 for token in tokens) for tokens in compounds)
    return None if 2 * recurring_count > len(compounds) and (separator == "," or len(counts) < 20) else False
