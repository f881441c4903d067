"""Runs a model on batches of pixels with torch."""

import hashlib
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from threading import Lock

import numpy as np
import torch
from einops import rearrange
from torch import Tensor

from vit.errors import VitError
from vit.infer.tuning import tuned_copy, tuned_from_file
from vit.model.decisions import Outputs, compute_novelty
from vit.model.scores import check_finite
from vit.nn.attention import Attend
from vit.nn.hardware import choose_device, has_fast_bf16, normalize
from vit.nn.onednn import fastest_attention
from vit.nn.threads import split_across_cores
from vit.nn.vit import ViT
from vit.weights.model import Model

_tuning = Lock()  # threads that start together share one tuned copy
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_tuning.acquire, after_in_parent=_tuning.release, after_in_child=_tuning.release)


class TorchEngine:
    """Prediction runs a tuned copy of the network, so it never alters `model.network`, and is safe on any thread."""

    def __init__(self, model: Model, *, device: str = "auto", exact: bool = False) -> None:
        self.config = model.config
        self.device = choose_device(device)
        self.bf16 = not exact and has_fast_bf16(self.device)
        self.fp16 = not exact and not self.bf16 and self.device.type == "cuda"  # until a value overflows
        model.network.to(self.device)
        rows, columns = model.config.architecture.grid_for(model.config.preprocessing.size)
        on_cpu = self.device.type == "cpu"
        # A core is fastest with as many tokens as its caches hold: about 800 of ViT-B's width, and more narrow ones.
        per_core = 800 * max(1, 768 // model.config.architecture.width)
        shares, tokens = (torch.get_num_threads(), per_core) if on_cpu else (1, 51_200)
        self.batch_size = shares * min(256, max(2, tokens // (rows * columns)))
        self._model: Model | None = model
        self._head = model.network.head
        self._tuned: ViT | None = None
        self._tuned_from: list[tuple[int, int]] = []
        self._backbone_id = ""

    def __getstate__(self) -> dict[str, object]:
        """oneDNN's packed weights cannot be copied or pickled."""
        return vars(self) | {"_model": self.model, "_tuned": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.bf16 = self.bf16 and has_fast_bf16(self.device)  # it may have come from another machine

    @property
    def model(self) -> Model:
        if self._model is None:
            raise VitError("this model was opened only to predict; open it with `vit.load`")
        return self._model

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bf16 else torch.float16 if self.fp16 else torch.float32

    @property
    def attend(self) -> Attend:
        return fastest_attention(self.device, self.bf16)

    def keep_only_tuned_copy(self) -> None:
        """For the commands: it uses up a model that was just loaded, and saves copying and holding it in fp32."""
        if self.fp16:  # an overflow needs the fp32 weights
            return
        self._backbone_id = self.backbone_id()
        self._tuned, self._model = tuned_from_file(self.model.network, self.dtype), None

    def hand_out_network(self) -> ViT:
        """The caller may change its weights, so the tuned copy is made again when next needed."""
        self._tuned = None
        return self.model.network

    def check_head(self) -> None:
        if self._model is None:
            return
        head, classes = self._model.network.head, len(self.config.classes)
        if head is not self._head or any(len(weight) != classes for weight in head.parameters()):
            raise VitError(
                "network.head was replaced, so this classifier's class names no longer describe its outputs. Save the "
                "network with its new names, `vit.save_model(network, folder, classes=[...])`, and load that folder"
            )

    def backbone_id(self) -> str:
        """The same for models whose embeddings can be compared. Stored embeddings rely on how it is computed."""
        if self._model is None:
            return self._backbone_id
        settings = self.config.preprocessing
        parts = [repr((*settings.size, *settings.resize, settings.mode)).encode()]
        for name, weight in self._model.network.named_parameters():
            if not name.startswith("head."):
                parts.append(weight.detach().flatten()[:64].float().cpu().numpy().tobytes())
        return hashlib.sha256(b"".join(sorted(parts))).hexdigest()[:16]

    def features(self, pixels: np.ndarray | Tensor) -> np.ndarray:
        """Of bytes (b, height, width, c), which may be on the device already."""
        (features,) = self.run(lambda network, batch: (self._compute_features(network, batch),), pixels)
        return check_finite(features.numpy())

    def logits(self, pixels: np.ndarray | Tensor) -> np.ndarray:
        return self.outputs(pixels).logits

    def outputs(self, pixels: np.ndarray | Tensor) -> Outputs:
        return Outputs(*(check_finite(output.numpy()) for output in self.run(self._compute_outputs, pixels)))

    def run(self, compute: Callable[[ViT, Tensor], tuple[Tensor, ...]], inputs: np.ndarray | Tensor) -> list[Tensor]:
        """`compute(network, batch)` with the tuned network, in this engine's precision. The results are on the host."""
        network, dtype = self._get_tuned_copy()
        batch = torch.as_tensor(inputs).to(self.device)
        autocast_device = "cuda" if self.device.type == "cuda" else "cpu"

        def compute_shard(shard: Tensor) -> tuple[Tensor, ...]:
            is_mixed = shard.is_cuda and dtype != torch.float32  # on a CPU, the tuned layers convert their inputs
            with torch.inference_mode(), torch.autocast(autocast_device, dtype if is_mixed else None, is_mixed):
                return compute(network, shard)

        shards = split_across_cores(compute_shard, batch) if batch.is_cpu else [compute_shard(batch)]
        results = [torch.cat(parts).cpu() for parts in zip(*shards, strict=True)]
        if dtype == torch.float16 and not all(result.isfinite().all() for result in results):
            with _tuning:
                self.fp16, self._tuned = False, None
            return self.run(compute, batch)
        return results

    def _compute_outputs(self, network: ViT, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = self._compute_features(network, pixels)
        with torch.autocast("cuda", enabled=False) if features.is_cuda else nullcontext():
            logits = network.head(features).cpu()
        # In torch: a NumPy product would wake a second pool of threads, which spin while the next batch runs.
        return logits, compute_novelty(self.config, features.cpu(), logits, xp=torch)

    def _compute_features(self, network: ViT, pixels: Tensor) -> Tensor:
        images = normalize(rearrange(pixels, "b height width c -> b c height width"), self.config.preprocessing)
        return network.features(images, attend=self.attend).float()

    def _get_tuned_copy(self) -> tuple[ViT, torch.dtype]:
        """The tuned copy and its dtype. It is made again if the network has been changed."""
        with _tuning:
            tuned = self._tuned
            if tuned is None or (self._model and self._tuned_from != _versions(self._model.network)):
                self._model = replace(self.model, config=self.config)  # drops decisions that no longer fit
                self.config, network = self._model.config, self._model.network.to(self.device)
                self._tuned = tuned = tuned_copy(network, self.dtype)
                self._tuned_from = _versions(network)
            return tuned, self.dtype


def _versions(network: ViT) -> list[tuple[int, int]]:
    """torch counts each tensor's changes in place, such as an optimizer's steps, except in inference mode."""
    return [(weight.data_ptr(), 0 if weight.is_inference() else weight._version) for weight in network.parameters()]
