import json
import logging
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml
from PIL import Image
from torch.testing import assert_close

import vit
from tests.helpers import COLOURS, photo, tiny_model, write_classes
from tests.train.helpers import (
    StopAt,
    assert_same_weights,
    describe_callback,
    load_checkpoint,
    read_column,
    resume_run,
    score_run,
)
from vit.train.classify.model_init import merge_lora_weights, select_trainable_parameters
from vit.weights.model import Model

CPU = {"trainer.accelerator": "cpu", "trainer.precision": "32-true", "folds": 0}


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    """Weights with no head."""
    directory = tmp_path_factory.mktemp("backbone")
    tiny_model(labels=(), image_size=32, pooling="mean").save(directory)
    return directory


def run_finetune(data, out, model, overrides=None, **options):
    return vit.finetune(data, out=out, model=model, overrides=CPU | (overrides or {}), **options)


def read_settings(out):
    return yaml.safe_load((out / "config.yaml").read_text())


@pytest.mark.parametrize("mode", ["probe", "lora", "full"])
def test_each_mode_learns_and_changes_only_its_own_weights(colours, tmp_path, backbone, mode):
    classifier = run_finetune(colours, tmp_path, backbone, mode=mode)
    assert [classifier.predict(colours / "test" / name / "0.png")[0].label for name in COLOURS] == list(COLOURS)
    before, after = vit.load(backbone, device="cpu").network.state_dict(), load_checkpoint(tmp_path)["model_weights"]
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    matrices = {name for name in before if ".blocks." in name and before[name].ndim == 2}
    assert changed == {"probe": set(), "lora": matrices, "full": set(before)}[mode]
    assert resume_run(tmp_path).is_complete


def test_merged_lora_computes_the_same():
    model, images = tiny_model(), torch.randn(2, 3, 16, 16)
    select_trainable_parameters(model.network, frozen_block_count=0, lora_rank=2)
    for name, weight in model.network.named_parameters():
        if name.endswith("lora_out"):
            weight.data.normal_()
    merged = Model.assemble(model.config, merge_lora_weights(model.network))
    assert_close(merged.network(images), model.network(images), atol=1e-4, rtol=0)


def test_the_probe_is_saved_if_training_lowers_the_score(colours, tmp_path, backbone):
    probed = run_finetune(colours, tmp_path / "probe", backbone, {"data.augmentation.crop": 0.4}, mode="probe")
    degraded = run_finetune(colours, tmp_path / "full", backbone, {"model.lr": 3}, epochs=1)
    assert read_column(tmp_path / "full", "val_loss")[-1] > read_column(tmp_path / "full", "val_loss")[0]
    assert np.array_equal(degraded.logits(photo()), probed.logits(photo()))


@pytest.mark.parametrize(("mode", "batches"), [("full", 0), ("full", 4), ("lora", 4)])
def test_it_resumes_exactly_even_without_the_first_weights(colours, tmp_path, backbone, mode, batches):
    weights = shutil.copytree(backbone, tmp_path / "weights")
    run_finetune(colours, tmp_path / "uninterrupted", weights, mode=mode, epochs=3)
    stop = {"trainer.callbacks": describe_callback(StopAt, batches=batches, how="crash")}
    with pytest.raises(ZeroDivisionError):
        run_finetune(colours, tmp_path / "run", weights, stop, mode=mode, epochs=3)
    shutil.rmtree(weights)
    resume_run(tmp_path / "run", ["--trainer.callbacks=null"])
    assert_same_weights(tmp_path / "run", tmp_path / "uninterrupted")


