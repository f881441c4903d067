"""timm with batches, a loading process, and bf16 where the processor has it: MODEL FOLDER BATCH [compile]."""

import sys

import timm
import torch
from torchvision.datasets import ImageFolder

from vit.utils.memory import keep_freed_memory

if __name__ == "__main__":
    keep_freed_memory()  # as `vit predict` does
    model = timm.create_model(sys.argv[1], pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    model = model.to(dtype)
    model = torch.compile(model) if "compile" in sys.argv[4:] else model
    loader = torch.utils.data.DataLoader(ImageFolder(sys.argv[2], transform), int(sys.argv[3]), num_workers=2)
    with torch.inference_mode():
        for images, _ in loader:
            print(*model(images.to(dtype)).argmax(1).tolist(), sep="\n")
