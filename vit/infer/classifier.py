"""`Classifier`: the prediction interface over any engine."""

import os
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self, Unpack, cast, overload

import numpy as np
from PIL import Image

from vit.data.options import InputOptions
from vit.errors import UsageError, VitError
from vit.images.inputs import ImageSource
from vit.images.preprocess import load_pixels
from vit.infer.batches import Outcome, expand, is_one_image, run_in_batches, successes
from vit.infer.engine import Engine
from vit.model.classes import Class
from vit.model.config import ModelConfig
from vit.model.results import Predictions, Result
from vit.storage.run_directory import RunDirectory
from vit.storage.unfinished import set_unfinished
from vit.storage.validation import Metrics, read_metrics
from vit.utils.files import StrPath
from vit.weights.locate import local_path

if TYPE_CHECKING:
    from torch import Tensor

    from vit.infer.text_embedder import TextEmbedder
    from vit.infer.torch_engine import TorchEngine
    from vit.nn.vit import ViT
    from vit.weights.model import Model


class Readable(Protocol):
    def read(self) -> object: ...


class Classifier:
    """An image classifier: a network together with its classes, preprocessing and decision rules. `vit.load` returns
    one.

    Wherever a method takes `images`, you can pass a path, a folder, a table of paths, an archive, a file's bytes, an
    open file, a PIL image, an array (height x width x RGB), a tensor (RGB x height x width), a 4-D batch, or an
    iterable of any of these. A classifier is thread-safe and can be pickled.
    """

    def __init__(
        self,
        config: ModelConfig,
        engine: Engine,
        *,
        exact: bool = False,
        source: StrPath | None = None,
        text_embedder: "TextEmbedder | None" = None,
        unfinished: bool = False,
    ) -> None:
        self.config = config
        self.engine = engine
        self.exact = exact
        self.text_embedder = text_embedder  # for weights that have a text tower
        self.unfinished = unfinished  # as it was when the weights were read
        self._source = source
        self._local_source = local_path(source) if source else None

    @property
    def config(self) -> ModelConfig:
        """The model's settings: architecture, preprocessing, classes, temperature, thresholds and unknown rule.

        If you change the weights of `network`, the thresholds and the unknown rule no longer apply and are dropped.
        """
        outdated = self._config.fitted_to and not self.engine.config.fitted_to
        return self._config.without_decisions() if outdated else self._config

    @config.setter
    def config(self, config: ModelConfig) -> None:
        self._config = config

    @property
    def source(self) -> StrPath | None:
        """The name or path that the model was loaded from. A path becomes absolute if the working directory changes."""
        if self._source is None or self._local_source is None:
            return self._source
        moved = self._local_source != Path(os.path.abspath(os.path.expanduser(self._source)))
        return self._local_source if moved else self._source

    @property
    def metrics(self) -> Metrics | None:
        """The out-of-sample score in the `metrics.json` of the model's run. None if there is no finished run."""
        run = RunDirectory.find_containing(self.source)
        is_final = run and not self.unfinished and not str(self.source).endswith(".ckpt")
        return read_metrics(run.score_file) if run and is_final else None

    @property
    def classes(self) -> tuple[Class, ...]:
        """The classes in the order of the outputs. Each has a unique `id` and a `label` to display."""
        return self.config.classes

    @property
    def network(self) -> "ViT":
        """The underlying fp32 torch module. Exported and optimized models have none.

        Prediction runs a faster copy of it, which is rebuilt after you change the weights.
        """
        network = self.torch_engine("network").hand_out_network()
        # `save_model` reads these attributes, which `create_model` also sets.
        vars(network).update(preprocessing=self.config.preprocessing, license=self.config.license)
        return network

    # A type cannot tell a folder from a file, or a batch from an image. Typed code puts those in a list.
    @overload
    def predict(  # type: ignore[overload-overlap]
        self,
        images: "StrPath | bytes | bytearray | memoryview | Readable | Image.Image | np.ndarray | Tensor",
        top_k: int = 5,
        **options: Unpack[InputOptions],
    ) -> Predictions: ...

    @overload
    def predict(
        self, images: Iterable[ImageSource], top_k: int = 5, **options: Unpack[InputOptions]
    ) -> list[Predictions]: ...

    def predict(
        self, images: ImageSource, top_k: int = 5, **options: Unpack[InputOptions]
    ) -> Predictions | list[Predictions]:
        """Classify images.

        Args:
            images: One image or several.
            top_k: How many classes to list for each image.
            options: The `--data.*` options of the command, needed only if `images` is ambiguous: see `InputOptions`.

        Returns:
            A `Predictions` list for one image, or one such list for each of several images.

        Raises:
            ImageError: An image cannot be read. Use `stream` to continue past such images.
        """
        ranked = [predictions for _, _, predictions in successes(self._ranked(expand(images, **options), top_k))]
        return ranked[0] if is_one_image(images) else ranked

    def stream(self, images: ImageSource, top_k: int = 5, **options: Unpack[InputOptions]) -> Iterator[Result]:
        """Classify any number of images lazily, and yield one `Result` for each, in input order.

        It takes the same arguments as `predict`. Memory use does not grow with the number of images. An unreadable
        image yields a result with `error` set, and does not stop the rest.
        """
        return (
            Result(outcome.path, Predictions(), outcome.cause)
            if isinstance(outcome.value, VitError)
            else Result(outcome.path, outcome.value)
            for outcome in self._ranked(expand(images, **options), top_k)
        )

    def logits(self, images: ImageSource, **options: Unpack[InputOptions]) -> np.ndarray:
        """Return the raw logits, before the temperature and the thresholds are applied.

        The shape is (classes,) for one image and (images, classes) for several.
        """
        self.require_head()
        return self._gather(images, options, self.engine.logits, len(self.classes))

    def embed(self, images: ImageSource, **options: Unpack[InputOptions]) -> np.ndarray:
        """Return the embeddings, which are the pooled features that the classification head takes as input.

        The shape is (width,) for one image and (images, width) for several. Exported and optimized models cannot embed.
        """
        width = self.config.architecture.feature_width
        return self._gather(images, options, self.torch_engine("embed").features, width)

    def save(self, folder: StrPath) -> None:
        """Write a model folder, which holds everything that `vit.load` needs offline on another machine."""
        from vit.data.duplicates.leakage import find_record
        from vit.storage.split_record import FILE_NAME

        record, record_file = find_record(self.source), Path(folder).expanduser() / FILE_NAME
        self.torch_model("save").save(folder)
        set_unfinished(record_file.parent, self.unfinished)
        if record:  # `evaluate` then leaves out the training images
            record.save(record_file)
        else:
            record_file.unlink(missing_ok=True)  # that of a model which this one replaces

    def with_bands(self, bands: Iterable[int] | None) -> Self:
        """Return a copy that reads these bands of a multi-band image, numbered from 1, as its colour channels."""
        if bands is None:
            return self
        other = copy(self)
        other.config = replace(self.config, preprocessing=replace(self.config.preprocessing, bands=tuple(bands)))
        return other

    def pixels(self, image: ImageSource) -> np.ndarray:
        """Return the image as the network sees it: resized and cropped, as a uint8 array (height, width, 3)."""
        return load_pixels(image, self.config.preprocessing, exact=self.exact)

    def run[T](
        self, sources: Iterable[ImageSource], compute: Callable[[np.ndarray], Iterable[T]]
    ) -> Iterator[Outcome[T]]:
        """Internal: stream images through `compute`, which maps a batch of pixels to one value for each image."""
        return run_in_batches(sources, self.pixels, compute, self.engine.batch_size)

    def rank(self, logits: np.ndarray, novelty: float, top_k: int = 5) -> Predictions:
        """Internal: the predictions for one row of `engine.outputs`."""
        return self.config.task.build_predictions(self.config, logits, novelty, top_k)

    def _ranked(self, sources: Iterable[ImageSource], top_k: int) -> Iterator[Outcome[Predictions]]:
        self.require_head()
        check_top_k(top_k)

        def compute(pixels: np.ndarray) -> list[Predictions]:
            return [
                self.rank(logits, novelty, top_k) for logits, novelty in zip(*self.engine.outputs(pixels), strict=True)
            ]

        return self.run(sources, compute)

    def _gather(
        self, images: ImageSource, options: InputOptions, compute: Callable[[np.ndarray], np.ndarray], width: int
    ) -> np.ndarray:
        found = successes(self.run(expand(images, **options), compute))
        rows = np.fromiter((row for _, _, row in found), np.dtype((np.float32, (width,))))
        return rows[0] if is_one_image(images) else rows

    def torch_engine(self, purpose: str) -> "TorchEngine":
        """Internal: the engine, or an error that names `purpose` if the model was exported or optimized."""
        if not self._has_torch_engine():
            raise VitError(
                f"`{purpose}` needs a torch model, and this one is an ONNX export or an optimized model. "
                "Use the model that it was made from"
            )
        return cast("TorchEngine", self.engine)

    def torch_model(self, purpose: str) -> "Model":
        """Internal: the network with this classifier's settings, to be saved or converted."""
        engine = self.torch_engine(purpose)
        engine.check_head()
        return replace(engine.model, config=self.config)

    def require_head(self) -> None:
        """Internal: raise an error unless this model can classify."""
        if self._has_torch_engine():
            self.torch_engine("predict").check_head()
        if self.classes:
            return
        if self.text_embedder:
            raise VitError(
                'this zero-shot model has no classes of its own. Name yours with --labels "cat,dog", or labels=[...]'
            )
        raise VitError(
            "these weights have no classification head. Fine-tune them on your own classes first: "
            "vit finetune DATA --model WEIGHTS --out RUN"
        )

    def _has_torch_engine(self) -> bool:
        return hasattr(self.engine, "hand_out_network")  # `isinstance` would import torch


def check_top_k(top_k: int) -> None:
    if top_k < 1:
        raise UsageError(f"top_k must be at least 1, not {top_k}")
