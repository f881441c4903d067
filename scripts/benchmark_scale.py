"""Time each command at a usual size and at ten times that, to see that neither time nor memory outgrows the job.

    python scripts/benchmark_scale.py [--files 10000] [--only predict evaluate]

The images are generated thumbnails in 1,000 classes, and the network is minute, so what is timed is all the rest.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measure import VIT, print_header, print_machine, print_row, run
from PIL import Image

CLASSES = 1000
SHAPE = "--model.image_size=32", '--model.architecture={"patch_size": 16, "width": 32, "depth": 1, "heads": 1}'


def generate(root: Path, count: int) -> Path:
    random = np.random.default_rng(0)
    for number in range(count):
        (root / str(number % CLASSES)).mkdir(parents=True, exist_ok=True)
        pixels = random.integers(0, 256, (4, 4, 3), dtype=np.uint8)
        Image.fromarray(pixels).resize((32, 32)).save(root / str(number % CLASSES) / f"{number}.jpg")
    return root


def commands(data: Path, out: Path, model: Path) -> dict[str, list[object]]:
    training = "--trainer.max_epochs=1", "--data.batch_size=256", "--data.augmentation.crop=1"
    return {
        "fit": ["fit", f"--data.root={data}", *SHAPE, *training, f"--out={out / 'fit'}"],
        "finetune": ["finetune", data, f"--model={model}", "--mode=probe", f"--out={out / 'finetune'}"],
        "predict": ["predict", data, f"--model={model}", "--format=csv"],
        "evaluate": ["evaluate", data, f"--model={model}", f"--report={out / 'report.html'}"],
        "embed": ["embed", data, f"--model={model}", f"--out={out / 'vectors.npz'}"],
        "similar": ["similar", data / "0/0.jpg", data, f"--model={model}"],
        "duplicates": ["duplicates", data, f"--model={model}"],
    }


def main() -> None:
    names = list(commands(Path(), Path(), Path()))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        scratch, counts = Path(folder), (options.files, 10 * options.files)
        data = {count: generate(scratch / f"data-{count}", count) for count in counts}
        run([*VIT, *commands(data[options.files], scratch, scratch)["fit"]], VIT_CACHE=folder)
        columns = (f"{count:,} files: {unit}" for count in counts for unit in ("seconds", "MB"))
        print_header("Ten times the files", "Command", *columns)
        for name in options.only:
            cells = []
            for count in counts:
                out = scratch / f"{name}-{count}"
                result = run([*VIT, *commands(data[count], out, scratch / "fit")[name]], VIT_CACHE=str(out))
                cells += [f"{result.seconds:.0f}", f"{result.megabytes:,.0f}"]
            print_row(f"`{name}`", *cells)


if __name__ == "__main__":
    main()
