"""Faults that would show only on a GPU or a cluster, caught on a CPU where that is possible."""

import os
import signal
import socket
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path
from traceback import extract_stack
from unittest.mock import MagicMock, Mock

import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from lightning.pytorch import Callback, Trainer
from torch.utils._python_dispatch import TorchDispatchMode

import vit
from tests.helpers import COLOURS
from tests.train.helpers import (
    StopAt,
    assert_same_weights,
    build_arguments,
    describe_callback,
    fit_run,
    load_checkpoint,
    parse_config,
    read_column,
    resume_run,
    start_run,
    wait_until,
)
from vit.data.dataset import BatchSpec
from vit.nn.attention import fused_attention
from vit.pipelines import fit as pipeline
from vit.train import RunKeeper
from vit.train.cluster import Cluster, count_passes
from vit.train.process_state import use_training_device
from vit.train.runner import RunOptions, open_run
from vit.train.workarounds import ExactResume
from vit.utils.recipes import TEXT_RECIPES, find_recipe, recipe_names

PACKAGE = str(Path(vit.__file__).parent)
NO_CALLBACKS = ["--trainer.callbacks=null"]


class CallCounter(TorchDispatchMode):
    """Counts operator calls, and those of our own code that would synchronize a GPU."""

    SYNCHRONIZING_OPERATORS = ("_local_scalar_dense", "nonzero", "masked_select", "unique", "is_nonzero", "equal")

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        self.counts["operators"] += 1
        if operator.overloadpacket.__name__.lstrip("_") in (name.lstrip("_") for name in self.SYNCHRONIZING_OPERATORS):
            caller = next(frame for frame in extract_stack()[-2::-1] if "/torch/_" not in frame.filename)
            self.counts["synchronizations"] += caller.filename.startswith(PACKAGE)
        if operator is torch.ops.aten._to_copy.default and kwargs.get("device", args[0].device) != args[0].device:
            self.counts["blocking copies"] += not kwargs.get("non_blocking")
        return operator(*args, **kwargs)


class StepCounter(Callback):
    """Everything from the start of one step to the start of the next: loading, the pass, the optimizer, callbacks."""

    steps: list[Counter] = []  # noqa: RUF012

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.on_train_epoch_end(trainer, module)
        self.calls = CallCounter().__enter__()
        self.steps.append(self.calls.counts)

    def on_train_epoch_end(self, trainer, module):
        if calls := vars(self).pop("calls", None):
            calls.__exit__(None, None, None)


def build_small_recipe(name, colours, model_folder, batch_size):
    recipe = [f"--config={find_recipe(name)}", f"--data.root={colours}", "--model.compile=false"]
    pretrained = parse_config(recipe).model.weights
    shape = ["--model.architecture.depth=2", "--model.architecture.width=48", "--model.image_size=32"]
    recipe += [f"--model.weights={model_folder}", "--model.image_size=16"] if pretrained else shape
    recipe += ["--trainer.accumulate_grad_batches=1", f"--data.batch_size={batch_size}", "--trainer.accelerator=cpu"]
    return [*recipe, "--model.unknown_share=0"]


@pytest.mark.parametrize("name", [name for name in recipe_names() if name not in TEXT_RECIPES])
def test_a_recipe_synchronizes_the_device_only_at_logging_steps(colours, model_folder, tmp_path, name):
    StepCounter.steps.clear()
    counting = f"--trainer.callbacks={__name__}.StepCounter", "--trainer.log_every_n_steps=3", "--trainer.max_steps=5"
    assert start_run([*build_small_recipe(name, colours, model_folder, 4), *counting], tmp_path).is_complete
    assert [step["synchronizations"] for step in StepCounter.steps[:4]] == [0, 0, 1, 0]


@pytest.mark.parametrize("name", [name for name in recipe_names() if name not in TEXT_RECIPES])
def test_a_step_stays_on_its_device_and_its_calls_do_not_grow_with_the_batch(colours, model_folder, name):
    """A meta tensor cannot be read, nor mixed with one on the host."""
    with open_run(
        pipeline.CLASSIFICATION, RunOptions(arguments=build_small_recipe(name, colours, model_folder, 4))
    ) as run:
        module, data = pipeline.build_classifier(run, pipeline.load_dataset(run), pipeline.load_weights(run))
    module.trainer = Mock(loggers=[])
    module.to("meta").train()
    counts = []
    for size in (4, 32):
        batch = data.datasets["train"][BatchSpec(torch.arange(size).numpy(), seed=size, size=(16, 16))]
        batch = batch._replace(pixels=batch.pixels.to("meta"), labels=batch.labels.to("meta"))
        module.zero_grad()
        with CallCounter() as calls:
            module.training_step(data.on_after_batch_transfer(batch, 0), 0).backward()
        counts.append(calls.counts)
    assert counts[1]["operators"] <= counts[0]["operators"]
    assert counts[0]["blocking copies"] == counts[0]["synchronizations"] == 0
    assert all(weight.grad.is_meta for weight in module.parameters() if weight.requires_grad)


