"""A model gives the same decisions, whichever steps it has been through."""

import json
import pickle
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
import timm
import torch

import vit
from tests.deploy.helpers import FOREIGN, balanced_model, with_decisions
from tests.helpers import photo, tiny_model
from tests.web.serving import encode_image, run_server
from tests.weights.families import save_family
from vit.data.sources import open_data
from vit.model.tasks import select_task
from vit.model.thresholds import Threshold

IMAGES = [*(photo(seed=seed) for seed in range(30)), *FOREIGN]
BANDS = (3, 4, 5)
STORED = Path(__file__).with_name("stored")


def decisions(classifier, images=IMAGES):
    return [(predictions.unknown, predictions.decision) for predictions in classifier.predict(images)]


def exact(folder):
    return vit.load(folder, device="cpu", precision="fp32")


def in_six_bands(image):
    colours = np.asarray(image)
    return np.dstack([np.zeros_like(colours[..., :2]), colours, colours[..., :1]])


def write_six_bands(file, image):
    file.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(file, in_six_bands(image), photometric="minisblack", planarconfig="contig")


@pytest.fixture(scope="module", params=["single-label", "multi-label"])
def deciding(request, tmp_path_factory):
    """A model with an unknown rule and a threshold that both change some of the decisions on `IMAGES`."""
    folder = tmp_path_factory.mktemp("deciding")
    thresholds = (Threshold(0, 0.01),)
    with_decisions(balanced_model(), thresholds=thresholds, task=select_task(request.param == "multi-label")).save(
        folder
    )
    predicted = exact(folder).predict(IMAGES)
    assert any(each.unknown for each in predicted)
    assert any("ant" in each.decision and each[0].label != "ant" and each.chosen[-1].score < 0.5 for each in predicted)
    return folder


def test_saving_pickling_and_a_plain_module_keep_the_decisions(deciding, tmp_path):
    classifier = exact(deciding)
    classifier.save(tmp_path / "saved")
    vit.save_model(vit.create_model(deciding), tmp_path / "module")
    for other in (exact(tmp_path / "saved"), exact(tmp_path / "module"), pickle.loads(pickle.dumps(classifier))):
        assert decisions(other) == decisions(classifier)


def test_a_module_that_was_trained_further_is_saved_without_them(deciding, tmp_path):
    network = vit.create_model(deciding)
    with torch.no_grad():
        network.patches.projection.weight.mul_(1.1)
    vit.save_model(network, tmp_path)
    config = exact(tmp_path).config
    assert (config.thresholds, config.unknown) == ((), None)


@pytest.mark.filterwarnings("error:The given NumPy array is not writable")
def test_the_server_and_explain_agree_with_predict(deciding):
    classifier = exact(deciding)
    with run_server(classifier) as server:
        rows = [server.client.post("/predict", content=encode_image(image)).json() for image in IMAGES]
        assert server.client.post("/explain", content=encode_image(IMAGES[0])).status_code == 200
    assert [(row["unknown"], row["decision"]) for row in rows] == decisions(classifier)
    for image, row in zip(IMAGES, rows, strict=True):
        explanation = vit.explain(classifier, image)
        assert explanation.unknown == row["unknown"]
        assert row["decision"][:1] in ([], [explanation.target.label])


@pytest.mark.parametrize("changed", [False, True])
def test_evaluate_agrees_with_predict_also_after_the_weights_change(deciding, tmp_path, changed):
    for number, image in enumerate(IMAGES):
        (folder := tmp_path / ("ant", "bee")[number % 2]).mkdir(exist_ok=True)
        image.save(folder / f"{number}.png")
    classifier = exact(deciding)
    if changed:
        with torch.no_grad():
            classifier.network.head.bias.add_(1e-4)
    rows = list(vit.evaluate(classifier, tmp_path).rows())
    predicted = decisions(classifier, [row["path"] for row in rows])
    assert [(row["unknown"], set(row["decision"])) for row in rows] == [(flag, set(names)) for flag, names in predicted]


def test_sorting_a_zip_follows_the_decisions_and_training_skips_the_unknown_images(deciding, tmp_path, vit_command):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for number, image in enumerate(IMAGES):
            archive.writestr(f"{number:02}.png", encode_image(image))
    options = ["--model", deciding, "--precision=fp32", "--sort-into", tmp_path / "sorted"]
    status, _, messages = vit_command("predict", tmp_path / "photos.zip", *options)
    assert status == 0
    assert "skips unknown/" in messages
    data = open_data(tmp_path / "sorted", task=exact(deciding).config.task.name)
    assert {entry.id for entry in data.classes} <= {"ant", "bee", "cat", "dog", "eel", "fox"}
    for number, (unknown, labels) in enumerate(decisions(exact(deciding))):
        folders = {file.parent.name for file in tmp_path.glob(f"sorted/*/{number:02}.png")}
        assert folders == set(labels or ["unknown" if unknown else "no-label"])


