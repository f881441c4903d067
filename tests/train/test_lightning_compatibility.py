"""What users of Lightning and of its CLI expect to work."""

import json
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import yaml
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.utilities.parsing import lightning_setattr
from torch.testing import assert_close
from torch.utils.data import DataLoader, TensorDataset
from torchvision.transforms import v2

import vit
from tests.helpers import COLOURS, photo, tiny_model, write_classes
from tests.train.helpers import (
    RECIPE,
    StopAt,
    assert_same_weights,
    build_arguments,
    describe_callback,
    fit_run,
    load_checkpoint,
    read_column,
    resume_run,
    score_run,
)
from vit.model.preprocessing import Preprocessing
from vit.pipelines.fit import CLASSIFICATION
from vit.storage.run_directory import RunDirectory
from vit.train import ClassifierModule, ImageData, RunKeeper
from vit.train.parsing import parse_options

pytestmark = pytest.mark.filterwarnings("ignore")
CPU = {"trainer.accelerator": "cpu", "trainer.precision": "32-true", "folds": 0}
QUIET = {"logger": False, "accelerator": "cpu", "enable_progress_bar": False, "enable_model_summary": False}


def create_loader(count=30, seed=0):
    labels = torch.arange(count) % 2
    images = torch.randn(count, 3, 16, 16, generator=torch.Generator().manual_seed(seed)) * 0.2
    return DataLoader(TensorDataset(images + 2 * labels[:, None, None, None] - 1, labels), 10, shuffle=seed == 0)


@pytest.mark.parametrize("keep", [False, True])
def test_the_module_fits_any_loader_and_loads_from_its_checkpoint(model_folder, tmp_path, keep):
    weights = shutil.copytree(model_folder, tmp_path / "weights")
    module = ClassifierModule(weights=weights, classes=["night", "day"], lr=0.01, lora_rank=2, average=0.9)
    trainer = Trainer(max_epochs=8, default_root_dir=tmp_path, callbacks=[RunKeeper(tmp_path / "run")] * keep, **QUIET)
    trainer.fit(module, create_loader(), create_loader(7, seed=1))
    assert trainer.test(module, create_loader(9, seed=2), verbose=False)[0]["test_top1"] == 1
    shutil.rmtree(weights)
    (checkpoint,) = tmp_path.rglob("*.ckpt")
    loaded, (images, _) = ClassifierModule.load_from_checkpoint(checkpoint), next(iter(create_loader(seed=3)))
    assert_close(loaded(images), module.eval()(images))
    assert (loaded.hparams.lr, [entry.label for entry in vit.load(checkpoint).classes]) == (0.01, ["night", "day"])


def test_a_module_with_no_classes_says_how_to_give_them():
    with pytest.raises(vit.VitError, match="classes="):
        Trainer(max_epochs=1, enable_checkpointing=False, **QUIET).fit(ClassifierModule(preset="Ti"), create_loader())


def test_the_data_follows_the_order_of_the_classes_that_are_given(colours, model_folder, tmp_path):
    module = ClassifierModule(model_folder, classes=["red", "green", "blue"], probe=True)
    Trainer(max_steps=1, callbacks=[RunKeeper(tmp_path)], **QUIET).fit(module, ImageData(colours, batch_size=12))
    best = vit.load(tmp_path).predict(colours / "test/red/0.png")[0]
    assert (best.index, best.label) == (0, "red")


def test_plain_python_refuses_to_ignore_a_new_learning_rate(colours, model_folder, tmp_path):
    def train_module(lr, **resuming):
        trainer = Trainer(max_epochs=1, callbacks=[RunKeeper(tmp_path)], **QUIET)
        trainer.fit(ClassifierModule(model_folder, lr=lr), ImageData(colours, batch_size=24), **resuming)

    train_module(0.1)
    with pytest.raises(vit.VitError, match="lr cannot change"):
        train_module(0.2, ckpt_path=tmp_path / "checkpoints/last.ckpt")


