"""Time `vit predict` beside its peers, each as a whole process on the CPU.

    python scripts/benchmark_predict.py PHOTOS [--only one-photo folder large-photos fidelity]
    python scripts/benchmark_predict.py PHOTOS --only optimized --optimized FOLDER --calibration OTHER_PHOTOS

PHOTOS holds ImageNet photos as <synset>/<file>. It needs `pip install ".[benchmark]"`.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from measure import VIT, Run, in_turns, peer, print_header, print_machine, print_row, run
from PIL import Image

from vit.model.classes import get_imagenet_classes
from vit.weights.locate import ALIASES

BASE, SMALL = (ALIASES[name].removeprefix("timm/") for name in ("base", "small"))
OFFLINE = {"HF_HUB_OFFLINE": "1"}  # so that no peer waits for the network


def ours(path: Path, model: str, *options: str) -> list[object]:
    return [*VIT, "predict", path, f"--model={model}", "--device=cpu", "--format=jsonl", *options]


def best_classes(result: Run) -> np.ndarray:
    rows = map(json.loads, result.lines)
    return np.array([row["predictions"][0]["index"] if isinstance(row, dict) else row for row in rows])


def report(title: str, results: dict[str, Run], folder: Path) -> None:
    synsets = [entry.id for entry in get_imagenet_classes()]
    truth = np.array([synsets.index(path.parent.name) for path in sorted(folder.glob("*/*"))])
    print_header(title, "Program", "Seconds", "Images/s", "Peak MB", "Right", "Its time / ours")
    for name, result in results.items():
        speed, right = len(truth) / result.seconds, np.mean(best_classes(result) == truth)
        ratio = result.seconds / results["vit predict"].seconds
        print_row(
            name, f"{result.seconds:.1f}", f"{speed:.2f}", f"{result.megabytes:.0f}", f"{right:.1%}", f"{ratio:.2f}"
        )


def one_photo(options: argparse.Namespace, scratch: Path) -> None:
    photo = Path(__file__).parents[1] / "assets/chelsea.png"
    commands = {
        "vit predict": ours(photo, "base"),
        "timm script": peer("timm_plain", BASE, photo),
        "transformers pipeline": peer("transformers_pipeline", "google/vit-base-patch16-224", photo),
    }
    in_turns(commands, 1)  # downloads the weights
    results = in_turns(commands, 5, **OFFLINE)
    print_header("One photo, ViT-B", "Program", "Seconds", "Peak MB", "Its time / ours")
    for name, result in results.items():
        ratio = result.seconds / results["vit predict"].seconds
        print_row(name, f"{result.seconds:.2f}", f"{result.megabytes:.0f}", f"{ratio:.2f}")


def many_photos(options: argparse.Namespace, scratch: Path) -> None:
    run(peer("openvino_timm", scratch / "base.xml", "convert", BASE))
    commands = {
        "vit predict": ours(options.photos, "base"),
        "timm, as documented": peer("timm_plain", BASE, options.photos),
        "tuned timm": peer("timm_best", BASE, options.photos, options.peer_batch),
        "OpenVINO": peer("openvino_timm", scratch / "base.xml", options.photos),
    }
    report("A folder of photos, ViT-B", in_turns(commands, options.rounds, **OFFLINE), options.photos)


def large_photos(options: argparse.Namespace, scratch: Path) -> None:
    """The photos, scaled up to 12 megapixels, with a sensor's grain so that they are as large as a phone's files."""
    folder, paths = scratch / "large", sorted(options.photos.glob("*/*"))
    grain = np.random.default_rng(0).integers(0, 9, (3000, 4000, 1), dtype=np.uint8)
    for path in paths[:: max(1, len(paths) // 100)]:
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        large = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR))
        Image.fromarray(large.clip(max=246) + grain).save(folder / path.parent.name / path.name, "JPEG", quality=92)
    commands = {
        "vit predict": ours(folder, "small"),
        "timm, as documented": peer("timm_plain", SMALL, folder),
        "tuned timm": peer("timm_best", SMALL, folder, options.peer_batch),
    }
    report("12-megapixel JPEGs, ViT-S", in_turns(commands, 3, **OFFLINE), folder)


def optimized(options: argparse.Namespace, scratch: Path) -> None:
    """FOLDER is what `vit optimize --model base` made of other photos than these; several may differ in budget."""
    first, *others = options.optimized
    photo = Path(__file__).parents[1] / "assets/chelsea.png"
    commands = {"vit predict": ours(photo, first), "timm script": peer("timm_plain", BASE, photo)}
    print_header("One photo, optimized ViT-B", "Program", "Seconds", "Peak MB")
    cold = run(commands["vit predict"], VIT_CACHE=str(scratch))
    results = {"vit predict, the first time": cold} | in_turns(commands, 5, VIT_CACHE=str(scratch), **OFFLINE)
    for name, result in results.items():
        print_row(name, f"{result.seconds:.2f}", f"{result.megabytes:.0f}")
    run(peer("openvino_timm", scratch / "base.xml", "convert", BASE))
    run(peer("openvino_timm", scratch / "int8.xml", "convert", BASE, options.calibration))
    commands = {
        "vit predict": ours(options.photos, first),
        **{f"vit predict, {Path(folder).name}": ours(options.photos, folder) for folder in others},
        "OpenVINO": peer("openvino_timm", scratch / "base.xml", options.photos),
        "OpenVINO, NNCF int8": peer("openvino_timm", scratch / "int8.xml", options.photos),
    }
    results = in_turns(commands, options.rounds, VIT_CACHE=str(scratch), **OFFLINE)
    report("A folder of photos, optimized ViT-B", results, options.photos)


def fidelity(options: argparse.Namespace, scratch: Path) -> None:
    tuned, exact = (run(ours(options.photos, "base", f"--precision={name}")) for name in ("auto", "fp32"))
    print(f"\nThe default path's top-1 equals fp32's on {np.mean(best_classes(tuned) == best_classes(exact)):.2%}")


def main() -> None:
    benchmarks = {"one-photo": one_photo, "folder": many_photos, "large-photos": large_photos}
    benchmarks |= {"optimized": optimized, "fidelity": fidelity}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=["one-photo", "folder", "large-photos"])
    parser.add_argument("--rounds", type=int, default=3, help="of folder and optimized")
    parser.add_argument("--optimized", nargs="+", help="for optimized: what `vit optimize` wrote")
    parser.add_argument("--calibration", help="for optimized: other photos, for the peer's int8")
    parser.add_argument("--peer-batch", type=int, default=4, help="timm's fastest batch size on this machine")
    options = parser.parse_args()
    print_machine()
    for alias in ("base", "small"):  # downloads the weights
        run(ours(Path(__file__).parents[1] / "assets/chelsea.png", alias))
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            benchmarks[name](options, Path(scratch))


if __name__ == "__main__":
    main()
