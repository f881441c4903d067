"""The commands that deploy a model warn about an unfinished run, and so do the models that they write."""

import pytest

import vit
from tests.helpers import COLOURS, tiny_model
from vit.storage.unfinished import set_unfinished


@pytest.fixture
def run_directory(tmp_path):
    tiny_model(COLOURS, depth=1).save(tmp_path / "run/model")
    set_unfinished(tmp_path / "run/model", True)
    return tmp_path / "run"


@pytest.mark.parametrize("command", ["export", "optimize"])
def test_the_command_and_its_output_warn_once(command, run_directory, colours, tmp_path, vit_command):
    options = ["--format=timm"] if command == "export" else ["--data", colours / "val"]
    for arguments in (
        [command, "--model", run_directory, *options, "--out", tmp_path / "out"],
        ["predict", colours / "val/red", "--model", tmp_path / "out"],
    ):
        status, _, messages = vit_command(*arguments)
        assert (status, messages.count("is unfinished")) == (0, 1)


def test_an_export_of_a_loaded_model_is_marked_only_if_its_run_is(run_directory, tmp_path):
    assert (vit.export(vit.load(run_directory), format="timm", out=tmp_path / "before") / "UNFINISHED").exists()
    set_unfinished(run_directory / "model", False)
    assert not (vit.export(vit.load(run_directory), format="timm", out=tmp_path / "after") / "UNFINISHED").exists()


def test_serve_warns(run_directory, monkeypatch, vit_command):
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: None)
    status, _, messages = vit_command("serve", "--model", run_directory, "--port=0")
    assert (status, messages.count("is unfinished")) == (0, 1)