def test_audit_and_duplicates_read_the_bands_that_the_model_stores(tmp_path, colours):
    model = tiny_model()
    preprocessing = replace(model.config.preprocessing, bands=BANDS)
    replace(model, config=replace(model.config, preprocessing=preprocessing)).save(tmp_path / "model")
    for name, seed in {"a/0": 0, "a/1": 1, "a/2": 2, "b/3": 3, "b/4": 4, "b/5": 4}.items():
        write_six_bands(tmp_path / "data" / f"{name}.tif", photo(seed=seed))
    audit = vit.audit(tmp_path / "data", model=tmp_path / "model")
    assert (len(audit.of("unreadable")), len(audit.of("duplicate"))) == (0, 1)
    assert len(vit.duplicates(tmp_path / "data", model=tmp_path / "model")) == 1
    assert not vit.audit(colours / "test", model=tmp_path / "model").of("unreadable")  # these lack those bands


def test_explain_takes_the_data_options_of_predict(tmp_path, model_folder, vit_command):
    for seed in range(2):
        write_six_bands(tmp_path / f"{seed}.tif", photo(seed=seed))
    (tmp_path / "pairs.csv").write_text("before,after\n0.tif,1.tif\n")
    options = [tmp_path / "pairs.csv", "--model", model_folder, "--data.path_column=after", "--data.bands=3,4,5"]
    assert json.loads(vit_command("predict", *options, "--format=jsonl")[1])["path"].endswith("1.tif")
    assert vit_command("explain", *options, "--out", tmp_path / "maps")[0] == 0
    assert {file.name for file in (tmp_path / "maps").iterdir()} == {"1.png", "1-heads.png"}


def test_timm_itself_makes_the_same_decisions_on_known_images(deciding, tmp_path):
    classifier = exact(deciding)
    classifier.config = replace(classifier.config, temperature=2.0)
    folder = vit.export(classifier, format="timm", out=tmp_path / "timm")
    theirs = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))
    for image, ours in zip(IMAGES, classifier.predict(IMAGES), strict=True):
        logits = theirs(transform(image)[None])[0]
        chosen = logits > 0 if classifier.config.multi_label else logits == logits.max()
        assert ours.unknown or chosen.nonzero()[:, 0].tolist() == sorted(entry.index for entry in ours.chosen)


@pytest.fixture(scope="module", params=["zero-shot", "high bit depth", "multi-label"])
def kind(request, tmp_path_factory):
    """The name of a kind of model, one such model, and labelled images for it."""
    home, name = tmp_path_factory.mktemp("kind"), request.param
    for number in range(24):
        (folder := home / "data" / ("ant", "bee")[number % 2]).mkdir(parents=True, exist_ok=True)
        pixels = np.asarray(photo(seed=number))
        values = 4 * pixels.astype(np.uint16) if name == "high bit depth" else pixels
        tifffile.imwrite(folder / f"{number}.tif", values, photometric="rgb")
    if name == "zero-shot":
        save_family(home / "model", "siglip")
        return name, vit.load(home / "model", labels=["ant", "bee"], precision="fp32"), home / "data"
    model = with_decisions(balanced_model(), task=select_task(name == "multi-label"))
    if name == "high bit depth":
        preprocessing = replace(model.config.preprocessing, value_range=(0, 1020))
        model = replace(model, config=replace(model.config, preprocessing=preprocessing))
    model.save(home / "model")
    return name, exact(home / "model"), home / "data"


@pytest.mark.parametrize("format", ["onnx-full", "timm", "transformers"])
def test_each_export_keeps_the_decisions_or_is_refused(kind, format, tmp_path):
    name, classifier, data = kind
    if format != "onnx-full" and name != "multi-label":
        with pytest.raises(vit.VitError, match="export this model as onnx"):
            vit.export(classifier, format=format, out=tmp_path / "out")
        return
    exported = exact(vit.export(classifier, format=format, out=tmp_path / "out"))
    for (unknown, labels), theirs in zip(decisions(classifier, data), decisions(exported, data), strict=True):
        if format == "onnx-full" or not unknown:
            assert (theirs[0], set(theirs[1])) == (unknown, set(labels))


def test_evaluate_calibrate_and_similar_take_each_kind(kind, tmp_path):
    _, classifier, data = kind
    calibrated = exact(vit.calibrate(classifier, data=data, out=tmp_path / "calibrated").source)
    np.testing.assert_allclose(calibrated.logits(data), classifier.logits(data), atol=1e-4)
    for model in (classifier, calibrated):
        rows = list(vit.evaluate(model, data).rows())
        assert [set(row["decision"]) for row in rows] == [set(labels) for _, labels in decisions(model, data)]
    assert vit.similar(tmp_path / "calibrated", data / "bee/3.tif", data)[0].path.endswith("bee/3.tif")


@pytest.mark.parametrize("stored", ["onnx-format-1", "optimized-format-1"])
def test_each_step_that_needs_torch_refuses_a_deployed_model(stored, colours, tmp_path, vit_command):
    model, data = shutil.copytree(STORED / stored, tmp_path / "model"), colours / "test"
    for step in (
        ["audit", data],
        ["duplicates", data],
        ["calibrate", "--data", data, "--out", tmp_path / "out"],
        ["explain", data, "--out", tmp_path / "out"],
        ["embed", data, "--out", tmp_path / "out.npz"],
        ["similar", data / "red/0.png", data],
        ["finetune", data, "--out", tmp_path / "out"],
        ["optimize", "--data", data, "--out", tmp_path / "out"],
        ["export", "--format=onnx", "--out", tmp_path / "out"],
    ):
        status, _, message = vit_command(*step, "--model", model)
        assert (status, "ONNX export or an optimized model" in message) == (1, True), step
    assert list(tmp_path.iterdir()) == [model]
