"""Small models, images and data sets that the tests build for themselves."""

import subprocess
import sys

import numpy as np
import torch
from PIL import Image

from vit.model.architecture import ViTConfig
from vit.model.classes import create_classes
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.nn.vit import ViT
from vit.weights.model import Model

COLOURS = {"blue": (40, 60, 200), "green": (40, 200, 60), "red": (200, 60, 40)}


def photo(width=50, height=37, seed=0):
    """Smooth, like a photo, and different everywhere."""
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def randomized(network, seed=0):
    """Fresh networks have zero biases and unit norms, which would hide a swapped weight."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            noise = torch.randn(weight.shape, generator=generator)
            scale = weight[0].numel() ** -0.5 if weight.ndim > 1 and name.endswith("weight") else 0.3
            weight.copy_(noise * scale + (weight.ndim == 1 and not name.endswith("bias")))
    return network.eval()


def tiny_model(labels=("ant", "bee", "cat", "dog", "eel", "fox"), **changes):
    settings = {"image_size": 16, "patch_size": 4, "width": 16, "depth": 2, "heads": 2} | changes
    architecture = ViTConfig(num_classes=len(labels), **settings)
    preprocessing = Preprocessing(size=(16, 16), resize=(18, 18)).at_size(architecture.image_size)
    config = ModelConfig(architecture=architecture, preprocessing=preprocessing, classes=create_classes(labels))
    return Model(config, randomized(ViT(architecture)))


def write_classes(root, counts, size=(20, 20), seed=0):
    """Class folders that are easy to learn: each class is a colour under noise."""
    random = np.random.default_rng(seed)
    for place, (name, count) in enumerate(counts.items()):
        (root / name).mkdir(parents=True)
        colour = COLOURS.get(name, np.random.default_rng(place).integers(0, 256, 3))
        for number in range(count):
            pixels = np.clip(colour + random.normal(0, 30, (size[1], size[0], 3)), 0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(root / name / f"{number}.png")
    return root


def command(*arguments):
    return [sys.executable, "-m", "vit", *map(str, arguments)]


def run_vit(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300, check=False, **options)
