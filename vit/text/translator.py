"""`vit.load_translator`, the `Translator` that it returns, and its model folder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from vit.errors import UsageError, VitError
from vit.model.architecture import TransformerConfig
from vit.nn.hardware import choose_device
from vit.nn.transformer import END, Transformer
from vit.storage import formats
from vit.storage.unfinished import warn_if_unfinished
from vit.text.search import search
from vit.text.tokens import Vocabulary, padded
from vit.utils.files import StrPath
from vit.weights.folder import CONFIG, WEIGHTS
from vit.weights.locate import loading, locate
from vit.weights.model import Checkpoint, filled, read_checkpoint, read_tensors, write_model_folder

TOKENIZER = "tokenizer.json"
MOST_BEAMS = 64
_TOKENS_A_BATCH = 4096  # of the source, over all beams


def attention_for_varying_lengths() -> AbstractContextManager[None]:
    """cuDNN's attention, which torch prefers on recent GPUs, builds a new plan for every new shape."""
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


@dataclass(frozen=True)
class Translator:
    """An encoder-decoder Transformer with its tokenizer. `vit.load_translator` returns one.

    Attributes:
        network: The torch module.
        vocabulary: The tokenizer.
    """

    network: Transformer
    vocabulary: Vocabulary

    def translate(
        self, sentences: str | Iterable[str], beams: int = 1, on_error: Callable[[int, str], None] | None = None
    ) -> Any:
        """Translate one sentence to a string, or several sentences to a list of strings.

        Args:
            sentences: One sentence, or an iterable of sentences.
            beams: The width of the beam search. 1 is greedy search.
            on_error: A function that is called with the index and the cause for each sentence that is too long, whose
                translation is then empty. Without it, such a sentence raises `VitError`.
        """
        if isinstance(sentences, str):
            return self.translate([sentences], beams, on_error)[0]
        if not 1 <= beams <= MOST_BEAMS:
            raise UsageError(f"beams must be from 1 to {MOST_BEAMS}, not {beams}")
        rows, most = self.vocabulary.encode(list(sentences)), self.network.config.max_length
        for index, row in enumerate(rows):
            if len(row) > most:
                cause = f"it has {len(row):,} tokens, and the model takes {most}: split it into sentences"
                if not on_error:
                    raise VitError(f"sentence {index + 1}: {cause}")
                on_error(index, cause)
                rows[index] = []
        return self.translate_tokens(rows, beams)

    def translate_tokens(self, rows: Sequence[Sequence[int]], beams: int = 1) -> list[str]:
        """Internal: translate sentences that are already tokenized."""
        translations = [""] * len(rows)
        # Sentences of one length need no padding, and end at about the same step.
        waiting = sorted((index for index, row in enumerate(rows) if row), key=lambda index: len(rows[index]))
        while waiting:
            count = max(1, _TOKENS_A_BATCH // (beams * max(16, len(rows[waiting[-1]]))))
            batch = waiting[-count:]
            del waiting[-count:]
            source = padded([*rows[index], END] for index in batch).to(self.network.embeddings.device)
            with attention_for_varying_lengths():
                found = search(self.network, source, beams)
            for index, text in zip(batch, self.vocabulary.decode(found), strict=True):
                translations[index] = text
        return translations

    def texts(self) -> dict[str, str]:
        """Internal: the contents of the model folder's files, except the weights."""
        return {
            CONFIG: formats.TRANSLATOR.dumps({"translator": asdict(self.network.config)}),
            TOKENIZER: self.vocabulary.stored,
        }

    def save(self, folder: StrPath) -> None:
        """Write a model folder that `vit.load_translator` can open."""
        write_model_folder(folder, self.texts(), self.network.state_dict())

    @classmethod
    def assemble(cls, texts: Mapping[str, str], state: Mapping[str, Tensor]) -> Self:
        """Internal: build a translator from `texts()` and its weights."""
        config = TransformerConfig(**formats.TRANSLATOR.parse(texts[CONFIG])["translator"])
        if len(vocabulary := Vocabulary(texts[TOKENIZER])) != config.vocabulary:
            raise VitError(f"its {TOKENIZER} belongs to another model")
        with torch.device("meta"):
            network = Transformer(config)
        return cls(filled(network, state), vocabulary)


def load_translator(model: StrPath, *, device: str = "auto") -> Translator:
    """Load a translator that `vit text fit` trained.

    Args:
        model: Its run folder, model folder or checkpoint.
        device: "cpu", "cuda", "mps" or another torch device. "auto" picks the fastest available.
    """
    if not Path(model).expanduser().exists():
        raise VitError(f"there is no translator at {model}: give a folder that `vit text fit` wrote")
    path = locate(Path(model))
    warn_if_unfinished(path)
    with loading(model):
        stored = read_checkpoint(path) if path.suffix == ".ckpt" else Checkpoint()
        if (path / TOKENIZER).is_file():
            texts = {name: (path / name).read_text(encoding="utf-8") for name in (CONFIG, TOKENIZER)}
            stored = {"translator": texts, "model_weights": read_tensors(path / WEIGHTS)}
        if "translator" not in stored:
            raise VitError(f"it is not a translator, or has lost its {TOKENIZER}")
        translator = Translator.assemble(stored["translator"], stored["model_weights"])
    translator.network.to(choose_device(device))
    return translator
