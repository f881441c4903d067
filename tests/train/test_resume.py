import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from torch.testing import assert_close

import vit
from tests.helpers import command, run_vit, write_classes
from tests.train.helpers import (
    StopAt,
    assert_same_weights,
    build_arguments,
    describe_callback,
    fit_run,
    load_checkpoint,
    read_column,
    resume_run,
    start_run,
    wait_until,
)

COMPLEX_SETTINGS = {
    "model__optimizer": "muon",
    "model__average": 0.9,
    "data__batch_size": 6,
    "data__resolution_ramp": [0.5, 1],
    "trainer__accumulate_grad_batches": 2,
    "trainer__max_epochs": 3,
    "checkpoint_minutes": 0,
}
NO_CALLBACKS = ["--trainer.callbacks=null"]


@pytest.fixture(scope="module")
def uninterrupted(colours, tmp_path_factory):
    return fit_run(colours, tmp_path_factory.mktemp("uninterrupted"), **COMPLEX_SETTINGS).directory


@pytest.mark.parametrize("batches", [1, 6, 8, 9, 13, 23])
@pytest.mark.parametrize("how", ["crash", "signal", "limit"])
def test_a_resumed_run_equals_the_uninterrupted_one(colours, uninterrupted, tmp_path, how, batches):
    def start_interrupted_run():
        return fit_run(
            colours,
            tmp_path,
            trainer__callbacks=describe_callback(StopAt, batches=batches, how=how),
            **COMPLEX_SETTINGS,
        )

    if how == "limit":
        assert start_interrupted_run().is_complete == (batches == 23)
    else:
        with pytest.raises(ZeroDivisionError if how == "crash" else vit.VitError):
            start_interrupted_run()
    assert load_checkpoint(tmp_path)["global_step"] == (batches + (how != "crash")) // 2
    assert resume_run(tmp_path, NO_CALLBACKS).is_complete
    assert_same_weights(tmp_path, uninterrupted)
    for name in ("step", "lr", "train_loss"):
        assert read_column(tmp_path, name) == read_column(uninterrupted, name)


@pytest.mark.parametrize("limits", [{"trainer__max_epochs": -1, "trainer__max_steps": 10}, {"trainer__max_steps": 99}])
@pytest.mark.parametrize("batches", [8, 11])
def test_a_run_with_max_steps_resumes_exactly(colours, tmp_path, limits, batches):
    uninterrupted = fit_run(colours, tmp_path / "uninterrupted", **COMPLEX_SETTINGS | limits).directory
    with pytest.raises(ZeroDivisionError):
        fit_run(
            colours,
            tmp_path / "run",
            trainer__callbacks=describe_callback(StopAt, batches=batches, how="crash"),
            **COMPLEX_SETTINGS | limits,
        )
    with pytest.raises(ZeroDivisionError):
        resume_run(tmp_path / "run")
    assert resume_run(tmp_path / "run", NO_CALLBACKS).is_complete
    assert_same_weights(tmp_path / "run", uninterrupted)


def test_a_run_that_was_killed_in_its_first_save_starts_again(colours, uninterrupted, tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/.last.ckpt.0.partial").touch()
    for name in ("config.yaml", "run.json"):
        shutil.copy(uninterrupted / name, tmp_path)
    assert start_run(build_arguments(colours, **COMPLEX_SETTINGS), tmp_path, auto_resume=True).is_complete
    assert_same_weights(tmp_path, uninterrupted)


def test_resuming_a_finished_run_changes_nothing(uninterrupted, tmp_path):
    copy = shutil.copytree(uninterrupted, tmp_path / "copy")
    assert resume_run(copy).is_complete
    assert_same_weights(copy, uninterrupted)


def test_other_settings_or_data_are_refused_on_resume(colours, tmp_path):
    data = shutil.copytree(colours, tmp_path / "data")
    fit_run(data, tmp_path / "run", trainer__callbacks=describe_callback(StopAt, batches=3, how="limit"))
    with pytest.raises(vit.VitError, match=r"model\.lr cannot change"):
        resume_run(tmp_path / "run", ["--model.lr=0.5"])
    stored = (tmp_path / "run/config.yaml").read_text()
    with pytest.raises(vit.VitError, match="no data at"):
        resume_run(tmp_path / "run", ["--data.root=mistyped"])
    assert (tmp_path / "run/config.yaml").read_text() == stored
    (data / "train/red/0.png").rename(data / "train/blue/new.png")
    with pytest.raises(vit.VitError, match="data has changed"):
        resume_run(tmp_path / "run")
    assert resume_run(tmp_path / "run", [f"--data.root={colours}", *NO_CALLBACKS]).is_complete


@pytest.mark.parametrize("batches", [3, 4, 5])
def test_nan_stops_the_run_and_keeps_a_good_checkpoint(colours, tmp_path, batches):
    with pytest.raises(vit.VitError, match="NaN or infinite"):
        fit_run(
            colours,
            tmp_path,
            checkpoint_minutes=0,
            trainer__callbacks=describe_callback(StopAt, batches=batches, how="nan"),
        )
    assert load_checkpoint(tmp_path)["global_step"] == batches - 1
    assert all(tensor.isfinite().all() for tensor in load_checkpoint(tmp_path)["state_dict"].values())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_saves_and_fails(colours, tmp_path, number):
    arguments = command("fit", *build_arguments(colours, trainer__max_epochs=9999, data__workers=2), "--out", tmp_path)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_until((tmp_path / "metrics.csv").exists, lambda: process.poll() is None)
        for worker in psutil.Process(process.pid).children() if number == signal.SIGTERM else ():
            worker.terminate()  # as a scheduler does
        os.killpg(process.pid, number)
        message = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in message) == (1, False)
    assert f"saved at step {load_checkpoint(tmp_path)['global_step']}" in message


