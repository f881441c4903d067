"""Decode a request's image and run the model, on threads, so that the event loop never blocks."""

import asyncio
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from fastapi import HTTPException, Request
from PIL import ImageOps

from vit.errors import VitError
from vit.images.preprocess import load_pixels
from vit.images.read import ImageTooLarge
from vit.infer.cascade import Cascade
from vit.infer.classifier import Classifier
from vit.model.results import Predictions
from vit.utils.parallel import usable_cores
from vit.web.access import AccessPolicy
from vit.web.batcher import Batcher
from vit.web.limits import Limits
from vit.web.request_queue import RequestQueue
from vit.web.uploads import Upload, parse_upload

_MAP_SIZE = 448


class Service:
    def __init__(self, classifier: Classifier, limits: Limits, access: AccessPolicy) -> None:
        classifier.require_head()
        self.classifier, self.limits, self.access = classifier, limits, access
        self.queue = RequestQueue(limits)
        self.batcher = Batcher(classifier.engine, lambda: self.queue.request_count)
        self._decode_executor = ThreadPoolExecutor(usable_cores(), "vit-decode")
        self._explain_executor = ThreadPoolExecutor(1, "vit-explain")
        self.can_explain = hasattr(classifier.engine, "hand_out_network")
        self._warm_up_networks()

    def _warm_up_networks(self) -> None:
        """Compile and self-test every network, so that a failure aborts start-up and no request pays for it."""
        engine = self.classifier.engine
        blank_batch = np.zeros((1, *engine.config.preprocessing.size, 3), np.uint8)
        for network in engine.networks if isinstance(engine, Cascade) else [engine.outputs]:
            network(blank_batch)

    async def classify_image(self, request: Request, top_k: int) -> tuple[Upload, np.ndarray, Predictions]:
        """Return the upload, its logits and its predictions. A `top_k` in the body overrides the argument."""
        self.access.check_request(request)
        async with self.queue.receive_body(request) as body:
            upload, pixels = await asyncio.wrap_future(
                self._decode_executor.submit(self._decode_request, request, body)
            )
            logits, novelty = await self.batcher.compute_outputs(pixels)
        return upload, logits, self.classifier.rank(logits, float(novelty), upload.parameters.top_k or top_k)

    async def explain_image(self, request: Request) -> bytes:
        self.access.check_request(request)
        if not self.can_explain:
            raise HTTPException(501, "an exported or optimized model has no attention map: serve the original")
        async with self.queue.receive_body(request) as body:
            return await asyncio.wrap_future(self._explain_executor.submit(self._render_attention_map, request, body))

    def _decode_request(self, request: Request, body: bytes) -> tuple[Upload, np.ndarray]:
        try:
            upload = parse_upload(body, request.headers.get("content-type", ""))
            preprocessing, exact = self.classifier.config.preprocessing, self.classifier.exact
            return upload, load_pixels(
                io.BytesIO(upload.image), preprocessing, exact=exact, max_pixels=self.limits.max_pixels
            )
        except VitError as error:
            raise HTTPException(413 if isinstance(error, ImageTooLarge) else 400, str(error)) from None

    def _render_attention_map(self, request: Request, body: bytes) -> bytes:
        from vit.analysis.drawing import overlay
        from vit.analysis.maps import explain

        upload, pixels = self._decode_request(request, body)
        (logits,), (novelty,) = self.classifier.engine.outputs(np.stack([pixels]))
        chosen = self.classifier.rank(logits, novelty).chosen
        explanation = explain(self.classifier, io.BytesIO(upload.image), chosen[0].index if chosen else None)
        view = ImageOps.contain(explanation.view, (_MAP_SIZE, _MAP_SIZE))
        heat_map = explanation.rollout if explanation.class_map is None else explanation.class_map
        overlay(view, heat_map).save(buffer := io.BytesIO(), "JPEG", quality=90)
        return buffer.getvalue()
