"""The model of a stopped run is marked as unfinished, and each use warns once."""

import shutil
import signal

import pytest
from lightning.pytorch import Callback

import vit
from tests.helpers import photo, tiny_model
from vit.storage.unfinished import set_unfinished

WARNING = "is unfinished"


class SendSigterm(Callback):
    def on_train_batch_end(self, trainer, *_):
        if trainer.current_epoch == 1:
            signal.raise_signal(signal.SIGTERM)


def test_a_stopped_run_warns_until_it_is_resumed(colours, tmp_path, vit_command):
    run, image = tmp_path / "run", colours / "test/red/0.png"
    tiny_model(()).save(tmp_path / "weights")
    options = "--model", tmp_path / "weights", "--mode=full", "--epochs=2", "--trainer.accelerator=cpu", "--out", run
    assert vit_command("finetune", colours, *options, f"--trainer.callbacks+={__name__}.SendSigterm")[0] == 1
    copy = shutil.copytree(run / "model", tmp_path / "copy")
    for model in (run, copy):
        assert vit_command("predict", image, "--model", model)[2].count(WARNING) == 1
    assert vit_command("fit", "--resume", run, "--trainer.callbacks=null")[0] == 0
    assert WARNING not in vit_command("predict", image, "--model", run)[2]
    assert sorted(file.name for file in (run / "model").iterdir()) == ["config.json", "model.safetensors", "split.npz"]


@pytest.fixture
def model_directory(tmp_path):
    tiny_model(("blue", "green", "red")).save(tmp_path / "model")
    set_unfinished(tmp_path / "model", True)
    return tmp_path / "model"


@pytest.mark.parametrize(
    "command",
    [
        "evaluate {data}",
        "explain {data}/test/red/0.png --out={out}",
        "embed {data}/test --out={out}.npz",
        "calibrate --data={data}/train --out={out}",
    ],
)
def test_each_command_warns_once(command, model_directory, colours, tmp_path, vit_command):
    arguments = [part.format(data=colours, out=tmp_path / "out") for part in command.split()]
    status, _, errors = vit_command(*arguments, "--model", model_directory)
    assert (status, errors.count(WARNING)) == (0, 1)


def test_load_warns_once_and_save_keeps_the_marker(model_directory, tmp_path, caplog):
    classifier = vit.load(model_directory / "model.safetensors")
    classifier.predict(photo())
    assert caplog.text.count(WARNING) == 1
    set_unfinished(model_directory, False)  # the run completes after its intermediate weights were read
    classifier.save(tmp_path / "saved")
    vit.load(model_directory)
    vit.load(tmp_path / "saved")
    assert caplog.text.count(WARNING) == 2
