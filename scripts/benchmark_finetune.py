"""Compare default fine-tuning with an earlier release and with a timm script, each a whole process with an empty cache.

    python scripts/benchmark_finetune.py DATA... --out FOLDER --released CHECKOUT [--sizes 5x 1000] [--runs vit timm]

Each DATA holds train/ and test/ of class folders, and perhaps val/. A size is a number of training images, `5x` for
five a class, or `all`, which alone also gets val/. Each model is scored once on test/, untimed. The timm script gets
the time that `vit` took. At the first size it runs once for each learning rate, and its best test score counts, which
favours it. Later sizes take that rate.
Results are kept in FOLDER, so an interrupted comparison continues.
"""

import argparse
import json
import random
import resource
import shutil
import sys
from pathlib import Path

from measure import VIT, peer, print_header, print_machine, print_row, run

import vit
from vit.weights.locate import ALIASES

PEERS = {"timm": (5e-5, 1e-4, 3e-4, 6e-4), "timm-siglip2": (3e-5, 1e-4)}  # with their learning rates


def sample(source: Path, target: Path, size: str) -> None:
    """Link a fixed sample into `target`. A number of images keeps the classes' shares."""
    classes = [sorted(folder.iterdir()) for folder in sorted(source.iterdir())]
    total = sum(map(len, classes))
    for files in classes:
        count = int(size[:-1]) if size.endswith("x") else len(files)
        if size.isdigit():
            count = max(1, round(len(files) * int(size) / total))
        for file in random.Random(0).sample(files, min(count, len(files))):
            (target / file.parent.name).mkdir(parents=True, exist_ok=True)
            (target / file.parent.name / file.name).symlink_to(file.resolve())


def prepare(data: Path, folder: Path, size: str, test_size: str) -> None:
    if not folder.exists():
        sample(data / "train", folder / "data/train", size)
        if size == "all" and (data / "val").is_dir():
            sample(data / "val", folder / "data/val", "all")
        sample(data / "test", folder / "test", test_size)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[object], model: Path, **environment: str) -> dict[str, float]:
    """Run a command that writes `model`, and score that on the test images beside it."""
    stored = Path(f"{model}.json")
    if not stored.exists():
        shutil.rmtree(model, ignore_errors=True)
        before = cpu_seconds()
        result = run(command, VIT_CACHE=f"{model}-cache", **environment)
        costs = {"wall": result.seconds, "cpu": cpu_seconds() - before, "megabytes": result.megabytes}
        shutil.rmtree(f"{model}-cache", ignore_errors=True)
        Path(f"{model}.txt").write_text("\n".join(result.lines))  # the score that it reported
        evaluation = vit.evaluate(vit.load(model), model.parent / "test", include_training=True)
        stored.write_text(json.dumps(evaluation.summary | costs))
    return json.loads(stored.read_text())


def contend(name: str, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    if name in PEERS:
        seconds = contend("vit", folder, options)[options.clock]
        weights, results = ALIASES["small"].removeprefix("timm/"), []
        if name == "timm-siglip2" and not Path(weights := str(folder.parent / "siglip2-for-timm")).exists():
            run([*VIT, "export", "--model=siglip2", "--format=timm", f"--out={weights}"])
        first = folder.with_name(f"{folder.name.rpartition('-')[0]}-{options.sizes[0]}")
        for rate in PEERS[name] if folder == first else [contend(name, first, options)["rate"]]:
            model = folder / f"{name}-{rate}"
            settings = [f"--seconds={seconds}", f"--clock={options.clock}", f"--lr={rate}"]
            command = peer("timm_finetune", weights, folder / "data/train", model, *settings)
            results.append(measure(command, model) | {"rate": rate})
        return max(results, key=lambda result: result["balanced_accuracy"])
    program, *extra = name.split()
    model = folder / name.replace(" ", "").replace("/", "-")
    arguments = ["finetune", folder / "data", f"--out={model}", "--trainer.accelerator=cpu", *extra]
    if program == "released":
        return measure([sys.executable, "-P", "-m", "vit", *arguments], model, PYTHONPATH=str(options.released))
    return measure([*VIT, *arguments], model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the samples, the runs and the results")
    parser.add_argument("--released", type=Path, help="a checkout of the earlier release")
    parser.add_argument("--sizes", nargs="+", default=["5x", "1000"])
    parser.add_argument("--test-size", default="500")
    parser.add_argument("--runs", nargs="+", default=["vit", "released", *PEERS], help='also as in "vit --time 5m"')
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall", help="cpu suits one thread on a busy host")
    options = parser.parse_args()
    if any(name.startswith("released") for name in options.runs) and not options.released:
        parser.error("give --released CHECKOUT, or leave `released` out of --runs")
    for alias in ("small", "siglip2"):
        vit.load(alias)  # downloads the weights
    print_machine()
    print_header("Fine-tuning", "Data", "Size", "Run", "Test top-1", "Balanced", "Seconds", "Peak MB")
    for data in options.data:
        for size in options.sizes:
            folder = options.out.absolute() / f"{data.name}-{size}"
            prepare(data, folder, size, options.test_size)
            for name in options.runs:
                result = contend(name, folder, options)
                scores = (f"{result[metric]:.1%}" for metric in ("top1", "balanced_accuracy"))
                title = f"{name} at {result['rate']:g}" if name in PEERS else name
                print_row(data.name, size, title, *scores, f"{result[options.clock]:.0f}", f"{result['megabytes']:.0f}")


if __name__ == "__main__":
    main()
