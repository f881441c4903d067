import logging
import re
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import yaml
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

import vit
from tests.helpers import COLOURS, tiny_model, write_classes
from tests.train.helpers import StopAt, parse_config, read_column
from vit.model.architecture import ViTConfig
from vit.model.config import ModelConfig
from vit.model.preprocessing import Preprocessing
from vit.nn.attention import plain_attention
from vit.nn.vit import ViT
from vit.pipelines import planner
from vit.pipelines.cost_model import DeviceTiming, Schedule, TimeLimit, Workload
from vit.pipelines.dataset_sample import DatasetSample, ResizePolicy
from vit.train.classify.model_init import select_trainable_parameters
from vit.train.classify.probe import CandidateScores
from vit.utils.recipes import shipped_recipe

CPU = {"trainer.accelerator": "cpu", "trainer.precision": "32-true", "folds": 0}
BASE = ModelConfig(architecture=ViTConfig.preset("B", num_classes=0), preprocessing=Preprocessing(), classes=())
TIMING = DeviceTiming(inference=1.4e-12, training=2.2e-12)


@pytest.fixture
def stub_backbones(tmp_path, monkeypatch, caplog):
    """The features of `small` are constant, and those of `siglip2` depend on the image."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO)
    constant_backbone = tiny_model(labels=(), pooling="mean")
    constant_backbone.network.patches.projection.weight.data.zero_()
    constant_backbone.save("small")
    tiny_model(labels=(), pooling="mean").save("siglip2")


def create_selector(arguments=(), device="cpu", mode=None, policy=ResizePolicy("crop", 0.4)):  # noqa: B008
    """For 2,000 training images and the recipe's 3 epochs."""
    cluster = Mock(device=torch.device(device), world_size=1, memory_bytes=4 * 10**10)
    run = Mock(config=parse_config(arguments, base=shipped_recipe("finetune")), cluster=cluster)
    return planner.ScheduleSelector(run, mode, planner.get_recipe(run), policy, Workload(2000, 200, 16))


def read_settings(run):
    return yaml.safe_load((run / "config.yaml").read_text())


def write_marked_dataset(root, size, corner):
    """The class is the colour of one small square, at `corner`."""
    random = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (root / name).mkdir(parents=True)
        for number in range(9):
            pixels = random.integers(100, 120, (*size, 3), np.uint8)
            pixels[corner[0] : corner[0] + 8, corner[1] : corner[1] + 8] = colour
            Image.fromarray(pixels).save(root / name / f"{number}.png")
    return root


@pytest.mark.parametrize(
    ("size", "corner", "input_size"),
    [((16, 64), (4, 0), [8, 32]), ((40, 40), (0, 0), [16, 16])],
    ids=["strip", "square"],
)
def test_a_feature_at_the_image_edge_disables_cropping(stub_backbones, tmp_path, size, corner, input_size):
    data = write_marked_dataset(tmp_path / "data", size, corner)
    classifier = vit.finetune(data, out="run", model="siglip2", epochs=1, overrides=CPU | {"folds": 2})
    used = read_settings(tmp_path / "run")
    assert (used["model"]["squash"], used["model"]["image_size"]) == (True, input_size)
    assert (used["data"]["augmentation"]["crop"], used["data"]["augmentation"]["warp"]) == (1, False)
    assert [classifier.predict(data / name / "0.png")[0].label for name in COLOURS] == list(COLOURS)


def test_auto_selects_the_backbone_with_the_better_probe_and_reports_an_estimate(stub_backbones, vit_command, tmp_path):
    data = write_classes(tmp_path / "data", dict.fromkeys(COLOURS, 5))
    status, summary, messages = vit_command(
        "finetune", data, "--out=run", "--epochs=1", "--any-orientation", "--folds=2"
    )
    used = read_settings(tmp_path / "run")
    assert (status, used["model"]["weights"]) == (0, str(tmp_path / "siglip2"))
    assert used["data"]["augmentation"]["any_orientation"]
    assert "Backbone: siglip2, because a linear probe on 15 images scored 100%" in messages
    assert re.search(r"Cross-validated accuracy: 100.0% \(95% interval: [67]\d", summary)
    assert vit_command("finetune", "--resume=run")[1] == summary


def test_offline_it_uses_what_is_on_disk(tmp_path, monkeypatch, caplog):
    def refuse(repository, **options):
        raise vit.VitError("no network")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vit.weights.hub.snapshot", refuse)
    monkeypatch.setattr("vit.pipelines.planner.try_to_load_from_cache", lambda *names: None)
    tiny_model().save("tiny")
    data = write_marked_dataset(tmp_path / "data", (40, 40), (0, 0))
    vit.finetune(data, out="run", mode="probe", overrides=CPU | {"data.augmentation.crop": 1.0})
    assert read_settings(tmp_path / "run")["model"]["weights"] == str(tmp_path / "tiny")
    assert "Downloading small (90 MB)" in caplog.text


