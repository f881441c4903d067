"""Build each form of a model, and run it over the user's images."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import torch

from vit.deploy import budget
from vit.deploy.networks import FromPixels, convert, save_network
from vit.deploy.quantize import CALIBRATION_IMAGES, quantize
from vit.deploy.sample import Sample
from vit.errors import VitError
from vit.images.preprocess import load_pixels
from vit.infer.batches import OnError, attempt, successes
from vit.infer.cascade import Cascade, Stage, stage_outputs
from vit.infer.openvino_network import NetworkFiles, OpenVINONetwork, has_bf16
from vit.infer.optimized_directory import OptimizedDirectory
from vit.infer.reference_input import ReferenceInput
from vit.model.decisions import compute_decision_margin, decide
from vit.model.fit_unknown import fit_unknown_rule
from vit.model.labelled_outputs import LabelledOutputs
from vit.model.unknown import UnknownRule
from vit.utils.parallel import map_ahead
from vit.utils.progress import progress
from vit.weights.model import Model

log = logging.getLogger(__name__)
_CONFIRMED_IMAGES = 16
_FAMILIAR_SHARE = 0.97  # an early stage passes on the other images: near the limit, networks disagree on "unknown"


@dataclass(frozen=True)
class Form:
    source: str  # "model" or "draft"
    precision: Literal["fp32", "bf16", "int8"]

    @property
    def name(self) -> str:
        return f"{self.source} {self.precision}".removeprefix("model ")

    @property
    def network(self) -> str:
        return f"{self.source}-int8" if self.precision == "int8" else self.source

    @property
    def bf16(self) -> bool:
        return self.precision != "fp32" and has_bf16()


EXACT = Form("model", "fp32")


class Bench:
    """Decodes the images once. The networks that it builds are left in `folder`."""

    def __init__(
        self, models: Mapping[str, Model], sample: Sample, folder: OptimizedDirectory, on_error: OnError
    ) -> None:
        self.models, self.folder, self.config = models, folder, models["model"].config
        settings, count = self.config.preprocessing, len(sample.sources)
        outcomes = map_ahead(partial(attempt, partial(load_pixels, settings=settings)), sample.sources, 64)
        self.pixels = np.empty((count, *settings.size, 3), np.uint8)
        read: list[int] = []
        for index, _, image in successes(progress(outcomes, lambda: count, "Reading"), on_error):
            self.pixels[len(read)] = image
            read.append(index)
        self.pixels, self.sample = self.pixels[: len(read)], sample.subset(np.array(read, int))
        if not self.sample.checks.any() or self.sample.checks.all():
            raise VitError("there are too few readable, distinct images to measure anything. Pass more with --data")
        self._tunes = ~self.sample.checks
        self._rules: dict[Form, UnknownRule | None] = {}
        self._probes: dict[Form, ReferenceInput] = {}
        self._max_novelty: dict[Form, float] = {}

    def trials(self, forms: Sequence[Form]) -> dict[Form, budget.Trial]:
        """The first form must be `EXACT`."""
        config, labels = self.config, self.sample.labels
        trials = {}
        for form in forms:
            log.info("Measuring %s on %s images.", form.name, f"{len(self.pixels):,}")
            network = self._network(form)
            outputs, seconds = self._run(form, network)
            self._probes[form] = network.record_reference()
            if form == EXACT:
                self._confirm(outputs[0])
                reference = stage_outputs(outputs, config.unknown)
                exact = decide(config, *reference).chosen
                probabilities = self._compute_probabilities(reference.logits)
            rule = config.unknown if form == EXACT else self._rule(form, network, outputs, reference.novelty)
            if config.unknown and not rule:
                log.warning("%s is left out: there are too few images to fit its unknown rule.", form.name)
                continue
            logits, novelty = stage_outputs(outputs, rule)
            self._rules[form] = rule
            self._max_novelty[form] = min(1.0, float(np.quantile(novelty[self._tunes], _FAMILIAR_SHARE))) or 1.0
            margin = np.where(novelty > self._max_novelty[form], -1, compute_decision_margin(config, logits))
            chosen = decide(config, logits, novelty).chosen
            expected = exact if labels is None else config.task.to_indicators(labels, len(config.classes))
            is_correct = (chosen == expected).all(axis=1)
            trials[form] = budget.Trial(seconds, margin, budget.risk(chosen, exact, probabilities), is_correct)
        return trials

    def stage(self, form: Form, threshold: float) -> Stage:
        return Stage(form.network, form.bf16, threshold, self._max_novelty[form])

    def cascade(self, stages: Sequence[Stage]) -> Cascade:
        measured = {(form.network, form.bf16): form for form in self._rules}
        forms = [measured[stage.network, stage.bf16] for stage in stages]
        return Cascade(self.config, stages, list(map(self._network, forms)), [self._rules[form] for form in forms])

    def _compute_probabilities(self, exact_logits: np.ndarray) -> np.ndarray | None:
        """Return the exact model's scores, calibrated on the tuning images, or None if every changed decision counts.

        That includes a model with thresholds, which trade accuracy for the recall or precision of a class.
        """
        labels, task = self.sample.labels, self.config.task
        if labels is None or not task.exclusive or self.config.thresholds:
            return None
        temperature = task.fit_temperature(exact_logits[self._tunes], labels[self._tunes], (0.01, 4))
        return task.compute_scores(exact_logits, temperature)

    def _rule(
        self, form: Form, network: OpenVINONetwork, outputs: list[np.ndarray], exact_novelty: np.ndarray
    ) -> UnknownRule | None:
        """Rounding moves the features, so each form needs a limit of its own to flag what the exact model flags."""
        config, own = self.config, self.models[form.source].config
        if config.unknown is None:
            return None
        logits, features, novelty = (column[self._tunes] for column in (*outputs, exact_novelty))
        if own.unknown and own.preprocessing.size == config.preprocessing.size:
            return own.unknown.rescale_limit(own.unknown.compute_novelty(features), reference=novelty)
        labels = config.task.predict_labels(logits)
        known = LabelledOutputs(features, logits, labels, self.sample.groups[self._tunes]).subset(novelty <= 1)
        share = config.unknown.share
        return fit_unknown_rule(
            config, known, None, embed=lambda frames: network(frames)[1], unknown_share=share, backbone_trained=False
        )

    @torch.inference_mode()
    def _confirm(self, exact_logits: np.ndarray) -> None:
        """Every figure is relative to OpenVINO's fp32 outputs, so a sample of those must equal torch's."""
        network = FromPixels(self.models["model"], self.config).eval()
        for index in np.linspace(0, len(self.pixels) - 1, _CONFIRMED_IMAGES, dtype=int):
            expected = network(torch.from_numpy(self.pixels[index, None]))[0][0].numpy()
            if np.abs(exact_logits[index] - expected).max() > 0.01 * max(1, np.abs(expected).max()):
                raise VitError("OpenVINO's outputs differ from torch's, so nothing was saved. Run the command again")

    def _run(self, form: Form, network: OpenVINONetwork) -> tuple[list[np.ndarray], float]:
        """The network's outputs, and the seconds that an image takes."""
        network(self.pixels[:2])  # compiles
        outputs, rates = [], []
        batches = np.array_split(self.pixels, math.ceil(len(self.pixels) / Cascade.batch_size))
        for batch in progress(batches, batches.__len__, form.name, "batches"):
            started = time.perf_counter()
            outputs.append(network(batch))
            rates.append((time.perf_counter() - started) / len(batch))
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)], float(np.median(rates))

    def _network(self, form: Form) -> OpenVINONetwork:
        if not (file := self.folder.network_file(form.network)).exists():
            model = self.models[form.source]
            calibration = self.pixels[np.flatnonzero(self._tunes)[:CALIBRATION_IMAGES]]
            try:
                int8 = form.precision == "int8"
                network = quantize(model, self.config, calibration) if int8 else convert(model, self.config)
            except RuntimeError as error:
                raise VitError(f"OpenVINO cannot make {form.name}: {str(error).strip().splitlines()[-1]}") from error
            save_network(network, file)
        probe = self._probes.get(form) or ReferenceInput.generate(self.config.preprocessing.size)
        return OpenVINONetwork(NetworkFiles(file), probe, form.bf16, cache=False)
