"""Runs what `vit export` wrote in the formats `onnx` and `onnx-full`, with ONNX Runtime."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vit.errors import VitError
from vit.images.preprocess import crop_margin
from vit.model.decisions import Outputs
from vit.model.scores import check_finite
from vit.storage.model_config import parse_config
from vit.utils.extras import require
from vit.utils.parallel import usable_cores
from vit.weights.locate import ONNX

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

INPUT, LOGITS, NOVELTY = "images", "logits", "novelty"
FULL_INPUT, FULL_OUTPUTS = "image", ("scores", "unknown", "decision", "embedding")
METADATA = "vit_config"
EXTERNAL_WEIGHTS = f"{ONNX}.data"


class OnnxEngine:
    """It keeps the files' bytes, so that it can start again in another process whatever has become of them."""

    batch_size = 8

    def __init__(self, file: Path, lazy: bool = False) -> None:
        """`lazy` saves the memory of those bytes, for a command that stays in one process."""
        weights = file.with_name(EXTERNAL_WEIGHTS)
        self._weights = weights.read_bytes() if weights.is_file() else None  # ONNX Runtime would map this file
        self._graph = file if lazy and not self._weights else file.read_bytes()
        self._sessions: dict[int, InferenceSession] = {}
        metadata = self.session.get_modelmeta().custom_metadata_map
        if METADATA not in metadata:
            raise VitError("it was not written by `vit export`, so its labels and preprocessing are unknown")
        self.config = parse_config(metadata[METADATA])
        self._is_full = self.session.get_inputs()[0].name == FULL_INPUT

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_sessions": {}}

    @property
    def session(self) -> "InferenceSession":
        """A forked child needs its own. It keeps its parent's, whose destructor would wait for lost threads."""
        return self._sessions.get(os.getpid()) or self._sessions.setdefault(os.getpid(), self._new_session())

    def _new_session(self) -> "InferenceSession":
        runtime = require("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        if weights := self._weights:
            options.add_external_initializers_from_files_in_memory([EXTERNAL_WEIGHTS], [weights], [len(weights)])
        try:
            return runtime.InferenceSession(self._graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no base
            raise VitError(f"it is damaged or incomplete ({error})") from error

    def logits(self, pixels: np.ndarray) -> np.ndarray:
        return self.outputs(pixels).logits

    def outputs(self, pixels: np.ndarray) -> Outputs:
        if self._is_full:
            return self._full_outputs(pixels)
        mean, std = np.array([self.config.preprocessing.mean, self.config.preprocessing.std], np.float32)
        images = (pixels / np.float32(255) - mean) / std
        logits, *novelty = self.session.run(None, {INPUT: images.transpose(0, 3, 1, 2)})
        return Outputs(check_finite(logits), novelty[0] if novelty else np.zeros(len(logits), np.float32))

    def _full_outputs(self, pixels: np.ndarray) -> Outputs:
        """That graph gives scores, so a single-label model's logits come back shifted by a constant.

        It gives only the sign of `novelty - 1`, so the novelty is infinite.
        """
        rows = [self.session.run(["scores", "unknown"], {FULL_INPUT: self._uncropped(image)}) for image in pixels]
        scores, unknown = (np.stack(column) for column in zip(*rows, strict=True))
        scores = check_finite(scores).astype(np.float64).clip(1e-45, 1 - 1e-8)
        logits = self.config.task.invert_scores(scores) * self.config.temperature
        return Outputs(logits.astype(np.float32), np.where(unknown, np.float32(np.inf), np.float32(-np.inf)))

    def _uncropped(self, image: np.ndarray) -> np.ndarray:
        """An image that the graph's own resize leaves as it is, and whose crop is `image`."""
        settings = self.config.preprocessing
        for axis, (resized, side) in enumerate(zip(settings.resize, settings.size, strict=True)):
            image = image.take(np.arange(resized) - crop_margin(resized, side, settings), axis, mode="clip")
        return image
