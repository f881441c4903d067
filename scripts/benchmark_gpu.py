"""The `gpu` tests and the GPU benchmarks in one command. It is sized for an H100 with 16 cores, and prints Markdown.

    python scripts/benchmark_gpu.py [--cifar CIFAR10] [--photos PHOTOS] [--finetune GROCERY]
    python scripts/benchmark_gpu.py --tiny        on the CPU, to show that every step works

PHOTOS holds class directories. CIFAR10 and GROCERY have them in train/ and test/. CIFAR10 and PHOTOS are generated if
they are not given, and then only throughput means anything. Fine-tuning runs only if its data is given.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from measure import VIT, peer, print_header, print_machine, print_row, run
from PIL import Image

import vit


class FitTiming(NamedTuple):
    process_seconds: float
    compile_seconds: float  # what the first epoch takes over a later one
    images_per_second: float  # after the first epoch


def generate_images(root: Path, count: int, size: tuple[int, int]) -> Path:
    """Grain on smooth colours, so that the files take as long to decode as photos do."""

    def write_image(index: int) -> None:
        random = np.random.default_rng(index)
        colours = Image.fromarray(random.integers(0, 224, (12, 16, 3), dtype=np.uint8)).resize(size)
        pixels = np.asarray(colours).clip(max=223) + random.integers(0, 32, (*size[::-1], 1), dtype=np.uint8)
        (root / str(index % 10)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / str(index % 10) / f"{index}.jpg", quality=90)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write_image, range(count)))
    return root


def time_fit(options: argparse.Namespace, run_directory: Path, batch_size: int, *arguments: object) -> FitTiming:
    """Run `vit fit` with an empty image cache."""
    device = f"--trainer.accelerator={options.device}", "--trainer.devices=1"
    command = [*VIT, "fit", *arguments, *device, f"--data.batch_size={batch_size}", f"--out={run_directory}"]
    seconds = run(command, VIT_CACHE=f"{run_directory}-cache").seconds
    with (run_directory / "metrics.csv").open() as file:
        epoch_ends = {row["epoch"]: (int(row["step"]), float(row["seconds"])) for row in csv.DictReader(file)}
    (first_step, first_seconds), *_, (last_step, last_seconds) = epoch_ends.values()
    step_seconds = max(0.1, last_seconds - first_seconds) / (last_step - first_step)
    return FitTiming(seconds, first_seconds - first_step * step_seconds, batch_size / step_seconds)


def score_model(options: argparse.Namespace, model: Path, data: Path) -> str:
    """Top-1 on the whole published test split."""
    classifier = vit.load(model, device=options.device)
    return f"{vit.evaluate(classifier, data / 'test', include_training=True).summary['top1']:.1%}"


def benchmark_cifar(options: argparse.Namespace, scratch: Path) -> None:
    data = options.cifar or generate_images(scratch / "cifar", 80 if options.tiny else 50_000, (32, 32))
    arguments = ["--config=cifar10-gpu", f"--data.root={data}", *options.cifar_options]
    if options.tiny:
        arguments += ["--model.compile=false", "--model.architecture.depth=1", "--trainer.max_epochs=3"]
    timing = time_fit(options, scratch / "cifar-run", 16 if options.tiny else 512, *arguments)
    top1 = score_model(options, scratch / "cifar-run", data) if options.cifar else "no data"
    print_header("CIFAR-10 from scratch", "Seconds", "Of them, compiling", "Images/s", "Test top-1")
    print_row(
        f"{timing.process_seconds:.0f}", f"{timing.compile_seconds:.0f}", f"{timing.images_per_second:,.0f}", top1
    )


def benchmark_photos(options: argparse.Namespace, scratch: Path) -> None:
    data = options.photos or generate_images(scratch / "photos", 20 if options.tiny else 30_000, (500, 375))
    batch_size, is_compiled = (4, False) if options.tiny else (256, True)
    arguments = ["--model.preset=S", f"--data.root={data}", "--data.val_fraction=0", "--data.augmentation.crop=0.08"]
    arguments += ["--trainer.max_epochs=3", f"--model.compile={str(is_compiled).lower()}", "--model.unknown_share=0"]
    arguments += ["--model.architecture.depth=1"] * options.tiny
    timings = {
        "the JPEG files": time_fit(options, scratch / "photos-run", batch_size, *arguments, "--data.cache=false"),
        "our decoded cache": time_fit(options, scratch / "cached-run", batch_size, *arguments, "--data.cache=true"),
    }
    timm_model = vit.export(scratch / "photos-run", format="timm", out=scratch / "timm")

    def build_timm_command(work: str, epoch_count: int, *flags: str) -> list[object]:
        return peer("timm_gpu", work, timm_model, data, options.device, batch_size, epoch_count, *flags)

    print_header("ViT-S/16, images a second", "Work", "vit", "timm", "Ratio")
    timm_rate = float(run(build_timm_command("train", 3, *["compile"] * is_compiled)).lines[-1])
    for source, (*_, rate) in timings.items():
        print_row(f"Training from {source}", f"{rate:,.0f}", f"{timm_rate:,.0f}", f"{rate / timm_rate:.2f}")
    model = f"--model={scratch / 'photos-run'}"
    prediction = run([*VIT, "predict", data, model, f"--device={options.device}", "--format=jsonl"])
    timm_seconds = run(build_timm_command("predict", 1)).seconds  # compiling takes longer than this whole job
    rates = (f"{len(prediction.lines) / seconds:,.0f}" for seconds in (prediction.seconds, timm_seconds))
    print_row("Prediction, whole process", *rates, f"{timm_seconds / prediction.seconds:.2f}")


def benchmark_finetuning(options: argparse.Namespace, scratch: Path) -> None:
    if not options.finetune:
        return
    print_header("Fine-tuning, whole process", "Program", "Seconds", "Test top-1")
    command = [*VIT, "finetune", options.finetune, f"--out={scratch / 'finetuned'}"]
    seconds = run([*command, f"--trainer.accelerator={options.device}"], VIT_CACHE=str(scratch / "cache")).seconds
    print_row("`vit finetune`", f"{seconds:.0f}", score_model(options, scratch / "finetuned", options.finetune))
    timm_weights = vit.export("siglip2", format="timm", out=scratch / "siglip2-for-timm")
    settings = f"--seconds={seconds}", f"--device={options.device}", "--batch=64", f"--lr={options.timm_lr}"
    command = peer("timm_finetune", timm_weights, options.finetune / "train", scratch / "timm-finetuned", *settings)
    seconds = run(command).seconds
    print_row("timm, SigLIP 2", f"{seconds:.0f}", score_model(options, scratch / "timm-finetuned", options.finetune))


def run_tests(options: argparse.Namespace, scratch: Path) -> None:
    options.status = subprocess.call([sys.executable, "-m", "pytest", "-q", "-m", "gpu"], cwd=Path(__file__).parents[1])


def main() -> int:
    parts = {"tests": run_tests, "cifar": benchmark_cifar, "photos": benchmark_photos, "finetune": benchmark_finetuning}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cifar", type=Path)
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--finetune", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--cifar-options", type=str.split, default=[], help="more options for `vit fit`, in quotes")
    parser.add_argument("--timm-lr", type=float, default=5e-5, help="the learning rate of timm's fine-tuning")
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    options.device, options.status = "cpu" if options.tiny else "cuda", 0
    if not (options.tiny or torch.cuda.is_available()):
        parser.error("there is no CUDA device; --tiny runs on the CPU")
    print("CPU" if options.tiny else torch.cuda.get_device_name(), flush=True)
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            parts[name](options, Path(scratch))
    return options.status


if __name__ == "__main__":
    sys.exit(main())
