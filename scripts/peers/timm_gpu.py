"""timm with AMP, compile and many workers: (train|predict) MODEL_FOLDER PHOTOS DEVICE BATCH EPOCHS [compile].

Training prints the images a second of its last epoch, and prediction each image's best class.
"""

import os
import sys
import time

import timm
import torch
from torchvision.datasets import ImageFolder

if __name__ == "__main__":
    work, folder, photos, device, batch, epochs, *flags = sys.argv[1:]
    training, on_gpu = work == "train", device == "cuda"
    model = timm.create_model(f"local-dir:{folder}", pretrained=True).to(device).train(training)
    settings = timm.data.resolve_model_data_config(model)
    loader = timm.data.create_loader(
        ImageFolder(photos),
        batch_size=int(batch),
        is_training=training,
        color_jitter=0,
        num_workers=min(16, os.cpu_count()),
        pin_memory=on_gpu,
        device=torch.device(device),
        **settings,
    )
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    model = torch.compile(model) if "compile" in flags else model
    for _ in range(int(epochs)):
        started, best = time.perf_counter(), []
        for images, labels in loader:
            with torch.autocast(device, torch.bfloat16, enabled=on_gpu), torch.set_grad_enabled(training):
                logits = model(images)
            if training:
                torch.nn.functional.cross_entropy(logits.float(), labels).backward()
                optimizer.step()
                optimizer.zero_grad()
            best.append(logits.argmax(1))
        best = torch.cat(best).tolist()  # waits for the device
    print(*([len(best) / (time.perf_counter() - started)] if training else best), sep="\n")
