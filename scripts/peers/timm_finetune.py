"""The usual fine-tuning of a timm model: AdamW, warm-up and cosine, random crops and flips, bf16 where it is fast.

It trains for --epochs, or for as many steps as fit into --seconds from its start, and saves a folder for timm.
"""

import time

STARTED = {"wall": time.perf_counter(), "cpu": 0.0}

import argparse  # noqa: E402
import itertools  # noqa: E402
import json  # noqa: E402
import math  # noqa: E402
from pathlib import Path  # noqa: E402

import timm  # noqa: E402
import torch  # noqa: E402
from timm.models._hub import save_for_hf  # noqa: E402
from timm.optim import param_groups_weight_decay  # noqa: E402
from torchvision.datasets import ImageFolder  # noqa: E402

from vit.utils.memory import keep_freed_memory  # noqa: E402

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("model", help="a name of timm's, or a folder in its format")
    parser.add_argument("train")
    parser.add_argument("out")
    parser.add_argument("--lr", type=float, default=2e-4)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall", help="the one that --seconds is on")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args()

    keep_freed_memory()  # as `vit finetune` does
    on_gpu = options.device == "cuda"
    bf16 = on_gpu or torch.cpu._is_avx512_bf16_supported()
    timm.layers.set_fused_attn(on_gpu or not bf16)  # on a CPU, the fused kernel's backward pass is slow in bf16
    torch.manual_seed(0)
    images = ImageFolder(options.train)
    name, arguments = options.model, None
    if (stored := Path(options.model, "config.json")).is_file():
        name = f"local-dir:{options.model}"
        arguments = json.loads(stored.read_text())["model_args"] | {"num_classes": len(images.classes)}
    model = timm.create_model(name, pretrained=True, num_classes=len(images.classes)).to(options.device)
    now, workers = (time.process_time, 0) if options.clock == "cpu" else (time.perf_counter, 15 if on_gpu else 1)
    settings = timm.data.resolve_model_data_config(model)
    images.transform = timm.data.create_transform(**settings, is_training=True, scale=(0.4, 1), color_jitter=0)
    loader = torch.utils.data.DataLoader(
        images,
        options.batch,
        shuffle=True,
        drop_last=True,
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=on_gpu,
    )
    optimizer = torch.optim.AdamW(param_groups_weight_decay(model, 0.05), fused=True)
    training_started = now()
    for step, (batch, labels) in enumerate(itertools.chain.from_iterable(itertools.repeat(loader))):
        if options.seconds:
            done = (now() - training_started) / (options.seconds - (training_started - STARTED[options.clock]))
        else:
            done = step / (options.epochs * len(loader))
        if done >= 1:
            break
        for group in optimizer.param_groups:
            group["lr"] = options.lr * (done / 0.1 if done < 0.1 else (1 + math.cos(math.pi * (done - 0.1) / 0.9)) / 2)
        batch, labels = batch.to(options.device, non_blocking=True), labels.to(options.device, non_blocking=True)
        with torch.autocast(options.device, torch.bfloat16, enabled=bf16):
            loss = torch.nn.functional.cross_entropy(model(batch), labels, label_smoothing=0.1)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    save_for_hf(
        model.cpu(),
        options.out,
        model_config={"label_names": images.classes},
        model_args=arguments,
        safe_serialization=True,
    )
