"""Parse the split from the name of a directory or a file, or from a table cell."""

import re
from functools import lru_cache

SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
SPLIT_WORDS = SPLIT_NAMES | {"validate": "val", "dev": "val", "eval": "val"}
_STOP_WORD = "(?:images?|imgs?|photos?|pics|pictures|files?|data|dataset|set|split|list|labels?)"


def tokenize_name(name: str) -> list[str]:
    """Return the lower-case words: `seg_train`, `TrainImages` and `train2017` each contain `train`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@lru_cache(maxsize=4096)
def parse_split(name: str) -> str | None:
    """Return None unless the words of `name` refer to exactly one split."""
    splits = {split for word in tokenize_name(name) if (split := _parse_split_word(word))}
    return splits.pop() if len(splits) == 1 else None


def get_content_words(name: str) -> tuple[str, ...]:
    """Return the words other than split and stop words: none for `train_images`, and `bullet` for `bullet_train`."""
    return tuple(
        word for word in tokenize_name(name) if not (_parse_split_word(word) or re.fullmatch(_STOP_WORD, word))
    )


def _parse_split_word(word: str) -> str | None:
    return SPLIT_WORDS.get(re.sub(f"{_STOP_WORD}$", "", word))  # also matches `trainset`