class LinearModule(LightningModule):
    def __init__(self, class_count):
        super().__init__()
        self.layer = torch.nn.Linear(3 * 8 * 8, class_count)

    def training_step(self, batch):
        images, targets = batch
        return torch.nn.functional.cross_entropy(self.layer(images.flatten(1)), targets)

    def validation_step(self, batch):
        images, labels = batch
        self.log("accuracy", (self.layer(images.flatten(1)).argmax(dim=1) == labels).float().mean())

    test_step = validation_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def test_image_data_serves_a_module_of_the_users_own(colours, tmp_path):
    def create_data():
        return ImageData(colours, batch_size=12, preprocessing=Preprocessing(size=(8, 8), resize=(8, 8)))

    trainer, data = Trainer(max_epochs=2, default_root_dir=tmp_path, **QUIET), create_data()
    trainer.fit(module := LinearModule(len(data.classes)), data)
    assert trainer.callback_metrics["accuracy"] == 1
    assert trainer.test(module, create_data(), verbose=False) == [{"accuracy": 1}]
    resumed = Trainer(max_epochs=3, default_root_dir=tmp_path, **QUIET)
    resumed.fit(LinearModule(3), create_data(), ckpt_path=next(tmp_path.rglob("*.ckpt")))
    assert resumed.global_step == 12


def test_a_repeated_command_does_not_append_its_callbacks_twice(vit_command, colours, tmp_path):
    appended = "--trainer.callbacks+=EarlyStopping", "--trainer.callbacks.monitor=val_loss"
    for _ in range(2):
        assert vit_command("fit", *build_arguments(colours), *appended, "--out", tmp_path, "--auto-resume")[0] == 0
    assert len(yaml.safe_load((tmp_path / "config.yaml").read_text())["trainer"]["callbacks"]) == 1


class BatchRecorder(Callback):
    def __init__(self):
        self.images = []

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.images.append(batch[0])


def create_albumentations_pipeline():
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations

    return albumentations.Compose([albumentations.Resize(16, 16), albumentations.ToGray(p=1)])


@pytest.mark.parametrize(
    ("transform", "lowest"),
    [
        (lambda: v2.Compose([v2.Resize((16, 16)), v2.Grayscale(3)]), -1),
        (create_albumentations_pipeline, -1),
        (lambda: v2.Compose([v2.Resize((16, 16)), v2.Grayscale(3), v2.ToImage(), v2.ToDtype(torch.float32)]), 1),
    ],
    ids=["torchvision picture", "albumentations", "finished tensor"],
)
def test_a_transform_makes_the_training_images(colours, model_folder, transform, lowest):
    recorder = BatchRecorder()
    trainer = Trainer(max_steps=1, callbacks=[recorder], enable_checkpointing=False, **QUIET)
    trainer.fit(ClassifierModule(model_folder), ImageData(colours, batch_size=12, transform=transform()))
    (images,) = recorder.images
    assert_close(images[:, 0], images[:, 2])
    assert lowest <= images.min() < (0 if lowest < 0 else 255)


class ScaledLoss(ClassifierModule):
    def __init__(self, factor: float = 1.0, **options):
        super().__init__(**options)
        self.factor = factor

    def loss(self, logits, targets):
        return self.factor * super().loss(logits, targets)


class Greyscale(ImageData):
    def __init__(self, level: float = 0.0, **options):
        super().__init__(**options)
        self.level = level

    def on_after_batch_transfer(self, batch, dataloader_idx):
        images, labels = super().on_after_batch_transfer(batch, dataloader_idx)
        return torch.full_like(images, self.level), labels


@pytest.mark.parametrize("form", ["file", "short", "class_path"])
def test_subclasses_through_class_path(vit_command, colours, tmp_path, form):
    name = f"{__name__}.ScaledLoss"
    (tmp_path / "own.yaml").write_text(yaml.dump({"model": {"class_path": name, "init_args": {"factor": 100}}}))
    own = {
        "file": ["--config", tmp_path / "own.yaml"],
        "short": ["--model", name, "--model.init_args.factor", 100],
        "class_path": ["--model.factor=100", f"--model.class_path={name}", f"--data={__name__}.Greyscale"],
    }[form]
    stop = describe_callback(StopAt, batches=2, how="limit")
    status, _, messages = vit_command(
        "fit", *build_arguments(colours, trainer__callbacks=stop), *own, "--out", tmp_path / "r"
    )
    assert status == 0, messages
    assert resume_run(tmp_path / "r", ["--trainer.callbacks=null"]).is_complete
    losses = read_column(tmp_path / "r", "train_loss")
    assert losses[0] == pytest.approx(100 * np.log(3))
    assert (len(losses), losses[-1] > 20) == (8, True)
    if form == "class_path":
        assert max(read_column(tmp_path / "r", "val_top1")) == pytest.approx(1 / 3)