def test_five_images_a_class_all_train_and_it_says_so(vit_command, tmp_path, backbone):
    data = write_classes(tmp_path / "data", dict.fromkeys(COLOURS, 5))
    arguments = "--model.lr", "1e-3", data, "--model", backbone, "--pad", "--no-flip", "--no-color", "--image-size", 24
    arguments += "--folds", 2, "--epochs", 2
    status, _, messages = vit_command("finetune", *arguments, "--out", tmp_path / "run")
    assert status == 0
    for expected in (
        "blue (5)",
        "15 train",
        "all images train",
        "in 2 folds",
        "Expect about",
    ):
        assert expected in messages
    config = vit.load(tmp_path / "run").config
    assert (config.preprocessing.mode, config.preprocessing.size) == ("pad", (24, 24))
    assert 0.2 <= config.temperature < 1
    used = read_settings(tmp_path / "run")
    assert (used["model"]["lr"], used["data"]["augmentation"]["flip"]) == (1e-3, False)
    assert not used["data"]["augmentation"]["colour"]


def test_imbalance_and_temperature_with_enough_images(tmp_path, backbone, caplog):
    caplog.set_level(logging.INFO)
    data = write_classes(tmp_path / "data", {"red": 480, "blue": 20, "green": 20}, size=(8, 8))
    classifier = run_finetune(data, tmp_path / "run", backbone, epochs=1)
    assert read_settings(tmp_path / "run")["data"]["balance"]
    assert max(read_column(tmp_path / "run", "val_balanced_accuracy")) == 1
    assert 0.5 <= classifier.config.temperature < 1
    logits = torch.from_numpy(classifier.logits(photo())) / classifier.config.temperature
    assert classifier.predict(photo())[0].score == pytest.approx(logits.softmax(0).max().item())
    again = run_finetune(data, tmp_path / "again", tmp_path / "run", mode="probe")
    assert again.classes == classifier.classes


def test_multi_label_from_a_csv_through_to_predict(vit_command, tmp_path, backbone):
    random, rows = np.random.default_rng(0), ["path,label,split"]
    for number in range(63):
        is_lit = [bool((number % 7 + 1) & 1 << bit) for bit in range(3)]
        pixels = np.array(is_lit) * 180 + random.integers(60, size=(20, 20, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{number}.png")
        split = "val" if number < 14 else "train"
        rows += [
            f"{number}.png,{name},{split}" for name, on in zip(("red", "green", "blue"), is_lit, strict=True) if on
        ]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    run_finetune(tmp_path / "labels.csv", tmp_path / "run", backbone, colour=False, epochs=3)
    assert score_run(tmp_path / "run", "validate")["val_map"] > 0.95
    row = json.loads(
        vit_command("predict", tmp_path / "2.png", "--model", tmp_path / "run", "--format=jsonl")[1].splitlines()[-1]
    )
    assert {entry["label"] for entry in row["predictions"] if entry["score"] > 0.5} == {"red", "green"}


def test_a_restrictive_licence_is_reported_and_inherited(vit_command, colours, tmp_path):
    model = tiny_model()
    Model(replace(model.config, license="cc-by-nc-4.0"), model.network).save(tmp_path / "weights")
    arguments = colours, "--model", tmp_path / "weights", "--mode=probe", "--data.encoding=cp932"
    messages = vit_command("finetune", *arguments, "--out", tmp_path / "run")[2]
    assert messages.count("licensed under cc-by-nc-4.0") == 1
    assert vit.load(tmp_path / "run").config.license == "cc-by-nc-4.0"
    assert read_settings(tmp_path / "run")["data"]["encoding"] == "cp932"


def test_a_batch_that_exceeds_the_memory_is_accumulated(colours, tmp_path, backbone, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 3_000_000}))
    run_finetune(colours, tmp_path, backbone, epochs=1)
    used = read_settings(tmp_path)
    assert (used["data"]["batch_size"], used["trainer"]["accumulate_grad_batches"]) == (4, 4)


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["probe", "lora", "full"])
def test_fine_tuning_on_cuda(colours, tmp_path, backbone, mode):
    classifier = vit.finetune(colours, out=tmp_path, model=backbone, mode=mode, overrides={"trainer.devices": 1})
    assert classifier.predict(colours / "test/red/0.png")[0].label == "red"
