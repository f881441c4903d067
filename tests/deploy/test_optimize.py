import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import vit
from tests.deploy.helpers import FOREIGN, balanced_model, pixels_of, with_decisions
from tests.helpers import photo, tiny_model
from tests.weights.families import save_family
from vit.data.duplicates.leakage import find_record
from vit.data.sources import open_data
from vit.data.splits import split_for_training
from vit.deploy.bench import Bench
from vit.deploy.networks import FromPixels, save_network
from vit.deploy.quantize import quantize
from vit.deploy.sample import draw_sample
from vit.deploy.tracing import torch_model
from vit.infer import openvino_network
from vit.infer.cascade import stage_outputs
from vit.infer.openvino_network import NetworkFiles, OpenVINONetwork
from vit.infer.optimized_directory import OptimizedDirectory
from vit.infer.reference_input import ReferenceInput
from vit.model.decisions import decide
from vit.storage.split_record import FILE_NAME
from vit.utils.extras import require
from vit.weights.model import Model

PHOTOS = [photo(seed=seed) for seed in range(1000, 1200)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A model, a noisy draft with its classes reversed, and photos labelled with the model's own answers."""
    home, model = tmp_path_factory.mktemp("optimize"), balanced_model()
    model.save(home / "model")
    state = model.network.state_dict()
    state |= {"head.weight": state["head.weight"].flip(0), "head.bias": state["head.bias"].flip(0)}
    state["head.bias"][0] += 2
    Model.assemble(replace(model.config, classes=model.config.classes[::-1]), state).save(home / "draft")
    exact = vit.load(home / "model", precision="fp32")
    for seed, (best,) in enumerate(exact.predict([photo(seed=n) for n in range(400)], top_k=1)):
        (home / "data" / best.label).mkdir(parents=True, exist_ok=True)
        photo(seed=seed).save(home / "data" / best.label / f"{seed}.png")
    return home


def optimize_with_given_speeds(*arguments, **options):
    """Networks this small have no speed to measure, so each is given one."""
    run, seconds = Bench._run, {"fp32": 100, "bf16": 90, "int8": 60, "draft int8": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Bench, "_run", lambda bench, form, network: (run(bench, form, network)[0], seconds[form.name]))
        return vit.optimize(*arguments, **options)


@pytest.fixture(scope="module")
def result(home):
    return optimize_with_given_speeds(
        home / "model", home / "data", draft=home / "draft", max_drop=5, out=home / "fast"
    )


def test_it_saves_the_fastest_within_the_budget_and_that_holds_on_other_photos(home, result):
    kept = [entry for entry in result.candidates if entry.within_budget]
    assert result.chosen == max(kept, key=lambda entry: entry.images_per_second)
    assert result.chosen.name.startswith("draft int8 > ")
    draft = next(entry for entry in result.candidates if entry.name == "draft int8")
    assert not draft.within_budget
    assert 0 < draft.drop_interval[0] < draft.drop < draft.drop_interval[1]
    fast, exact = (vit.load(home / name).logits(PHOTOS).argmax(axis=1) for name in ("fast", "model"))
    assert np.mean(fast == exact) >= 0.93


def test_evaluate_recognises_the_tuning_images(home, result, vit_command):
    messages = vit_command("evaluate", home / "data", "--model", home / "fast")[2]
    assert f"{result.tuning_images} of these images were used to calibrate or optimize" in messages


def test_the_saved_model_gives_the_reported_figure(home, result):
    classifier = vit.load(home / "fast")
    sample = draw_sample(home / "data", classifier.config, [], 50)
    checked = sample.subset(np.flatnonzero(sample.checks))
    assert (len(checked.sources), result.tuning_images) == (result.checking_images, 240)
    assert np.mean(classifier.logits(checked.sources).argmax(axis=1) == checked.labels) == result.chosen.accuracy


def test_batch_mates_have_no_effect(home, result):
    classifier = vit.load(home / "fast")
    assert np.array_equal(classifier.logits(PHOTOS[:30]), [classifier.logits(image) for image in PHOTOS[:30]])


def test_a_moved_folder_runs_without_torch_or_telemetry_and_survives_a_damaged_cache(
    home, result, tmp_path, monkeypatch
):
    monkeypatch.setenv("VIT_CACHE", str(tmp_path / "cache"))
    shutil.copytree(home / "fast", tmp_path / "moved")
    photo().save(tmp_path / "a.png")
    script = (
        "import sys, vit; print(vit.load(sys.argv[1]).logits(sys.argv[2]).tolist());"
        "assert 'torch' not in sys.modules and sys.modules['openvino_telemetry'] is None"
    )
    for turn in ("cold", "cached", "damaged"):
        if turn == "damaged":
            for cached in list((tmp_path / "cache/openvino").iterdir()):
                cached.write_bytes(cached.read_bytes()[:500])
        printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "moved", tmp_path / "a.png"])
        np.testing.assert_allclose(json.loads(printed), vit.load(home / "fast").logits(photo()), atol=1e-3)
    next((tmp_path / "moved").glob("*.bin")).write_bytes(b"")
    with pytest.raises(vit.VitError, match="truncated"):
        vit.load(tmp_path / "moved")


