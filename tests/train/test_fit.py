import json
import os
import shutil
import warnings

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback, Trainer
from PIL import Image
from torch.testing import assert_close

import vit
from tests.helpers import photo, tiny_model, write_classes
from tests.train.helpers import (
    RECIPE,
    build_arguments,
    describe_callback,
    fit_run,
    load_checkpoint,
    read_column,
    score_run,
)
from vit.train import ClassifierModule, ImageData, RunKeeper
from vit.train.optimizers import Muon
from vit.utils.recipes import TEXT_RECIPES, find_recipe, recipe_names


def test_fit_test_and_predict_agree(vit_command, colours, tmp_path):
    out = tmp_path / "run"
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always", UserWarning)
        status, printed, messages = vit_command("fit", *build_arguments(colours, trainer__max_epochs=6), "--out", out)
    assert (status, [str(warning.message) for warning in caught_warnings]) == (0, [])
    assert printed.splitlines()[-1].endswith(f"vit predict PHOTO --model {out}")
    assert "images/s" in messages
    assert "top5" not in printed + (out / "metrics.csv").read_text()
    assert Image.open(out / "curves.png").width > 500
    assert read_column(out, "step") == list(range(1, 25))

    rows = map(json.loads, vit_command("predict", colours / "test", "--model", out, "--format=jsonl")[1].splitlines())
    accuracy = np.mean([f"/{row['predictions'][0]['label']}/" in row["path"] for row in rows])
    scores = dict(line.split() for line in vit_command("test", "--run", out)[1].splitlines())
    assert float(scores["test_top1"]) == accuracy == 1
    assert score_run(out, "test", [f"--data.root={colours / 'test'}"]) == score_run(out, "test")


def test_runs_never_overwrite_anything(vit_command, colours, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(user_config := json.dumps(RECIPE))
    arguments = "fit", "--config", "config.yaml", "--data.root", os.path.relpath(colours)
    assert vit_command(*arguments)[0] == 0
    first = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert vit_command(*arguments)[0] == 0
    for used_directory in ("runs/1", "."):
        status, _, message = vit_command(*arguments, "--out", used_directory)
        assert (status, "never overwrites" in message) == (1, True)
    monkeypatch.chdir("runs")
    assert vit_command("test", "--run", "1")[0] == vit_command("validate", "--run", "2")[0] == 0
    assert {path: path.read_bytes() for path in first} == first
    assert (tmp_path / "config.yaml").read_text() == user_config


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--trainer.strategy=fsdp"], "strategy fsdp is not supported"),
        (["--trainer.precision=bf16-true"], "precision bf16-true"),
        (["--model.learning_rate=1"], "learning_rate"),
        (["--model.architecture.wide=1"], "no setting wide"),
        (["--data.augmentation.erase=2"], "erase"),
        (["--trainer.accumulate_grad_batches=0"], "must be at least 1"),
        (["--seed_everything=-1"], "must be at least 0"),
        (["--trainer.val_check_interval=99"], "number of the training batches"),
        (["--trainer.callbacks=EarlyStopping", "--trainer.callbacks.monitor=val_acc"], "val_top1"),
        (["--config=cifar11"], "cifar10-quick"),
        (["--model.class_path=vit.train.ImageData"], "not a subclass of ClassifierModule"),
    ],
)
def test_invalid_options_are_named(vit_command, colours, tmp_path, arguments, cause):
    status, _, message = vit_command("fit", *build_arguments(colours), *arguments, "--out", tmp_path)
    assert (status, cause in message) == (2, True)


def test_unreadable_files_stop_the_run_unless_skipped(colours, tmp_path):
    data = shutil.copytree(colours, tmp_path / "data")
    os.truncate(data / "train/red/3.png", 300)
    with pytest.raises(vit.VitError, match=r"skip_unreadable(?s:.*)red/3\.png"):
        fit_run(data, tmp_path / "run")
    assert fit_run(data, tmp_path / "run", data__skip_unreadable=True).is_complete


def test_a_standalone_checkpoint_stores_the_class_names(tmp_path):
    names = [*map(str, range(12)), "crème brûlée"]
    fit_run(write_classes(tmp_path / "data", dict.fromkeys(names, 1)), tmp_path / "run")
    expected = vit.load(tmp_path / "run").predict(photo(), top_k=13)
    shutil.move(tmp_path / "run/checkpoints/last.ckpt", tmp_path / "alone.ckpt")
    shutil.rmtree(tmp_path / "run")
    alone = vit.load(tmp_path / "alone.ckpt").predict(photo(), top_k=13)
    assert {p.label: p.score for p in alone} == pytest.approx({p.label: p.score for p in expected})
    assert sorted(prediction.label for prediction in expected) == sorted(names)


@pytest.mark.parametrize("counts", [{"red": 17, "blue": 16}, {"red": 3, "blue": 2}])
def test_odd_sizes_train(tmp_path, counts):
    fit_run(write_classes(tmp_path / "data", counts), tmp_path / "run", data__batch_size=32, data__val_fraction=0)
    assert vit.load(tmp_path / "run").network.head.weight.abs().sum() > 0