def test_a_gpu_trains_with_tf32_and_the_setting_is_restored(monkeypatch):
    monkeypatch.setattr(torch.random, "fork_rng", MagicMock())
    with use_training_device(torch.device("cuda")):
        during = torch.get_float32_matmul_precision()
    assert (during, torch.get_float32_matmul_precision()) == ("high", "highest")


def test_a_cpu_does_not_read_the_matmul_precision(monkeypatch):
    """Asking for it raises once a program has used torch's newer `fp32_precision` settings."""
    monkeypatch.setattr(torch, "get_float32_matmul_precision", getter := Mock())
    with use_training_device(torch.device("cpu")):
        assert not getter.called


@pytest.mark.parametrize(("device", "expected_count"), [("cpu", 5), ("cuda", 3)])
def test_a_gpu_skips_the_checkpoint_of_a_short_unvalidated_epoch(
    colours, tmp_path, monkeypatch, device, expected_count
):
    end_epoch, save, steps = RunKeeper.on_train_epoch_end, Trainer.save_checkpoint, []
    module = Mock(device=torch.device(device))
    monkeypatch.setattr(RunKeeper, "on_train_epoch_end", lambda keeper, trainer, _: end_epoch(keeper, trainer, module))
    monkeypatch.setattr(
        Trainer, "save_checkpoint", lambda it, *a, **k: steps.append(it.global_step) or save(it, *a, **k)
    )
    fit_run(colours, tmp_path, trainer__max_epochs=4, trainer__check_val_every_n_epoch=3)
    assert (len(steps), steps[-2:]) == (expected_count, [12, 16])


def test_ranks_do_not_wait_for_each_others_sigterm_at_every_batch(monkeypatch):
    monkeypatch.setattr(torch.distributed, "broadcast", broadcast := Mock())
    trainer = Trainer(accelerator="cpu", logger=False)
    trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor()
    ExactResume().on_train_start(trainer, None)
    trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor()
    assert broadcast.call_count == 1


@pytest.mark.parametrize(("device", "shut_down"), [("cpu", True), ("cuda", False)])
def test_a_rank_that_fails_on_a_gpu_does_not_wait_to_report_it(monkeypatch, device, shut_down):
    monkeypatch.setattr("vit.train.cluster.dist", dist := Mock(is_initialized=Mock(side_effect=[False, True])))
    monkeypatch.setattr("vit.train.workarounds.connect_ranks", Mock())
    trainer = Mock(world_size=2, strategy=Mock(root_device=torch.device(device)))
    with pytest.raises(MemoryError), Cluster(trainer).connect():
        raise MemoryError
    assert dist.destroy_process_group.called == shut_down


def test_the_translator_disables_cudnn_attention(monkeypatch):
    allowed, attention = [], torch.nn.functional.scaled_dot_product_attention

    def record_backend(*arguments, **settings):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attention(*arguments, **settings)

    from vit.text.training import TranslatorModule

    module = TranslatorModule(Path(__file__).parents[1] / "stored/translator-format-1")
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", record_backend)
    module.train()(*torch.ones(2, 1, 3, dtype=torch.long))
    module.translator.translate("un chat")
    assert (len(allowed) > 3, any(allowed)) == (True, False)
    fused_attention(*torch.ones(3, 1, 1, 2, 4), None)
    assert allowed[-1]


@given(st.integers(1, 1024), st.integers(0, 500), st.integers(1, 10**5))
def test_the_passes_are_the_fewest_that_fit(samples, cost, memory):
    fitting = [n for n in range(1, samples + 1) if samples % n == 0 and 2 * cost * samples <= memory * n]
    assert count_passes(samples, cost, memory) == min(fitting, default=samples)