def test_scoring_needs_no_class_that_the_config_names(colours, tmp_path):
    fit_run(colours, tmp_path)
    expected, settings = score_run(tmp_path, "test"), yaml.safe_load((tmp_path / "config.yaml").read_text())
    missing_class = {"class_path": "gone.Gone", "init_args": {"x": 1}}
    settings["trainer"] |= {"logger": missing_class, "callbacks": [missing_class]}
    settings["model"] |= {"class_path": "gone.Module", "factor": 2}
    settings["data"] |= {"class_path": "gone.Data", "level": 2, "transform": missing_class}
    (tmp_path / "config.yaml").write_text(yaml.dump(settings))
    assert score_run(tmp_path, "test") == expected


def test_an_optimizer_and_a_scheduler_as_in_any_lightning_cli(vit_command, colours, tmp_path):
    own = "--optimizer=SGD", "--optimizer.lr=0.4", "--lr_scheduler=StepLR", "--lr_scheduler.step_size=1"
    stop = describe_callback(StopAt, batches=6, how="limit")
    settings = build_arguments(colours, trainer__max_epochs=3, trainer__callbacks=stop)
    assert vit_command("fit", *settings, *own, "--out", tmp_path)[0] == 0
    assert vit_command("fit", "--resume", tmp_path, "--trainer.callbacks=null")[0] == 0
    assert read_column(tmp_path, "lr")[::4] == pytest.approx([0.4, 0.04, 0.004])
    assert "nesterov" in load_checkpoint(tmp_path)["optimizer_states"][0]["param_groups"][0]


def test_ckpt_path_resumes_in_place_or_in_a_new_directory(vit_command, colours, tmp_path):
    uninterrupted, run = fit_run(colours, tmp_path / "uninterrupted").directory, tmp_path / "run"
    fit_run(colours, run, trainer__callbacks=describe_callback(StopAt, batches=6, how="limit"))
    checkpoint = f"--ckpt_path={run / 'checkpoints/last.ckpt'}", "--trainer.callbacks=null"
    assert vit_command("fit", *build_arguments(colours), *checkpoint, "--out", tmp_path / "new")[0] == 0
    assert_same_weights(tmp_path / "new", uninterrupted)
    assert load_checkpoint(run)["global_step"] == 6
    assert "model.lr cannot change" in vit_command("fit", *checkpoint, "--model.lr=1")[2]
    assert vit_command("fit", *checkpoint, "--trainer.max_epochs=3")[0] == 0
    assert read_column(run, "step") == list(range(1, 13))
    assert "test_top1" in vit_command("test", checkpoint[0])[1]


def test_early_stopping_finishes_the_run(colours, model_folder, tmp_path, capsys):
    stopping = EarlyStopping("val_top1", mode="max", patience=1, min_delta=2)
    vit.finetune(colours, out=tmp_path, model=model_folder, epochs=9, overrides=CPU | {"trainer.callbacks": [stopping]})
    summary = capsys.readouterr().out
    assert ("Early stopping ended the run at step 6" in summary, "--resume" in summary) == (True, False)
    assert "95% interval" in summary
    assert resume_run(tmp_path).is_complete
    assert load_checkpoint(tmp_path)["global_step"] == 6


def test_a_run_with_a_python_transform_continues_only_with_it(colours, model_folder, tmp_path):
    def run_finetune(out, *callbacks, **settings):
        overrides = CPU | {"data.transform": v2.RandomResizedCrop(16), "trainer.callbacks": list(callbacks)}
        vit.finetune(colours, out=tmp_path / out, model=model_folder, epochs=2, overrides=overrides, **settings)

    run_finetune("uninterrupted")
    run_finetune("run", StopAt(batches=4, how="limit"))
    with pytest.raises(vit.VitError, match=r"data\.transform as a Python object"):
        resume_run(tmp_path / "run")
    run_finetune("run", auto_resume=True)
    assert_same_weights(tmp_path / "run", tmp_path / "uninterrupted")


