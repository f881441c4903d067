"""Zero-shot SigLIP 2 with transformers: pipeline|fp32|bf16 LABELS_FILE PATH. It prints each photo's label number.

`pipeline` embeds the labels again for every photo. The others use its prompt, and embed the labels once.
"""

import sys
from pathlib import Path

import torch
from transformers import AutoModel, AutoProcessor, pipeline
from transformers.image_utils import load_image

from vit.utils.memory import keep_freed_memory

MODEL = "google/siglip2-base-patch16-224"
BATCH = 4  # the fastest on 2 cores


class Towers:
    def __init__(self, dtype: torch.dtype) -> None:
        self.model, self.processor = AutoModel.from_pretrained(MODEL, dtype=dtype), AutoProcessor.from_pretrained(MODEL)

    @torch.inference_mode()
    def embed_labels(self, labels: list[str]) -> torch.Tensor:
        prompts = [f"This is a photo of {label}." for label in labels]
        tokens = self.processor(text=prompts, padding="max_length", max_length=64, return_tensors="pt").input_ids
        vectors = [self.model.get_text_features(batch).pooler_output for batch in tokens.split(16)]
        return torch.nn.functional.normalize(torch.cat(vectors).float())

    @torch.inference_mode()
    def embed_photos(self, photos: list[str]) -> torch.Tensor:
        vectors = []
        for start in range(0, len(photos), BATCH):
            images = [load_image(photo) for photo in photos[start : start + BATCH]]
            pixels = self.processor(images=images, return_tensors="pt").pixel_values.to(self.model.dtype)
            vectors.append(self.model.get_image_features(pixels).pooler_output)
        return torch.cat(vectors).float()


if __name__ == "__main__":
    mode, labels, path = sys.argv[1], Path(sys.argv[2]).read_text().splitlines(), Path(sys.argv[3])
    photos = [str(photo) for photo in (sorted(path.iterdir()) if path.is_dir() else [path])]
    if mode == "pipeline":
        classify = pipeline("zero-shot-image-classification", model=MODEL, device="cpu")
        for photo in photos:
            print(labels.index(classify(photo, candidate_labels=labels)[0]["label"]))
    else:
        keep_freed_memory()  # as `vit predict` does
        towers = Towers(torch.bfloat16 if mode == "bf16" else torch.float32)
        print(*(towers.embed_photos(photos) @ towers.embed_labels(labels).T).argmax(1).tolist(), sep="\n")