@pytest.mark.parametrize(("gpus", "gigabytes", "passes"), [(8, 80, 1), (1, 80, 2), (1, 16, 16)])
def test_the_recipes_accumulate_only_as_far_as_the_memory_needs(gpus, gigabytes, passes):
    config = parse_config([f"--config={find_recipe('imagenet-deit-b16')}"])
    cluster = Mock(world_size=gpus, memory_bytes=gigabytes * 2**30, device=torch.device("cuda"), is_fp32=False)
    cluster.gather = lambda own: [1, own]  # rank 0 has more memory than it needs
    pipeline.fit_batch_to_memory(Mock(config=config, cluster=cluster), None)
    assert (config.trainer.accumulate_grad_batches, config.data.batch_size) == (passes, 1024 // passes)


@pytest.mark.parametrize("batches", [2, 4])
def test_the_accumulation_may_change_on_resume(colours, tmp_path, batches):
    deterministic = {"model__architecture": {"patch_size": 4, "width": 16, "depth": 2, "heads": 2}}
    deterministic |= {"data__augmentation": {"crop": 1, "flip": False}}
    uninterrupted = fit_run(colours, tmp_path / "uninterrupted", **deterministic).directory
    fit_run(
        colours,
        tmp_path / "run",
        trainer__callbacks=describe_callback(StopAt, batches=batches, how="limit"),
        **deterministic,
    )
    with pytest.raises(vit.VitError, match="batch_size times"):
        resume_run(tmp_path / "run", ["--data.batch_size=4"])
    resume_run(tmp_path / "run", ["--data.batch_size=4", "--trainer.accumulate_grad_batches=3", *NO_CALLBACKS])
    for name in ("step", "epoch", "lr", "train_loss"):
        assert read_column(tmp_path / "run", name) == pytest.approx(read_column(uninterrupted, name), abs=1e-4)


def test_a_metrics_file_that_a_spreadsheet_has_locked_does_not_end_the_run(colours, tmp_path, monkeypatch):
    rename, refusals = Path.replace, iter(range(2))

    def replace_unless_locked(source, target):
        if target.name == "metrics.csv" and next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied", str(source))
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    assert fit_run(colours, tmp_path, trainer__max_epochs=3).is_complete
    assert (next(refusals, None), read_column(tmp_path, "step")) == (None, list(range(1, 13)))


def test_without_nccl_the_ranks_use_gloo(monkeypatch):
    monkeypatch.setattr("torch.distributed.is_nccl_available", lambda: False)
    cluster = Cluster.from_config(parse_config(["--trainer.accelerator=cpu", "--trainer.devices=2"]).trainer)
    monkeypatch.setattr(cluster.trainer.strategy.launcher, "launch", Mock())
    with cluster.connect():
        assert cluster.trainer.strategy.process_group_backend == "gloo"


class SendSlurmWarning(Callback):
    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        if trainer.global_step == 3:
            signal.raise_signal(signal.SIGUSR1)


def test_slurms_warning_saves_and_requeues_and_the_same_command_continues(vit_command, colours, tmp_path, monkeypatch):
    uninterrupted = fit_run(colours, tmp_path / "uninterrupted").directory
    (tmp_path / "scontrol").write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/asked"\n')
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    for name, value in {"NTASKS": 1, "JOB_NAME": "train", "JOB_ID": 77, "PROCID": 0, "LOCALID": 0}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    arguments = (
        "fit",
        *build_arguments(colours, trainer__callbacks=describe_callback(SendSlurmWarning)),
        "--out",
        tmp_path / "run",
    )
    assert vit_command(*arguments, "--auto-resume")[0] == 1
    assert (load_checkpoint(tmp_path / "run")["global_step"], (tmp_path / "asked").read_text()) == (3, "requeue 77\n")
    assert "model.lr cannot change" in vit_command(*arguments, "--auto-resume", "--model.lr=1")[2]
    assert vit_command(*arguments, "--auto-resume")[0] == 0
    assert_same_weights(tmp_path / "run", uninterrupted)


def launch_two_nodes(*arguments):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    command = ["-m", "vit", "fit", *map(str, arguments)]
    return [
        subprocess.Popen(
            [*torchrun, f"--master-port={port}", f"--node-rank={node}", *command],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for node in range(2)
    ]


def test_two_nodes_train_from_tar_shards_resume_after_a_kill_and_share_errors(colours, tmp_path):
    (shards := tmp_path / "shards").mkdir()
    for number, name in enumerate(COLOURS):
        (tmp_path / "label").write_text(str(number))
        with tarfile.open(shards / f"train-{number:04}.tar", "w") as shard:
            for file in sorted((colours / "train" / name).iterdir()):
                shard.add(file, f"{name}{file.stem}.png")
                shard.add(tmp_path / "label", f"{name}{file.stem}.cls")
    recipe = ["--config=imagenet-s16", f"--data.root={shards}", "--global_batch_size=8", "--trainer.max_epochs=8"]
    recipe += ["--model.architecture.depth=1", "--model.architecture.width=24", "--model.image_size=32"]
    recipe += ["--trainer.accelerator=cpu", "--checkpoint_minutes=0"]

    def wait_for_nodes(nodes):
        outputs = [node.communicate(timeout=300)[0] for node in nodes]
        return [node.returncode for node in nodes], outputs

    statuses, outputs = wait_for_nodes(launch_two_nodes(*recipe, "--out", tmp_path / "uninterrupted"))
    assert statuses == [0, 0], outputs
    command = *recipe, "--out", tmp_path / "run", "--auto-resume"
    nodes = launch_two_nodes(*command)
    wait_until((tmp_path / "run/model").exists, lambda: nodes[1].poll() is None)
    for process in [*psutil.Process(nodes[1].pid).children(recursive=True), nodes[1]]:
        process.kill()
    assert 0 not in wait_for_nodes(nodes)[0]
    assert load_checkpoint(tmp_path / "run")["global_step"] < load_checkpoint(tmp_path / "uninterrupted")["global_step"]
    statuses, outputs = wait_for_nodes(launch_two_nodes(*command))
    assert statuses == [0, 0], outputs
    assert_same_weights(tmp_path / "run", tmp_path / "uninterrupted")
    statuses, outputs = wait_for_nodes(launch_two_nodes(*command[:-1]))
    assert (0 in statuses, ["never overwrites" in output for output in outputs]) == (False, [True, True])
