"""timm's ViT from scratch on CIFAR: AdamW, warm-up and cosine, flips and shifts, bf16 where it is fast.

The images stay in memory, with no workers. It trains until --seconds from its start, and prints a JSON row of seconds
and validation accuracy after each epoch. The last row has the accuracy on --score.
"""

import time

STARTED = time.perf_counter()

import argparse  # noqa: E402
import json  # noqa: E402
import math  # noqa: E402

import numpy as np  # noqa: E402
import torch  # noqa: E402
import torch.nn.functional as F  # noqa: E402
from timm.models import VisionTransformer  # noqa: E402
from timm.optim import param_groups_weight_decay  # noqa: E402
from torchvision.datasets import ImageFolder  # noqa: E402

from vit.utils.memory import keep_freed_memory  # noqa: E402


def read(folder: str) -> tuple[torch.Tensor, torch.Tensor]:
    images, labels = zip(*ImageFolder(folder, np.asarray), strict=True)
    order = torch.randperm(len(labels))
    pixels = torch.from_numpy(np.stack(images))[order].permute(0, 3, 1, 2)
    return (pixels / 255 - 0.47) / 0.25, torch.tensor(labels)[order]


def augment(images: torch.Tensor) -> torch.Tensor:
    windows = F.pad(images, (2, 2, 2, 2), "reflect").unfold(2, 32, 1).unfold(3, 32, 1)
    rows, columns = torch.randint(5, (2, len(images)))
    images = windows[torch.arange(len(images)), :, rows, columns]
    return torch.where(torch.rand(len(images), 1, 1, 1) < 0.5, images.flip(-1), images)


@torch.no_grad()
def accuracy(model: torch.nn.Module, images: torch.Tensor, labels: torch.Tensor) -> float:
    with autocast:
        return (torch.cat([model(batch).argmax(1) for batch in images.split(128)]) == labels).float().mean().item()


parser = argparse.ArgumentParser()
parser.add_argument("data")
parser.add_argument("shape", type=json.loads)
parser.add_argument("--seconds", type=float, required=True)
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--score", choices=("val", "test"), default="test")
options = parser.parse_args()

keep_freed_memory()  # as `vit fit` does
torch.manual_seed(0)
autocast = torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported())
images, labels = read(f"{options.data}/train")
held = len(labels) // 50
val, images, labels = (images[:held], labels[:held]), images[held:], labels[held:]
model = VisionTransformer(img_size=32, num_classes=int(labels.max()) + 1, **options.shape)
optimizer = torch.optim.AdamW(param_groups_weight_decay(model, 0.05), betas=(0.9, 0.95), fused=True)
begun, done = time.perf_counter(), 0.0
while done < 1:
    for batch in torch.randperm(len(labels)).split(128):
        if (done := (time.perf_counter() - begun) / (STARTED + options.seconds - begun)) >= 1:
            break
        for group in optimizer.param_groups:
            group["lr"] = options.lr * min(done / 0.05, (1 + math.cos(math.pi * done)) / 2)
        with autocast:
            loss = F.cross_entropy(model(augment(images[batch])), labels[batch], label_smoothing=0.1)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    print(json.dumps([time.perf_counter() - STARTED, accuracy(model, *val)]), flush=True)
ended = time.perf_counter() - STARTED
print(json.dumps([ended, accuracy(model, *(val if options.score == "val" else read(f"{options.data}/test")))]))