def test_inspection_images_get_dinov2_at_full_size_and_a_reduced_learning_rate(stub_backbones, tmp_path):
    tiny_model(labels=(), pooling="mean", layer_scale=1.0).save("facebook/dinov2-small")
    for file in write_classes(tmp_path / "data", {"blue": 6, "green": 6}, size=(80, 80)).glob("*/*"):
        Image.open(file).convert("L").save(file)
    vit.finetune("data", out="run", epochs=1, overrides=CPU)
    model, data = (read_settings(tmp_path / "run")[part] for part in ("model", "data"))
    assert model["weights"] == str(tmp_path / "facebook/dinov2-small")
    assert (model["freeze"], model["lr"], data["resolution_ramp"]) == (0.5, pytest.approx(4e-5), [1.0])


def test_a_small_validation_split_does_not_select_an_epoch(colours, model_folder, tmp_path):
    vit.finetune(colours, out=tmp_path, model=model_folder, epochs=3, overrides=CPU)
    assert len(read_column(tmp_path, "val_top1")) == 2  # the probe, and the last weights


@pytest.mark.parametrize(
    ("epochs", "overrides", "validations"),
    [(None, {}, 2), (3, {}, 4), (None, {"trainer.check_val_every_n_epoch": 1}, 13)],
    ids=["planned", "given", "asked for"],
)
def test_a_planned_schedule_is_validated_only_at_its_end(model_folder, tmp_path, epochs, overrides, validations):
    for seed, (split, count) in enumerate({"train": 6, "val": 20}.items()):
        write_classes(tmp_path / "data" / split, dict.fromkeys(COLOURS, count), seed=seed)
    vit.finetune(tmp_path / "data", out=tmp_path / "run", model=model_folder, epochs=epochs, overrides=CPU | overrides)
    assert len(read_column(tmp_path / "run", "val_top1")) == validations


def test_a_timed_run_keeps_its_plan_when_it_resumes(colours, model_folder, tmp_path):
    def run_finetune(time, **options):
        overrides = CPU | {"trainer.callbacks": [StopAt(batches=2, how="limit")]}
        vit.finetune(colours, out=tmp_path, model=model_folder, time=time, overrides=overrides, **options)
        return [read_settings(tmp_path)["trainer"][key] for key in ("max_steps", "max_epochs")]

    planned = run_finetune("1m")
    assert max(planned) > 12
    assert run_finetune("1h", auto_resume=True) == planned


@pytest.mark.parametrize("frozen_block_count", [0, 8])
def test_the_operation_count_is_torchs(frozen_block_count):
    with torch.device("meta"):
        network, images = ViT(replace(BASE.architecture, pooling="mean")), torch.zeros(1, 3, 224, 224)
    select_trainable_parameters(network, frozen_block_count, lora_rank=0)
    with FlopCounterMode(display=False) as counter:
        network.features(images, attend=plain_attention).sum().backward()
    schedule = Schedule(network.config, (224, 224), frozen_block_count=frozen_block_count)
    assert schedule.count_training_operations() == pytest.approx(counter.get_total_flops(), rel=0.02)


def test_the_steps_fill_the_time_limit_at_the_measured_speed(colours, model_folder, vit_command, monkeypatch):
    """The clock advances only in the optimizer's step, by a known duration."""
    clock, step = Mock(now=0.0), torch.optim.AdamW.step
    clock.perf_counter = clock.monotonic = lambda: vars(clock).update(now=clock.now + 1e-3) or clock.now
    monkeypatch.setattr("vit.pipelines.cost_model.time", clock)
    monkeypatch.setattr("vit.cli.finetune.time", clock)
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda self: vars(clock).update(now=clock.now + 2) or step(self))
    printed = vit_command("finetune", colours, "--model", model_folder, "--time=10s", "--print_config")[1]
    assert yaml.safe_load(printed)["trainer"]["max_steps"] == 0
    printed = vit_command("finetune", colours, "--model", model_folder, "--time=200s", "--print_config")[1]
    trainer, fold_count = (yaml.safe_load(printed)[key] for key in ("trainer", "folds"))
    assert 90 <= fold_count * max(trainer["max_steps"], 3 * trainer["max_epochs"]) <= 97


def test_the_default_folds_at_most_double_the_cost():
    workload, training = Workload(150, 0, 16), Schedule(BASE.architecture, (224, 224), step_count=108)
    counts = [planner.select_fold_count(replace(training, step_count=steps), workload) for steps in (108, 0)]
    assert counts == [2, 5]
    costs = [training.estimate_cost(replace(workload, fold_count=count), DeviceTiming()) for count in (0, 2)]
    assert 1.8 < costs[1] / costs[0] <= 2


def test_a_smaller_budget_trains_fewer_blocks_and_then_lowers_the_resolution():
    selector = create_selector()
    long, medium, short, shortest = (selector.select(BASE, seconds, TIMING)[0] for seconds in (3000, 250, 150, 70))
    assert [schedule.frozen_block_count for schedule in (long, medium, short)] == [0, 8, 10]
    assert (long.caches_tokens, medium.caches_tokens) == (False, True)
    assert shortest.size < short.size == (224, 224)
    assert not selector.select(BASE, 1, TIMING)[1]
    assert replace(selector, mode="full").select(BASE, 250, TIMING)[0].frozen_block_count == 0


