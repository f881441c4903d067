"""Load `vit serve` and its peers with wrk over loopback, in turns. The model is ViT-S.

    python scripts/benchmark_serve.py PHOTOS [--clients 1 8 64] [--seconds 10] [--rounds 3]

PHOTOS holds JPEG photos as <class>/<file>. It needs wrk, and `pip install ".[benchmark]"`.
"""

import argparse
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import numpy as np
from measure import VIT, peer, print_header, print_machine, print_row
from PIL import Image

import vit
from vit.utils.memory import keep_freed_memory
from vit.weights.locate import ALIASES

SMALL = ALIASES["small"].removeprefix("timm/")
# Each request is a form with the next of the files that follow `--`.
WRK_SCRIPT = r"""
local requests, turn = {}, 0
function init(files)
  for _, name in ipairs(files) do
    local head = '--Boundary7MA4\r\nContent-Disposition: form-data; name="image"; filename="a.jpg"\r\n\r\n'
    local body = head .. io.open(name, "rb"):read("*a") .. "\r\n--Boundary7MA4--\r\n"
    local headers = {["Content-Type"] = "multipart/form-data; boundary=Boundary7MA4"}
    table.insert(requests, wrk.format("POST", nil, headers, body))
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local errors = summary.errors.status + summary.errors.read + summary.errors.write + summary.errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, errors)
end
"""


@contextmanager
def server(command: Sequence[object]) -> Iterator[str]:
    """Start it on a free port, which replaces PORT in the command."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([str(port if word == "PORT" else word) for word in command]) as process:
        try:
            while process.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/predict"
        finally:
            process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


def load(url: str, script: Path, files: Sequence[Path], clients: int, seconds: int) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of their latency in milliseconds."""

    def ask() -> float:
        started = time.perf_counter()
        httpx.post(url, files={"image": files[0].read_bytes()}, timeout=120, trust_env=False).raise_for_status()
        return time.perf_counter() - started

    ask()
    command = ["wrk", "-t1", f"-c{clients}", f"-d{seconds}s", "--timeout=120s", "-s", script, url, "--", *files]
    rate, latency, errors = map(float, subprocess.check_output(command).splitlines()[-1].split())
    assert not errors, f"{errors:.0f} requests to {url} failed"
    ask()  # waits for the requests that wrk left behind
    return rate, latency


def folder_rate(classifier: vit.Classifier, files: Sequence[Path], seconds: float) -> float:
    classifier.predict(files)
    started = time.perf_counter()
    for count, _ in enumerate(classifier.stream(list(files) * 1000), 1):
        if count % classifier.engine.batch_size == 0 and (elapsed := time.perf_counter() - started) > seconds:
            break
    return count / elapsed


def phone_photos(paths: Sequence[Path], folder: Path) -> list[Path]:
    """Scaled up to 12 megapixels, with a sensor's grain so that they are as large as a phone's files."""
    grain = np.random.default_rng(0).integers(0, 9, (3000, 4000, 1), dtype=np.uint8)
    for path in paths:
        large = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR))
        Image.fromarray(large.clip(max=246) + grain).save(folder / path.name, "JPEG", quality=92)
    return [folder / path.name for path in paths]


def compare(commands: Mapping[str, Sequence[object]], options: argparse.Namespace) -> None:
    keep_freed_memory()  # as `vit predict` does
    classifier, paths = vit.load("small", device="cpu"), sorted(options.photos.glob("*/*"))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (script := scratch / "upload.lua").write_text(WRK_SCRIPT)
        small = paths[:: max(1, len(paths) // 40)]
        urls = {name: stack.enter_context(server(command)) for name, command in commands.items()}
        print_header("Serving ViT-S", "Photos", "Clients", "Server", "Requests/s", "99th percentile, ms")
        for size, files in {"small": small, "12 MP": phone_photos(small[:6], scratch)}.items():
            folder_rates = []
            for clients in options.clients:
                rounds = []
                for _ in range(options.rounds):
                    rounds.append([load(url, script, files, clients, options.seconds) for url in urls.values()])
                    folder_rates += [folder_rate(classifier, files, options.seconds)] if clients == 8 else []
                for name, (rate, latency) in zip(urls, np.median(rounds, axis=0), strict=True):
                    print_row(size, clients, name, f"{rate:.1f}", f"{latency:.0f}")
            if folder_rates:
                print_row(size, "", "a folder, in `Classifier.stream`", f"{np.median(folder_rates):.1f}", "")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 8, 64])
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    return parser.parse_args()


OURS = [*VIT, "serve", "--model=small", "--device=cpu", "--port", "PORT"]

if __name__ == "__main__":
    options = parse_options()
    print_machine()
    peers = {
        "FastAPI and timm, as in tutorials": peer("fastapi_timm", SMALL, "PORT"),
        "FastAPI and timm, tuned": peer("fastapi_timm", SMALL, "PORT", "best"),
    }
    compare({"`vit serve`": OURS} | ({} if options.no_peers else peers), options)
