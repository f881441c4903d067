import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vit
from tests.deploy.helpers import FOREIGN, balanced_model, pixels_of, with_decisions
from tests.helpers import photo
from vit.deploy.resize import resize_and_crop
from vit.images.preprocess import preprocess
from vit.model.decisions import decide
from vit.model.preprocessing import Interpolation, Preprocessing
from vit.model.tasks import MULTI_LABEL
from vit.utils.extras import require

MARKUP = "```\n<img src=x onerror=alert(1)>"
SIZES = [(50, 37), (37, 50), (18, 18), (1, 1), (3, 9), (641, 480), (900, 13)]
IMAGES = [photo(*SIZES[seed % len(SIZES)], seed=seed) for seed in range(42)] + FOREIGN
VARIANTS = {
    "single-label": {"temperature": 1.7},
    "multi-label": {
        "task": MULTI_LABEL,
        "preprocessing": Preprocessing(
            size=(16, 16), resize=(16, 16), mode="pad", interpolation="lanczos", value_range=(7, 4000)
        ),
    },
}


@pytest.fixture(scope="module", params=VARIANTS)
def exported(request, tmp_path_factory):
    """The exact classifier, and the folder of its export."""
    home, model = tmp_path_factory.mktemp("full"), balanced_model(labels=("ant", MARKUP, "cat"))
    config = replace(model.config, **VARIANTS[request.param])
    with_decisions(replace(model, config=config)).save(home / "model")
    return vit.load(home / "model", precision="fp32"), vit.export(home / "model", format="onnx-full", out=home / "out")


def expected_for(classifier, images):
    config = classifier.config
    logits, novelty = classifier.engine.outputs(pixels_of(images, config))
    return config.task.compute_scores(logits, config.temperature), *decide(config, logits, novelty)


@given(
    st.tuples(st.integers(1, 200), st.integers(1, 200)),
    st.sampled_from([(18, 18), (16, 24), (13, 13), (21, 30)]),
    st.sampled_from(["crop", "squash", "pad"]),
    st.sampled_from(sorted(set(get_args(Interpolation)) - {"nearest", "box"})),
    st.sampled_from(["nearest", "down"]),
)
def test_the_resize_equals_pillows(size, resize, mode, interpolation, rounding):
    settings = Preprocessing(
        size=(16, 16), resize=resize, mode=mode, interpolation=interpolation, crop_rounding=rounding
    )
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3), dtype=np.uint8)
    ours = resize_and_crop(torch.from_numpy(noise), settings).permute(1, 2, 0).numpy()
    difference = np.abs(ours - np.asarray(preprocess(Image.fromarray(noise), settings)))
    assert difference.max() <= 2
    assert difference.mean() < 0.3


@pytest.mark.parametrize("interpolation", ["nearest", "box"])
@pytest.mark.parametrize("size", [(32, 64), (7, 5), (101, 77)])
def test_filters_with_hard_edges_pick_pillows_pixels(interpolation, size):
    settings = Preprocessing(size=(16, 16), resize=(16, 16), mode="squash", interpolation=interpolation)
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3), dtype=np.uint8)
    ours = resize_and_crop(torch.from_numpy(noise), settings).permute(1, 2, 0).numpy()
    assert np.abs(ours - np.asarray(preprocess(Image.fromarray(noise), settings))).max() <= 1


def test_raw_bytes_of_any_size_give_the_models_own_answer(exported):
    classifier, file = exported
    session = require("onnxruntime", "onnx").InferenceSession(file)
    assert [port.name for port in session.get_inputs()] == ["image"]
    assert [port.name for port in session.get_outputs()] == ["scores", "unknown", "decision", "embedding"]
    rows = [session.run(None, {"image": np.asarray(image)}) for image in IMAGES]
    scores, unknown, decision, embedding = map(np.stack, zip(*rows, strict=True))
    wanted_scores, wanted_unknown, wanted_decision = expected_for(classifier, IMAGES)
    np.testing.assert_allclose(scores, wanted_scores, atol=0.01)
    np.testing.assert_allclose(embedding, classifier.embed(IMAGES), atol=0.01)
    assert np.array_equal(unknown, wanted_unknown) and np.array_equal(decision, wanted_decision)
    assert 0 < unknown.sum() < len(IMAGES)
    assert (decision[:, 0] & (scores[:, 0] < 0.33)).any()  # only the threshold chooses these


def test_vit_opens_it_with_the_same_answers(exported):
    classifier, file = exported
    loaded = vit.load(file.parent)
    assert loaded.config.preprocessing == classifier.config.preprocessing
    for ours, wanted in zip(expected_for(loaded, IMAGES), expected_for(classifier, IMAGES), strict=True):
        np.testing.assert_allclose(ours, wanted, atol=1e-4)


def test_the_readme_lists_the_labels_as_text(exported):
    classifier, file = exported
    readme = file.with_name("README.md").read_text()
    assert json.loads(re.findall(r"^```json\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)[-1]) == [
        "ant",
        MARKUP,
        "cat",
    ]
    assert ("4000 becomes 255" in readme) == bool(classifier.config.preprocessing.value_range)


def test_the_readmes_javascript_gives_the_same_answers(exported, tmp_path):
    modules = Path(os.environ.get("NODE_PATH") or Path(sys.prefix, "node_modules"))
    if not shutil.which("node") or not (modules / "onnxruntime-web").is_dir():
        pytest.skip("needs Node.js, and `npm install --prefix .venv onnxruntime-web`")
    classifier, file = exported
    (tmp_path / "node_modules").symlink_to(modules)
    shutil.copy(file, tmp_path)
    (caller,) = re.findall(r"```js\n(.*?)```", file.with_name("README.md").read_text(), re.DOTALL)
    (tmp_path / "classify.mjs").write_text(caller)
    images = [*IMAGES[:5], FOREIGN[0]]
    given = [{"data": list(x.convert("RGBA").tobytes()), "width": x.width, "height": x.height} for x in images]
    (tmp_path / "main.mjs").write_text(
        'import { classify } from "./classify.mjs";\n'
        f"for (const image of {json.dumps(given)}) console.log(JSON.stringify(await classify(image)));\n"
        "process.exit();"
    )
    printed = subprocess.check_output(["node", "--liftoff-only", "main.mjs"], cwd=tmp_path, timeout=120)
    rows = list(map(json.loads, printed.splitlines()))
    scores, unknown, decision = expected_for(classifier, images)
    np.testing.assert_allclose([row["scores"] for row in rows], scores, atol=0.01)
    assert [row["unknown"] for row in rows] == unknown.tolist()
    assert [row["decision"] for row in rows] == [np.flatnonzero(row).tolist() for row in decision]
