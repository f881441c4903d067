"""Downloads, against a stand-in for the hub that the test serves on this machine."""

import errno
import hashlib
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import numpy as np
import pytest
from huggingface_hub import constants, hf_hub_download

import vit
from tests.helpers import photo, tiny_model
from tests.weights.families import save_family, save_open_clip
from tests.weights.test_parity import exact, gap, save_timm
from vit.weights.load import load_model
from vit.weights.locate import ALIASES, resolve_model
from vit.weights.text_tower import load_text_tower

TIMM_FILES = ("config.json", "model.safetensors")
OPEN_CLIP_FILES = ("open_clip_config.json", "open_clip_pytorch_model.bin")


@pytest.fixture(scope="module")
def two_formats(tmp_path_factory):
    """A directory like timm's CLIP repositories, and open_clip's embedding of `photo()`."""
    directory = tmp_path_factory.mktemp("clip")
    model, transform, _ = save_open_clip(directory, quick_gelu=True)
    save_timm(directory, "vit_base_patch32_clip_224.openai", num_classes=512)
    return directory, model.encode_image(transform(photo())[None])


@pytest.fixture
def use_endpoint(tmp_path, monkeypatch):
    def use(port):
        endpoint = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setenv("no_proxy", "127.0.0.1")

    return use


@pytest.fixture
def failures():
    """For a (method, file name), the HTTP statuses that the next requests get."""
    return {}


@pytest.fixture
def requested(tmp_path, use_endpoint, failures):
    """Serves `tmp_path / NAME` as the model `someone/NAME` and lists the (method, file name) of each request.

    The directory `NAME@REVISION` holds a revision other than main.
    """
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            _, _, model, _, revision, name = self.path.split("/")
            directory = tmp_path / (model if revision == "main" else f"{model}@{revision}")
            body, status, error = b"", 200, ""
            requests.append((self.command, name))
            if statuses := failures.get((self.command, name)):
                status = statuses.pop()
            elif model == "gated":
                status, error = 401, "GatedRepo"
            elif not (tmp_path / model).is_dir():
                status, error = 401, "RepoNotFound"
            elif not directory.is_dir():
                status, error = 404, "RevisionNotFound"
            elif not (directory / name).is_file():
                status, error = 404, "EntryNotFound"
            else:
                body = (directory / name).read_bytes()
            self.send_response(status)
            commit, etag = (hashlib.sha1(data).hexdigest() for data in (revision.encode(), body))
            headers = {"X-Repo-Commit": commit, "ETag": etag, "Content-Length": len(body)}
            for key, value in (headers | ({"X-Error-Code": error} if error else {})).items():
                self.send_header(key, value)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        use_endpoint(server.server_port)
        yield requests
        server.shutdown()


@pytest.mark.parametrize("library", ["transformers", "open_clip"])
def test_a_model_is_downloaded_whole_and_once(tmp_path, requested, library):
    folder = tmp_path / "towers"
    if library == "open_clip":
        save_open_clip(folder)
    else:
        model, _ = save_family(folder, "siglip")
        (folder / "model.safetensors").unlink()
        model.save_pretrained(folder, max_shard_size="80kB")
    (folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    assert np.array_equal(exact("someone/towers").embed(photo()), exact(folder).embed(photo()))
    requested.clear()
    assert np.array_equal(load_text_tower("someone/towers").embed(["cat"]), load_text_tower(folder).embed(["cat"]))
    assert vit.load("someone/towers").config.license == "cc-by-nc-4.0"
    assert not requested


@pytest.mark.parametrize("cached", [(), TIMM_FILES, OPEN_CLIP_FILES, TIMM_FILES + OPEN_CLIP_FILES[:1]])
def test_clip_in_two_formats_loads_as_open_clip_whatever_is_cached(tmp_path, requested, two_formats, cached):
    directory, expected = two_formats
    shutil.copytree(directory, tmp_path / "clip")
    for name in cached:
        hf_hub_download("someone/clip", name)
    assert gap(exact("someone/clip").embed(photo()), expected) < 1e-4
    assert requested.count(("GET", "model.safetensors")) == ("model.safetensors" in cached)
    assert load_text_tower("someone/clip").embed(["cat"]).shape == (1, 10)
    assert gap(exact("someone/clip").embed(photo()), expected) < 1e-4


def test_offline_clip_loads_from_open_clips_files_and_never_from_timms(tmp_path, requested, two_formats, monkeypatch):
    directory, expected = two_formats
    for model, names in {"copy": TIMM_FILES, "original": OPEN_CLIP_FILES}.items():
        shutil.copytree(directory, tmp_path / model)
        for name in names:
            hf_hub_download(f"someone/{model}", name)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert gap(exact("someone/original").embed(photo()), expected) < 1e-4
    with pytest.raises(vit.VitError, match="could not be downloaded"):
        vit.load("someone/copy")


def test_a_mirrors_404_without_an_error_code_means_a_missing_file(tmp_path, requested, failures):
    tiny_model().save(tmp_path / "net")
    failures["HEAD", "README.md"] = [404]
    assert load_model("someone/net").config == tiny_model().config
    assert not any(failures.values())


def test_a_config_with_no_weights_is_skipped(tmp_path, requested, two_formats):
    shutil.copytree(two_formats[0], tmp_path / "clip", ignore=shutil.ignore_patterns(*TIMM_FILES))
    (tmp_path / "clip" / "config.json").write_text('{"model_type": "other"}')
    load_model("someone/clip")
    requested.clear()
    load_model("someone/clip")
    assert not requested


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hf-hub:someone/net", "someone/net"),
        ("hf_hub:someone/net@v1.0", "someone/net@v1.0"),
        ("hf://someone/net@main", "someone/net"),
        ("https://huggingface.co/someone/net/", "someone/net"),
        ("hf.co/someone/net?library=timm", "someone/net"),
        ("https://huggingface.co/someone/net/tree/refs%2Fpr%2F3", "someone/net@refs/pr/3"),
        ("https://huggingface.co/someone/net/blob/v2/model.safetensors", "someone/net@v2"),
        ("vit_tiny_patch16_224", ALIASES["tiny"]),
        ("vit_small_patch16_224.dino", "timm/vit_small_patch16_224.dino"),
        ("vit_base_patch32_clip_quickgelu_224.openai", "timm/vit_base_patch32_clip_224.openai"),
    ],
)
def test_names_resolve_to_hub_ids(name, expected):
    assert resolve_model(name) == expected


