"""An ONNX or optimized model, once loaded. The folders in `stored/` were written by a released version."""

import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import vit
from tests.deploy.helpers import in_forked_child, pixels_of
from tests.helpers import photo
from vit.infer.onnx_engine import OnnxEngine
from vit.infer.optimized_directory import OptimizedDirectory

STORED = Path(__file__).parents[1] / "stored"
PHOTOS = [photo(seed=seed) for seed in (0, 4, 2, 7)]
EXACT = [[0.070652, -0.018478, 0.007005], [0.070498, -0.018601, 0.007217]]


@pytest.fixture(params=["onnx", "optimized"])
def folder(request, tmp_path):
    return shutil.copytree(STORED / f"{request.param}-format-1", tmp_path / "live")


def test_a_version_1_onnx_folder_gives_the_logits_that_it_gave():
    np.testing.assert_allclose(vit.load(STORED / "onnx-format-1").logits(PHOTOS[:2]), EXACT, atol=1e-5)


def test_a_version_1_cascade_gives_the_logits_that_it_gave():
    logits = vit.load(STORED / "optimized-format-1").logits(PHOTOS)
    np.testing.assert_allclose(logits[:2], EXACT, atol=1e-5)
    from_the_int8_draft = [[2.36988, -0.247004, -8.142118], [1.924501, -0.804973, -7.54425]]
    np.testing.assert_allclose(logits[2:], from_the_int8_draft, atol=0.1)


def test_it_ignores_its_files_and_the_working_directory_and_can_be_pickled(folder, tmp_path, monkeypatch):
    wanted = vit.load(STORED / f"{'onnx' if (folder / 'model.onnx').exists() else 'optimized'}-format-1").logits(PHOTOS)
    monkeypatch.chdir(tmp_path)
    classifier = vit.load("live")
    monkeypatch.chdir(folder)
    for file in folder.iterdir():
        file.write_bytes(bytes(file.stat().st_size))  # in place, as `cp` does
    unused = pickle.dumps(classifier)
    assert np.array_equal(classifier.logits(PHOTOS), wanted)
    for pickled in (unused, pickle.dumps(classifier)):
        assert np.array_equal(pickle.loads(pickled).logits(PHOTOS), wanted)


def test_a_lazily_read_cascade_stops_if_its_files_have_changed(tmp_path):
    folder = shutil.copytree(STORED / "optimized-format-1", tmp_path / "live")
    cascade = OptimizedDirectory(folder).open(lazy=True)
    (folder / "model.bin").write_bytes(bytes(6068))
    with pytest.raises(vit.VitError, match="changed while the model was in use"):
        cascade.outputs(pixels_of(PHOTOS, cascade.config))


def test_a_lazily_read_onnx_file_may_change_too(tmp_path):
    file = shutil.copytree(STORED / "onnx-format-1", tmp_path / "live") / "model.onnx"
    engine = OnnxEngine(file, lazy=True)
    file.write_bytes(bytes(file.stat().st_size))
    np.testing.assert_allclose(engine.logits(pixels_of(PHOTOS[:2], engine.config)), EXACT, atol=1e-5)


def test_threads_each_get_their_own_result(folder):
    images = [photo(seed=seed) for seed in range(40)]
    with ThreadPoolExecutor(8) as pool:
        logits = list(pool.map(vit.load(folder).logits, images))
    np.testing.assert_allclose(logits, vit.load(folder).logits(images), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_works_or_is_told_the_fix(folder):
    classifier = vit.load(folder)
    wanted = classifier.logits(PHOTOS).tolist()
    answer = in_forked_child(lambda: classifier.logits(PHOTOS).tolist())
    assert answer == wanted if (folder / "model.onnx").exists() else 'get_context("spawn")' in answer


# Fails every self-test, and lets the main thread preempt OpenVINO's threads as soon as a request completes.
RELEASE_AFTER_INFERENCE = """
import contextlib, os, sys, numpy, vit
from vit.infer import openvino_network

def infer_with_idle_priority(queue, pixels, infer=openvino_network._infer):
    infer(queue, pixels)
    core = min(os.sched_getaffinity(0))
    for thread_id in map(int, os.listdir("/proc/self/task")):
        with contextlib.suppress(OSError):
            os.sched_setaffinity(thread_id, [core])
            if thread_id != os.getpid():
                os.sched_setscheduler(thread_id, os.SCHED_IDLE, os.sched_param(0))
    return [output * numpy.nan for output in infer(queue, pixels)]

openvino_network._infer = infer_with_idle_priority
for _ in range(3):
    try:
        vit.load(sys.argv[1]).logits(numpy.zeros((16, 16, 3), "uint8"))
    except vit.VitError as error:
        print(error, flush=True)
os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs SCHED_IDLE")
def test_releasing_a_compiled_network_right_after_inference_does_not_deadlock():
    command = [sys.executable, "-c", RELEASE_AFTER_INFERENCE, STORED / "optimized-format-1"]
    assert subprocess.check_output(command, text=True, timeout=90).count("wrong output for its test input") == 3
