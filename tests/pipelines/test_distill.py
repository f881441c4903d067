import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import torch
import torch.nn.functional as F
import yaml
from PIL import Image

import vit
from tests.helpers import COLOURS, photo, run_vit, tiny_model, write_classes
from tests.train.helpers import StopAt, assert_same_weights, describe_callback, load_checkpoint
from tests.weights.families import save_family
from vit.data.duplicates.identity import compute_content_ids
from vit.data.duplicates.leakage import find_record
from vit.data.sources import open_data
from vit.errors import VitError
from vit.model.architecture import ViTConfig
from vit.model.preprocessing import Preprocessing
from vit.model.tasks import MULTI_LABEL
from vit.model.thresholds import Threshold
from vit.pipelines import teacher
from vit.pipelines.student import STUDENT_PRESETS, select_student, select_student_size
from vit.storage.teacher_outputs import TeacherOutputs
from vit.train.distill.data import TeacherData
from vit.train.distill.module import StudentModule
from vit.weights.model import Model

CPU = {"trainer.accelerator": "cpu", "trainer.precision": "32-true"}
OPTIONS = [f"--{key}={value}" for key, value in CPU.items()]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A teacher of colours with its labelled images, unlabelled photos, and weights for a student."""
    workspace = tmp_path_factory.mktemp("distill")
    write_classes(workspace / "labelled", dict.fromkeys(COLOURS, 6))
    write_classes(workspace / "new", dict.fromkeys(COLOURS, 30), seed=1)
    (workspace / "unlabelled").mkdir()
    for number, file in enumerate(
        sorted(write_classes(workspace / "truth", dict.fromkeys(COLOURS, 30), seed=2).glob("*/*"))
    ):
        shutil.copy(file, workspace / "unlabelled" / f"{number}.png")
    tiny_model((), pooling="mean", width=32).save(workspace / "large")
    tiny_model((), pooling="mean", depth=1).save(workspace / "little")
    no_rule = CPU | {"model.unknown_share": 0, "folds": 0}
    vit.finetune(
        workspace / "labelled", out=workspace / "teacher", model=workspace / "large", mode="probe", overrides=no_rule
    )
    return workspace


def run_distill(workspace, data, out, overrides=None, **options):
    options = {"teacher": workspace / "teacher", "model": workspace / "little", "epochs": 2} | options
    return vit.distill([workspace / name for name in data], out=out, overrides=CPU | (overrides or {}), **options)


def save_modified_teacher(workspace, directory, **changes):
    model = Model.read(workspace / "teacher/model")
    Model(replace(model.config, **changes), model.network).save(directory)
    return directory


def compute_ids(directory):
    return compute_content_ids(open_data(directory).splits["train"])


def test_a_student_learns_from_unlabelled_photos_alone(workspace, tmp_path, capsys):
    student = run_distill(workspace, ["unlabelled"], tmp_path, {"model.probe": False, "model.lr": 2e-2}, epochs=6)
    assert student.classes == vit.load(workspace / "teacher").classes
    assert student.config.unknown
    assert vit.evaluate(student, workspace / "new").summary["top1"] > 0.95
    summary = capsys.readouterr().out
    assert "Agreement, 9 images" in summary
    assert "Accuracy" not in summary


def test_the_loss_is_half_hintons_and_half_the_usual_one():
    module = StudentModule(tiny_model(()), classes=["a", "b", "c"], label_smoothing=0.1)
    module.data = TeacherData(softening=3.0)
    logits, teacher_logits = torch.randn(2, 5, 3, generator=torch.Generator().manual_seed(0))
    logits.requires_grad_()
    divergence = F.kl_div((logits / 3).log_softmax(1), (teacher_logits / 3).softmax(1), reduction="batchmean")
    expected = (9 * divergence + F.cross_entropy(logits, teacher_logits.argmax(1), label_smoothing=0.1)) / 2
    losses = expected, module.loss(logits, (teacher_logits / 3).softmax(1))
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in losses))


def test_agreement_does_not_choose_the_weights(workspace, tmp_path, capsys):
    run_distill(workspace, ["unlabelled"], tmp_path, {"model.lr": 3.0})  # this rate degrades the initial head
    assert "of step 4:" in capsys.readouterr().out


def test_the_head_alone_already_follows_the_teacher(workspace, tmp_path):
    student = run_distill(workspace, ["unlabelled"], tmp_path, {"trainer.max_steps": 0}, epochs=None)
    ours, theirs = (model.logits(workspace / "new") for model in (student, vit.load(workspace / "teacher")))
    assert np.corrcoef(ours.ravel(), (theirs - theirs.mean(axis=1, keepdims=True)).ravel())[0, 1] > 0.95


def test_no_accuracy_comes_from_images_that_the_teacher_trained_on(workspace, tmp_path, capsys):
    run_distill(workspace, ["labelled", "unlabelled"], tmp_path / "seen", epochs=1)
    assert "Accuracy" not in capsys.readouterr().out
    run_distill(workspace, ["labelled", "new", "unlabelled"], tmp_path / "unseen", epochs=1)
    assert "Accuracy" in capsys.readouterr().out
    record = find_record(tmp_path / "unseen")
    assert np.isin(record.validated, compute_ids(workspace / "new")).sum() >= 15
    assert not np.isin(record.validated, compute_ids(workspace / "labelled")).any()


def test_copies_of_validation_and_test_images_in_the_pile_do_not_train(workspace, tmp_path):
    for split, source in (("train", "labelled"), ("val", "new"), ("test", "truth")):
        shutil.copytree(workspace / source, tmp_path / "data" / split)
    shutil.copytree(workspace / "unlabelled", tmp_path / "unlabelled")
    shutil.copy(workspace / "new/red/0.png", tmp_path / "unlabelled/val.png")
    run_distill(workspace, [tmp_path / "unlabelled", tmp_path / "data"], tmp_path / "run", epochs=1)
    record = find_record(tmp_path / "run")
    assert set(record.trained) == set(compute_ids(workspace / "labelled"))
    assert set(record.validated) == set(compute_ids(workspace / "new"))


def test_table_options_are_for_the_first_data(workspace, tmp_path, capsys):
    rows = [f"{file},{file.parent.name},red" for file in sorted(workspace.glob("new/*/*"))]
    (tmp_path / "table.csv").write_text("\n".join(["file,first,second", *rows]))
    run_distill(workspace, [tmp_path / "table.csv", "unlabelled"], tmp_path / "run", epochs=1, label_column="first")
    assert "Accuracy" in capsys.readouterr().out


def test_a_label_overrides_the_teacher(workspace, tmp_path):
    for name, truth in zip(COLOURS, ("green", "blue", "red"), strict=True):
        shutil.copytree(workspace / "new" / truth, tmp_path / "swapped" / name)
    student = run_distill(
        workspace, [tmp_path / "swapped"], tmp_path / "run", {"model.probe": False, "model.lr": 2e-2}, epochs=6
    )
    assert student.predict(workspace / "truth/green/0.png")[0].label == "blue"


def test_a_killed_run_resumes_to_the_same_weights_without_its_teacher(workspace, tmp_path, vit_command):
    shutil.copytree(workspace / "teacher", tmp_path / "teacher")
    shutil.copytree(workspace / "unlabelled", tmp_path / "unlabelled")
    data, own = ["labelled", tmp_path / "unlabelled"], tmp_path / "teacher"
    run_distill(workspace, data, tmp_path / "whole", teacher=own)
    crash = {"trainer.callbacks": describe_callback(StopAt, batches=4, how="crash"), "checkpoint_minutes": 0}
    with pytest.raises(ZeroDivisionError):
        run_distill(workspace, data, tmp_path / "killed", crash, teacher=own)
    assert load_checkpoint(tmp_path / "killed")["global_step"] == 4
    shutil.rmtree(own)
    photo().save(tmp_path / "unlabelled/added-later.png")
    assert vit_command("distill", "--resume", tmp_path / "killed", "--trainer.callbacks=null")[0] == 0
    assert_same_weights(tmp_path / "whole", tmp_path / "killed")
    assert "val_agreement" in vit_command("validate", "--run", tmp_path / "killed")[1]
    assert "test_top1" in vit_command("test", "--run", tmp_path / "killed", "--data.root", workspace / "new")[1]
    (tmp_path / "unlabelled/0.png").unlink()
    assert "data has changed" in vit_command("fit", "--resume", tmp_path / "killed")[2]


def test_a_second_run_takes_the_outputs_of_the_same_teacher_from_the_cache(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("vit.data.duplicates.identity._MIN_CACHED_IMAGES", 1)
    runs, predict = [], teacher._predict_rows
    monkeypatch.setattr(teacher, "_predict_rows", lambda *arguments: runs.append(1) or predict(*arguments))
    other = Model.read(workspace / "teacher/model")
    other.network.head.bias.data += 1
    other.save(tmp_path / "other")
    for number, (model, passes) in enumerate(
        [(workspace / "teacher", 1), (workspace / "teacher", 1), (tmp_path / "other", 2)]
    ):
        run_distill(
            workspace, ["unlabelled"], tmp_path / str(number), {"trainer.max_steps": 0}, teacher=model, epochs=None
        )
        assert len(runs) == passes


def test_class_names_and_photos_are_enough(workspace, tmp_path, vit_command):
    save_family(tmp_path / "reader", "siglip")
    arguments = ["--teacher", tmp_path / "reader", "--labels", "cat, dog: a puppy", "--model", workspace / "little"]
    status, _, messages = vit_command(
        "distill", workspace / "unlabelled", *arguments, "--epochs=1", "--out", tmp_path / "run"
    )
    assert status == 0, messages
    assert [entry.id for entry in vit.load(tmp_path / "run").classes] == ["cat", "dog"]
    expected = vit.load(tmp_path / "reader", labels={"cat": "", "dog": "a puppy"}).logits(workspace / "unlabelled")
    np.testing.assert_allclose(TeacherOutputs.load(tmp_path / "run/teacher.npz").logits, expected, atol=0.1)


def test_optimize_takes_a_run_as_its_teacher_with_its_student_as_the_draft(workspace, tmp_path, monkeypatch):
    pytest.importorskip("openvino")

    def stop(models, *_):
        raise KeyError({name: model.config.architecture.width for name, model in models.items()})

    monkeypatch.setattr("vit.deploy.optimize.Bench", stop)
    run_distill(workspace, ["unlabelled"], tmp_path / "run", epochs=1)
    for model, widths in (("run", {"model": 32, "draft": 16}), ("run/model", {"model": 16})):
        with pytest.raises(KeyError) as stopped:
            vit.optimize(tmp_path / model, workspace / "new", out=tmp_path / "fast")
        assert stopped.value.args == (widths,)


def test_a_multi_label_teacher_gives_a_multi_label_student(workspace, tmp_path):
    model = Model.read(workspace / "teacher/model")
    model.network.head.bias.data -= torch.from_numpy(
        vit.load(workspace / "teacher").logits(workspace / "new").mean(axis=0)
    )
    Model(replace(model.config, task=MULTI_LABEL), model.network).save(tmp_path / "teacher")
    student = run_distill(workspace, ["unlabelled"], tmp_path / "run", teacher=tmp_path / "teacher")
    ours, theirs = (it.logits(workspace / "new") > 0 for it in (student, vit.load(tmp_path / "teacher")))
    assert student.config.multi_label
    assert (ours == theirs).mean() > 0.9


def test_a_recall_target_is_fitted_again_and_needs_true_labels(workspace, tmp_path):
    strict = save_modified_teacher(workspace, tmp_path / "teacher", thresholds=(Threshold(2, 0.2, min_recall=0.8),))
    with pytest.raises(VitError, match="at least 11 held-out images of 'red', and there are 0"):
        run_distill(workspace, ["unlabelled"], tmp_path / "refused", teacher=strict)
    assert not (tmp_path / "refused").exists()
    student = run_distill(workspace, ["new", "unlabelled"], tmp_path / "run", teacher=strict)
    assert student.config.targets == vit.load(strict).config.targets
    assert student.config.thresholds[0].value != 0.2


def test_photos_that_the_teacher_flags_as_unknown_are_left_out(workspace, tmp_path):
    vit.finetune(workspace / "new", out=tmp_path / "teacher", model=workspace / "large", mode="probe", overrides=CPU)
    shutil.copytree(workspace / "unlabelled", tmp_path / "unlabelled")
    Image.new("RGB", (20, 20)).save(tmp_path / "unlabelled/black.png")
    known = [not it.unknown for it in vit.load(tmp_path / "teacher", precision="fp32").predict(tmp_path / "unlabelled")]
    run_distill(workspace, [tmp_path / "unlabelled"], tmp_path / "run", teacher=tmp_path / "teacher", epochs=1)
    assert len(TeacherOutputs.load(tmp_path / "run/teacher.npz").ids) == sum(known) < len(known)


def test_invalid_input_gets_an_error_message(workspace, tmp_path, vit_command):
    def get_error_message(*arguments):
        status, _, messages = vit_command(
            "distill", "--model", workspace / "little", "--out", tmp_path / "run", *arguments
        )
        assert status
        return messages

    teacher_logits = "--teacher", workspace / "teacher"
    assert "--teacher M" in get_error_message(workspace / "unlabelled")
    assert "no classification head" in get_error_message(workspace / "unlabelled", "--teacher", workspace / "large")
    write_classes(tmp_path / "misspelt", {"blue": 2, "green": 2, "redd": 2})
    assert "no class 'redd'" in get_error_message(tmp_path / "misspelt", *teacher_logits)
    assert "inside the image directory" in get_error_message(
        workspace / "unlabelled", *teacher_logits, "--out", workspace / "unlabelled/run"
    )
    shutil.copytree(workspace / "unlabelled", tmp_path / "unlabelled")
    (tmp_path / "unlabelled/broken.jpg").write_bytes(b"half")
    assert "broken.jpg" in get_error_message(tmp_path / "unlabelled", *teacher_logits)
    run_distill(workspace, [tmp_path / "unlabelled"], tmp_path / "run", {"data.skip_unreadable": True}, epochs=1)
    assert len(TeacherOutputs.load(tmp_path / "run/teacher.npz").ids) == 90


def test_an_expired_time_limit_fits_only_the_head(workspace, tmp_path):
    run_distill(workspace, ["labelled", "unlabelled"], tmp_path, epochs=None, time=0.001)
    assert load_checkpoint(tmp_path)["global_step"] == 0


def test_two_processes_share_the_teachers_work(workspace, tmp_path):
    models = "--teacher", workspace / "teacher", "--model", workspace / "little"
    done = run_vit(
        "distill", workspace / "unlabelled", *models, "--epochs=1", "--trainer.devices=2", *OPTIONS, "--out", tmp_path
    )
    assert done.returncode == 0, done.stderr
    expected = vit.load(workspace / "teacher", precision="fp32").logits(workspace / "unlabelled")
    np.testing.assert_allclose(TeacherOutputs.load(tmp_path / "teacher.npz").logits, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("preset", "size", "thumbnails", "student"),
    [
        ("L", (224, 224), False, ("small", (208, 208))),
        ("B", (224, 224), False, ("tiny", (208, 208))),
        ("B", (224, 224), True, ("small", (112, 112))),
        ("S", (224, 224), False, ("tiny", (112, 112))),
        ("B", (160, 320), False, ("tiny", (160, 304))),
    ],
)
def test_the_student_is_sized_for_its_teacher(preset, size, thumbnails, student):
    shape, framing = ViTConfig.preset(preset, num_classes=0), Preprocessing().at_size(size)
    config = replace(tiny_model(()).config, architecture=shape, preprocessing=framing)
    name = select_student(config, thumbnails)
    assert (name, select_student_size(config, ViTConfig.preset(STUDENT_PRESETS[name]))) == student


@pytest.mark.parametrize("squash", [False, True], ids=["crops are safe", "the whole image is needed"])
def test_a_student_squashes_only_if_its_teachers_run_chose_to(workspace, tmp_path, squash):
    model = tiny_model((), pooling="mean")
    as_siglip = Preprocessing(size=(16, 16), resize=(16, 16), mode="squash")
    Model(replace(model.config, preprocessing=as_siglip), model.network).save(tmp_path / "backbone")
    run, overrides = tmp_path / "teacher", CPU | {"model.squash": squash, "model.unknown_share": 0, "folds": 0}
    large = vit.finetune(
        workspace / "labelled", out=run, model=tmp_path / "backbone", mode="probe", overrides=overrides
    )
    student = run_distill(workspace, ["unlabelled"], tmp_path / "student", teacher=run, epochs=1)
    assert large.config.preprocessing.mode == "squash"
    assert student.config.preprocessing.mode == ("squash" if squash else "crop")


def test_multi_band_thumbnails_are_recognised(workspace, tmp_path, vit_command):
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (6, 20, 20, 6), np.uint8)):
        tifffile.imwrite(tmp_path / f"{number}.tif", pixels, photometric="minisblack", planarconfig="contig")
    models = "--teacher", workspace / "teacher", "--model", workspace / "little"
    printed = vit_command("distill", tmp_path, *models, "--data.bands=4,3,2", "--print_config")[1]
    assert yaml.safe_load(printed)["data"]["augmentation"]["crop"] == 0.5
