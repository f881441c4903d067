"""The translation task for Lightning. Optimizer, schedule, run folder and resuming are those of the ViT."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vit.errors import UsageError, some_of
from vit.model.architecture import TransformerConfig
from vit.nn.transformer import PAD, Transformer
from vit.text.corpus import Corpus
from vit.text.data import ParallelText, TextBatch
from vit.text.tokens import Kind, Vocabulary
from vit.text.translator import Translator, attention_for_varying_lengths, load_translator
from vit.train.base_module import TrainingModule
from vit.train.cluster import Cluster, set_accumulation
from vit.train.config import DataConfig, ModuleConfig
from vit.train.parsing import TrainSpec
from vit.train.process_state import use_seed
from vit.train.resuming import ResumeSource
from vit.train.runner import Run, RunOptions, TrainingResult, create_trainer, open_run, score_run, summarize_run
from vit.train.workarounds import Checkpoint
from vit.utils.extras import require

log = logging.getLogger(__name__)
sacrebleu = require("sacrebleu", "text")
_FREE_WITH_WEIGHTS = {"dropout", "drop_path", "max_length"}


class TranslatorModule(TrainingModule[Transformer, ModuleConfig]):
    name, monitor = "translate", "val_bleu"
    matrix_owners = nn.Linear, Transformer  # its embeddings are also its last linear layer
    vocabulary: Vocabulary

    def __init__(
        self,
        weights: str | Path | None = None,
        *,
        preset: Literal["base"] = "base",
        architecture: dict[str, Any] | None = None,
        tokenizer: Kind = "subword",
        word_vectors: str | Path | None = None,
        label_smoothing: float = 0.1,
        **optimization: Any,  # those of `ModuleConfig`, where the parser finds their types and defaults
    ) -> None:
        """A translator. Its tokenizer is trained on the data.

        Args:
            weights: Start from a translator's run, model folder or checkpoint, with its own shape and tokenizer.
            preset: The paper's shape: 6 + 6 blocks of width 512, with 8 heads.
            architecture: Fields of `TransformerConfig` that differ from the preset. `vocabulary` is an upper limit.
            tokenizer: Whether the tokens are words, characters or subwords (BPE).
            word_vectors: A word2vec text file to start a new network's embeddings from. It needs the network's width.
            label_smoothing: The share of each target that is spread over all tokens.
        """
        super().__init__(ModuleConfig(**optimization))
        if unknown := (architecture or {}).keys() - {field.name for field in fields(TransformerConfig)}:
            raise UsageError(f"architecture has no setting {some_of(sorted(unknown))}")
        if not 0 <= label_smoothing < 1:
            raise UsageError("label_smoothing must be from 0 to below 1")
        self.shape, self.kind, self.word_vectors = TransformerConfig(**architecture or {}), tokenizer, word_vectors
        self.label_smoothing = label_smoothing
        self._rows: list[tuple[float, int, str, str]] = []  # each sentence's loss, length, translation and reference
        if weights:
            stored = load_translator(weights, device="cpu")
            self.vocabulary = stored.vocabulary
            asked = {name: value for name, value in (architecture or {}).items() if name != "vocabulary"}
            config = replace(stored.network.config, **{name: asked[name] for name in asked.keys() & _FREE_WITH_WEIGHTS})
            if unused := sorted(name for name, value in asked.items() if value != getattr(config, name)):
                log.warning(
                    "The starting weights fix %s, so the recipe's values for those are ignored.", ", ".join(unused)
                )
            network = Transformer(config)
            network.load_state_dict(stored.network.state_dict())
            self.set_network(network)

    def initialize_network(self, corpus: Corpus, cluster: Cluster) -> None:
        """A new tokenizer for this text, and a new network for its tokens."""
        sentences = chain(*corpus.sides)
        stored = cluster.run_on_main(lambda: Vocabulary.train(sentences, self.kind, self.shape.vocabulary).stored)
        self.vocabulary = Vocabulary(stored)
        with use_seed(self.settings.seed):
            network = Transformer(replace(self.shape, vocabulary=len(self.vocabulary)))
        if self.word_vectors:
            known = self.vocabulary.word_vectors(Path(self.word_vectors), self.shape.width)
            vectors = torch.stack(list(known.values()))
            network.embeddings.data[list(known)] = vectors / vectors.norm(dim=1).mean()  # as long as the others
            log.info("%d of %d tokens start from word vectors.", len(known), len(self.vocabulary))
        self.set_network(network)

    def forward(self, *inputs: Tensor) -> Tensor:
        with attention_for_varying_lengths():
            return super().forward(*inputs)

    @property
    def translator(self) -> Translator:
        return Translator(self.eval_network, self.vocabulary)

    def save_model(self, directory: Path) -> None:
        self.translator.save(directory)

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint.update(translator=self.translator.texts(), model_weights=self.eval_network.state_dict())

    def compute_loss(self, *inputs: Tensor) -> Tensor:
        source, target = inputs
        logits = self(source, target[:, :-1]).float().flatten(0, 1)
        return F.cross_entropy(logits, target[:, 1:].flatten(), ignore_index=PAD, label_smoothing=self.label_smoothing)

    def training_step(self, batch: TextBatch, batch_idx: int) -> Tensor:
        return self.run_training_step(*batch[:2])

    def validation_step(self, batch: TextBatch, batch_idx: int) -> None:
        source, target, pairs = batch
        logits = self(source, target[:, :-1]).float().flatten(0, 1)
        losses = F.cross_entropy(logits, target[:, 1:].flatten(), ignore_index=PAD, reduction="none")
        translations = self.translator.translate_tokens([pair.source for pair in pairs])
        for loss, pair, text in zip(losses.view(len(pairs), -1).sum(dim=1).tolist(), pairs, translations, strict=True):
            self._rows.append((loss, len(pair.target) + 1, text, pair.reference))

    def score_epoch(self, split: str, loader: object) -> dict[str, float]:
        rows, self._rows = self._rows, []
        losses, lengths, translations, references = zip(*chain(*Cluster(self.trainer).gather(rows)), strict=True)
        bleu = sacrebleu.corpus_bleu(translations, [references], force=True).score
        return {f"{split}_loss": sum(losses) / sum(lengths), f"{split}_bleu": bleu}


TRANSLATION = TrainSpec(
    TranslatorModule, ModuleConfig, ParallelText, DataConfig, "vit text fit", "pairs", 'vit text translate "SENTENCE"'
)


def fit(options: RunOptions) -> TrainingResult:
    with open_run(TRANSLATION, options) as run:
        set_accumulation(run.config, run.cluster, bytes_per_sample=0)
        if options.print_config:
            return run.describe_config()
        module, data = _build_translator(run, "fit")
        trainer, keeper = create_trainer(run, module)
        trainer.fit(module, datamodule=data, ckpt_path=run.checkpoint)
        return summarize_run(run, trainer, keeper)


def score(source: ResumeSource, stage: str, arguments: Sequence[str] = ()) -> Mapping[str, float]:
    return score_run(TRANSLATION, _build_translator, source, stage, arguments)


def _build_translator(run: Run[ModuleConfig, DataConfig], stage: str) -> tuple[TranslatorModule, ParallelText]:
    data: ParallelText = run.config.data.build(run.options.data_class)
    corpora = data.read(stage, run.cluster.world_size)
    module: TranslatorModule = run.config.model.build(run.options.module_class, weights=run.weights)
    if not run.weights:
        module.initialize_network(corpora["train"], run.cluster)
    data.tokenize(corpora, module.vocabulary, module.network.config.max_length)
    return module, data
