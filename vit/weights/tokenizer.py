"""Texts to token numbers, by the rules that a CLIP or SigLIP model was trained with."""

import gzip
import logging
import string
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from vit.errors import VitError, some_of
from vit.model.architecture import TextConfig
from vit.weights.folder import BPE_FILES, TOKENIZER, TOKENIZER_CONFIG, read_json
from vit.weights.vocabulary import tokenizer_for

log = logging.getLogger(__name__)

_CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
_CLIP_START, _CLIP_END = "<|startoftext|>", "<|endoftext|>"
_CLIP_MERGES = 48_894


def tokenize(folder: Path, config: TextConfig, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The padded numbers (texts, config.length), and the position of the token that stands for each text."""
    rules = read_json(folder / TOKENIZER_CONFIG) if (folder / TOKENIZER_CONFIG).is_file() else {}
    texts = [text.lower() for text in texts]
    if rules.get("tokenizer_class") == "SiglipTokenizer":  # its tokenizer.json overlooks <, > and /
        texts = [text.translate(str.maketrans("", "", string.punctuation)) for text in texts]
    tokenizer = _open(folder, config, texts)
    stored_padding = tokenizer.padding or {}
    tokenizer.no_padding()
    tokenizer.enable_truncation(config.length)
    encodings = [tokenizer.encode(text) for text in texts]  # a batch would start threads, which forks then warn of
    if cut := [repr(text[:40]) for text, encoding in zip(texts, encodings, strict=True) if encoding.overflowing]:
        log.warning(
            "The model reads only the first %d tokens of a text. These are longer: %s", config.length, some_of(cut)
        )
    rows = [encoding.ids for encoding in encodings]
    if config.causal:  # the end token sees no padding
        padding, ends = 0, [row.index(row[-1]) for row in rows]
    else:  # SigLIP attends to its padding, and pools the last position
        token = rules.get("pad_token") or stored_padding.get("pad_token", "</s>")
        number = tokenizer.token_to_id(token["content"] if isinstance(token, dict) else token)
        if number is None:
            raise VitError(f"its tokenizer lacks the padding token {token!r}")
        padding, ends = number, [config.length - 1] * len(rows)
    numbers = np.array([row + [padding] * (config.length - len(row)) for row in rows], dtype=np.int64)
    if numbers.max() >= config.vocabulary:
        raise VitError(f"its tokenizer has more tokens than its text tower's {config.vocabulary:,}")
    return numbers, np.array(ends)


def _open(folder: Path, config: TextConfig, texts: Sequence[str]) -> Tokenizer:
    try:
        if (folder / TOKENIZER).is_file():
            return tokenizer_for(folder / TOKENIZER, texts)
        if config.causal and all((folder / name).is_file() for name in BPE_FILES):
            return _clip_tokenizer(*models.BPE.read_file(*(str(folder / name) for name in BPE_FILES)))
    except OSError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower
        raise VitError(f"its tokenizer is damaged ({error})") from error
    # open_clip saves no tokenizer with a model that uses its built-in one.
    if config.causal and config.vocabulary == 2 * 256 + _CLIP_MERGES + 2 and (package := find_spec("open_clip")):
        return _open_clips_own(Path(str(package.origin)).with_name("bpe_simple_vocab_16e6.txt.gz"))
    raise VitError(f"it has no {TOKENIZER}; copy that file from the model that it was trained from")


def _open_clips_own(path: Path) -> Tokenizer:
    """The file lists only the merges. Tokens are numbered: bytes, bytes that end a word, merges, start and end."""
    lines = gzip.decompress(path.read_bytes()).decode().split("\n")[1 : _CLIP_MERGES + 1]
    merges = [(left, right) for left, right in map(str.split, lines)]
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens = [*alphabet, *(f"{byte}</w>" for byte in alphabet), *map("".join, merges), _CLIP_START, _CLIP_END]
    return _clip_tokenizer({token: number for number, token in enumerate(tokens)}, merges)


def _clip_tokenizer(vocabulary: dict[str, int], merges: list[tuple[str, str]]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.NFC()
    words = pre_tokenizers.Split(Regex(_CLIP_WORDS), behavior="removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(add_prefix_space=False)])
    ends = [(token, vocabulary[token]) for token in (_CLIP_START, _CLIP_END)]
    tokenizer.post_processor = processors.TemplateProcessing(f"{_CLIP_START} $A {_CLIP_END}", special_tokens=ends)
    return tokenizer
