"""Full and read-only disks, closed pipes, Ctrl-C and shared caches. tests/train/test_resume.py has those in mid-run."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
import torch
from filelock import FileLock

import vit
from tests.helpers import command
from tests.train.helpers import build_arguments, fit_run, load_checkpoint, resume_run
from vit.data import cache
from vit.data.dataset import ImageDataset
from vit.data.sources import open_data
from vit.model.preprocessing import Preprocessing

THUMBNAILS = cache.Decoding(Preprocessing(size=(8, 8), resize=(8, 8)))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_full_output_gets_one_message(model_folder, colours):
    with open("/dev/full", "w") as full:
        arguments = command("predict", colours, "--model", model_folder)
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n"), "No space" in done.stderr) == (1, 1, True)


def test_training_outlives_the_reader_of_its_messages(colours, tmp_path):
    with subprocess.Popen(
        command("fit", *build_arguments(colours), "--out", tmp_path), stderr=subprocess.PIPE
    ) as process:
        process.stderr.close()
    assert (process.returncode, load_checkpoint(tmp_path)["global_step"]) == (0, 8)


def test_a_training_process_ends_with_its_result(colours, tmp_path):
    """With triton installed, objects that survive interpreter shutdown add "nanobind: leaked" lines after it."""
    arguments = command("fit", *build_arguments(colours, trainer__max_epochs=1), "--out", tmp_path)
    output = subprocess.check_output(arguments, stderr=subprocess.STDOUT, text=True)
    assert f"--model {tmp_path}" in output.splitlines()[-1], output


@pytest.mark.parametrize("allocate", [bytearray, torch.empty])
def test_running_out_of_memory_gets_one_message(vit_command, monkeypatch, allocate):
    monkeypatch.setattr("vit.cli.predict.open_model", lambda *_, **__: allocate(2**60))
    status, _, err = vit_command("predict", "a.jpg")
    assert (status, "ran out of memory" in err) == (1, True)


def test_a_cache_that_cannot_be_written_is_named(colours, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VIT_CACHE", str(tmp_path / "file"))
    with pytest.raises(vit.VitError, match="set VIT_CACHE"):
        fit_run(colours, tmp_path / "run")


def test_sharers_of_a_cache_decode_once(colours, tmp_path, monkeypatch):
    monkeypatch.setenv("VIT_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_write_cache", Mock(wraps=cache._write_cache))
    split = open_data(colours).splits["train"]
    with ThreadPoolExecutor(3) as pool:
        pixels = {
            found.pixels.tobytes() for found in pool.map(cache.open_decoded_cache, [split] * 3, [THUMBNAILS] * 3, "abc")
        }
    assert (cache._write_cache.call_count, [len(entry) for entry in pixels]) == (1, [48 * 8 * 8 * 3])


def test_what_a_killed_decoding_left_is_swept_and_a_live_ones_is_not(colours, tmp_path, monkeypatch):
    monkeypatch.setenv("VIT_CACHE", str(tmp_path))
    killed, live = (tmp_path / "images" / name / ".decoded.0.partial" for name in ("killed", "live"))
    for folder in (killed, live):
        folder.mkdir(parents=True)
    with FileLock(live.with_name(".lock")):
        cache.open_decoded_cache(open_data(colours).splits["val"], THUMBNAILS, "")
    assert (killed.exists(), live.exists()) == (False, True)


def test_training_leaves_the_hosts_signals_as_it_found_them(colours, tmp_path, monkeypatch):
    def handlers():
        return signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)

    before = handlers()
    fit_run(colours, tmp_path / "whole")
    assert handlers() == before
    monkeypatch.setattr("vit.data.dataset.open_decoded_cache", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        fit_run(colours, tmp_path / "interrupted")
    assert handlers() == before


def test_resuming_replaces_a_lost_model_folder(colours, tmp_path):
    fit_run(colours, tmp_path)
    shutil.rmtree(tmp_path / "model")
    resume_run(tmp_path)
    saved, checkpoint = (
        vit.load(tmp_path / name).logits(colours / "val") for name in ("model", "checkpoints/last.ckpt")
    )
    assert (saved == checkpoint).all()


def test_a_file_that_vanishes_under_a_worker_is_named(colours, tmp_path, monkeypatch, vit_command):
    def list_then_delete(self, *arguments, **keywords):
        initialize(self, *arguments, **keywords)
        (tmp_path / "data/train/red/0.png").unlink(missing_ok=True)

    initialize = ImageDataset.__init__
    shutil.copytree(colours, tmp_path / "data")
    monkeypatch.setattr(ImageDataset, "__init__", list_then_delete)
    settings = build_arguments(tmp_path / "data", data__cache=False, data__workers=1)
    status, _, err = vit_command("fit", *settings, "--out", tmp_path / "run")
    assert (status, "0.png: No such file" in err, "Traceback" in err) == (1, True, False)
