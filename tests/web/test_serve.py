import base64
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
import torch
from huggingface_hub import InferenceClient
from PIL import Image

import vit
from tests.deploy.helpers import FOREIGN, balanced_model, with_decisions
from tests.helpers import photo
from tests.web.serving import encode_image, run_server, start_upload, wait_until
from vit.web.schema import Row
from vit.web.serve import resolve_listen_address

PNG = encode_image(photo())
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    with_decisions(balanced_model()).save(directory := tmp_path_factory.mktemp("serve") / "model")
    return vit.load(directory, precision="fp32")


@pytest.fixture(scope="module")
def server(classifier):
    with run_server(classifier, max_megabytes=3, max_megapixels=1) as server:
        yield server


def get_expected_scores(classifier, image, top_k=5):
    return [{"label": p.label, "score": pytest.approx(p.score, abs=1e-4)} for p in classifier.predict(image, top_k)]


def test_hugging_faces_client_works_unchanged(server, classifier):
    client = InferenceClient(server.url)
    for options in ({}, {"top_k": 2}):
        scores = [{"label": row.label, "score": row.score} for row in client.image_classification(PNG, **options)]
        assert scores == get_expected_scores(classifier, photo(), **options)
    assert client.image_classification(PNG, function_to_apply="none")[0].score == classifier.logits(photo()).max()
    with pytest.raises(Exception, match="not an image"):
        client.image_classification(b"plain text")


@pytest.mark.parametrize(
    "body",
    [
        {"content": PNG},
        {"content": PNG, "headers": {"content-type": "application/x-www-form-urlencoded"}},  # curl --data-binary
        {"files": {"any name": ("a.png", PNG)}, "data": {"note": "ignored"}},
        {"json": {"inputs": base64.encodebytes(PNG).decode()}},
        {"content": json.dumps({"inputs": "data:image/png;base64," + base64.b64encode(PNG).decode()})},
    ],
    ids=["bytes", "curl", "form", "json", "data-url"],
)
def test_each_upload_encoding_gives_the_same_scores(server, classifier, body):
    assert server.client.post("/", **body).json() == get_expected_scores(classifier, photo())


@pytest.mark.parametrize("image", [photo(), FOREIGN[0]], ids=["known", "unknown"])
def test_predict_returns_the_commands_row(server, classifier, image, tmp_path, monkeypatch, vit_command):
    monkeypatch.chdir(tmp_path)
    image.save("é.png")
    printed = vit_command("predict", "é.png", "--model", classifier.source, "--precision=fp32", "--format=jsonl")[1]
    row = server.client.post("/predict", files={"image": ("é.png", encode_image(image))}).json()
    assert row == json.loads(printed) == Row(**row).model_dump()
    assert (row["unknown"], len(row["decision"])) == ((True, 0) if image is FOREIGN[0] else (False, 1))


def test_waiting_requests_share_a_batch_that_a_bad_image_does_not_fail(server, classifier, monkeypatch):
    images, batch_sizes, release = [photo(seed=seed) for seed in range(9)], [], threading.Event()
    expected, outputs = [get_expected_scores(classifier, image) for image in images], classifier.engine.outputs

    def compute_after_release(pixels):
        batch_sizes.append(len(pixels))
        release.wait()
        return outputs(pixels)

    monkeypatch.setattr(classifier.engine, "outputs", compute_after_release)
    with ThreadPoolExecutor(9) as pool:
        responses = pool.map(lambda image: server.client.post("/", content=encode_image(image)).json(), images)
        try:
            wait_until(lambda: sum(batch_sizes) + len(server.service.batcher._pending) == 9)
            bad, health = server.client.post("/", content=PNG[:200]), server.client.get("/health")
        finally:
            release.set()
        assert list(responses) == expected
    assert (bad.status_code, health.json()["status"]) == (400, "ok")
    assert len(batch_sizes) <= 2


def test_under_load_each_core_runs_its_own_batch_and_a_failure_reaches_its_requests(classifier, monkeypatch):
    both_running = threading.Barrier(2, timeout=30)

    def raise_error(pixels):
        both_running.wait()
        raise vit.VitError("the weights are damaged")

    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    with run_server(classifier) as server, server.start_upload(1), ThreadPoolExecutor(2) as pool:
        wait_until(lambda: server.service.queue.request_count == 1)
        with monkeypatch.context() as patch:
            patch.setattr(classifier.engine, "outputs", raise_error)
            for response in pool.map(lambda _: server.client.post("/", content=PNG), range(2)):
                assert (response.status_code, response.json()) == (500, {"error": "the weights are damaged"})
        assert server.client.post("/", content=PNG).json() == get_expected_scores(classifier, photo())


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({}, 400, "no image"),
        ({"content": PNG[:200]}, 400, "damaged"),
        ({"content": b"{"}, 400, "JSON"),
        ({"json": {"inputs": "", "parameters": {"top_k": 0}}}, 400, "top_k"),
        ({"content": PNG, "params": {"top_k": 0}}, 422, "top_k"),
        ({"files": [("a", PNG), ("b", PNG)]}, 400, "exactly one file"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, "form"),
        ({"content": encode_image(Image.new("1", (1001, 1000)))}, 413, "1 megapixel"),
        ({"content": iter([bytes(1_000_000)] * 4)}, 413, "3 MB"),
    ],
)
def test_a_bad_request_gets_its_cause(server, body, status, cause):
    response = server.client.post("/predict", **body)
    assert (response.status_code, cause in response.json()["error"]) == (status, True)


