"""Labels here are arbitrary, so any score well above chance comes from a leak."""

import re
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

import vit
from tests.helpers import photo, tiny_model
from tests.train.helpers import StopAt, describe_callback, fit_run, read_column, resume_run, score_run
from vit.train.classify.module import ClassifierModule


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    directory = tmp_path_factory.mktemp("backbone")
    tiny_model(labels=(), width=96, pooling="mean").save(directory)
    return directory


def save_image(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def run_probe(vit_command, data, backbone, out):
    arguments = data, "--model", backbone, "--mode=probe", "--data.val_fraction=0.3", "--out", out
    status, summary, messages = vit_command("finetune", *arguments)
    assert status == 0, messages
    return summary


def test_copies_stay_on_one_side_and_count_once_in_the_interval(vit_command, backbone, tmp_path):
    for number in range(45):
        image = photo(96, 96, seed=number)
        darker = Image.fromarray((np.asarray(image) * 0.93).astype(np.uint8))
        for copy, variant in enumerate((image, ImageOps.mirror(image), darker)):
            save_image(variant, tmp_path / "data" / "abc"[number % 3] / f"{number}-{copy}.jpg")
    summary = run_probe(vit_command, tmp_path / "data", backbone, tmp_path / "run")
    low, high, images, groups = map(float, re.search(r"([\d.]+)% to ([\d.]+)%\), on (\d+) \D+(\d+)", summary).groups())
    assert low < 100 / 3 < high
    assert (images, high - low > 35) == (3 * groups, True)


def test_the_split_is_stable_under_new_photos_and_scoring_skips_training_images(vit_command, backbone, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    for number in range(60):
        save_image(photo(seed=number), data / "ab"[number % 2] / f"{number}.png")
    run_probe(vit_command, data, backbone, run)
    before = score_run(run, "validate")
    save_image(photo(seed=99), data / "a/000.png")
    assert score_run(run, "validate") == before
    (data / "a/000.png").unlink()
    (tmp_path / "link").symlink_to(data)
    assert score_run(run, "test", [f"--data.root={tmp_path / 'link'}"])["test_top1"] == before["val_top1"]
    copies = shutil.copy(run / "checkpoints/last.ckpt", tmp_path), shutil.copytree(run / "model", tmp_path / "copy")
    for model in (run, *copies):
        summary = vit.evaluate(vit.load(model), data).summary
        assert (summary["images"], summary["top1"]) == (18, pytest.approx(before["val_top1"]))


def write_leaky_dataset(root, clean):
    """The val split has recompressed copies of 12 training images, and `clean` other images."""
    for number in range(12 + clean):
        image, label = photo(96, 96, seed=number), "abc"[number % 3]
        save_image(image, root / ("train" if number < 12 else "val") / label / f"{number}.png")
        if number < 12:
            save_image(image, root / "val" / label / f"{number}.jpg")
    return root


def test_leaked_validation_images_do_not_count_in_the_closing_score(vit_command, backbone, tmp_path):
    data, run = write_leaky_dataset(tmp_path / "data", 18), tmp_path / "run"
    summary = run_probe(vit_command, data, backbone, run)
    evaluation = vit.evaluate(run, data, include_training=True)
    is_correct = evaluation.scores.argmax(axis=1) == evaluation.labelled.argmax(axis=1)
    whole, clean = is_correct.mean(), is_correct[[row["path"].endswith(".png") for row in evaluation.rows()]].mean()
    assert clean < whole == pytest.approx(score_run(run, "validate")["val_top1"])
    assert re.search(rf"Validation accuracy: {clean:.1%} \(.*\), on 18 images", summary)
    assert (
        f"12 validation images have a near-copy in train, so they did not count. With them, val_top1 is {whole:.1%}"
        in summary
    )
    assert vit_command("finetune", "--resume", run)[1] == summary


def test_a_validation_split_that_is_nearly_all_leaked_is_called_too_high(vit_command, backbone, tmp_path):
    summary = run_probe(vit_command, write_leaky_dataset(tmp_path / "data", 3), backbone, tmp_path / "run")
    assert "the validation score is too high" in summary


def test_leaked_validation_images_do_not_pick_the_weights_even_after_a_resume(tmp_path, monkeypatch):
    def validation_step(module, batch, batch_idx):
        """The first epoch gets the new images right, and the second only the more numerous leaked ones."""
        names = map(module.data.datasets["val"].split.get_name, batch.indices.tolist())
        is_correct = torch.tensor([name.endswith(".jpg") == bool(module.current_epoch) for name in names])
        module.tracker.add_batch(torch.eye(3)[(batch.labels + ~is_correct) % 3], batch.labels, batch.indices)

    monkeypatch.setattr(ClassifierModule, "validation_step", validation_step)
    monkeypatch.setattr("vit.train.classify.data.MIN_VALIDATION_SIZE", 6)
    data, run = write_leaky_dataset(tmp_path / "data", 6), tmp_path / "run"
    fit_run(data, run, data__batch_size=6, trainer__callbacks=describe_callback(StopAt, batches=1, how="limit"))
    best = resume_run(run, ["--trainer.callbacks=[]"]).best_metrics
    assert read_column(run, "val_top1") == pytest.approx([6 / 18, 12 / 18])
    assert (best["step"], best["val_top1_clean"]) == (2, 1)
