"""A model's features for a data set's images, and the cached output of its frozen blocks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from torch import Generator, Tensor
from torch.utils.data import DataLoader, Dataset

from vit.data.dataset import Batch, BatchSpec
from vit.infer.torch_engine import TorchEngine
from vit.model.labelled_outputs import LabelledOutputs
from vit.nn.hardware import normalize
from vit.nn.vit import ViT
from vit.train.cluster import Cluster
from vit.utils.progress import progress
from vit.weights.model import Model

if TYPE_CHECKING:
    from vit.train.classify.data import ImageData

type IndexedFeatures = tuple[np.ndarray, np.ndarray]  # image indices, and a row of features for each


@dataclass(frozen=True)
class TokenCache(Dataset[Batch]):
    """It replaces an `ImageDataset`: its batches hold tokens (b, n, d) in place of pixels."""

    tokens: Tensor
    indices: np.ndarray  # each row's image, which differs from the row if an unreadable image was replaced
    labels: np.ndarray
    block_count: int  # that the tokens have passed through
    prefix_count: int  # the class token and the registers, which are never dropped
    patch_dropout: float

    def load_batches(self, specs: Sequence[BatchSpec]) -> Iterable[Batch]:
        """Return an iterable that can be iterated in every epoch."""
        return DataLoader(self, batch_size=None, sampler=specs, collate_fn=lambda batch: batch, generator=Generator())

    def subset(self, rows: np.ndarray) -> Self:
        tokens, labels = self.tokens[torch.from_numpy(rows)], self.labels[self.indices[rows]]
        return replace(self, tokens=tokens, indices=np.arange(len(rows)), labels=labels)

    def __getitem__(self, spec: BatchSpec) -> Batch:
        indices, rows = self.indices[spec.indices], torch.from_numpy(spec.indices)
        if spec.seed is None or not self.patch_dropout:
            tokens = self.tokens[rows]
        else:
            patch_count = self.tokens.shape[1] - self.prefix_count
            shuffled = np.random.default_rng(spec.seed).random((len(rows), patch_count)).argsort(axis=1)
            patches = self.prefix_count + shuffled[:, : count_kept_patches(patch_count, self.patch_dropout)]
            prefix = np.tile(np.arange(self.prefix_count), (len(rows), 1))
            tokens = self.tokens[rows[:, None], torch.from_numpy(np.hstack([prefix, patches]))]
        return Batch(tokens.float(), torch.from_numpy(self.labels[indices]), torch.from_numpy(indices), spec.seed)


def count_kept_patches(patch_count: int, patch_dropout: float) -> int:
    return max(1, round(patch_count * (1 - patch_dropout)))


class FeatureExtractor:
    """Runs `model` as prediction does, on the device of `data.trainer`."""

    def __init__(self, model: Model, data: "ImageData") -> None:
        self.model, self.data, self.cluster = model, data, Cluster(data.trainer)
        self.engine = TorchEngine(model, device=str(self.cluster.device), exact=self.cluster.is_fp32)
        self._grid = model.config.architecture.grid_for(model.config.preprocessing.size)

    def compute_features(self, split: str, rows: np.ndarray | None = None) -> IndexedFeatures:
        """Compute the features of the readable images in `rows`, by default all. The ranks share the work."""
        rows = np.arange(len(self.data.datasets[split])) if rows is None else rows
        shard = rows[self.cluster.trainer.global_rank :: self.cluster.world_size]
        features = np.empty((len(shard), self.model.config.architecture.feature_width), np.float32)
        indices = np.empty(len(shard), int)
        for span, batch in self._iterate_batches(split, shard):
            features[span], indices[span] = self.engine.run(self._embed, batch.pixels)[0].numpy(), batch.indices.numpy()
        if self.cluster.world_size > 1:
            indices, features = map(np.concatenate, zip(*self.cluster.gather((indices, features)), strict=True))
        if (np.diff(indices) <= 0).any():  # the replacement of an unreadable image counts once
            indices, first_rows = np.unique(indices, return_index=True)
            features = features[first_rows]
        return indices, features

    def apply_head(self, split: str, indices: np.ndarray, features: np.ndarray) -> LabelledOutputs:
        head = {name: tensor.detach().cpu().numpy() for name, tensor in self.model.network.head.state_dict().items()}
        subset = self.data.datasets[split].split.subset(indices)
        return LabelledOutputs(features, features @ head["weight"].T + head["bias"], subset.labels, subset.groups)

    def cache_tokens(self, split: str, block_count: int, patch_dropout: float) -> TokenCache:
        """Run the first `block_count` blocks on every image. Each rank computes the whole cache."""
        labels, architecture = self.data.datasets[split].split.labels, self.model.config.architecture
        token_count = self._grid[0] * self._grid[1] + architecture.prefix_tokens
        dtype = torch.bfloat16 if self.engine.bf16 else torch.float32  # fp16 would overflow
        tokens = torch.empty(len(labels), token_count, architecture.width, dtype=dtype)
        indices = np.empty(len(labels), int)

        def run_frozen_blocks(network: ViT, pixels: Tensor) -> tuple[Tensor]:
            embedded = network.tokens(normalize(pixels, self.model.config.preprocessing))
            return (network.encode(embedded, self._grid, attend=self.engine.attend, stop=block_count),)

        for span, batch in self._iterate_batches(split, np.arange(len(labels))):
            tokens[span], indices[span] = self.engine.run(run_frozen_blocks, batch.pixels)[0], batch.indices.numpy()
        return TokenCache(tokens, indices, labels, block_count, architecture.prefix_tokens, patch_dropout)

    def _iterate_batches(self, split: str, rows: np.ndarray) -> Iterator[tuple[slice, Batch]]:
        spans = [slice(start, start + self.engine.batch_size) for start in range(0, len(rows), self.engine.batch_size)]
        batches = self.data.load_batches(split, [BatchSpec(rows[span]) for span in spans])
        if self.cluster.is_main:
            batches = progress(batches, spans.__len__, f"Embedding {split}", "batches")
        return zip(spans, batches, strict=True)

    def _embed(self, network: ViT, inputs: Tensor) -> tuple[Tensor]:
        if inputs.ndim == 3:
            start = self.data.token_caches["train"].block_count
            return (network.features_from(inputs.float(), self._grid, start, attend=self.engine.attend).float(),)
        pixels = normalize(inputs, self.model.config.preprocessing)
        return (network.features(pixels, attend=self.engine.attend).float(),)
