"""Run the pending images as one batch, without waiting for a batch to fill."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from vit.infer.engine import Engine
from vit.model.decisions import Outputs


class Batcher:
    """Under light load, one batch at a time uses all cores.

    With at least one request per core, a torch model on the CPU runs one single-threaded batch per core instead, so
    that no thread blocks on a core that is decoding.
    """

    def __init__(self, engine: Engine, get_request_count: Callable[[], int]) -> None:
        self.engine, self._get_request_count = engine, get_request_count
        self._pending: list[tuple[np.ndarray, asyncio.Future[Outputs]]] = []
        self._running_batch_count, self._core_count = 0, 1
        self._serial_executor = self._per_core_executor = ThreadPoolExecutor(1, "vit-model")
        if str(getattr(engine, "device", None)) == "cpu":
            import torch

            from vit.nn.threads import use_cores

            self._core_count = torch.get_num_threads()
            self._per_core_executor = ThreadPoolExecutor(self._core_count, "vit-core", use_cores, (1,))

    async def compute_outputs(self, pixels: np.ndarray) -> Outputs:
        """Return the row of its batch's outputs that belongs to `pixels`, which is one image."""
        future: asyncio.Future[Outputs] = asyncio.get_running_loop().create_future()
        self._pending.append((pixels, future))
        self._start_batches()
        return await future

    def _start_batches(self) -> None:
        if self._get_request_count() >= self._core_count:
            executor, concurrency = self._per_core_executor, self._core_count
        else:
            executor, concurrency = self._serial_executor, 1
        batch_size = max(1, self.engine.batch_size // concurrency)
        while self._pending and self._running_batch_count < concurrency:
            batch, self._pending = self._pending[:batch_size], self._pending[batch_size:]
            images, futures = zip(*batch, strict=True)
            batch_future = asyncio.wrap_future(executor.submit(self.engine.outputs, np.stack(images)))
            batch_future.add_done_callback(partial(self._finish_batch, futures))
            self._running_batch_count += 1

    def _finish_batch(self, futures: Sequence[asyncio.Future[Outputs]], batch_future: asyncio.Future[Outputs]) -> None:
        self._running_batch_count -= 1
        for index, future in enumerate(futures):
            if future.cancelled():
                continue
            if error := batch_future.exception():
                future.set_exception(error)
            else:
                future.set_result(Outputs(*(column[index] for column in batch_future.result())))
        self._start_batches()
