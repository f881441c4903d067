"""Compare a distilled student with its teacher, their cascade, and small networks trained on the labels alone.

    python scripts/benchmark_distill.py --out FOLDER [--few-labels DATA] [--names-only DATA] [--plot FILE.png]

Each DATA holds train/ and test/ of class folders. With --few-labels, five training images a class keep their label,
and the teacher is the default of `vit finetune`. With --names-only none does, and the teacher is zero-shot. Up to
3,000 other training images are the unlabelled photos. Each model is scored once, on 1,000 test images.

Speeds are those of OpenVINO at its best floating-point precision, or for the cascade as `vit optimize` chose, on
decoded test images, in turns. Results are kept in FOLDER, so an interrupted comparison continues.
"""

import argparse
import json
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

import numpy as np
from benchmark_finetune import sample
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from measure import VIT, peer, print_header, print_machine, print_row, run
from vit.model.reference_input import ReferenceInput

import vit
from vit.deploy.networks import convert
from vit.deploy.tracing import torch_model
from vit.images.preprocess import load_pixels
from vit.infer.openvino_network import NetworkFiles, OpenVINONetwork, has_bf16
from vit.infer.teacher import teacher_of
from vit.model.metrics import compute_wilson_interval
from vit.model.preprocessing import Preprocessing
from vit.storage.run_directory import RunDirectory
from vit.utils.extras import require

TITLES = {
    "teacher": "Teacher",
    "cascade": "Cascade",
    "student": "Student",
    "alone": "Same network, labels alone",
    "resnet": "ResNet-18, labels alone",
}
UNLABELLED, FOR_CASCADE, TEST = 3000, 600, 1000
Results = dict[str, dict[str, float]]


def prepare(data: Path, folder: Path, few_labels: bool) -> None:
    if folder.exists():
        return
    sample(data / "test", folder / "test", str(TEST))
    if few_labels:
        sample(data / "train", folder / "labelled", "5x")
    known = {file.resolve() for file in folder.glob("labelled/*/*")}
    rest = [file for file in sorted(data.glob("train/*/*")) if file.resolve() not in known]
    (folder / "unlabelled").mkdir()
    for number, file in enumerate(random.Random(0).sample(rest, min(UNLABELLED, len(rest)))):
        (folder / "unlabelled" / f"{number:05}{file.suffix}").symlink_to(file.resolve())


def prepare_cascade(data: Path, folder: Path) -> None:
    """Labelled images that are new to both models, and are not among those that score them."""
    used = {file.resolve() for file in folder.glob("test/*/*")}
    rest = [file for file in sorted(data.glob("test/*/*")) if file.resolve() not in used]
    for file in random.Random(0).sample(rest, FOR_CASCADE) if not (folder / "tuning").exists() else []:
        (folder / "tuning" / file.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / "tuning" / file.parent.name / file.name).symlink_to(file.resolve())


def train(name: str, folder: Path) -> None:
    labelled, out = folder / "labelled", folder / name
    if out.exists() or (name == "teacher" and not labelled.exists()):
        return
    if name == "teacher":
        run([*VIT, "finetune", labelled, "--out", out])
    elif name == "student":
        names = ",".join(sorted(path.name for path in (folder / "test").iterdir()))
        source = [labelled, "--teacher", folder / "teacher"] if labelled.exists() else ["--labels", names]
        run([*VIT, "distill", folder / "unlabelled", *source, "--out", out])
    elif name == "cascade":
        run([*VIT, "optimize", "--model", folder / "student", "--data", folder / "tuning", "--out", out])
    elif name == "alone":
        student = RunDirectory(folder / "student").read_settings()["model"]
        network = "--model", student["weights"], "--image-size", max(student["image_size"])
        run([*VIT, "finetune", labelled, *network, "--out", out])
    else:
        run(peer("timm_finetune", "resnet18.a1_in1k", labelled, out, "--epochs=30", "--lr=1e-3"))


def open_model(name: str, folder: Path) -> vit.Classifier:
    return (name == "teacher" and teacher_of(folder / "student")) or vit.load(folder / name)


