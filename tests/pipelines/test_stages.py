"""The stages around `Trainer.fit`: the token cache, the head's scaling, calibration and the final save."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import LambdaCallback
from torch.utils.data import DataLoader, TensorDataset

import vit
from tests.helpers import tiny_model, write_classes
from tests.train.helpers import StopAt, assert_same_weights, load_checkpoint
from vit.data.dataset import BatchSpec
from vit.storage.unfinished import is_unfinished
from vit.train import ClassifierModule, RunKeeper
from vit.train.classify.features import TokenCache
from vit.weights.model import Model

CPU = {"trainer.accelerator": "cpu", "trainer.precision": "32-true", "folds": 0}
CACHED = {"model.freeze": 0.5, "model.cache_tokens": True}


@pytest.fixture
def run_finetune(colours, model_folder, tmp_path):
    def run(out, overrides, data=colours, **options):
        options = {"model": model_folder, "epochs": 2} | options
        return vit.finetune(data, out=tmp_path / out, overrides=CPU | overrides, **options)

    return run


def test_cached_tokens_train_as_pixels_do(run_finetune, tmp_path):
    plain = {"data.augmentation.crop": 1.0, "data.augmentation.randaugment": 0, "data.resolution_ramp": [1]}
    run_finetune("pixels", plain | CACHED | {"model.cache_tokens": False}, flip=False)
    run_finetune("tokens", plain | CACHED, flip=False)
    weights = [load_checkpoint(tmp_path / name)["model_weights"] for name in ("pixels", "tokens")]
    torch.testing.assert_close(*weights, atol=5e-4, rtol=0)


def test_with_cached_tokens_the_frozen_blocks_do_not_run_in_training(run_finetune):
    def count_frozen_calls(out, overrides):
        calls = []

        def add_hook(trainer, module):
            module.network.encoder.blocks[0].register_forward_hook(lambda *_: calls.append(1))

        run_finetune(out, overrides | {"trainer.callbacks": [LambdaCallback(on_train_start=add_hook)]})
        return len(calls)

    assert count_frozen_calls("tokens", CACHED) == 0
    assert count_frozen_calls("pixels", CACHED | {"model.cache_tokens": False}) >= 6


@pytest.mark.parametrize(("mode", "expected_marks"), [("probe", [False]), ("full", [True, True])])
def test_the_final_model_is_written_once_and_an_earlier_one_is_marked(
    run_finetune, tmp_path, monkeypatch, mode, expected_marks
):
    """A run with steps also saves its probe, which it could otherwise lose."""
    marks, save = [], Model.save
    monkeypatch.setattr(Model, "save", lambda model, path: marks.append(is_unfinished(path)) or save(model, path))
    classifier = run_finetune("run", {}, mode=mode, epochs=None if mode == "probe" else 1)
    assert (marks, is_unfinished(tmp_path / "run/model")) == (expected_marks, False)
    assert classifier.config.unknown


def test_a_plain_loader_calibrates_the_saved_model(model_folder, tmp_path):
    images, labels = torch.randn(60, 3, 16, 16, generator=torch.Generator().manual_seed(0)), torch.arange(60) % 2
    loader = DataLoader(TensorDataset(images, labels), batch_size=30)
    module = ClassifierModule(model_folder, classes=["ant", "bee"], calibrate=True)
    trainer = Trainer(max_epochs=1, accelerator="cpu", logger=False, callbacks=[RunKeeper(tmp_path)])
    trainer.fit(module, loader, loader)
    assert vit.load(tmp_path).config.temperature > 1.5  # the labels are arbitrary
    assert not is_unfinished(tmp_path / "model")


@given(prefix=st.integers(0, 3), kept=st.integers(1, 19), seed=st.integers(0, 2**32))
def test_patch_dropout_keeps_the_prefix_and_other_patches_of_each_image(prefix, kept, seed):
    count = prefix + 20
    numbered = torch.arange(30 * count).reshape(30, count, 1)
    cache = TokenCache(numbered, np.arange(30), np.zeros(30, int), 1, prefix, 1 - kept / 20)
    rows = np.arange(30)[::-1].copy()
    images, positions = np.divmod(cache[BatchSpec(rows, seed)].pixels[..., 0].numpy(), count)
    assert (images == rows[:, None]).all()
    assert (positions[:, :prefix] == np.arange(prefix)).all()
    assert {len(set(row)) for row in positions} == {prefix + kept}
    assert len({frozenset(row) for row in positions}) > 1
    assert torch.equal(cache[BatchSpec(rows)].pixels, numbered[rows].float())


@pytest.mark.parametrize("stop", [StopAt(batches=0, how="crash"), StopAt(batches=4, how="crash")], ids=["0", "4"])
def test_a_run_with_patch_dropout_resumes_exactly(run_finetune, tmp_path, stop):
    with_dropout = CACHED | {"model.patch_dropout": 0.75}
    run_finetune("whole", with_dropout)
    with pytest.raises(ZeroDivisionError):
        run_finetune("run", with_dropout | {"trainer.callbacks": [stop]})
    run_finetune("run", with_dropout, auto_resume=True)
    assert_same_weights(tmp_path / "run", tmp_path / "whole")


def test_patch_dropout_is_refused_where_it_cannot_work(run_finetune, tmp_path):
    with pytest.raises(vit.VitError, match="only with cache_tokens"):
        run_finetune("run", {"model.patch_dropout": 0.5})
    tiny_model(positions="rotary").save(tmp_path / "rotary")
    with pytest.raises(vit.VitError, match="rotary"):
        run_finetune("run", CACHED | {"model.patch_dropout": 0.5}, model=tmp_path / "rotary")


def test_training_starts_from_a_less_confident_head_than_the_probe(run_finetune, colours, tmp_path):
    def compute_confidence(model):
        scores = torch.tensor(vit.load(model, precision="fp32").logits(colours / "train")).softmax(dim=1)
        return scores.gather(1, torch.arange(3).repeat_interleave(16)[:, None]).mean().item()

    run_finetune("run", {"model.lr": 1e-12})
    assert compute_confidence(tmp_path / "run/model") > 0.8
    assert compute_confidence(tmp_path / "run/checkpoints/last.ckpt") == pytest.approx((1 + 1 / 3) / 2, abs=0.01)


def test_logit_adjustment_favours_the_rare_class(run_finetune, tmp_path):
    """The features are constant, so the head learns only a prior, which balanced sampling keeps uniform."""
    constant_backbone = tiny_model(labels=(), pooling="mean")
    constant_backbone.network.patches.projection.weight.data.zero_()
    constant_backbone.save(tmp_path / "blind")
    data = write_classes(tmp_path / "data", {"blue": 64, "red": 4})
    settings = {"model.lr": 0.01, "model.probe": False, "model.label_smoothing": 0.0, "data.resolution_ramp": [1]}
    settings |= {"model.freeze": 1.0}
    classifier = run_finetune("run", settings, data, model=tmp_path / "blind", epochs=12)
    ((common, rare),) = classifier.logits([data / "red/0.png"])
    assert rare - common == pytest.approx(0.5 * np.log(64 / 4), abs=0.3)
