import csv
import io
import json
import os
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest

import vit
from tests.helpers import command, photo, tiny_model
from tests.pages import ROOT
from vit.cli.main import COMMANDS

STORED = ROOT / "tests/stored"


def test_jsonl_has_a_row_for_each_file_and_failures_set_the_status(vit_command, model_folder, tmp_path):
    good, empty = tmp_path / "good.png", tmp_path / "nothing"
    photo().save(good)
    empty.mkdir()
    status, out, err = vit_command("predict", "gone.jpg", "--model", model_folder, good, empty, "--format", "jsonl")
    expected = [asdict(p) for p in vit.load(model_folder).predict(good)]
    assert [json.loads(line) for line in out.splitlines()] == [
        {"path": "gone.jpg", "error": "No such file or directory"},
        {
            "path": str(good),
            "predictions": expected,
            "unknown": False,
            "unknown_score": None,
            "decision": [expected[0]["label"]],
        },
        {"path": str(empty), "error": "there are no images in this folder"},
    ]
    assert (status, "gone.jpg" in err) == (1, True)


def test_names_and_labels_stay_text(vit_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_model(labels=("=1+1", "\x1b[31mred")).save("model")
    photo().save('@a,"b".png')
    rows = list(csv.DictReader(io.StringIO(vit_command("predict", '@a,"b".png', "--model=model", "--format=csv")[1])))
    assert {row["path"] for row in rows} == {'\'@a,"b".png'}
    assert "'=1+1" in {row["label"] for row in rows}
    status, table, _ = vit_command("predict", ".", "--model=model")
    assert (status, "\x1b" in table, "=1+1" in table) == (0, False, True)


def test_redirected_csv_is_utf8_under_another_locale(tmp_path):
    photo().save(tmp_path / "猫-é.png")
    arguments = command("predict", tmp_path, "--model", STORED / "onnx-format-1", "--format=csv", "--top-k=1")
    output = subprocess.check_output(arguments, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert [row["path"] for row in csv.DictReader(output.decode("utf-8").splitlines())] == [str(tmp_path / "猫-é.png")]


@pytest.mark.parametrize(
    ("arguments", "expected", "cause"),
    [
        (["--top-k", "0"], 2, "1 or more"),
        (["--device", "toaster"], 2, "toaster"),
        (["--model", "huge"], 1, "small"),
        *((["--shard", part], 2, "such as 3/8") for part in ("4/3", "0/0", "2")),
        (["--labels", "cat,dog"], 2, "siglip2"),
    ],
)
def test_mistakes_get_one_message(vit_command, model_folder, arguments, expected, cause):
    status, out, err = vit_command("predict", "a.jpg", "--model", model_folder, *arguments)
    assert (status, out, cause in err) == (expected, "", True)


@pytest.mark.parametrize("name", [None, *COMMANDS])
def test_help_imports_no_torch(name):
    arguments = [sys.executable, "-X", "importtime", "-m", "vit", *([name] if name else []), "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("usage: vit")
    assert "torch" not in done.stderr


def test_a_closed_pipe_ends_it_quietly(model_folder, colours):
    arguments = command("predict", colours, "--model", model_folder)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.parametrize("first", [0, 1])
def test_shards_cover_every_image_once(vit_command, model_folder, colours, tmp_path, first):
    paths = [colours / "val", "gone.png", colours / "test/red", "--model", model_folder]
    whole = [json.loads(line)["path"] for line in vit_command("predict", *paths, "--format=jsonl")[1].splitlines()]
    for index in range(first, first + 3):
        out = vit_command("predict", *paths, "--format=jsonl", f"--shard={index}/3")[1]
        assert [json.loads(line)["path"] for line in out.splitlines()] == whole[index % 3 :: 3]
        vit_command("embed", *paths, f"--shard={index}/3", "--out", tmp_path / f"{index}.npz")
    embedded = [path for file in tmp_path.iterdir() for path in np.load(file)["paths"]]
    assert sorted([*embedded, "gone.png"]) == sorted(whole)


def test_a_shard_with_no_images_is_no_failure(vit_command, model_folder, colours, tmp_path):
    options = [colours / "val/red", "--model", model_folder, "--shard=7/9"]
    assert vit_command("predict", *options)[:2] == (0, "")
    assert vit_command("embed", *options, "--out", tmp_path / "none.npz")[0] == 0
    assert vit.similar(vit.load(model_folder), photo(), tmp_path / "none.npz") == []
