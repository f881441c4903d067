"""The Lightning data module for line-aligned text."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from lightning.pytorch import LightningDataModule, Trainer
from torch import Tensor

from vit.errors import UsageError
from vit.nn.hardware import send
from vit.nn.transformer import END, START
from vit.text.corpus import Corpus, Pair, length_batches
from vit.text.tokens import Vocabulary, padded
from vit.train.resuming import check_same_data
from vit.train.workarounds import Checkpoint, EvaluationBatches, TrainingBatches, skip_validation
from vit.utils.files import fingerprint

log = logging.getLogger(__name__)
TextBatch = tuple[Tensor, Tensor, list[Pair]]  # the source's and the target's tokens, and the pairs they stand for


class ParallelText(LightningDataModule):
    trainer: Trainer

    def __init__(
        self,
        root: str | Path | None = None,
        *,
        source: str = "fr",
        target: str = "en",
        train: str = "train",
        val: str | None = "val",
        test: str = "test",
        batch_size: int = 128,
        skip_unusable: bool = False,
        seed: int = 0,
    ) -> None:
        """Line-aligned UTF-8 files named SPLIT.LANGUAGE, such as train.fr and train.en.

        Args:
            root: The folder that holds the files.
            source: The file suffix of the language to translate from.
            target: The file suffix of the language to translate into.
            train: The name of the files to train on.
            val: The name of the validation files, which pick the best weights. With null, the last weights are kept.
            test: The name of the files for `vit test`.
            batch_size: The number of sentence pairs in a batch, summed over all processes.
            skip_unusable: Skip the pairs in which a sentence is empty or too long, instead of stopping.
            seed: The seed for the order of the pairs.
        """
        super().__init__()
        self.root, self.languages, self.names = root, (source, target), {"train": train, "val": val, "test": test}
        self.batch_size, self.skip_unusable, self.seed = batch_size, skip_unusable, seed
        self.pairs: dict[str, list[Pair]] = {}

    def read(self, stage: str, processes: int) -> dict[str, Corpus]:
        """The text of the splits that this stage needs."""
        if self.root is None:
            raise UsageError("say where the text is, with --data.root")
        if self.batch_size < 1 or self.batch_size % processes:
            raise UsageError(f"batch_size must be a positive multiple of the {processes} processes")
        splits = {"fit": ["train", "val"] if self.names["val"] else ["train"], "validate": ["val"]}.get(stage, ["test"])
        if missing := [split for split in splits if not self.names[split]]:
            raise UsageError(f"name the files to score on, with --data.{missing[0]}")
        return {
            split: Corpus(*(Path(self.root, f"{self.names[split]}.{language}") for language in self.languages))
            for split in splits
        }

    def tokenize(self, corpora: dict[str, Corpus], vocabulary: Vocabulary, max_length: int) -> None:
        if "train" in corpora:
            self.identity = fingerprint([], corpora["train"].sides)
        self.pairs = {split: text.pairs(vocabulary, max_length, self.skip_unusable) for split, text in corpora.items()}
        sizes = ", ".join(f"{len(pairs):,} {split}" for split, pairs in self.pairs.items())
        log.info("%s tokens; pairs: %s", f"{len(vocabulary):,}", sizes)

    def setup(self, stage: str) -> None:
        if stage == "fit" and "val" not in self.pairs:
            skip_validation(self.trainer)

    def train_dataloader(self) -> TrainingBatches[list[Pair]]:
        pairs, ranks, group = self.pairs["train"], self.trainer.world_size, self.trainer.accumulate_grad_batches
        count = max(1, len(pairs) // (self.batch_size * group)) * group  # whole optimizer steps

        def batches(epoch: int, start: int) -> Iterator[list[Pair]]:
            random = np.random.default_rng([self.seed, epoch])
            for batch in length_batches(pairs, count, self.batch_size, random)[start:]:
                yield [pairs[index] for index in batch[self.trainer.global_rank :: ranks]]

        return TrainingBatches(self.trainer, batches, count)

    def val_dataloader(self) -> EvaluationBatches[list[Pair]]:
        return self._shard("val") if "val" in self.pairs else EvaluationBatches([], 0)

    def test_dataloader(self) -> EvaluationBatches[list[Pair]]:
        return self._shard("test")

    def _shard(self, split: str) -> EvaluationBatches[list[Pair]]:
        pairs, ranks = sorted(self.pairs[split], key=lambda pair: len(pair.source)), self.trainer.world_size
        if len(pairs) < ranks:
            raise UsageError(f"the {split} split has fewer pairs than there are processes")
        # Every rank takes the same number of steps.
        own, steps = pairs[self.trainer.global_rank :: ranks], math.ceil(len(pairs) // ranks * ranks / self.batch_size)
        return EvaluationBatches(
            [[own[index] for index in part] for part in np.array_split(range(len(own)), steps)], steps
        )

    def transfer_batch_to_device(self, batch: list[Pair], device: torch.device, dataloader_idx: int) -> TextBatch:
        source = padded([*pair.source, END] for pair in batch)
        target = padded([START, *pair.target, END] for pair in batch)
        return send(source, device), send(target, device), batch

    def state_dict(self) -> Checkpoint:
        return {"identity": self.identity}

    def load_state_dict(self, state_dict: Checkpoint) -> None:
        if self.trainer.state.fn == "fit":
            check_same_data(state_dict["identity"], self.identity)
