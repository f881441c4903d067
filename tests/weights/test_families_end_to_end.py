"""Each new kind of layer through fine-tuning, explain, ONNX and optimize."""

import numpy as np
import pytest
import torch

import vit
from tests.helpers import COLOURS, photo
from tests.weights.families import save_family
from tests.weights.test_parity import exact
from vit.model.classes import create_classes
from vit.weights.load import load_model
from vit.weights.text_tower import has_text_tower, load_text_tower

CPU = {"trainer.accelerator": "cpu", "trainer.precision": "32-true", "folds": 0}


@pytest.mark.parametrize("family", ["siglip", "clip", "dinov3-gated", "deit-distilled"])
def test_a_family_works_with_every_command(family, colours, tmp_path):
    save_family(source := tmp_path / "source", family)
    if has_text_tower(source):
        tower, names = load_text_tower(source), list(COLOURS)
        tower.head(load_model(source), create_classes(names), tower.embed(names)).save(source := tmp_path / "zero-shot")
    before = load_model(source).network.encoder.blocks[-1].mlp.up.weight
    for mode in ("probe", "lora", "full"):
        run = tmp_path / mode
        vit.finetune(colours, out=run, model=source, mode=mode, epochs=1, image_size=(16, 24), overrides=CPU)
        assert vit.evaluate(exact(run), colours).summary["top1"] > 0.9
        after = load_model(run / "checkpoints" / "last.ckpt").network.encoder.blocks[-1].mlp.up.weight
        assert torch.equal(before, after) == (mode == "probe")

    classifier, images = exact(run), [photo(seed=seed) for seed in range(3)]
    explanation = vit.explain(classifier, images[0])
    assert (explanation.class_map.shape, explanation.heads.shape) == ((2, 3), (3, 2, 3))
    assert explanation.target.score == pytest.approx(classifier.predict(images[0])[0].score, abs=1e-4)

    exported = exact(vit.export(classifier, format="onnx", out=tmp_path / "onnx"))
    assert np.allclose(exported.logits(images), classifier.logits(images), atol=1e-4, rtol=1e-4)

    vit.optimize(classifier, colours, out=tmp_path / "optimized")
    assert vit.evaluate(vit.load(tmp_path / "optimized"), colours).summary["top1"] > 0.9
