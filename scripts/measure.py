"""What the benchmarks share: whole processes, timed in turns."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from vit.nn.hardware import has_fast_bf16
from vit.utils.parallel import usable_cores

PEERS = Path(__file__).parent / "peers"
VIT = [sys.executable, "-m", "vit"]
BF16 = has_fast_bf16(torch.device("cpu"))
# A child's peak memory starts from its parent's, so a small process stands between this one and the command.
_METER = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
)


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    lines: list[str]


def peer(name: str, *arguments: object) -> list[object]:
    return [sys.executable, PEERS / f"{name}.py", *arguments]


def run(command: Sequence[object], **environment: str) -> Run:
    with tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _METER, *map(str, command)],
            stdout=subprocess.PIPE,
            stderr=messages,
            text=True,
            env=os.environ | environment,
            check=False,
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            messages.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{messages.read()[-3000:]}")
    *lines, peak = done.stdout.splitlines()
    return Run(seconds, int(peak) / (2**20 if sys.platform == "darwin" else 2**10), lines)


def in_turns(commands: Mapping[str, Sequence[object]], rounds: int, **environment: str) -> dict[str, Run]:
    """The median time of each command."""
    runs = [{name: run(command, **environment) for name, command in commands.items()} for _ in range(rounds)]
    return {
        name: Run(statistics.median(turn[name].seconds for turn in runs), last.megabytes, last.lines)
        for name, last in runs[-1].items()
    }


def print_machine() -> None:
    capability = torch.backends.cpu.get_cpu_capability()
    print(f"{usable_cores()} cores, {capability}, {'with' if BF16 else 'no'} bf16, torch {torch.__version__}\n")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))
