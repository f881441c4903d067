import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

import vit
from tests.helpers import photo, tiny_model
from tests.weights.test_parity import save_timm
from vit.weights.locate import local_path


def test_a_moved_folder_gives_the_same_labels_and_scores(tmp_path):
    tiny_model(labels=("crème brûlée", "10", "a b")).save(tmp_path / "first")
    original = vit.load(tmp_path / "first")
    expected = original.predict(photo())
    original.save(tmp_path / "first")  # over the very file that its weights are mapped from
    original.save(tmp_path / "second")
    shutil.move(tmp_path / "second", tmp_path / "moved")
    assert sorted(os.listdir(tmp_path / "moved")) == ["config.json", "model.safetensors"]
    assert vit.load(tmp_path / "moved").predict(photo()) == original.predict(photo()) == expected
    assert {prediction.label for prediction in expected} == {"crème brûlée", "10", "a b"}


def test_saving_leaves_another_librarys_folder_alone(tmp_path):
    save_timm(tmp_path, "vit_tiny_patch16_224")
    before = (tmp_path / "config.json").read_text()
    with pytest.raises(vit.VitError, match="another program"):
        vit.load(tmp_path).save(tmp_path)
    assert (tmp_path / "config.json").read_text() == before


def newer(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"format_version": 99}))


def without_a_weight(folder):
    state = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    del state["norm.bias"]
    save_file(state, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (newer, "format version 99"),
        (without_a_weight, "missing weights: norm.bias"),
        (lambda folder: os.truncate(folder / "model.safetensors", 9000), "model.safetensors is damaged"),
        (lambda folder: os.truncate(folder / "config.json", 90), "damaged"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no model.safetensors"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, damage, cause):
    tiny_model().save(tmp_path)
    damage(tmp_path)
    with pytest.raises(vit.VitError, match=cause):
        vit.load(tmp_path)


def test_code_in_a_weights_file_never_runs(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"class_token": MakesAFolder()}, tmp_path / "weights.pth")
    with pytest.raises(vit.VitError, match="not safe"):
        vit.load(tmp_path / "weights.pth")
    assert not (tmp_path / "ran").exists()


def test_downloaded_weights_load_offline_and_then_without_timm(tmp_path):
    repository = tmp_path / "models--someone--weights"
    save_timm(repository / "snapshots" / "abc", "vit_tiny_patch16_224")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("abc")
    script = (
        "import sys, numpy, vit; vit.load('someone/weights').predict(numpy.zeros((9, 9, 3)));"
        "print(sorted({'timm', 'torchvision', 'lightning', 'torch._dynamo'} & set(sys.modules)))"
    )
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2))
    assert b"timm" in first
    assert b"lightning" not in first
    assert second.strip() == b"[]"


def test_a_network_that_would_not_load_again_is_not_saved(tmp_path):
    tiny_model().save(tmp_path)
    classifier = vit.load(tmp_path)
    classifier.network.norm = torch.nn.LayerNorm(2)
    with pytest.raises(vit.VitError, match=r"norm\.weight"):
        classifier.save(tmp_path)
    assert len(vit.load(tmp_path).predict(photo())) == 5


def test_a_folder_that_only_shares_an_aliass_name_is_not_the_model(model_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vit.weights.hub.snapshot", lambda *_, **__: model_folder)
    (tmp_path / "small").mkdir()
    tiny_model().save("tiny")
    assert (local_path("small"), local_path("tiny")) == (None, tmp_path / "tiny")
