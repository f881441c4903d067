"""Runs networks from the fastest to the most accurate. The first that is confident answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vit.infer.openvino_network import OpenVINONetwork
from vit.model.config import ModelConfig
from vit.model.decisions import Outputs, compute_decision_margin
from vit.model.unknown import UnknownRule
from vit.utils.parallel import usable_cores


@dataclass(frozen=True)
class Stage:
    network: str  # its name in the optimized folder
    bf16: bool  # for what is in floating point, on a processor that has it
    threshold: float  # the smallest margin at which it answers; the last stage always answers
    max_novelty: float = 1.0  # it also passes on images that are more novel than this


def stage_outputs(outputs: Sequence[np.ndarray], rule: UnknownRule | None) -> Outputs:
    """`outputs` are a network's logits and, if there is a `rule`, its features."""
    logits = outputs[0]
    return Outputs(logits, rule.compute_novelty(outputs[1]) if rule else np.zeros(len(logits), np.float32))


class Cascade:
    batch_size = min(256, 32 * usable_cores())  # the few that reach the last stage should still fill the cores

    def __init__(
        self,
        config: ModelConfig,
        stages: Sequence[Stage],
        networks: Sequence[OpenVINONetwork],
        rules: Sequence[UnknownRule | None],
    ) -> None:
        """Each network has its own features, so each has its own unknown rule."""
        self.config, self.stages, self.networks, self.rules = config, stages, networks, rules

    def outputs(self, pixels: np.ndarray) -> Outputs:
        logits = np.empty((len(pixels), len(self.config.classes)), np.float32)
        novelty = np.empty(len(pixels), np.float32)
        pending = np.arange(len(pixels))
        for stage, network, rule in zip(self.stages, self.networks, self.rules, strict=True):
            if not pending.size:
                break
            logits[pending], novelty[pending] = stage_outputs(network(pixels[pending]), rule)
            confident = compute_decision_margin(self.config, logits[pending]) >= stage.threshold
            pending = pending[~confident | (novelty[pending] > stage.max_novelty)]
        return Outputs(logits, novelty)

    def logits(self, pixels: np.ndarray) -> np.ndarray:
        return self.outputs(pixels).logits