def accuracy(name: str, folder: Path) -> float:
    """It also leaves the network in OpenVINO's format."""
    file = folder / f"{name}.xml"
    if name == "resnet":
        return float(run(peer("openvino_resnet", folder / name, folder / "test", file)).lines[-1])
    classifier = open_model(name, folder)
    if name != "cascade":
        model = torch_model(classifier, "timing")
        require("openvino", "openvino").save_model(convert(model, model.config), file, compress_to_fp16=False)
    return cast(float, vit.evaluate(classifier, folder / "test", include_training=True).summary["top1"])


def timer(name: str, folder: Path) -> Callable[[], float]:
    """A function that measures images a second. A cascade's speed depends on the images, so it gets many."""
    settings = Preprocessing() if name == "resnet" else open_model(name, folder).config.preprocessing
    files = random.Random(0).sample(sorted(folder.glob("test/*/*")), {"teacher": 32, "cascade": 400}.get(name, 200))
    pixels = np.stack([load_pixels(file, settings) for file in files])
    predict: Callable[[np.ndarray], object]
    if name == "cascade":
        predict = open_model(name, folder).engine.outputs
    else:
        predict = OpenVINONetwork(
            NetworkFiles(folder / f"{name}.xml"), ReferenceInput.generate(settings.size), has_bf16(), False
        )
    predict(pixels[:8])

    def measure() -> float:
        started = time.perf_counter()
        predict(pixels)
        return len(pixels) / (time.perf_counter() - started)

    return measure


def compare(folder: Path, names: list[str], timed: bool) -> Results:
    stored = folder / "results.json"
    results: Results = json.loads(stored.read_text()) if stored.exists() else {}
    for name in names:
        if name not in results:
            train(name, folder)
    for name in names:
        if name not in results:
            results[name] = {"top1": accuracy(name, folder)}
            stored.write_text(json.dumps(results))
    if timed and not all("speed" in results[name] for name in names):
        timers = {name: timer(name, folder) for name in names}
        rounds = [{name: measure() for name, measure in timers.items()} for _ in range(3)]
        for name in names:
            results[name]["speed"] = statistics.median(turn[name] for turn in rounds)
        stored.write_text(json.dumps(results))
    return {name: results[name] for name in TITLES if name in names}


def plot(panels: dict[str, tuple[Results, int]], file: Path) -> None:
    figure = Figure(figsize=(4.8 * len(panels), 4), layout="constrained")
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, (results, images)) in zip(row, panels.items(), strict=True):
        for name, result in results.items():
            top1, interval = 100 * result["top1"], 100 * np.array(compute_wilson_interval(result["top1"], images))
            style = {"fmt": "o", "capsize": 3, "color": f"C{list(TITLES).index(name)}", "label": TITLES[name]}
            axes.errorbar(result["speed"], top1, np.abs(interval - top1)[:, None], **style)
        axes.set(title=title, xlabel="Images a second", ylabel="Test top-1, % (95% interval)", xscale="log")
        axes.set_xticks([10, 20, 50, 100, 200], ["10", "20", "50", "100", "200"])
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    figure.legend(*row[0].get_legend_handles_labels(), frameon=False, loc="outside lower center", ncols=len(TITLES))
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--few-labels", type=Path, metavar="DATA")
    parser.add_argument("--names-only", type=Path, metavar="DATA")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the samples, the runs and the results")
    parser.add_argument(
        "--models", nargs="+", choices=TITLES, default=["teacher", "student", "alone", "resnet", "cascade"]
    )
    parser.add_argument("--no-speed", action="store_true", help="only train and score, as on a busy machine")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    print_machine()
    print_header("Distillation", "Data", "Model", "Test top-1", "Images a second")
    panels = {}
    for data, few_labels in ((options.few_labels, True), (options.names_only, False)):
        if data:
            folder = options.out.absolute() / data.name
            prepare(data, folder, few_labels)
            prepare_cascade(data, folder)
            names = [name for name in options.models if few_labels or name not in ("alone", "resnet")]
            results = compare(folder, names, not options.no_speed)
            for name, result in results.items():
                print_row(data.name, TITLES[name], f"{result['top1']:.1%}", f"{result.get('speed', np.nan):.1f}")
            title = f"{data.name}, {'5 labels a class' if few_labels else 'class names only'}"
            panels[title] = results, len(list(folder.glob("test/*/*")))
    if options.plot:
        plot(panels, options.plot)


if __name__ == "__main__":
    main()
