"""Where a model looks: attention rollout, each head's attention, and a map for one class."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from PIL import Image
from torch import Tensor

from vit.analysis.drawing import sheet
from vit.errors import UsageError
from vit.images.inputs import ImageSource
from vit.infer.classifier import Classifier
from vit.infer.loading import load
from vit.model.classes import Class, match_classes
from vit.model.decisions import compute_novelty
from vit.model.results import Prediction
from vit.nn.attention import attention_weights
from vit.nn.hardware import normalize
from vit.nn.vit import ViT
from vit.utils.files import StrPath

_PANEL_SIDE = 448


@dataclass(frozen=True)
class Explanation:
    """The result of `vit.explain`. Each map has one value for each patch of `view`, as an array (rows, columns).

    Attributes:
        view: The resized and cropped image that the model saw.
        rollout: Attention rollout through all the blocks (Abnar and Zuidema, 2020). It does not depend on the class.
        heads: The attention of each head in the last attention layer, of shape (heads, rows, columns).
        class_map: Gradient-weighted attention for `target` (Chefer, Gur and Wolf, 2021). None if the model has no head.
        target: The class that `class_map` explains, with its score.
        unknown: True if the image is unlike the model's training data.
    """

    view: Image.Image
    rollout: np.ndarray
    heads: np.ndarray
    class_map: np.ndarray | None
    target: Prediction | None
    unknown: bool = False

    def picture(self) -> Image.Image:
        """Draw the view, the rollout and the class map side by side."""
        panels = [(f"What the model saw ({self.view.width} x {self.view.height} pixels)", None)]
        maps = [("Attention rollout", self.rollout)]
        if self.target and self.class_map is not None:
            title = f"{self.target.score:.0%} {self.target.label}"
            maps.append((f"Unknown image; {title}" if self.unknown else title, self.class_map))
        return sheet(self._enlarged(_PANEL_SIDE), [*panels, *maps])

    def heads_picture(self) -> Image.Image:
        """Draw each head's attention over the view."""
        panels = [(f"Head {number}", heat) for number, heat in enumerate(self.heads, 1)]
        return sheet(self._enlarged(_PANEL_SIDE // 2), panels)

    def _enlarged(self, side: int) -> Image.Image:
        """Pixels become squares, so that no detail appears that the model never had."""
        zoom = math.ceil(side / max(self.view.size))
        return self.view.resize((zoom * self.view.width, zoom * self.view.height), Image.Resampling.NEAREST)


@torch.inference_mode(False)  # which also turns gradients on, whatever the caller's mode
def explain(classifier: Classifier | StrPath, image: ImageSource, label: str | int | None = None) -> Explanation:
    """Compute heat maps that show which parts of an image the model used.

    Args:
        classifier: A `Classifier`, or any name or path that `vit.load` accepts. It cannot be an exported or optimized
            model.
        image: One image.
        label: The class to explain, as an id, a label or an index. The default is the class that the model decides on.
    """
    classifier = classifier if isinstance(classifier, Classifier) else load(classifier)
    config, network = classifier.config, classifier.torch_engine("explain").model.network.eval()
    index, pixels = class_index(classifier, label), classifier.pixels(image)
    weights: list[Tensor] = []  # (1, h, n, m) for each attention layer

    def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        weights.append(attention_weights(queries, keys, mask))
        return weights[-1] @ values

    batch = torch.tensor(pixels, device=network.patches.projection.weight.device)
    batch = normalize(rearrange(batch, "height width c -> 1 c height width"), config.preprocessing)
    features = network.features(batch.requires_grad_(), attend=attend)[0]
    logits = network.head(features)
    plain_features, plain_logits = (values.detach().cpu().numpy() for values in (features, logits))
    (rows, columns), patch_size = network.grid(batch), config.architecture.patch_size

    def as_map(row: Tensor) -> np.ndarray:
        return row[..., -rows * columns :].unflatten(-1, (rows, columns)).detach().cpu().numpy()

    target = class_map = None
    if config.classes:
        if index is None:
            predictions = classifier.rank(plain_logits, novelty=0)
            index = (predictions.chosen or predictions)[0].index
        # Chefer, Gur and Wolf (2021): attention counts as far as more of it would raise the class's logit.
        gradients = torch.autograd.grad(logits[index], weights)
        useful = [(layer * gradient).relu() for layer, gradient in zip(weights, gradients, strict=True)]
        class_map = as_map(_follow_back(network, useful))
        score = config.task.compute_scores(plain_logits, config.temperature)[index]
        target = Prediction(index, config.classes[index].label, float(score))
    rollout = _follow_back(network, weights, layer_share=0.5)
    last = weights[-1][0]
    heads = last[:, 0] if config.architecture.pooling == "attention" else _pooled_shares(network, last) @ last
    view = Image.fromarray(pixels[: rows * patch_size, : columns * patch_size])
    unknown = bool(compute_novelty(config, plain_features, plain_logits) > 1)
    return Explanation(view, as_map(rollout), as_map(heads), class_map, target, unknown)


def class_index(classifier: Classifier, label: str | int | None) -> int | None:
    if label is not None:
        classifier.require_head()
    if isinstance(label, str):
        return match_classes([Class(label, label)], classifier.classes)[0]
    if label is not None and not 0 <= label < len(classifier.classes):
        raise UsageError(f"the model's classes are 0 to {len(classifier.classes) - 1}, and {label} is not one")
    return label


def _pooled_shares(network: ViT, last: Tensor) -> Tensor:
    """How much of the pooled vector comes from each token that the last attention layer, (..., n, m), returns."""
    count = last.shape[-2]
    return network.pool(torch.eye(count, device=last.device)[None]).reshape(-1, count).mean(dim=0)


@torch.no_grad()
def _follow_back(network: ViT, weights: list[Tensor], layer_share: float = 1) -> Tensor:
    """Abnar and Zuidema (2020): a token is made of what it attended to and, by the residual, of itself."""
    mixings = [layer[0].mean(dim=0) for layer in weights]
    if network.config.pooling == "attention":  # it has no residual, and reads only the patches
        shares = F.pad(mixings.pop()[0], (network.config.prefix_tokens, 0))
    else:
        shares = _pooled_shares(network, mixings[-1])
    for mixing in reversed(mixings):
        shares = layer_share * shares @ (mixing + torch.eye(*mixing.shape, device=mixing.device))
    return shares
