"""The ViT as a plain torch module, for your own training loop, under the names that timm users know."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from einops import rearrange
from PIL import Image
from torch import Tensor, nn

from vit.errors import UsageError, VitError
from vit.images.inputs import ImageSource
from vit.images.preprocess import preprocess
from vit.images.read import read_image
from vit.model.classes import create_classes
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.model.settings import Size
from vit.model.tasks import select_task
from vit.nn.hardware import normalize
from vit.nn.initialization import initialize
from vit.nn.vit import ViT
from vit.storage.unfinished import warn_if_unfinished
from vit.utils.files import StrPath
from vit.weights.detach import detached
from vit.weights.load import load_model
from vit.weights.locate import locate
from vit.weights.model import Model, filled


def create_model(
    model: StrPath = "base",
    *,
    pretrained: bool = True,
    num_classes: int | None = None,
    image_size: int | Size | None = None,
    dropout: float | None = None,
    drop_path: float | None = None,
) -> ViT:
    """Return a plain torch module in training mode, for your own training loop, as `timm.create_model` does.

    Args:
        model: Any name or path that `vit.load` accepts, except an ONNX export or an optimized model.
        pretrained: False keeps only the architecture and the preprocessing, and initializes the weights randomly.
        num_classes: The number of outputs, or 0 for no head. If it differs from the stored number, the head is new.
        image_size: Use this input size, and resample the position embeddings to it.
        dropout: The dropout rate.
        drop_path: The stochastic depth rate of the last block. It rises linearly from 0 in the first.
    """
    loaded = load_model(model)
    warn_if_unfinished(locate(model))
    stored = loaded.config
    loaded = Model(stored.without_decisions(), loaded.network).at_size(image_size or stored.preprocessing.size)
    architecture, state = loaded.config.architecture, loaded.network.state_dict()
    if dropout is not None:
        architecture = replace(architecture, dropout=dropout)
    if drop_path is not None:
        architecture = replace(architecture, drop_path=drop_path)
    count = architecture.num_classes if num_classes is None else num_classes
    keeps_head = pretrained and count == architecture.num_classes
    if not keeps_head:  # a new head would learn very slowly from features of length 1
        architecture = replace(architecture, num_classes=count, normalize_features=False)
        state = {name: tensor for name, tensor in state.items() if not name.startswith("head.")}
        if count:
            initialize(head := nn.Linear(architecture.feature_width, count))
            state |= head.state_dict(prefix="head.")
    if pretrained:
        with torch.device("meta"):
            network = ViT(architecture)
        detached(filled(network, state))
    else:
        network = ViT(architecture)
    # Plain attributes follow a module through copies. A head that is replaced takes its class names with it.
    vars(network)["preprocessing"] = loaded.config.preprocessing
    vars(network)["license"] = stored.license if pretrained else None
    if keeps_head:
        vars(network.head)["stored_config"] = stored
    return network.train()


@dataclass(frozen=True)
class _Transform:
    """A class, so that a DataLoader can send it to its workers."""

    preprocessing: Preprocessing
    augment: Callable[[Image.Image], Image.Image] | None = None

    def __call__(self, source: ImageSource) -> Tensor:
        image = read_image(source, self.preprocessing)
        if self.augment and self.preprocessing.mode == "pad":  # crop the padded picture, which keeps its shape
            image = preprocess(image, self.preprocessing)
        image = self.augment(image) if self.augment else preprocess(image, self.preprocessing)
        pixels = rearrange(torch.from_numpy(np.array(image)), "height width c -> c height width")
        return normalize(pixels.contiguous(), self.preprocessing)


def create_transform(network: nn.Module, *, training: bool = False) -> Callable[[ImageSource], Tensor]:
    """Return a function that turns a PIL image or a file into this network's input tensor, (3, height, width).

    Args:
        network: A network from `create_model`.
        training: Use a random resized crop and a horizontal flip. Otherwise the preprocessing is that of prediction.
    """
    preprocessing = _unwrapped(network)[1]
    if not training:
        return _Transform(preprocessing)
    from torchvision import transforms

    interpolation = transforms.InterpolationMode(preprocessing.interpolation)
    crop = transforms.RandomResizedCrop(preprocessing.size, scale=(0.35, 1), interpolation=interpolation)
    return _Transform(preprocessing, transforms.Compose([crop, transforms.RandomHorizontalFlip()]))


def save_model(
    network: nn.Module, folder: StrPath, *, classes: Sequence[str] | None = None, multi_label: bool | None = None
) -> None:
    """Save a network that you trained yourself as a model folder, which `vit.load` and every command can open.

    Args:
        network: A network from `create_model`. You may have replaced its head with another `nn.Linear`.
        folder: A new folder, or a model folder to replace.
        classes: A name for each output, in order. You can omit them if the network still has its original head.
        multi_label: Whether the scores are sigmoids. The default is the stored setting, or False for a new head.
    """
    vit, preprocessing = _unwrapped(network)
    if not isinstance(vit.head, nn.Linear | nn.Identity):
        raise VitError(f"only a head that is one nn.Linear can be saved, and this is a {type(vit.head).__name__}")
    count = getattr(vit.head, "out_features", 0)
    stored: ModelConfig | None = getattr(vit.head, "stored_config", None)
    if classes is None and stored:
        named = stored.classes
    elif isinstance(classes, str) or len(names := [] if classes is None else list(classes)) != count:
        raise UsageError(f"the head has {count} outputs: pass classes=[...] with a name for each, in order")
    else:
        named = create_classes(map(str, names))
    config = ModelConfig(
        architecture=replace(vit.config, num_classes=count),
        preprocessing=preprocessing,
        classes=named,
        license=vars(vit)["license"],
    )
    if stored and stored.classes == named:
        # `Model` drops the thresholds and the unknown rule, and says so, if the weights have changed.
        config = replace(stored, architecture=config.architecture, preprocessing=preprocessing)
    if multi_label is not None and (task := select_task(bool(multi_label))) != config.task:
        config = replace(config.without_decisions(), task=task)
    state = {name: tensor.to("cpu", copy=True) for name, tensor in vit.state_dict().items()}
    if count:
        state.setdefault("head.bias", torch.zeros(count))
    Model.assemble(config, state).save(folder)


def _unwrapped(network: nn.Module) -> tuple[ViT, Preprocessing]:
    """The ViT inside what torch.compile, DDP or weight averaging made of it, and its preprocessing."""
    for name, child in network.named_children():
        if name in ("module", "_orig_mod"):
            return _unwrapped(child)
    if not isinstance(network, ViT) or not isinstance(
        preprocessing := vars(network).get("preprocessing"), Preprocessing
    ):
        raise UsageError("this needs a network from vit.create_model, which knows how its images are preprocessed")
    return network, preprocessing
