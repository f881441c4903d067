"""Which images make up each batch. It is a function of the seed, the epoch and the batch index, and has no state."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vit.data.dataset import BatchSpec
from vit.errors import UsageError
from vit.utils.seeds import seed_of


@dataclass(frozen=True, kw_only=True)
class Sampling:
    images: int
    batch_size: int  # over all processes
    seed: int = 0
    rank: int = 0
    processes: int = 1
    accumulation: int = 1
    repeats: int = 1  # each drawn image comes this many times, augmented anew
    weights: np.ndarray | None = None  # how often each image is drawn, relative to the others

    def __post_init__(self) -> None:
        if self.batch_size < 1 or self.batch_size % self.processes:
            raise UsageError(
                f"batch_size is summed over all processes, so it must be a positive multiple of {self.processes}"
            )

    @property
    def batches(self) -> int:
        """In a training epoch: whole optimizer steps only, so that every step has the same number of images."""
        return max(1, self.images // (self.batch_size * self.accumulation)) * self.accumulation

    def training(self, epoch: int, start: int = 0) -> Iterator[BatchSpec]:
        random = np.random.default_rng([self.seed, epoch])
        size = min(self.batch_size, self._round_up_to_processes(self.images))
        batch_indices = np.resize(self._shuffle_indices(random).repeat(self.repeats), (self.batches, size))
        for batch in range(start, self.batches):
            yield BatchSpec(
                batch_indices[batch, self.rank :: self.processes].copy(), seed_of(self.seed, epoch, batch, self.rank)
            )

    def evaluation(self) -> list[BatchSpec]:
        """Every image. A few come twice so that all processes have equal work: count each index once."""
        padded_indices = np.resize(np.arange(self.images), self._round_up_to_processes(self.images))
        rank_indices = padded_indices[self.rank :: self.processes]
        size = self.batch_size // self.processes
        return [BatchSpec(rank_indices[first : first + size].copy()) for first in range(0, len(rank_indices), size)]

    def _shuffle_indices(self, random: np.random.Generator) -> np.ndarray:
        order = random.permutation(self.images)
        if self.weights is None:
            return order
        # Evenly spaced draws give each image its due share to within one, where independent ones miss many.
        edges = np.cumsum(self.weights[order])
        draws = (np.arange(self.images) + random.random()) * edges[-1] / self.images
        return random.permutation(order[np.searchsorted(edges, draws).clip(max=self.images - 1)])

    def _round_up_to_processes(self, count: int) -> int:
        return math.ceil(count / self.processes) * self.processes


def balancing_weights(labels: np.ndarray) -> np.ndarray:
    """Weights under which every class is drawn equally often."""
    return 1 / np.bincount(labels)[labels]
