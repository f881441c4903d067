"""`--sort-into` under interruption, concurrency and reruns. test_decisions.py tests which directories it chooses."""

import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vit
from tests.helpers import photo
from tests.pages import ROOT
from vit.infer.sorting import ImageSorter, _create_directory_names

ONNX_MODEL = ROOT / "tests/stored/onnx-format-1"  # a process loads it without torch
# Sends itself a signal just before the first copy is renamed.
INTERRUPTED_COMMAND = """
import os, sys
from vit.cli.main import run
signal_number = int(sys.argv.pop(1))
sys.addaudithook(lambda event, _: event == "os.rename" and os.kill(os.getpid(), signal_number))
run()
"""


@pytest.mark.parametrize(("signal_number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_interrupted_copy_leaves_no_incomplete_image(tmp_path, vit_command, signal_number, status):
    photo().save(image := tmp_path / "a.png")
    arguments = ["predict", image, "--model", ONNX_MODEL, "--sort-into", root := tmp_path / "sorted"]
    command = [sys.executable, "-B", "-c", INTERRUPTED_COMMAND, str(int(signal_number)), *arguments]
    assert subprocess.run(command, check=False).returncode == status
    assert list(root.glob("*/*.png")) == []
    if signal_number == signal.SIGTERM:
        assert list(root.rglob("*.partial")) == []
    assert vit_command(*arguments)[0] == 0
    assert [file.read_bytes() for file in root.glob("*/*.png")] == [image.read_bytes()]


@pytest.fixture
def create_sorter(model_folder, tmp_path):
    """Return a factory of functions that each sort files into one class, as one run of the command does."""
    classifier = vit.load(model_folder)
    predictions = classifier.predict(photo())

    def create():
        sorter = ImageSorter(tmp_path / "sorted", classifier.config)
        return lambda file: sorter.add(file, predictions, lambda path, cause: pytest.fail(cause))

    return create


def write_files(root, pattern, count):
    """The files have equal sizes and different contents."""
    files = [root / pattern.format(index) for index in range(count)]
    for index, file in enumerate(files):
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"{index:05}")
    return files


@pytest.mark.parametrize("pattern", ["frame-{:05}.bmp", "{}/frame.bmp"])
def test_a_rerun_opens_each_previous_copy_once(create_sorter, tmp_path, monkeypatch, pattern):
    def count_and_open(file, *arguments, **keywords):
        open_counts[Path(file)] += 1
        return builtin_open(file, *arguments, **keywords)

    files, open_counts, builtin_open = write_files(tmp_path, pattern, 30), Counter(), open
    list(map(create_sorter(), files))
    copies = set(tmp_path.glob("sorted/*/*"))
    for name in ("io.open", "builtins.open"):
        monkeypatch.setattr(name, count_and_open)
    list(map(create_sorter(), files))
    assert set(tmp_path.glob("sorted/*/*")) == copies
    assert [open_counts[copy] for copy in copies] == [1] * 30


def test_a_shard_does_not_take_a_name_that_another_is_writing(create_sorter, tmp_path, monkeypatch):
    def run_second_shard_then_rename(partial, target):
        monkeypatch.undo()
        second_shard(second_file)
        partial.rename(target)

    first_shard, second_shard = create_sorter(), create_sorter()
    first_file, second_file = write_files(tmp_path, "{}/a.png", 2)
    monkeypatch.setattr(Path, "rename", run_second_shard_then_rename)
    first_shard(first_file)
    assert {file.name: file.read_text() for file in tmp_path.glob("sorted/*/*")} == {
        "a.png": "00000",
        "a-2.png": "00001",
    }


@given(st.lists(st.text("./\\ aA:\0-2", max_size=4) | st.sampled_from(["Unknown", "NUL", "__MACOSX"]), max_size=8))
def test_each_class_gets_a_unique_visible_directory(labels):
    names = _create_directory_names(labels, reserved=["unknown"])
    assert len({name.casefold() for name in names} - {"unknown", "nul", "__macosx"}) == len(labels)
    assert all(name and name[0] != "." and not set(name) & set("/\\:\0") for name in names)