def test_finetune_restores_the_process_state(colours, model_folder, tmp_path, monkeypatch):
    def get_process_state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        return generators, dict(os.environ), torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()

    monkeypatch.setattr("vit.utils.memory.ctypes", allocator := Mock())
    finetune, before = vit.finetune, get_process_state()
    finetune(colours, out=tmp_path, model=model_folder, epochs=1, overrides=CPU | {"trainer.deterministic": True})
    assert get_process_state() == before
    assert not allocator.CDLL.called


def test_the_printed_settings_are_those_that_run(vit_command, colours, model_folder, tmp_path, monkeypatch):
    arguments = "finetune", colours, "--model", model_folder, "--out", tmp_path / "run"
    printed = vit_command(*arguments, "--print_config")[1]
    assert not (tmp_path / "run").exists()
    monkeypatch.setattr("vit.pipelines.finetune.load_model", opened := Mock(wraps=vit.weights.load.load_model))
    monkeypatch.setattr("vit.train.classify.data.open_data", listed := Mock(wraps=vit.data.sources.open_data))
    assert vit_command(*arguments)[0] == 0
    assert printed == (tmp_path / "run/config.yaml").read_text()
    assert yaml.safe_load(printed)["trainer"]["max_epochs"] == read_column(tmp_path / "run", "epoch")[-1] > 3
    assert (opened.call_count, listed.call_count) == (1, 1)


def test_concurrent_runs_get_distinct_directories(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(RunDirectory.create_next, [tmp_path] * 40))) == 40


def test_a_new_class_directory_is_reported_as_changed_data(vit_command, colours, tmp_path):
    data = shutil.copytree(colours, tmp_path / "data")
    fit_run(data, tmp_path / "run", trainer__callbacks=describe_callback(StopAt, batches=2, how="limit"))
    write_classes(data / "train", {"grey": 3})
    status, _, message = vit_command("fit", "--resume", tmp_path / "run")
    assert (status, "data has changed" in message) == (1, True)


def test_the_classes_that_a_new_model_drops_are_named(vit_command, colours, tmp_path):
    tiny_model(labels=(*COLOURS, "mauve")).save(tmp_path / "earlier")
    messages = vit_command(
        "finetune", colours, "--model", tmp_path / "earlier", "--mode=probe", "--out", tmp_path / "r"
    )[2]
    assert "has no images of them: 'mauve'." in messages


def test_a_run_of_a_later_release_is_refused_by_name(vit_command, colours, tmp_path):
    (tmp_path / "recipe.yaml").write_text(json.dumps(RECIPE))
    vit_command("fit", "-c", tmp_path / "recipe.yaml", "--data.root", colours, "--out", tmp_path / "run")
    assert vit.load(tmp_path / "run").predict(photo())
    (tmp_path / "run/run.json").write_text('{"format_version": 99, "task": "classify"}')
    assert "run format version 99" in vit_command("test", "--run", tmp_path / "run")[2]


def parse_files(tmp_path, *files):
    for number, content in enumerate(files):
        (tmp_path / f"{number}.yaml").write_bytes(content)
    return parse_options(CLASSIFICATION, [f"--config={tmp_path}/{number}.yaml" for number in range(len(files))])


@pytest.mark.parametrize(
    "content",
    [
        "model: {lr: 1e-4}".encode("utf-16"),
        b"model: {lr: 1e-4}\ndata:\n  # batch_size: 8\nckpt_path: null",
        b"model.lr: 1e-4",
        b"model: part.yaml",
    ],
)
def test_a_second_config_changes_only_what_it_names(tmp_path, content):
    (tmp_path / "part.yaml").write_text("init_args: {lr: 1e-4}")
    first = b"{data: {batch_size: 5, label_column: '7'}, model: {architecture: {depth: 3, heads: 2}}}"
    values = parse_files(tmp_path, first, content, b"", b"model: {architecture: {depth: 4, dropout: 1e-2}}").values
    assert (values["model.lr"], values["data.batch_size"], values["data.label_column"]) == (1e-4, 5, "7")
    assert values["model.architecture"] == {"depth": 4, "heads": 2, "dropout": 0.01}


@pytest.mark.parametrize("key", ["model", "model.class_path"])
def test_a_config_may_name_the_class_alone(tmp_path, key):
    assert parse_files(tmp_path, f"{key}: {__name__}.ScaledLoss".encode()).module_class is ScaledLoss


