"""Zero-shot classification with SigLIP 2, beside transformers, on the CPU.

    python scripts/benchmark_zero_shot.py speed PHOTOS [--labels 1000] [--photos 100]
    python scripts/benchmark_zero_shot.py accuracy PHOTOS [--peer-every 4]

PHOTOS holds class folders. For ImageNet's, all 1,000 names are used. It needs `pip install ".[benchmark]"`.
"""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from benchmark_predict import best_classes
from measure import BF16, VIT, Run, peer, print_header, print_machine, print_row, run

import vit
from vit.infer.labels import to_words
from vit.model.classes import get_imagenet_classes
from vit.utils.memory import keep_freed_memory

API = """
import sys, vit
classifier = vit.load("siglip2", labels=open(sys.argv[1]).read().splitlines(), device="cpu")
for predictions in classifier.predict(sys.argv[2]):
    print(predictions[0].index)
"""
PEERS = {
    "pipeline": "the transformers pipeline",
    "fp32": "transformers, labels embedded once",
    "bf16": "transformers, labels embedded once, in bf16",
}


def imagenet_names() -> dict[str, str]:
    return {entry.id: entry.label.split(",")[0] for entry in get_imagenet_classes()}


def sample(folder: Path, count: int) -> list[Path]:
    photos = sorted(folder.glob("*/*"))
    return sorted(random.Random(0).sample(photos, min(count, len(photos))))


def speed(options: argparse.Namespace, scratch: Path) -> None:
    labels, photos, cache = scratch / "labels.txt", scratch / "photos", scratch / "cache"
    labels.write_text("\n".join(list(imagenet_names().values())[: options.labels]))
    photos.mkdir()
    chosen = sample(options.folder, options.photos or 1)
    for number, photo in enumerate(chosen):
        shutil.copy(photo, photos / f"{number:05}{photo.suffix}")
    ours = [*VIT, "predict", photos, "--labels-file", labels, "--device=cpu", "--format=jsonl"]
    api = [sys.executable, "-c", API, labels, photos]
    # Each of our programs, and the part of the cache that it starts without.
    programs: dict[str, tuple[list[object], Path | None]] = {
        "vit predict, the very first run": (ours, cache),
        "vit predict, new labels": (ours, cache / "texts"),
        "vit predict, cached labels": (ours, None),
        "Python API, new labels": (api, cache / "texts"),
        "Python API, cached labels": (api, None),
    }
    programs |= {PEERS[mode]: (peer("transformers_zero_shot", mode, labels, photos), None) for mode in options.peers}
    runs: dict[str, list[Run]] = {name: [] for name in programs if not any(word in name for word in options.skip)}
    for _ in range(options.rounds):
        for name, done in runs.items():
            command, cleared = programs[name]
            if cleared:
                shutil.rmtree(cleared, ignore_errors=True)
            done.append(run(command, VIT_CACHE=str(cache), HF_HUB_OFFLINE="1"))
    print_header(f"{len(chosen)} photos, {options.labels} labels", "Program", "Seconds", "Peak MB", "Right")
    synsets = np.array(list(imagenet_names()))
    for name, done in runs.items():
        seconds = statistics.median(turn.seconds for turn in done)
        right = np.mean(synsets[best_classes(done[-1])] == [photo.parent.name for photo in chosen])
        print_row(name, f"{seconds:.2f}", f"{done[-1].megabytes:.0f}", f"{right:.1%}" if options.labels == 1000 else "")


def accuracy(options: argparse.Namespace, scratch: Path) -> None:
    from peers.transformers_zero_shot import Towers

    keep_freed_memory()
    photos = sample(options.folder, options.photos or 1000)
    folders = sorted(folder.name for folder in options.folder.iterdir() if folder.is_dir())
    names = imagenet_names() if folders[0] in imagenet_names() else dict(zip(folders, to_words(folders), strict=True))
    truth = np.array([list(names).index(photo.parent.name) for photo in photos])

    classifier = vit.load("siglip2", labels=list(names.values()), device="cpu")
    features = torch.from_numpy(classifier.embed(photos))
    towers, some = Towers(torch.bfloat16 if BF16 else torch.float32), slice(None, None, options.peer_every)
    as_typed = towers.embed_labels(list(names.values()))
    # SigLIP 2 was trained on lower-case text, and the pipeline leaves that to its user.
    lower = towers.embed_labels([name.lower() for name in names.values()])
    ours, theirs = classifier.network.head(features), towers.embed_photos([str(photo) for photo in photos[some]])
    rows = {
        "vit": (ours, truth),
        "the pipeline's prompts, on vit's image embeddings": (features @ as_typed.T, truth),
        "the same, with lower-case names": (features @ lower.T, truth),
        "vit, on the peer's sample": (ours[some], truth[some]),
        "transformers": (theirs @ as_typed.T, truth[some]),
        "transformers, with lower-case names": (theirs @ lower.T, truth[some]),
    }
    print_header(f"{options.folder}, {len(names)} labels", "Program", "Photos", "Right")
    for name, (logits, right) in rows.items():
        print_row(name, len(right), f"{np.mean(logits.argmax(1).numpy() == right):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=("speed", "accuracy"))
    parser.add_argument("folder", type=Path, metavar="PHOTOS")
    parser.add_argument("--photos", type=int, help="(default: 1 for speed, 1,000 for accuracy)")
    parser.add_argument("--labels", type=int, default=3, help="for speed: how many of ImageNet's names")
    parser.add_argument("--rounds", type=int, default=3, help="for speed")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="for speed")
    parser.add_argument("--skip", nargs="+", default=[], help="for speed: leave out programs with these words")
    parser.add_argument("--peer-every", type=int, default=1, help="for accuracy: the peer embeds every Nth photo")
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        {"speed": speed, "accuracy": accuracy}[options.benchmark](options, Path(scratch))


if __name__ == "__main__":
    main()
