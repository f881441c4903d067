"""A model as an ONNX file: the network alone, or everything from the image's bytes to the decision."""

import json
from pathlib import Path

import torch
from torch import Tensor, nn

from vit.deploy.resize import resize_and_crop
from vit.deploy.tracing import quiet_tracing
from vit.errors import VitError
from vit.infer.onnx_engine import EXTERNAL_WEIGHTS, FULL_INPUT, FULL_OUTPUTS, INPUT, LOGITS, METADATA, NOVELTY
from vit.model.decisions import compute_novelty, decide
from vit.nn.hardware import normalize
from vit.storage.model_config import dump_config
from vit.utils.extras import require
from vit.weights.locate import ONNX
from vit.weights.model import Model

LARGEST_SINGLE_FILE = 2**31 - 2**26  # bytes of weights: protobuf's limit, less room for the graph
# torch's defaults change between releases. These two determine which runtimes load the file.
OPSET_VERSION = 20
IR_VERSION = 10


class NetworkGraph(nn.Module):
    """Normalised images to logits, and to novelty if the model has an unknown rule."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self.config = model.network, model.config

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        features = self.network.features(images)
        logits = self.network.head(features)
        return (logits, compute_novelty(self.config, features, logits, xp=torch)) if self.config.unknown else (logits,)


class FullGraph(NetworkGraph):
    """One image's RGB bytes to `FULL_OUTPUTS`."""

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        config = self.config
        pixels = resize_and_crop(image, config.preprocessing)
        features = self.network.features(normalize(pixels[None], config.preprocessing))
        logits = self.network.head(features)
        scores = config.task.compute_scores(logits, config.temperature, xp=torch)
        unknown, chosen = decide(config, logits, compute_novelty(config, features, logits, xp=torch), xp=torch)
        return scores[0], unknown[0], chosen[0], features[0]


def write_onnx(model: Model, folder: Path) -> None:
    config = model.config
    example = torch.zeros(2, 3, *config.preprocessing.size)  # a batch of 1 would be taken for a constant
    outputs = [LOGITS if config.classes else "features", *([NOVELTY] if config.unknown else [])]
    _write(NetworkGraph(model), example, {0: "batch"}, INPUT, outputs, folder)


def write_full_onnx(model: Model, folder: Path) -> None:
    if not model.config.classes:
        raise VitError("these weights have no classification head: fine-tune them, or use --format onnx for features")
    example = torch.zeros(37, 53, 3, dtype=torch.uint8)
    _write(FullGraph(model), example, {0: "height", 1: "width"}, FULL_INPUT, list(FULL_OUTPUTS), folder)


def _write(
    graph: NetworkGraph, example: Tensor, free_axes: dict[int, str], input_name: str, outputs: list[str], folder: Path
) -> None:
    require("onnxscript", "onnx")
    config = graph.config
    stored = dump_config(config)
    with quiet_tracing():
        program = torch.onnx.export(
            graph.eval(),
            (example,),
            dynamic_shapes=(free_axes,),
            input_names=[input_name],
            output_names=outputs,
            opset_version=OPSET_VERSION,
            verbose=False,
        )
    assert program is not None
    program.model.ir_version = IR_VERSION
    for node in program.model.graph.all_nodes():  # stack traces, with this machine's paths
        node.metadata_props.clear()
    program.model.metadata_props.update(
        {
            METADATA: stored,
            "labels": json.dumps([entry.label for entry in config.classes]),
            "preprocessing": json.dumps(json.loads(stored)["preprocessing"]),
        }
    )
    large = sum(weight.nbytes for weight in graph.parameters()) > LARGEST_SINGLE_FILE
    require("onnx_ir", "onnx").save(program.model, folder / ONNX, external_data=EXTERNAL_WEIGHTS if large else None)