def test_a_config_in_another_encoding_is_named(tmp_path):
    with pytest.raises(vit.VitError, match=r"0\.yaml is not valid YAML"):
        parse_files(tmp_path, "# café".encode("cp1252"))


def test_early_stopping_that_waits_for_min_epochs_finishes_the_run(colours, tmp_path):
    stopping = describe_callback(EarlyStopping, monitor="val_loss", patience=1, min_delta=9)
    limits = {"trainer__min_epochs": 3, "trainer__max_epochs": 9, "trainer__accumulate_grad_batches": 2}
    assert fit_run(colours, tmp_path, trainer__callbacks=stopping, **limits).is_complete
    assert load_checkpoint(tmp_path)["global_step"] == 6


def test_a_loggers_checkpoint_belongs_to_its_run(vit_command, colours, tmp_path):
    fit_run(
        colours, tmp_path, trainer__logger=True, trainer__callbacks=describe_callback(ModelCheckpoint, save_last=True)
    )
    (checkpoint,) = tmp_path.glob("lightning_logs/*/checkpoints/epoch*")
    assert "trained on all" in vit_command("test", "--ckpt_path", checkpoint, "--data.root", colours / "train")[2]


def test_a_trainer_takes_other_loaders_after_it_has_fitted_our_data(colours, model_folder, tmp_path):
    trainer, module = Trainer(max_steps=1, callbacks=[RunKeeper(tmp_path)], **QUIET), ClassifierModule(model_folder)
    trainer.fit(module, data := ImageData(colours, batch_size=12))
    assert "val_top1" in trainer.validate(module, data, verbose=False)[0]
    own = DataLoader(create_loader().dataset, batch_size=10)
    is_correct = torch.cat(trainer.predict(module, own)).argmax(dim=1) == own.dataset.tensors[1]
    assert trainer.test(module, own, verbose=False)[0]["test_top1"] == pytest.approx(is_correct.float().mean())
    with pytest.raises(ValueError, match="ModelCheckpoint"):
        trainer.test(module, own, ckpt_path="best")


def test_the_rate_that_lr_find_sets_is_used(model_folder):
    module = ClassifierModule(model_folder, classes=["night", "day"])
    lightning_setattr(module, "lr", 0.25)
    trainer = Trainer(max_steps=1, enable_checkpointing=False, **QUIET)
    trainer.fit(module, create_loader())
    assert trainer.optimizers[0].param_groups[0]["initial_lr"] == module.hparams.lr == 0.25


def test_overfit_batches_repeats_the_same_images(colours, model_folder):
    trainer = Trainer(
        max_epochs=2, overfit_batches=1, callbacks=[recorder := BatchRecorder()], enable_checkpointing=False, **QUIET
    )
    trainer.fit(ClassifierModule(model_folder), ImageData(colours, batch_size=12))
    assert_close(*recorder.images)


@pytest.mark.parametrize("command", ["finetune", "distill"])
def test_a_planned_run_resumes_with_no_option_that_shaped_its_plan(vit_command, tmp_path, command):
    assert "is not a run folder" in vit_command(command, "--resume", tmp_path)[2]
    for option in (["--epochs=2"], ["photos"]):
        status, _, message = vit_command(command, "--resume", tmp_path, *option)
        assert (status, "keeps its data and settings" in message) == (2, True)


@pytest.mark.parametrize("stage", ["validate", "test"])
def test_a_fresh_module_is_scored_from_a_checkpoint(colours, model_folder, tmp_path, stage):
    settings = {"weights": model_folder, "lr": 0.01, "lora_rank": 2, "average": 0.5}
    module, trainer = ClassifierModule(**settings), Trainer(max_epochs=2, default_root_dir=tmp_path, **QUIET)
    trainer.fit(module, ImageData(colours, batch_size=12))
    expected = getattr(trainer, stage)(module, ImageData(colours), verbose=False)
    (checkpoint,) = tmp_path.rglob("*.ckpt")
    score_fresh = getattr(Trainer(**QUIET), stage)
    assert (
        score_fresh(ClassifierModule(**settings), ImageData(colours), ckpt_path=checkpoint, verbose=False) == expected
    )
