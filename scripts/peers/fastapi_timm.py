"""timm behind FastAPI: MODEL PORT [best].

By default it is written as tutorials write it. `best` adds bf16 where the processor has it, and runs requests on
FastAPI's threads, each on one core.
"""

import io
import sys

import timm
import torch
import uvicorn
from fastapi import FastAPI, UploadFile
from PIL import Image

from vit.utils.memory import keep_freed_memory

BEST = "best" in sys.argv[3:]
dtype = torch.bfloat16 if BEST and torch.cpu._is_avx512_bf16_supported() else torch.float32
model = timm.create_model(sys.argv[1], pretrained=True).eval().to(dtype)
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
app = FastAPI()


@torch.inference_mode()
def classify(data: bytes) -> list[dict[str, float]]:
    image = transform(Image.open(io.BytesIO(data)).convert("RGB"))
    scores, indices = model(image[None].to(dtype))[0].float().softmax(0).topk(5)
    return [{"index": index, "score": score} for index, score in zip(indices.tolist(), scores.tolist(), strict=True)]


if BEST:
    keep_freed_memory()  # as `vit serve` does
    torch.set_num_threads(1)

    @app.post("/predict")
    def on_a_thread(image: UploadFile) -> list[dict[str, float]]:
        return classify(image.file.read())

else:

    @app.post("/predict")
    async def on_the_loop(image: UploadFile) -> list[dict[str, float]]:
        return classify(await image.read())


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
