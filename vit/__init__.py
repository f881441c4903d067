"""A Vision Transformer that classifies, trains and fine-tunes. Start with `vit.load`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vit.analysis.audit import audit as audit
    from vit.analysis.calibrate import calibrate as calibrate
    from vit.analysis.duplicates import duplicates as duplicates
    from vit.analysis.evaluate import evaluate as evaluate
    from vit.analysis.maps import explain as explain
    from vit.analysis.similarity import similar as similar
    from vit.data.sources import inspect as inspect
    from vit.deploy.export import export as export
    from vit.deploy.optimize import optimize as optimize
    from vit.errors import ImageError as ImageError
    from vit.errors import VitError as VitError
    from vit.images.read import read_image as read_image
    from vit.infer.classifier import Classifier as Classifier
    from vit.infer.loading import load as load
    from vit.model.architecture import ViTConfig as ViTConfig
    from vit.model.results import Prediction as Prediction
    from vit.model.results import Predictions as Predictions
    from vit.model.results import Result as Result
    from vit.nn.vit import ViT as ViT
    from vit.pipelines.distill import distill as distill
    from vit.pipelines.finetune import finetune as finetune
    from vit.text.translator import load_translator as load_translator
    from vit.web.serve import serve as serve
    from vit.weights.modules import create_model as create_model
    from vit.weights.modules import create_transform as create_transform
    from vit.weights.modules import save_model as save_model

__version__ = "0.2.0"

# Importing torch takes seconds, so each name is imported when it is first used.
_MODULES = {
    "Classifier": "infer.classifier",
    "ImageError": "errors",
    "Prediction": "model.results",
    "Predictions": "model.results",
    "Result": "model.results",
    "ViT": "nn.vit",
    "ViTConfig": "model.architecture",
    "VitError": "errors",
    "audit": "analysis.audit",
    "calibrate": "analysis.calibrate",
    "create_model": "weights.modules",
    "create_transform": "weights.modules",
    "distill": "pipelines.distill",
    "duplicates": "analysis.duplicates",
    "evaluate": "analysis.evaluate",
    "explain": "analysis.maps",
    "export": "deploy.export",
    "finetune": "pipelines.finetune",
    "inspect": "data.sources",
    "load": "infer.loading",
    "load_translator": "text.translator",
    "optimize": "deploy.optimize",
    "read_image": "images.read",
    "save_model": "weights.modules",
    "serve": "web.serve",
    "similar": "analysis.similarity",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'vit' has no attribute {name!r}")
    return getattr(import_module(f"vit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(_MODULES)
