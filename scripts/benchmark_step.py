"""What surrounds the network in a training step, on the CPU: the input pipeline, its workers, and Lightning.

python scripts/benchmark_step.py input PHOTOS
python scripts/benchmark_step.py workers PHOTOS
python scripts/benchmark_step.py overhead CIFAR
"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from lightning.pytorch.callbacks import LambdaCallback
from measure import print_header, print_machine, print_row
from torch import Tensor
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

from vit.data.augment import Augmentation, apply_augmentation, draw_augmentation, one_hot_targets
from vit.data.dataset import ImageDataset
from vit.data.labelled import Split
from vit.data.loading import BatchLoader
from vit.data.sampling import Sampling
from vit.data.sources import open_data
from vit.model.preprocessing import Preprocessing
from vit.pipelines.fit import fit
from vit.train.runner import RunOptions
from vit.utils.memory import keep_freed_memory
from vit.utils.parallel import usable_cores
from vit.utils.recipes import shipped_recipe


def rates(*epochs: Callable[[], Iterable[Sequence[Tensor]]], clock: Callable[[], float]) -> list[float]:
    """Images a second of each way to run through an epoch: the median of three rounds in which they take turns."""

    def rate(epoch: Callable[[], Iterable[Sequence[Tensor]]]) -> float:
        started = clock()
        return sum(len(batch[0]) for batch in epoch()) / (clock() - started)

    turns = [[rate(epoch) for epoch in epochs] for _ in range(3)]
    return [statistics.median(column) for column in zip(*turns, strict=True)]


def timm_images(root: Path, policy: str | None) -> ImageFolder:
    transform = timm.data.create_transform(224, True, color_jitter=0, auto_augment=policy, interpolation="bicubic")
    return ImageFolder(root, transform)


def input_pipeline(root: Path, scratch: Path) -> None:
    data, preprocessing = open_data(root), Preprocessing()
    keep_freed_memory()  # as training does; the peer shares this process, and so the gain
    columns = "From", "Augmentation", "vit", "vit's loader alone", "timm", "Ratio"
    print_header("Training input at 224 pixels on one core, images a second", *columns)
    for name, settings, policy in (
        ("Crop and flip", Augmentation(crop=0.08), None),
        ("And RandAugment", Augmentation(crop=0.08, randaugment=2), "rand-m9-n2-p1"),
    ):

        def augmented(loader: BatchLoader, settings: Augmentation = settings) -> Iterable[Sequence[Tensor]]:
            for batch in loader:
                targets = one_hot_targets(batch.labels, len(data.classes))
                draws = draw_augmentation(batch.pixels, settings, batch.seed)
                yield apply_augmentation(batch.pixels, targets, draws, settings, preprocessing)

        loaders = [loader_of(data.splits["train"], cache) for cache in (True, False)]
        theirs = DataLoader(timm_images(root, policy), 64, shuffle=True)
        epochs = [epoch for loader in loaders for epoch in (partial(augmented, loader), loader.__iter__)]
        *own, peer = rates(*epochs, theirs.__iter__, clock=time.process_time)
        for source, whole, alone in zip(("The cache", "JPEG files"), own[::2], own[1::2], strict=True):
            print_row(source, name, f"{whole:.0f}", f"{alone:.0f}", f"{peer:.0f}", f"{whole / peer:.2f}")


def workers(root: Path, scratch: Path) -> None:
    """Our own dataset, with a worker for each core: on threads, and in a DataLoader's persistent processes."""
    split, count = open_data(root).splits["train"], usable_cores()
    keep_freed_memory()
    print_header(f"Random crops with {count} workers, images a second", "From", "No workers", "Threads", "Processes")
    for source, cache in (("The cache", True), ("JPEG files", False)):
        alone = loader_of(split, cache)
        threads = BatchLoader(alone.dataset, alone.specs, workers=count)
        processes = DataLoader(alone.dataset, None, sampler=alone.specs, num_workers=count, persistent_workers=True)
        measured = rates(alone.__iter__, threads.__iter__, processes.__iter__, clock=time.perf_counter)
        print_row(source, *(f"{rate:.0f}" for rate in measured))


def loader_of(split: Split, cache: bool) -> BatchLoader:
    images = ImageDataset(split, Preprocessing(), crop_area=(0.08, 1), cache=cache)
    return BatchLoader(images, list(Sampling(images=len(images), batch_size=64).training(epoch=1)))


def overhead(root: Path, scratch: Path) -> None:
    """After each of Lightning's steps, a bare loop takes one on the same module, so both meet the same noise."""
    within, bare, clock = [], [], [time.perf_counter()]

    def bare_step(trainer: Any, module: Any, *_: object) -> None:
        within.append(time.perf_counter() - clock[0])
        data, optimizer = trainer.datamodule, trainer.optimizers[0]
        spec = next(Sampling(images=len(data.datasets["train"]), batch_size=data.batch_size).training(len(bare)))
        started = time.perf_counter()
        optimizer.zero_grad()
        with trainer.precision_plugin.forward_context():
            loss = module.training_step(data.on_after_batch_transfer(data.datasets["train"][spec], 0), 0)
        loss.backward()
        optimizer.step()
        clock[0] = time.perf_counter()
        bare.append(clock[0] - started)

    options = [f"--config={shipped_recipe('cifar10-quick')}", f"--data.root={root}", "--data.resolution_ramp=[1]"]
    options += ["--trainer.max_steps=60", "--trainer.accelerator=cpu"]
    overrides = {"trainer.callbacks": [LambdaCallback(on_train_batch_end=bare_step)]}
    fit(RunOptions(arguments=options, overrides=overrides, out=scratch / "run"))
    ratio = statistics.median(itertools.starmap(float.__truediv__, zip(within, bare, strict=True)))
    print(f"A bare step of cifar10-quick takes {1000 * statistics.median(bare):.0f} ms; vit fit adds {ratio - 1:.1%}")


def main() -> None:
    benchmarks = {"input": input_pipeline, "workers": workers, "overhead": overhead}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VIT_CACHE"] = scratch
        benchmarks[options.benchmark](options.data, Path(scratch))


if __name__ == "__main__":
    main()