@pytest.mark.parametrize(
    "name",
    [
        "vit_tiny_patch16_224.no_such_tag",
        "my_model.onnx",
        "someone/net@../other",
        "https://huggingface.co/someone/net/tree/main/subdirectory",
        "https://huggingface.co/someone/net/blob/main/other.pth",
        "https://example.org/someone/net",
    ],
)
def test_other_names_are_refused(name):
    with pytest.raises(vit.VitError, match="there is no model"):
        resolve_model(name)


def test_each_revision_is_downloaded_and_cached_separately(tmp_path, requested):
    labels = {"net": ["a", "b"], "net@v1": ["c", "d"]}
    for name in labels:
        tiny_model(labels[name]).save(tmp_path / name)
    for _ in range(2):
        requested.clear()
        assert {name: [entry.id for entry in vit.load(f"someone/{name}").classes] for name in labels} == labels
    assert vit.load(f"someone/net@{hashlib.sha1(b'v1').hexdigest()}").classes[0].id == "c"
    assert not requested
    with pytest.raises(vit.VitError, match="no branch, tag or commit 'v2'"):
        vit.load("someone/net@v2")


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_a_503_is_retried_a_limited_number_of_times(tmp_path, requested, failures, monkeypatch, method):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    tiny_model().save(tmp_path / "net")
    failures[method, "config.json"] = [503] * 100
    with pytest.raises(vit.VitError, match=r"HTTP 503.*Try again"):
        load_model("someone/net")
    failures |= {(method, name): [503] for name in TIMM_FILES}
    assert load_model("someone/net").config == tiny_model().config
    assert not any(failures.values())


@pytest.mark.parametrize("name", TIMM_FILES)
def test_a_403_is_reported_as_denied_access(tmp_path, requested, failures, name):
    tiny_model().save(tmp_path / "net")
    failures["HEAD", name] = [403] * 100
    with pytest.raises(vit.VitError, match=r"denied access to someone/net \(HTTP 403\)"):
        load_model("someone/net")


@pytest.mark.parametrize(
    ("config", "feature"),
    [
        ({"architecture": "resnet18", "pretrained_cfg": {}}, "ResNet"),
        ({"architecture": "eva02_tiny_patch14_224", "pretrained_cfg": {}}, "EVA-02"),
        ({"model_type": "swin"}, "swin"),
        ({"model_cfg": {"vision_cfg": {"timm_model_name": "convnext_base"}}}, "timm_model_name"),
    ],
)
def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(tmp_path, requested, config, feature):
    config_name, weights_name = OPEN_CLIP_FILES if "model_cfg" in config else TIMM_FILES
    (tmp_path / "net").mkdir()
    (tmp_path / "net" / config_name).write_text(json.dumps(config))
    (tmp_path / "net" / weights_name).write_bytes(b"weights")
    with pytest.raises(vit.VitError, match=feature):
        vit.load("someone/net")
    assert [name for method, name in requested if method == "GET"] == [config_name]


@pytest.mark.parametrize(("name", "cause"), [("gated", "Accept its terms"), ("private", "private model")])
def test_no_access_is_not_blamed_on_the_connection(requested, name, cause):
    with pytest.raises(vit.VitError, match=cause) as refusal:
        vit.load(f"someone/{name}")
    assert "connection" not in str(refusal.value)


def test_with_no_network_nothing_is_retried(use_endpoint, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # bound and not listening, so connections are refused
        use_endpoint(closed.getsockname()[1])
        with pytest.raises(vit.VitError, match=r"connection .*refused"):
            vit.load("someone/anything")
    assert not waits


def test_a_full_disk_is_named(tmp_path, requested, monkeypatch):
    (tmp_path / "large").mkdir()
    monkeypatch.setattr("huggingface_hub.hf_hub_download", Mock(side_effect=OSError(errno.ENOSPC, "full")))
    with pytest.raises(vit.VitError, match="HF_HOME"):
        vit.load("someone/large")
