"""timm as its quick start shows it: MODEL PATH. Prints each image's best class."""

import sys
from pathlib import Path

import timm
import torch
from PIL import Image

model = timm.create_model(sys.argv[1], pretrained=True).eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
source = Path(sys.argv[2])
with torch.inference_mode():
    for path in sorted(source.glob("*/*")) if source.is_dir() else [source]:
        print(model(transform(Image.open(path).convert("RGB"))[None]).argmax().item())