def test_too_few_unlabelled_images_keep_the_exact_model(home, tmp_path, vit_command):
    for seed in range(9):
        photo(seed=seed).save(tmp_path / f"{seed}.png")
    (tmp_path / "broken.png").write_bytes(b"")
    out = home / "few"
    status, printed, messages = vit_command("optimize", "--model", home / "model", "--data", tmp_path, "--out", out)
    assert status == 1
    assert all(words in messages for words in ("broken.png", "9 images are too few", "unlabelled"))
    assert "Agree" in printed
    exact = vit.load(home / "model", precision="fp32").logits(PHOTOS)
    np.testing.assert_allclose(vit.load(out).logits(PHOTOS), exact, atol=1e-3)


def test_a_wrong_draft_and_a_misspelt_class_are_refused(home, tmp_path):
    tiny_model(labels="uvwxyz").save(tmp_path / "other")
    with pytest.raises(vit.VitError, match="the draft needs the model's classes"):
        vit.optimize(home / "model", home / "data", draft=tmp_path / "other", out=tmp_path / "out")
    for name in ("ant", "be"):
        (tmp_path / "data" / name).mkdir(parents=True)
        photo().save(tmp_path / "data" / name / "a.png")
    with pytest.raises(vit.VitError, match="no class 'be'"):
        vit.optimize(home / "model", tmp_path / "data", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_engine_that_is_wrong_on_some_images_saves_nothing(home, tmp_path, monkeypatch):
    call = OpenVINONetwork.__call__

    def faulty(network, pixels):
        outputs = call(network, pixels)
        outputs[0][::2] *= -1
        return outputs

    monkeypatch.setattr(OpenVINONetwork, "__call__", faulty)
    with pytest.raises(vit.VitError, match="differ from torch's"):
        vit.optimize(home / "model", home / "data", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_draft_of_another_size_and_temperature_keeps_its_scores():
    target, draft = tiny_model().config, tiny_model(image_size=8)
    pixels = torch.full((1, 16, 16, 3), 200, dtype=torch.uint8)
    logits = FromPixels(Model(replace(draft.config, temperature=2), draft.network), target)(pixels)[0]
    torch.testing.assert_close(logits, draft.network(torch.full((1, 3, 8, 8), 200 / 127.5 - 1)) / 2)


def test_training_images_are_never_used_and_groups_stay_on_one_side(home, tmp_path):
    config, paths = vit.load(home / "model").config, sorted((home / "data").glob("*/*"))
    rows = [f"{path},ant,{'val' if n >= 40 else 'train'},{n // 4}" for n, path in enumerate(paths)]
    (tmp_path / "a.csv").write_text("\n".join(["path,label,split,group", *rows]))
    sample = draw_sample(tmp_path / "a.csv", config, [], 50)
    indices = np.array([list(map(str, paths)).index(source) for source in sample.sources])
    assert indices.min() == 40
    assert not set(indices[sample.checks] // 4) & set(indices[~sample.checks] // 4)


def test_a_runs_training_images_are_left_out_wherever_they_are(home, tmp_path):
    config, data = vit.load(home / "model").config, shutil.copytree(home / "data", tmp_path / "data")
    split, record = split_for_training(open_data(data), 0.25)
    record.save(shutil.copytree(home / "model", tmp_path / "model") / FILE_NAME)
    validation = {Path(split.splits["val"].get_name(index)).name for index in range(len(split.splits["val"]))}
    photo(seed=999).save(data / "ant/0000.png")  # it shifts every position
    assert {Path(name).name for name in draw_sample(data, config, [tmp_path / "model"], 50).sources} == validation

    vit.optimize(tmp_path / "model", data, out=tmp_path / "fast")
    assert np.array_equal(find_record(tmp_path / "fast").trained, record.trained)

    (flat := tmp_path / "flat").mkdir()
    for file in data.glob("*/*"):
        file.rename(flat / file.name)
    sample = draw_sample(flat, config, [tmp_path / "model"], 50)
    assert {Path(name).name for name in sample.sources} == validation | {"0000.png"}
    for name in sample.sources:
        Path(name).unlink()
    with pytest.raises(vit.VitError, match="trained on all the images"):
        draw_sample(flat, config, [tmp_path / "model"], 50)


def test_the_command_takes_the_data_options(home, tmp_path, vit_command):
    rows = [f"fox,{path},{path.parent.name}" for path in sorted((home / "data").glob("*/*"))[::20]]
    (tmp_path / "a.csv").write_text("\n".join(["label,path,truth", *rows]))
    options = "--data", tmp_path / "a.csv", "--data.label_column=truth", "--data.bands=1,2,3", "--out", tmp_path / "out"
    status, printed, _ = vit_command("optimize", "--model", home / "model", *options)
    assert (status, "100.0%" in printed) == (0, True)
    assert vit.load(tmp_path / "out").config.preprocessing.bands == (1, 2, 3)


def test_thresholds_and_the_unknown_rule_hold_at_every_stage(home, tmp_path):
    """The draft has no rule, and is confident about the foreign images."""
    with_decisions(vit.load(home / "model").engine.model).save(tmp_path / "model")
    out = tmp_path / "fast"
    result = optimize_with_given_speeds(tmp_path / "model", home / "data", draft=home / "draft", max_drop=5, out=out)
    assert result.chosen.name.startswith("draft int8 > ")
    fast, exact = vit.load(out), vit.load(tmp_path / "model", precision="fp32")
    config, pixels = fast.config, pixels_of([*PHOTOS, *FOREIGN], fast.config)
    ours, wanted = decide(config, *fast.engine.outputs(pixels)), decide(exact.config, *exact.engine.outputs(pixels))
    assert ours.unknown[-len(FOREIGN) :].all() and ours.unknown[: len(PHOTOS)].mean() < 0.05
    assert (ours.chosen == wanted.chosen).all(axis=1).mean() >= 0.95
    assert (wanted.chosen.argmax(axis=1) == exact.engine.logits(pixels).argmax(axis=1)).mean() < 0.9
    for network, rule in zip(fast.engine.networks, fast.engine.rules, strict=True):
        assert stage_outputs(network(pixels[-len(FOREIGN) :]), rule).novelty.min() > 1


@pytest.mark.parametrize("faulty_compilations", [1, 99])
@pytest.mark.parametrize("version", [1, 2])
def test_a_faulty_stream_is_compiled_again_or_stops_the_model(home, result, monkeypatch, version, faulty_compilations):
    folder = home / "fast" if version == 2 else Path(__file__).parents[1] / "stored/optimized-format-1"
    wanted, infer, queues = vit.load(folder).logits(PHOTOS), openvino_network._infer, []

    def faulty(queue, pixels):
        queues.extend([] if any(queue is seen for seen in queues) else [queue])
        outputs = infer(queue, pixels)
        if any(queue is seen for seen in queues[:faulty_compilations]):
            outputs[0][1::2] *= -1
        return outputs

    monkeypatch.setattr(openvino_network, "_infer", faulty)
    if faulty_compilations == 1:
        assert np.array_equal(vit.load(folder).logits(PHOTOS), wanted)
    else:
        with pytest.raises(vit.VitError, match="wrong output for its test input"):
            vit.load(folder).logits(PHOTOS)


def test_other_weights_of_the_same_size_fail_the_stored_probe(home, result, tmp_path):
    weights = shutil.copytree(home / "fast", tmp_path / "fast") / "draft-int8.xml"
    core = require("openvino", "openvino").Core()
    network = core.read_model(weights)
    head = next(node for node in network.get_ops() if node.get_type_name() == "Constant" and node.shape == [6, 16])
    stored = weights.with_suffix(".bin").read_bytes()
    weights.with_suffix(".bin").write_bytes(stored.replace(head.data.tobytes(), (-head.data).tobytes()))
    with pytest.raises(vit.VitError, match="wrong output for its test input"):
        vit.load(tmp_path / "fast").logits(PHOTOS)


def has_int8_input(node, index):
    """Without VNNI, a `Transpose` stands between the `FakeQuantize` and the layer."""
    source = node.input_value(index).get_node()
    return source.get_type_name() == "FakeQuantize" or (
        source.get_type_name() in ("Transpose", "Unsqueeze", "Reshape") and has_int8_input(source, 0)
    )


BACKBONES = {
    "vit": {},
    "siglip": {"pooling": "attention", "normalize_features": True},
    "dinov3": {
        "positions": "rotary",
        "activation": "swiglu",
        "pooling": "class",
        "registers": 1,
        "projection_width": 8,
    },
}


@pytest.mark.parametrize(("has_vnni", "layer_type"), [(True, "MatMul"), (False, "Convolution")])
@pytest.mark.parametrize(("backbone", "min_correlation"), [("vit", 0.99), ("siglip", 0.8), ("dinov3", 0.8)])
def test_exactly_the_encoders_linear_layers_become_int8(
    backbone, min_correlation, has_vnni, layer_type, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: has_vnni)
    model = balanced_model(**BACKBONES[backbone])
    model.save(tmp_path / "model")
    exact, pixels = vit.load(tmp_path / "model", precision="fp32"), pixels_of(PHOTOS[:60], model.config)
    network = quantize(torch_model(exact, "optimize"), model.config, pixels[:30])
    layers = [node for node in network.get_ops() if node.get_type_name() in ("MatMul", "Convolution")]
    linear_count = sum(isinstance(layer, torch.nn.Linear) for layer in model.network.encoder.modules())
    assert [node.get_type_name() for node in layers if has_int8_input(node, 0)] == [layer_type] * linear_count
    save_network(network, tmp_path / "int8.xml")
    logits = OpenVINONetwork(NetworkFiles(tmp_path / "int8.xml"), ReferenceInput.generate((16, 16)), bf16=False)(
        pixels[30:]
    )[0]
    assert np.corrcoef(logits.ravel(), exact.logits(PHOTOS[30:60]).ravel())[0, 1] > min_correlation


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_reported_with_the_required_and_free_space(home, tmp_path, monkeypatch, vit_command):
    def link_weights_to_full_device(directory, name):
        file = get_network_file(directory, name)
        file.with_suffix(".bin").symlink_to("/dev/full")
        return file

    get_network_file = OptimizedDirectory.network_file
    monkeypatch.setattr(OptimizedDirectory, "network_file", link_weights_to_full_device)
    arguments = "--model", home / "model", "--data", home / "data/ant", "--out", tmp_path / "out"
    status, _, messages = vit_command("optimize", *arguments)
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert re.search(r"cannot write [\d.]+ MB of weights .* MB free. Free some space", messages)


@pytest.mark.parametrize("command", ["export", "optimize"])
def test_a_zero_shot_model_is_made_from_its_labels(command, colours, tmp_path, vit_command):
    save_family(weights := tmp_path / "siglip", "siglip")
    options = ["--format=onnx-full"] if command == "export" else ["--data", colours]
    status, _, message = vit_command(
        command, "--model", weights, "--labels=red,green,blue", *options, "--out", tmp_path / "out"
    )
    assert status == 0, message
    wanted = vit.load(weights, labels=["red", "green", "blue"], precision="fp32").predict(photo())
    scores = {entry.label: entry.score for entry in vit.load(tmp_path / "out").predict(photo())}
    assert scores == pytest.approx({entry.label: entry.score for entry in wanted}, abs=1e-3)


@pytest.mark.parametrize("form", ["table", "zip"])
def test_a_table_or_an_archive_may_be_unlabelled(home, tmp_path, form):
    for seed in range(6):
        (tmp_path / f"photos/day {seed % 2}").mkdir(parents=True, exist_ok=True)
        photo(seed=seed).save(tmp_path / f"photos/day {seed % 2}/{seed}.png")
    paths, config = list(map(str, tmp_path.glob("photos/*/*"))), vit.load(home / "model").config
    (tmp_path / "a.csv").write_text("\n".join(["path", *paths]))
    data = tmp_path / "a.csv" if form == "table" else shutil.make_archive(tmp_path / "a", "zip", tmp_path / "photos")
    sample = draw_sample(data, config, [], 50)
    assert (len(sample.sources), sample.labels) == (6, None)
    (tmp_path / "a.csv").write_text("\n".join(["path,label", *(f"{path},zebra" for path in paths)]))
    with pytest.raises(vit.VitError, match="zebra"):
        draw_sample(tmp_path / "a.csv", config, [], 50)


def test_near_copies_stay_on_one_side_of_the_check(home, tmp_path):
    for seed in range(30):
        for width in (64, 80):
            photo(80, 60, seed).resize((width, width * 3 // 4)).save(tmp_path / f"{seed}-{width}.png")
    sample = draw_sample(tmp_path, vit.load(home / "model").config, [], 50)
    seeds = np.array([Path(source).name.split("-")[0] for source in sample.sources])
    assert sample.checks.any() and not set(seeds[sample.checks]) & set(seeds[~sample.checks])