def test_a_full_disk_fails_and_the_run_resumes(colours, uninterrupted, tmp_path):
    fit_run(colours, tmp_path, trainer__callbacks=describe_callback(StopAt, batches=6, how="limit"), **COMPLEX_SETTINGS)
    full = run_vit(
        *("fit", "--resume", tmp_path, *NO_CALLBACKS),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)),
    )
    assert (full.returncode, "cannot write" in full.stderr, "Traceback" in full.stderr) == (1, True, False)
    resume_run(tmp_path)
    assert_same_weights(tmp_path, uninterrupted)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_twenty_kills_some_during_a_save(colours, tmp_path):
    settings = COMPLEX_SETTINGS | {"trainer__max_epochs": 30}
    uninterrupted, directory = fit_run(colours, tmp_path / "uninterrupted", **settings).directory, tmp_path / "killed"
    generator, kills_during_save = random.Random(0), 0

    def is_saving():
        return any(directory.glob("checkpoints/.*.partial"))

    for kill in range(20):
        target, arguments = (
            (resume_run, (directory,)) if kill else (start_run, (build_arguments(colours, **settings), directory))
        )
        stale_files = set(directory.glob("checkpoints/.*.partial"))
        process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
        process.start()
        wait_until(lambda old=stale_files: set(directory.glob("checkpoints/.*.partial")) - old, process.is_alive)
        time.sleep(generator.uniform(0, 0.1))
        if kill % 2:
            wait_until(is_saving, process.is_alive)
        process.kill()
        process.join()
        kills_during_save += is_saving()
    assert kills_during_save >= 3
    assert resume_run(directory).is_complete
    assert_same_weights(directory, uninterrupted)
    assert not list(directory.rglob("*.partial"))


def test_two_processes_reach_the_weights_and_metrics_of_one(colours, tmp_path):
    data = tmp_path / "data"
    shutil.copytree(colours / "train", data / "train")
    shutil.copytree(write_classes(tmp_path / "val", {"blue": 5}) / "blue", data / "val/red")
    write_classes(data / "val", {"blue": 0})
    (data / "val/red/0.png").rename(data / "val/blue/0.png")  # the one that is right, and that pads the second rank
    fixed = {
        "model__architecture": {"patch_size": 4, "width": 16, "depth": 2, "heads": 2, "dropout": 0, "drop_path": 0},
        "data__augmentation": {"crop": 1, "flip": False},
        "trainer__max_epochs": 5,
    }
    one = fit_run(data, tmp_path / "one", **fixed).directory
    stop = describe_callback(StopAt, batches=7, how="signal")
    arguments = build_arguments(data, trainer__devices=2, trainer__callbacks=stop, **fixed)
    stopped = run_vit("fit", *arguments, "--out", tmp_path / "two")
    assert (stopped.returncode != 0, load_checkpoint(tmp_path / "two")["global_step"]) == (True, 7), stopped.stderr
    done = run_vit("fit", "--resume", tmp_path / "two", *NO_CALLBACKS)
    assert (done.returncode, done.stdout.count("The model is in")) == (0, 1), done.stderr
    # Softmax cancels a key's bias, so its gradient is rounding noise, which Adam magnifies.
    ones, twos = (
        {k: v for k, v in load_checkpoint(f)["state_dict"].items() if "key.bias" not in k}
        for f in (one, tmp_path / "two")
    )
    assert_close(twos, ones, atol=1e-4, rtol=0)
    assert read_column(tmp_path / "two", "val_top1")[-1] == pytest.approx(0.2)
    assert read_column(tmp_path / "two", "val_loss") == pytest.approx(read_column(one, "val_loss"), abs=1e-4)


@pytest.mark.gpu
def test_resuming_on_cuda(colours, tmp_path):
    settings = COMPLEX_SETTINGS | {"trainer__accelerator": "cuda", "trainer__devices": 1}
    fit_run(colours, tmp_path / "uninterrupted", **settings)
    fit_run(colours, tmp_path / "run", trainer__callbacks=describe_callback(StopAt, batches=6, how="limit"), **settings)
    resume_run(tmp_path / "run", NO_CALLBACKS)
    assert read_column(tmp_path / "run", "train_loss") == pytest.approx(
        read_column(tmp_path / "uninterrupted", "train_loss"), abs=1e-3
    )


def test_a_version_1_run_from_plain_python_has_no_config_and_is_still_used(vit_command, colours, tmp_path):
    stored = Path(__file__).parents[1] / "stored/run-format-1"
    run = shutil.copytree(stored, tmp_path / "run", ignore=shutil.ignore_patterns("config.yaml"))
    assert vit_command("evaluate", colours / "test", "--model", run)[0] == 0


def test_auto_resume_takes_a_corrected_command_after_a_start_that_failed(colours, tmp_path):
    with pytest.raises(vit.VitError, match="val_check_interval"):
        start_run(build_arguments(colours, trainer__val_check_interval=99), tmp_path, auto_resume=True)
    assert start_run(build_arguments(colours, trainer__val_check_interval=2), tmp_path, auto_resume=True).is_complete