def test_a_declared_size_is_refused_before_the_body_arrives(server):
    with server.start_upload(3_000_001) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_no_path_or_url_is_opened_and_no_upload_reaches_the_disk(server, tmp_path, monkeypatch):
    photo().save(path := tmp_path / "a.png")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for name in (str(path), path.as_uri(), f"http://127.0.0.1:{listener.getsockname()[1]}/a.png"):
            for body in ({"json": {"inputs": name}}, {"content": name}):
                assert server.client.post("/", **body).status_code == 400
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (800, 900, 3), dtype=np.uint8))
    assert server.client.post("/", files={"image": encode_image(noise, "BMP")}).status_code == 200


def test_a_full_queue_refuses_at_once_and_abandoned_uploads_release_their_slots(classifier):
    with run_server(classifier, max_queue=2) as server:
        with server.start_upload(len(PNG), PNG[:50]), server.start_upload(len(PNG)):
            wait_until(lambda: server.service.queue.request_count == 2)
            refused = server.client.post("/", content=PNG)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        wait_until(lambda: (server.service.queue.request_count, server.service.queue.byte_count) == (0, 0))
        assert server.client.post("/", content=PNG).status_code == 200


def test_a_stalled_upload_times_out(classifier):
    with run_server(classifier, upload_timeout=0.05) as server, server.start_upload(100) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_shutdown_times_out_a_stalled_upload_and_finishes_a_received_request(classifier, monkeypatch):
    started, release, compute_outputs = threading.Event(), threading.Event(), classifier.engine.outputs

    def compute_after_release(pixels):
        started.set()
        release.wait(30)
        return compute_outputs(pixels)

    with run_server(classifier, shutdown_upload_timeout=0.05) as server:
        monkeypatch.setattr(classifier.engine, "outputs", compute_after_release)
        with server.start_upload(100) as stalled, server.start_upload(len(PNG), PNG) as received:
            wait_until(lambda: started.is_set() and server.service.queue.request_count == 2)
            server.request_shutdown()
            assert stalled.recv(100).startswith(b"HTTP/1.1 408")
            release.set()
            assert received.recv(100).startswith(b"HTTP/1.1 200")
            wait_until(lambda: not server.thread.is_alive())


def test_shutdown_does_not_wait_for_a_client_that_never_reads(classifier):
    with run_server(classifier, shutdown_timeout=0.05) as server:
        (script_path,) = re.findall(r'src="(.*bundle.js)"', server.client.get("/docs").text)  # over 1 MB
        with socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=30) as connection:
            connection.sendall(f"GET {script_path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert connection.recv(12) == b"HTTP/1.1 200"
            server.request_shutdown()
            wait_until(lambda: not server.thread.is_alive())


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"host": "rebound.example", "origin": "http://rebound.example"},
        {"host": "rebound.example"},
    ],
)
def test_cross_origin_requests_are_refused(server, headers):
    for route in ("/", "/predict", "/explain"):
        assert server.client.post(route, content=PNG, headers=headers).status_code == 403
    assert server.client.post("/", content=PNG, headers={"origin": server.url}).status_code == 200


def test_with_no_key_by_choice_programs_may_use_any_name_but_pages_may_not(classifier):
    with run_server(classifier, allow_any_host=True) as server:
        assert server.client.post("/", content=PNG, headers={"host": "models"}).status_code == 200
        assert server.client.post("/", headers={"host": "models", "origin": "http://models"}).status_code == 403


def test_a_key_guards_every_route_that_uses_the_model(classifier):
    with run_server(classifier, api_key="secret") as server:
        for route in ("/", "/predict", "/explain"):
            for headers in ({}, {"authorization": "Bearer secre"}, {"authorization": "Bearer é".encode()}):
                assert server.client.post(route, content=PNG, headers=headers).status_code == 401
        assert server.client.get("/health").status_code == 200
        assert len(InferenceClient(server.url, token="secret").image_classification(PNG)) == 5


def test_another_address_needs_a_key_or_the_flag(monkeypatch):
    """Only the check is called: nothing listens on these addresses."""
    monkeypatch.setenv("VIT_API_KEY", " ")
    assert resolve_listen_address("localhost", 0, no_api_key=False)[1] == "127.0.0.1"
    for host in ("0.0.0.0", "::"):
        with pytest.raises(vit.VitError, match="VIT_API_KEY"):
            resolve_listen_address(host, 0, no_api_key=False)
    assert resolve_listen_address("0.0.0.0", 0, no_api_key=True)[1] == "0.0.0.0"
    monkeypatch.setenv("VIT_API_KEY", "secret")
    assert resolve_listen_address("0.0.0.0", 0, no_api_key=False)[1] == "0.0.0.0"


def test_a_port_in_use_is_named(server, classifier):
    with pytest.raises(vit.VitError, match="choose another --port"):
        vit.serve(classifier, port=server.client.base_url.port)


@pytest.mark.parametrize("model_format", ["onnx", "optimized"])
def test_the_command_serves_without_torch_and_finishes_its_requests_on_sigterm(model_format):
    script = "import sys; sys.modules['torch'] = None; from vit.cli.main import run; run()"
    command = [sys.executable, "-c", script, "serve", "--model", STORED / f"{model_format}-format-1", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"VIT_API_KEY": ""}) as process:
        try:
            url, port = re.search(r"(http://127\.0\.0\.1:(\d+))", process.stderr.readline()).groups()
            with start_upload(int(port), len(PNG), PNG[:50]) as connection:
                assert httpx.post(f"{url}/explain", content=PNG, trust_env=False).status_code == 501
                process.send_signal(signal.SIGTERM)
                wait_until(lambda: not is_listening(int(port)))
                connection.sendall(PNG[50:])
                response = connection.makefile("rb").read()
            assert response.startswith(b"HTTP/1.1 200") and b'"decision":["blue"]' in response
            assert (process.wait(30), process.stderr.read()) == (0, "")
        finally:
            process.kill()


def is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0