class DegradeHead(Callback):
    def on_validation_start(self, trainer, module):
        module.network.head.weight.data.zero_()
        module.network.head.bias.data.copy_(torch.tensor([trainer.current_epoch + 1.0, 0, 0]))


def test_the_best_weights_are_the_model_and_the_last_the_checkpoint(colours, tmp_path):
    fit_run(colours, tmp_path, trainer__max_epochs=3, trainer__callbacks=describe_callback(DegradeHead))
    assert vit.load(tmp_path).network.head.bias[0] == 1
    assert load_checkpoint(tmp_path)["state_dict"]["network.head.bias"][0] == 3


def test_the_average_of_a_short_run_has_learned_and_is_what_is_saved(colours, tmp_path):
    best = fit_run(colours, tmp_path, trainer__max_epochs=6, model__average=0.9999).best_metrics
    assert (best["val_top1"], best["val_loss"] < 0.9) == (1, True)
    assert score_run(tmp_path, "validate")["val_loss"] == pytest.approx(best["val_loss"], abs=1e-6)


def test_accumulation_keeps_the_schedule(colours, tmp_path):
    fit_run(colours, tmp_path / "whole", data__batch_size=8, model__warmup=3)
    fit_run(colours, tmp_path / "parts", data__batch_size=2, model__warmup=3, trainer__accumulate_grad_batches=4)
    rates = read_column(tmp_path / "whole", "lr")
    assert rates == read_column(tmp_path / "parts", "lr")
    assert (len(rates), max(rates), rates[-1]) == (12, 5e-3, 0)


@pytest.mark.parametrize("ending", [{"trainer__max_steps": 6}, {"trainer__check_val_every_n_epoch": 5}])
def test_the_last_weights_are_always_validated(colours, tmp_path, ending):
    assert fit_run(colours, tmp_path, **ending).is_complete
    assert load_checkpoint(tmp_path)["callbacks"]["RunKeeper"]["rows"][-1]["val_loss"] > 0


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_muon_learns_with_clipping_and_a_logger(colours, tmp_path, precision):
    logger = {"class_path": "lightning.pytorch.loggers.CSVLogger", "init_args": {"save_dir": str(tmp_path / "log")}}
    changes = {"trainer__precision": precision, "trainer__gradient_clip_val": 1, "trainer__logger": logger}
    assert (
        fit_run(colours, tmp_path / "run", model__optimizer="muon", trainer__max_epochs=6, **changes).best_metrics[
            "val_top1"
        ]
        == 1
    )
    assert "val_top1" in next((tmp_path / "log").rglob("metrics.csv")).read_text()


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_follows_torchs(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    optimizers = [
        Muon([{"params": [ours], "muon": True}], lr=0.1, weight_decay=0.5),
        torch.optim.Muon([theirs], lr=0.1, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"),
    ]
    for gradient in torch.randn(4, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * theirs.norm()


class ModeRecorder(Callback):
    def __init__(self):
        self.modes, self.batches = [], []

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.modes.append(all(part.training for part in module.network.modules()))
        self.batches.append(batch[0])


@pytest.mark.filterwarnings("ignore")
def test_plain_python_with_stored_weights_and_workers(colours, tmp_path):
    tiny_model(labels=("red", "cat", "blue", "green")).save(tmp_path / "weights")
    images = []
    for workers in (0, 2):
        module = ClassifierModule(tmp_path / "weights", architecture={"drop_path": 0.1}, lr=0).eval()
        before = module(torch.ones(1, 3, 16, 16))
        mode_recorder, directory = ModeRecorder(), tmp_path / f"run{workers}"
        trainer = Trainer(
            max_epochs=2, logger=False, accelerator="cpu", callbacks=[mode_recorder, RunKeeper(directory)]
        )
        trainer.fit(module, ImageData(colours, batch_size=12, workers=workers))
        assert all(mode_recorder.modes)
        assert_close(vit.load(directory, device="cpu").network(torch.ones(1, 3, 16, 16)), before[:, [2, 3, 0]])
        assert load_checkpoint(directory)["global_step"] == 8
        images.append(torch.cat(mode_recorder.batches))
    assert torch.equal(*images)
    assert len(images[0].unique(dim=0)) >= 94  # of 96: two random crops may coincide


@pytest.mark.parametrize("name", [name for name in recipe_names() if name not in ("finetune", *TEXT_RECIPES)])
def test_a_recipe_file_starts_with_its_command(name):
    assert find_recipe(name).read_text().startswith(f"# vit fit --config {name}")


@pytest.mark.gpu
@pytest.mark.parametrize("crop", [0.5, 1])
def test_training_on_cuda(colours, tmp_path, crop):
    changes = {"trainer__accelerator": "cuda", "trainer__devices": 1, "trainer__precision": None}
    assert (
        fit_run(colours, tmp_path, trainer__max_epochs=8, data__augmentation__crop=crop, **changes).best_metrics[
            "val_top1"
        ]
        == 1
    )
