"""Sentences to token numbers and back."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import tokenizers
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vit.errors import VitError
from vit.nn.transformer import PAD

Kind = Literal["word", "character", "subword"]
_SPECIAL = ["<pad>", "<start>", "<end>", "<unknown>"]  # in the order of their numbers
_SPACE = "▁"  # begins each word, so that joining the tokens restores the sentence


class Vocabulary:
    def __init__(self, stored: str) -> None:
        self.stored = stored
        try:
            self.tokenizer = tokenizers.Tokenizer.from_str(stored)
        except Exception as error:  # the library raises nothing more exact
            raise VitError(f"its tokenizer is damaged ({error})") from error
        self.tokenizer.encode_special_tokens = True  # "<end>" in a sentence is text

    @classmethod
    def train(cls, sentences: Iterable[str], kind: Kind, size: int) -> Self:
        """`size` is the most words or subwords to keep. Subwords keep every character in any case."""
        models, trainers, splitters = tokenizers.models, tokenizers.trainers, tokenizers.pre_tokenizers
        model, trainer = (
            (models.WordLevel, trainers.WordLevelTrainer) if kind == "word" else (models.BPE, trainers.BpeTrainer)
        )
        tokenizer = tokenizers.Tokenizer(model(unk_token=_SPECIAL[-1]))
        tokenizer.normalizer = tokenizers.normalizers.Sequence(
            [tokenizers.normalizers.NFC(), tokenizers.normalizers.Replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")]
        )
        tokenizer.pre_tokenizer = splitters.Sequence([splitters.Metaspace(_SPACE), splitters.Punctuation()])
        tokenizer.decoder = tokenizers.decoders.Metaspace(_SPACE)
        size = 0 if kind == "character" else size  # characters are subwords that never merge
        settings = trainer(vocab_size=size, special_tokens=_SPECIAL, show_progress=False)
        # A list, so that no Python code runs on the library's own threads, whose stacks are small.
        tokenizer.train_from_iterator(list(map(_single_spaced, sentences)), settings)
        return cls(tokenizer.to_str())

    def __len__(self) -> int:
        return self.tokenizer.get_vocab_size()

    def encode(self, sentences: Sequence[str]) -> list[list[int]]:
        return [encoded.ids for encoded in self.tokenizer.encode_batch_fast(list(map(_single_spaced, sentences)))]

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        return list(map(_single_spaced, self.tokenizer.decode_batch(rows)))

    def normalized(self, sentence: str) -> str:
        """With accents and apostrophes written as the tokens have them."""
        return self.tokenizer.normalizer.normalize_str(sentence)

    def word_vectors(self, file: Path, width: int) -> dict[int, Tensor]:
        """The vector for each token that a word2vec text file has: as it is written, or else in lower case."""
        words = {number: token.removeprefix(_SPACE) for token, number in self.tokenizer.get_vocab().items()}
        wanted = {form for word in words.values() for form in (word, word.lower())}
        vectors = {}
        with file.open(encoding="utf-8-sig", errors="replace") as lines:  # word2vec cuts long words in mid-character
            for line in lines:
                word, _, rest = line.partition(" ")
                if word in wanted and len(values := rest.split()) > 1:  # the header has one number after the first
                    with suppress(ValueError):  # an entry of several words
                        vectors[word] = torch.tensor(list(map(float, values)))
        if not vectors:
            raise VitError(f"{file} is not a word2vec text file, or has none of the vocabulary's tokens")
        if other := {len(vector) for vector in vectors.values()} - {width}:
            raise VitError(f"{file} has vectors of {other.pop()} numbers, and model.architecture.width is {width}")
        found = {number: vectors.get(word, vectors.get(word.lower())) for number, word in words.items()}
        return {number: vector for number, vector in found.items() if vector is not None}


def padded(rows: Iterable[Sequence[int]]) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PAD)


def _single_spaced(sentence: str) -> str:
    return " ".join(sentence.split())
