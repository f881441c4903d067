"""Open a huge BPE tokenizer quickly, by leaving out the tokens that the texts at hand cannot contain.

SigLIP 2's has 256,000 tokens and 580,000 merges. BPE only ever joins neighbouring pieces of a text, so the result is
the same without the tokens that are not substrings of it.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from tokenizers import Tokenizer

from vit.utils.files import atomic, cache_folder, fingerprint
from vit.weights.folder import Json

LARGE_FILE = 2**23  # bytes; a smaller one opens in about a tenth of a second
_INDEX_VERSION = 1


def tokenizer_for(path: Path, texts: Sequence[str]) -> Tokenizer:
    """A tokenizer that treats these texts as the one in the file does."""
    if path.stat().st_size < LARGE_FILE or not (index := _index(path)):
        return Tokenizer.from_file(str(path))
    settings, tokens, merges = index
    longest, normalizer = max(map(len, tokens)), settings["normalizer"]
    pieces = {token["content"] for token in settings["added_tokens"]} | {f"<0x{byte:02X}>" for byte in range(256)}
    pieces.add(settings["model"]["unk_token"])
    for text in {text.replace(normalizer["pattern"]["String"], normalizer["content"]) for text in texts}:
        pieces.update(text[start : start + size] for start in range(len(text)) for size in range(1, longest + 1))
    needed = np.array([token in pieces for token in tokens])
    settings["model"]["vocab"] = {tokens[number]: number for number in np.flatnonzero(needed).tolist()}
    pairs = [(tokens[left], tokens[right]) for left, right in merges[needed[merges].all(axis=1)].tolist()]
    settings["model"]["merges"] = [pair for pair in pairs if "".join(pair) in pieces]
    return Tokenizer.from_str(json.dumps(settings))


def _index(path: Path) -> tuple[Json, list[str], np.ndarray] | None:
    """The settings, the tokens by number, and each merge as the numbers of its two tokens."""
    cached = cache_folder() / "tokenizers" / f"{fingerprint([path], _INDEX_VERSION)}.npz"
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(cached) as arrays:
        settings, tokens = json.loads(arrays["text"].tobytes())
        return settings, tokens, arrays["merges"]
    # Run together, the pairs parse several times as fast. A line break is never inside a JSON string.
    settings = json.loads(path.read_bytes().replace(b"\n      ],\n      [\n        ", b","))
    if not _splits_plain_text(settings):
        return None
    numbers, pairs = settings["model"].pop("vocab"), settings["model"].pop("merges")
    halves = chain.from_iterable(pair.split(" ") if isinstance(pair, str) else pair for pair in pairs)
    merges = np.fromiter(map(numbers.__getitem__, halves), np.int32).reshape(-1, 2)
    tokens = [""] * (max(numbers.values()) + 1)
    for token, number in numbers.items():
        tokens[number] = token
    text = np.frombuffer(json.dumps([settings, tokens], ensure_ascii=False).encode(), np.uint8)
    # A read-only or full disk only costs the next start its speed.
    with suppress(OSError), atomic(cached) as partial, partial.open("wb") as file:
        np.savez(file, text=text, merges=merges)
    return settings, tokens, merges


def _splits_plain_text(settings: Json) -> bool:
    """Whether every token is a piece of the text itself, once one character, the space, has been replaced."""
    model, normalizer = settings["model"], settings["normalizer"] or {}
    return (
        model["type"] == "BPE"
        and not (model.get("continuing_subword_prefix") or model.get("end_of_word_suffix"))
        and normalizer.get("pattern") == {"String": " "}
        and (settings["pre_tokenizer"] or {"type": "Split"})["type"] == "Split"
    )