@pytest.mark.parametrize("obstacle", ["augmentation", "memory", "ranks"])
def test_tokens_are_not_cached_where_they_cannot_be(obstacle):
    selector = create_selector(["--data.augmentation.any_orientation=true"] * (obstacle == "augmentation"))
    vars(selector.run.cluster).update({"memory": {"memory_bytes": 10**9}, "ranks": {"world_size": 2}}.get(obstacle, {}))
    schedule, _ = selector.select(BASE, 250, TIMING)
    assert (schedule.frozen_block_count > 6, schedule.caches_tokens) == (True, False)


def test_patches_are_dropped_only_where_crops_are_safe():
    selectors = create_selector(), create_selector(policy=ResizePolicy("squash", 1.0))
    cropped, uncropped = (selector.select(BASE, 250, TIMING)[0] for selector in selectors)
    assert round(14 * 14 * (1 - cropped.patch_dropout)) == 32
    assert (uncropped.caches_tokens, uncropped.patch_dropout) == (True, 0)


def test_a_gpu_trains_all_blocks_of_the_strong_backbone_at_full_resolution():
    selector = create_selector(device="cuda")
    default = selector.get_default(BASE)
    assert (selector.recipe.backbone, default.frozen_block_count, default.ramp) == ("siglip2", 0, (1.0,))
    assert not any(selector.select(BASE, seconds, TIMING)[0].caches_tokens for seconds in (3000, 500, 250, 150))


@pytest.fixture
def plan_with_scores(stub_backbones, tmp_path, vit_command, monkeypatch):
    """Plan with given probe results. The strong backbone has the cost of a ViT-B, so only its top blocks can train."""

    def plan(small_correct, strong_correct):
        def score_probe(sample, model, *arguments, **options):
            is_correct = (strong_correct if model.network.patches.projection.weight.any() else small_correct)[None]
            rows = np.arange(is_correct.size)
            return CandidateScores(is_correct, ~is_correct, rows % 3, rows, True)

        monkeypatch.setattr(DatasetSample, "score_probe", score_probe)
        monkeypatch.setattr(planner, "_MIN_OPERATION_BUDGET", 6e10)
        if not (tmp_path / "data").exists():
            write_classes(tmp_path / "data", dict.fromkeys(COLOURS, 16))
        return yaml.safe_load(vit_command("finetune", "data", "--print_config")[1])["model"]

    return plan


@pytest.mark.parametrize(
    ("limits", "strong_count", "expected"),
    [
        ((48, 99), 76, "siglip2"),
        ((48, 99), 70, "small"),
        ((9, 99), 76, "small"),
        ((9, 99), 90, "siglip2"),
        ((9, 48), 90, "small"),
    ],
)
def test_more_labels_require_a_larger_lead(plan_with_scores, monkeypatch, limits, strong_count, expected):
    monkeypatch.setattr(planner, "_MAX_IMAGES_FOR_ANY_LEAD", limits[0])
    monkeypatch.setattr(planner, "_MAX_IMAGES_FOR_COMPARISON", limits[1])
    assert plan_with_scores(np.arange(100) < 72, np.arange(100) < strong_count)["weights"].endswith(expected)


@pytest.mark.parametrize("option", ["--model.lora_rank=-1", "--data.resolution_ramp=[]", "--data.val_fraction=2"])
def test_an_invalid_option_is_refused_before_planning(vit_command, colours, model_folder, option):
    status, _, messages = vit_command("finetune", colours, "--model", model_folder, option)
    assert (status, option.split(".")[1].split("=")[0] in messages, "Training images" in messages) == (2, True, False)


def test_a_time_limit_needs_a_unit():
    durations = "90s", "10m", "1h30m", "1.5 min", 12
    assert [TimeLimit.parse(text, start_time=0).deadline for text in durations] == [90, 600, 5400, 90, 12]
    for invalid in ("10", "0s", "soon", "10ms", -1):
        with pytest.raises(vit.VitError, match="such as 90s"):
            TimeLimit.parse(invalid)


def test_an_image_size_that_dinov2_cannot_take_keeps_the_first_backbone(stub_backbones, tmp_path):
    tiny_model(labels=(), image_size=28, patch_size=14).save("facebook/dinov2-small")
    for file in write_classes(tmp_path / "data", {"blue": 6, "green": 6}, size=(80, 80)).glob("*/*"):
        Image.open(file).convert("L").save(file)
    assert vit.finetune("data", mode="probe", image_size=32, overrides=CPU).config.preprocessing.size == (32, 32)


def test_the_plan_does_not_promise_crops_that_are_disabled(stub_backbones, tmp_path, vit_command):
    write_classes(tmp_path / "data", {"blue": 6, "green": 6})
    messages = vit_command("finetune", "data", "--data.augmentation.crop=1", "--model=small", "--print_config")[2]
    assert "Framing: the backbone's own preprocessing" in messages
