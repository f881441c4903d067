"""Send `vit serve` a mix of good, damaged, oversized and abandoned requests, check each answer, and watch its memory.

python scripts/soak_serve.py MODEL [--requests 20000]
"""

import argparse
import http.client
import io
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import psutil
from benchmark_serve import server
from measure import VIT, print_header, print_row
from PIL import Image

import vit

CLIENTS, IMAGES, REPORTS = 16, 200, 10
KINDS = {"good": 0.6, "damaged": 0.1, "too many pixels": 0.05, "too many bytes": 0.05, "half sent": 0.1, "unread": 0.1}
STATUSES = {"good": 200, "damaged": 400, "too many pixels": 413, "too many bytes": 413}


def encoded(image: Image.Image, format: str) -> bytes:
    image.save(file := io.BytesIO(), format)
    return file.getvalue()


def random_photo(random: np.random.Generator) -> bytes:
    coarse = Image.fromarray(random.integers(0, 256, (6, 8, 3), dtype=np.uint8))
    return encoded(coarse.resize(tuple(random.integers(100, 700, 2))), "JPEG")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--requests", type=int, default=20_000)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    photos, huge = [random_photo(random) for _ in range(IMAGES)], encoded(Image.new("1", (9000, 9000)), "PNG")
    rows = vit.load(options.model, precision="fp32").predict(photos)
    expected = np.array([[entry.score for entry in row] for row in rows])

    def send(kind: str, index: int) -> None:
        photo = photos[index]
        body = {"damaged": photo[: len(photo) // 2], "too many pixels": huge}.get(kind, photo)
        body = bytes(1_000_001) if kind == "too many bytes" else body
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
        sent = body[: len(body) // 2] if kind == "half sent" else body
        connection.request("POST", "/predict", sent, {"Content-Length": str(len(body))})
        if kind in STATUSES:
            response = connection.getresponse()
            answer = json.load(response)
            assert response.status == STATUSES[kind], (kind, response.status, answer)
        if kind == "good":
            errors = np.abs(expected - [entry["score"] for entry in answer["predictions"]]).max(axis=1)
            assert errors.argmin() == index and errors[index] < 1e-4, "the answer is not that of its image"
        connection.close()

    command = [*VIT, "serve", "--model", options.model, "--precision=fp32", "--max-megabytes=1", "--port", "PORT"]
    with server(command) as url, ThreadPoolExecutor(CLIENTS) as clients:
        (process,) = psutil.Process().children()
        print_header("Mixed requests", "Requests", "Server's MB", "Open files")
        counts: Counter[str] = Counter()
        for _ in range(REPORTS):
            kinds = random.choice(list(KINDS), options.requests // REPORTS, p=list(KINDS.values())).tolist()
            list(clients.map(send, kinds, random.integers(IMAGES, size=len(kinds))))
            counts.update(kinds)
            print_row(counts.total(), f"{process.memory_info().rss / 2**20:.1f}", process.num_fds())
        print(f"\nEvery answer was right: {dict(counts)}")


if __name__ == "__main__":
    main()
