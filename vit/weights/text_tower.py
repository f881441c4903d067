"""The text half of CLIP and SigLIP. It embeds class names once, and the embeddings become an ordinary head."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vit.errors import VitError
from vit.model.architecture import TextConfig
from vit.model.classes import Class
from vit.model.config import ModelConfig
from vit.nn.hardware import has_fast_bf16
from vit.nn.onednn import fastest_attention, onednn_is_faster, replace_linear_layers
from vit.nn.text_encoder import TextEncoder
from vit.nn.threads import split_across_cores
from vit.utils.files import StrPath
from vit.weights import from_open_clip, from_transformers
from vit.weights.detach import release_pages
from vit.weights.folder import BPE_FILES, TOKENIZER, TOKENIZER_CONFIG, config_file, has_two_towers, read_json
from vit.weights.load import fetch_model, read_state, weight_files
from vit.weights.locate import loading
from vit.weights.model import Model, State, filled

_CPU = torch.device("cpu")
_TOKENS_A_BATCH = 512  # a core's caches can hold about so many
_FEWEST_BF16_TOKENS = 320  # for fewer, converting the weights takes longer than it saves


@dataclass(frozen=True)
class TextTower:
    """An image's logit for a text is `scale` times the cosine of their vectors, plus `bias`."""

    name: StrPath
    config_path: Path
    scale: float
    bias: float | None  # None for CLIP, which was trained with a softmax and has no sigmoid of its own
    exact: bool = False  # never use bf16

    @property
    def files(self) -> list[Path]:
        """Those that the embeddings depend on."""
        tokenizer = [self.config_path.with_name(name) for name in (TOKENIZER, TOKENIZER_CONFIG, *BPE_FILES)]
        return [self.config_path, *weight_files(self.config_path), *filter(Path.is_file, tokenizer)]

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text. The weights are opened for this call alone."""
        from vit.weights.tokenizer import tokenize

        with loading(self.name):
            config, state = self._read()
            if not texts:
                return np.zeros((0, config.projection_width), np.float32)
            numbers, ends = map(torch.from_numpy, tokenize(self.config_path.parent, config, texts))
            # The table is most of the mapped file. Only the rows in use are read.
            rows, numbers = numbers.unique(return_inverse=True)
            with torch.device("meta"):
                network = TextEncoder(replace(config, vocabulary=len(rows)))
            filled(network, state | {"embeddings": state["embeddings"][rows]})
        del state
        bf16 = not self.exact and has_fast_bf16(_CPU) and int((ends + 1).sum()) >= _FEWEST_BF16_TOKENS
        for block in network.encoder.blocks:
            _tune(block, bf16)
        batch_size, attend = math.ceil(_TOKENS_A_BATCH / int(ends.max() + 1)), fastest_attention(_CPU, bf16)

        @torch.inference_mode()  # it holds for one thread only
        def compute(share: Tensor) -> Tensor:
            batches = zip(numbers[share].split(batch_size), ends[share].split(batch_size), strict=True)
            return torch.cat([network(batch[:, : last.max() + 1], last, attend=attend) for batch, last in batches])

        return F.normalize(torch.cat(split_across_cores(compute, torch.arange(len(texts)))), dim=-1).numpy()

    def head(self, model: Model, classes: Sequence[Class], embeddings: np.ndarray) -> Model:
        """The image tower `model` as a classifier, with a class for each of these unit vectors."""
        architecture = replace(model.config.architecture, num_classes=len(classes), normalize_features=True)
        config = ModelConfig(
            architecture=architecture,
            preprocessing=model.config.preprocessing,
            classes=tuple(classes),
            license=model.config.license,
        )
        weight, bias = self.scale * torch.tensor(embeddings), torch.full((len(classes),), self.bias or 0.0)
        return Model.assemble(config, model.network.state_dict() | {"head.weight": weight, "head.bias": bias})

    def _read(self) -> tuple[TextConfig, State]:
        stored = read_json(self.config_path)
        library = from_open_clip if "model_cfg" in stored else from_transformers
        return library.text_tower(stored, read_state(self.config_path))


def _tune(block: nn.Module, bf16: bool) -> None:
    """Use the fastest kernels, and keep no more than one block's mapped weights in memory."""
    mapped = nn.ParameterList(block.parameters())
    if bf16 or onednn_is_faster():
        replace_linear_layers(block, torch.bfloat16 if bf16 else torch.float32)
    if bf16:
        release_pages(mapped)
    else:
        block.register_forward_hook(lambda *_: release_pages(mapped))


def has_text_tower(model: StrPath) -> bool:
    path = fetch_model(model)
    with loading(model):
        return bool(path.is_dir() and (config := config_file(path)) and has_two_towers(read_json(config)))


def load_text_tower(model: StrPath, *, exact: bool = False) -> TextTower:
    """This reads only the settings and two numbers."""
    if not has_text_tower(model):
        raise VitError(f"{model} has no text encoder. Use siglip2, or other SigLIP or CLIP weights that include theirs")
    config = config_file(fetch_model(model, tokenizer=True).absolute())
    assert config is not None
    with loading(model):
        state = read_state(config)
        bias = state["logit_bias"].item() if "logit_bias" in state else None
        return TextTower(model, config, math.exp(state["logit_scale"].item()), bias, exact)
