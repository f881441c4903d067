"""Train from scratch on the CPU, beside timm's ViT of the same size, and plot accuracy against time.

    python scripts/benchmark_scratch.py CIFAR --out FOLDER --epochs 8 26 --peer-times 5

CIFAR holds train/ and test/ of class folders. `cifar10-quick` runs once for each number of epochs, with an empty cache.
The peer tries each learning rate for as long as our first run took, and then trains --peer-times as long. Runs that
FOLDER already holds are not repeated.
"""

import argparse
import csv
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import yaml
from matplotlib.figure import Figure
from measure import BF16, VIT, peer, print_header, print_machine, print_row, run

import vit
from vit.utils.recipes import shipped_recipe

Curve = list[list[float]]  # seconds and validation top-1; in the last row, the whole time and the test top-1
# In bf16 on a CPU, timm trains faster without its default, fused attention.
PEERS = {"timm": "1"} | ({"timm, plain attention": "0"} if BF16 else {})


def ours(data: Path, folder: Path, epochs: int) -> Curve:
    command = [*VIT, "fit", "--config=cifar10-quick", f"--data.root={data}", f"--trainer.max_epochs={epochs}"]
    seconds = run([*command, "--trainer.accelerator=cpu", f"--out={folder}"], VIT_CACHE=f"{folder}-cache").seconds
    with (folder / "metrics.csv").open() as file:
        rows = [[float(row["seconds"]), float(row["val_top1"])] for row in csv.DictReader(file) if row["val_top1"]]
    start_up = seconds - rows[-1][0]
    tested = vit.evaluate(vit.load(folder), data, split="test", include_training=True).summary["top1"]
    return [*([start_up + time, top1] for time, top1 in rows), [seconds, tested]]


def theirs(data: Path, seconds: float, lr: float, fused: str, score: str = "test") -> Curve:
    own = yaml.safe_load(shipped_recipe("cifar10-quick").read_bytes())["model"]["architecture"]
    names = {"width": "embed_dim", "heads": "num_heads", "activation": "act_layer"}
    shape = {names.get(name, name): value for name, value in own.items() if name != "pooling"}
    shape |= {"global_pool": "avg", "class_token": False}
    options = f"--seconds={seconds}", f"--lr={lr}", f"--score={score}"
    result = run(peer("timm_scratch", data, json.dumps(shape), *options), TIMM_FUSED_ATTN=fused)
    return list(map(json.loads, result.lines))


def remembered(file: Path, measure: Callable[[], Curve]) -> Curve:
    if not file.exists():
        file.write_text(json.dumps(measure()))
    return json.loads(file.read_text())


def plot(curves: dict[str, Curve], title: str, file: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, (*rows, (seconds, tested)) in curves.items():
        (line,) = axes.plot([time / 60 for time, _ in rows], [100 * top1 for _, top1 in rows], label=name)
        axes.plot(seconds / 60, 100 * tested, "o", color=line.get_color())
        axes.annotate(f"{tested:.1%}", (seconds / 60, 100 * tested), (6, 0), textcoords="offset points", va="center")
    axes.margins(0.1)
    axes.set(title=title, xlabel="minutes", ylabel="top-1, % (lines: validation; dots: test)", xlim=0)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--epochs", type=int, nargs="+", required=True)
    parser.add_argument("--peer-times", type=float, default=1, help="0 leaves the peer out")
    parser.add_argument("--peer-lr", type=float, nargs="+", default=[1e-3, 2e-3, 4e-3])
    options = parser.parse_args()
    data, out = options.data, options.out
    out.mkdir(parents=True, exist_ok=True)
    print_machine()
    curves = {
        f"vit fit, {count} epochs": remembered(out / f"{count}.json", partial(ours, data, out / str(count), count))
        for count in options.epochs
    }
    if options.peer_times:
        seconds = next(iter(curves.values()))[-1][0]
        lr, *others = options.peer_lr
        if others:
            trial = partial(theirs, data, seconds, fused=min(PEERS.values()), score="val")
            trials = {
                rate: remembered(out / f"trial-{rate:g}.json", partial(trial, rate))[-1][1] for rate in options.peer_lr
            }
            print(f"The peer's validation top-1 by learning rate: {trials}")
            lr = max(trials, key=trials.__getitem__)
        for name, fused in PEERS.items():
            train = partial(theirs, data, options.peer_times * seconds, lr, fused)
            curves[f"{name}, AdamW at {lr:g}"] = remembered(out / f"timm-{fused}-{lr:g}.json", train)
    print_header(f"From scratch on {data.name}", "Program", "Seconds", "Test top-1")
    for name, (*_, (seconds, tested)) in curves.items():
        print_row(name, f"{seconds:.0f}", f"{tested:.1%}")
    plot(curves, f"A plain ViT from scratch on {data.name}", out / "accuracy.png")


if __name__ == "__main__":
    main()
