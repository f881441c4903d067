"""`vit.load`: locate a model, and open it with the engine for its format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from vit.errors import UsageError
from vit.infer.classifier import Classifier
from vit.infer.engine import Engine
from vit.infer.labels import Labels, read_labels, read_templates
from vit.model.settings import Size
from vit.model.tasks import select_task
from vit.storage.unfinished import warn_if_unfinished
from vit.utils.files import StrPath
from vit.weights.locate import OPTIMIZED, is_deployed, loading, resolve_model


def load(
    model: StrPath | None = None,
    *,
    labels: Labels | None = None,
    template: str | Sequence[str] | None = None,
    multi_label: bool = False,
    device: str = "auto",
    precision: Literal["auto", "fp32"] = "auto",
    image_size: int | Size | None = None,
    bands: Sequence[int] | None = None,
    heads: int | None = None,
    _predict_only: bool = False,
) -> Classifier:
    """Load a model and return a `Classifier`. Weights from the Hugging Face hub are downloaded on first use.

    Args:
        model: `tiny`, `small`, `base`, `siglip2`, a hub id, a model or run folder, a checkpoint, a torchvision file, or
            a folder that `export` or `optimize` wrote. The default is `base`, or `siglip2` if you give `labels`.
        labels: Class names for zero-shot classification, or a dict that maps each name to a longer description.
        template: The zero-shot prompt, with `{}` where the label goes. Several prompts are averaged.
        multi_label: Score each zero-shot label independently with a sigmoid, instead of with a softmax over all.
        device: "cpu", "cuda", "mps" or another torch device. "auto" picks the fastest available.
        precision: "auto" uses bf16 if the hardware supports it, and decodes large JPEGs at a reduced scale. "fp32" does
            neither, and matches the library that the weights came from.
        image_size: Run at this input size instead of the one that the weights were trained at.
        bands: Up to three bands of a multi-band image to use as its colour channels, numbered from 1.
        heads: The number of attention heads. It is needed only for a torchvision file with a non-standard width.
        _predict_only: Internal: start faster and use less memory, but keep no `network` to read or save.
    """
    if precision not in ("auto", "fp32"):
        raise UsageError(f"precision must be 'auto' or 'fp32', not {precision!r}")
    if model is None:
        model = "base" if labels is None else "siglip2"
    exact, templates = precision == "fp32", read_templates(template)
    task = select_task(bool(multi_label))
    named = None if labels is None else read_labels(labels, task)
    wants_text = labels is not None or template is not None or multi_label
    path = resolve_model(model)
    unfinished = isinstance(path, Path) and warn_if_unfinished(path)

    if is_deployed(path):
        if wants_text or device not in ("auto", "cpu") or image_size is not None:
            raise UsageError(
                f"{model} is an ONNX export or an optimized model, so it runs on the CPU and its image size and "
                "classes are fixed. Remove the device, image size and label options, or use the original model"
            )
        if exact and path.name == OPTIMIZED:
            raise UsageError(f"{model} is optimized, so it cannot run in fp32. Use the model that it was made from")
        with loading(model):
            deployed = _open_deployed(path, lazy=_predict_only)
        return Classifier(deployed.config, deployed, exact=exact, source=model, unfinished=unfinished).with_bands(bands)

    from vit.infer.text_embedder import TextEmbedder
    from vit.infer.torch_engine import TorchEngine
    from vit.weights.detach import detached
    from vit.weights.load import load_model

    embedder = TextEmbedder.of(model, templates, exact)
    if wants_text and not embedder:
        raise UsageError(
            f"{model} has no text encoder, so the labels, template and multi-label options do not apply to it. "
            "For zero-shot classification use siglip2, or other SigLIP or CLIP weights"
        )
    loaded = load_model(model, heads=heads)
    if image_size is not None:
        loaded = loaded.at_size(image_size)
    if embedder and named:
        loaded = embedder.with_head(loaded, named, task)
    engine = TorchEngine(loaded, device=device, exact=exact)
    if _predict_only:
        engine.keep_only_tuned_copy()
    elif engine.device.type == "cpu":  # another device has its own copy already
        detached(loaded.network)
    classifier = Classifier(
        engine.config, engine, exact=exact, source=model, text_embedder=embedder, unfinished=unfinished
    )
    return classifier.with_bands(bands)


def _open_deployed(path: Path, lazy: bool) -> Engine:
    """With `lazy`, it keeps no copy of its files. An optimized model then stops if one that it needs has changed."""
    if path.name == OPTIMIZED:
        from vit.infer.optimized_directory import OptimizedDirectory

        return OptimizedDirectory(path.parent).open(lazy=lazy)
    from vit.infer.onnx_engine import OnnxEngine

    return OnnxEngine(path, lazy)
