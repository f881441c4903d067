"""Runs one network with OpenVINO."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from vit.errors import VitError
from vit.infer.reference_input import FP32_TOLERANCE, ROUNDED_TOLERANCE, ReferenceInput
from vit.model.scores import check_finite
from vit.utils.extras import require
from vit.utils.files import atomic, cache_folder, fingerprint
from vit.utils.parallel import usable_cores

if TYPE_CHECKING:
    from openvino import AsyncInferQueue, CompiledModel

log = logging.getLogger(__name__)
_CACHED_NETWORKS = 12
_COMPILE_ATTEMPTS = 2
_CHECKS_PER_STREAM = 2
_compiling_process: int | None = None  # OpenVINO's threads belong to the whole process, and a fork loses them


def has_bf16() -> bool:
    return "BF16" in require("openvino", "openvino").Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class NetworkFiles:
    """A network's `.xml` and `.bin`, as they were when this was made."""

    def __init__(self, xml: Path) -> None:
        self.xml = xml.absolute()
        self.fingerprint = self._current_fingerprint()
        self._contents: tuple[bytes, np.ndarray] | None = None

    def _current_fingerprint(self) -> str:
        return fingerprint([self.xml, self.xml.with_suffix(".bin")])

    def read(self) -> tuple[bytes, np.ndarray]:
        """The graph and the weights. They stay in memory, so that later changes to the files have no effect."""
        if self._contents is None:
            contents = self.xml.read_bytes(), np.fromfile(self.xml.with_suffix(".bin"), np.uint8)
            if self._current_fingerprint() != self.fingerprint:
                raise VitError(f"the files in {self.xml.parent} changed while the model was in use: load it again")
            self._contents = contents
        return self._contents

    def __getstate__(self) -> dict[str, object]:
        self.read()
        return vars(self)


class OpenVINONetwork:
    """Each image is a request of its own, so no image can affect another's result."""

    def __init__(self, files: NetworkFiles, reference: ReferenceInput, bf16: bool, cache: bool = True) -> None:
        self.openvino = require("openvino", "openvino")
        self.files, self.reference, self.bf16, self.cache = files, reference, bf16, cache
        self._lock = Lock()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.files, self.reference, self.bf16, self.cache)

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Each of the network's outputs, with a row for each image."""
        global _compiling_process
        _compiling_process = _compiling_process or os.getpid()
        if _compiling_process != os.getpid():
            raise VitError(
                "OpenVINO cannot run in a process that was forked after its parent used it. Start the workers with "
                'multiprocessing.get_context("spawn"), or fork before the first prediction'
            )
        with self._lock:
            return [check_finite(output) for output in _infer(self._queue, pixels)]

    def record_reference(self) -> ReferenceInput:
        """The reference with this network's output, which every later compilation must reproduce."""
        rounds = self.bf16 or b"FakeQuantize" in self.files.read()[0]
        output = np.hstack(self(self.reference.pixels[None]))[0]
        return ReferenceInput(self.reference.pixels, output, ROUNDED_TOLERANCE if rounds else FP32_TOLERANCE)

    @cached_property
    def _queue(self) -> "AsyncInferQueue":
        """Compiled at first use: a cascade may never need its larger networks."""
        try:
            for compiled, cache_file in self._compilations():
                queue = self.openvino.AsyncInferQueue(compiled)
                # A request cannot name its stream, but each idle stream takes one when the queue is kept full.
                references = [self.reference.pixels] * (_CHECKS_PER_STREAM * len(queue))
                if self.reference.accepts(np.hstack(_infer(queue, references))):
                    if cache_file:
                        _store(compiled, cache_file)
                    return queue
                log.warning(
                    "The compiled %s gave a wrong output for its test input, so it is compiled again.",
                    self.files.xml.name,
                )
        except RuntimeError as error:
            raise VitError(f"OpenVINO cannot load {self.files.xml}: {str(error).strip().splitlines()[-1]}") from error
        raise VitError(
            f"{self.files.xml} gives a wrong output for its test input, even after compiling it again. Either its "
            "files are damaged, or OpenVINO is faulty on this machine: run `vit optimize` here, or use the torch model"
        )

    def _compilations(self) -> Iterator[tuple["CompiledModel", Path | None]]:
        """The cached network, then fresh ones with the file to cache them in. OpenVINO's own cache is not atomic."""
        core = self.openvino.Core()
        precision = "bf16" if self.bf16 and has_bf16() else "f32"
        settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": precision}
        cache_file = None
        if self.cache:
            machine = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
            key = fingerprint([], self.files.fingerprint, self.openvino.__version__, machine, usable_cores(), settings)
            cache_file = cache_folder() / "openvino" / key
            with suppress(OSError, ValueError, RuntimeError):
                self._mapped = self.openvino.Tensor(np.memmap(cache_file, mode="c"), shared_memory=True)
                yield core.import_model(self._mapped, "CPU", settings), None
        graph, weights = self.files.read()
        for _ in range(_COMPILE_ATTEMPTS):
            network = core.read_model(graph, self.openvino.Tensor(weights, shared_memory=True))
            yield core.compile_model(network, "CPU", settings), cache_file


def _infer(queue: "AsyncInferQueue", pixels: np.ndarray | Sequence[np.ndarray]) -> list[np.ndarray]:
    """Run each image as one request, and copy the outputs on this thread.

    `queue` must have no Python callback. A worker thread needs the GIL to release one, and the destructor of the
    compiled model joins that thread while holding the GIL, which is a deadlock.
    """
    outputs = [np.full((len(pixels), port.shape[-1]), np.nan, np.float32) for port in queue[0].model_outputs]
    image_indices: dict[int, int] = {}  # by request id

    def copy_outputs(request_id: int) -> None:
        for output, tensor in zip(outputs, queue[request_id].output_tensors, strict=True):
            output[image_indices[request_id]] = tensor.data[0]

    for index, image in enumerate(pixels):
        if (request_id := queue.get_idle_request_id()) in image_indices:  # `start_async` takes this request next
            copy_outputs(request_id)
        image_indices[request_id] = index
        queue.start_async(image[None])
    queue.wait_all()
    for request_id in image_indices:
        copy_outputs(request_id)
    return outputs


def _store(compiled: "CompiledModel", file: Path) -> None:
    with suppress(OSError), atomic(file) as partial:  # a read-only or full disk only costs speed
        for old in sorted(file.parent.glob("[!.]*"), key=os.path.getatime)[:-_CACHED_NETWORKS]:
            old.unlink()
        partial.touch(mode=0o600)  # it holds the weights, which may be private
        partial.write_bytes(compiled.export_model().getbuffer())
