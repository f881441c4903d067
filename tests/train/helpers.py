import csv
import json
import signal
import time

import torch
from lightning.pytorch import Callback

from vit.pipelines import fit as pipeline
from vit.train.parsing import parse_options
from vit.train.resuming import ResumeSource
from vit.train.runner import RunOptions

RECIPE = {
    "trainer": {"max_epochs": 2, "accelerator": "cpu", "precision": "32-true", "log_every_n_steps": 1},
    "model": {
        "image_size": 16,
        "architecture": {"patch_size": 4, "width": 16, "depth": 2, "heads": 2, "dropout": 0.1, "drop_path": 0.1},
        "lr": 5e-3,
    },
    "data": {"batch_size": 12, "augmentation": {"randaugment": 1, "mixup": 0.2, "cutmix": 1, "erase": 0.2}},
}


def build_arguments(root, **overrides):
    """A small recipe as arguments; `model__lr=1` stands for `--model.lr=1`."""
    flat = {f"{part}.{name}": value for part, section in RECIPE.items() for name, value in section.items()}
    flat |= {"data.root": str(root)} | {name.replace("__", "."): value for name, value in overrides.items()}
    return [f"--{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in flat.items()]


def parse_config(arguments=(), **options):
    return parse_options(pipeline.CLASSIFICATION, arguments, **options).create_config(pipeline.CLASSIFICATION)


def start_run(arguments, out, **settings):
    return pipeline.fit(RunOptions(arguments=arguments, out=out, **settings))


def fit_run(root, out, **overrides):
    return start_run(build_arguments(root, **overrides), out)


def resume_run(directory, arguments=()):
    return pipeline.fit(RunOptions(arguments=arguments, source=ResumeSource.from_run(directory)))


def score_run(directory, stage, arguments=()):
    run = ResumeSource.from_run(directory).directory
    return pipeline.score(ResumeSource(run, run.model), stage, arguments)


def load_checkpoint(directory):
    return torch.load(directory / "checkpoints/last.ckpt", weights_only=True)


def read_column(directory, name):
    with (directory / "metrics.csv").open() as file:
        return [float(row[name]) for row in csv.DictReader(file) if row[name]]


def describe_callback(callback_class, **settings):
    return [{"class_path": f"{callback_class.__module__}.{callback_class.__name__}", "init_args": settings}]


def assert_same_weights(first, second):
    torch.testing.assert_close(
        load_checkpoint(first)["state_dict"], load_checkpoint(second)["state_dict"], atol=0, rtol=0
    )
    assert (first / "model/model.safetensors").read_bytes() == (second / "model/model.safetensors").read_bytes()


def wait_until(condition, process_is_alive):
    deadline = time.monotonic() + 300
    while not condition():
        assert process_is_alive()
        assert time.monotonic() < deadline
        time.sleep(0.001)


class StopAt(Callback):
    """End the run as a crash, a signal or a time limit would, once this many batches are done."""

    def __init__(self, batches: int, how: str):
        self.batches, self.how = batches, how

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        if self.how == "crash" and trainer.fit_loop.total_batch_idx == self.batches:
            raise ZeroDivisionError

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        if trainer.fit_loop.total_batch_idx + 1 >= self.batches:
            if self.how == "limit":
                trainer.should_stop = True
            elif self.how == "signal":
                signal.raise_signal(signal.SIGTERM)
            elif self.how == "nan":
                module.network.norm.bias.data.fill_(float("nan"))
